"""From the relations that changed to the columns at fault.

One damaged column changes many relations, each of which names healthy columns too. So the target
is tried first, then each column by its own relation, then whichever column explains most of what
is left and has no intact relation to clear it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kxray.commands.check.recoding import Recoding, recodings
from kxray.commands.check.relations import Remeasured
from kxray.core import listed
from kxray.drift.findings import Code, Finding, named_in
from kxray.drift.power import LEVEL
from kxray.drift.record import Baseline, Profile
from kxray.stats.homogeneity import association_change, association_pattern

_WEAKER, _STRONGER = 0.75, 1.33  # a quarter less, and its inverse


def relation_findings(
    base: Baseline, relations: Sequence[Remeasured], tolerance: float
) -> list[Finding]:
    broken = [r for r in relations if r.has_changed and r.size > tolerance]
    if base.target and _target_is_at_fault(relations, broken):
        found = [_of_target(base.target, [r for r in broken if r.kind != "link"])]
        broken = [r for r in broken if r.kind == "link"]
    else:
        found = []
        # A broken interaction is put down to whichever of its columns has changed most alone.
        for own in sorted((r for r in broken if r.kind == "alone"), key=lambda r: -r.size):
            found.append(_of_column(base, own, broken))
            broken = [r for r in broken if own.columns[0] not in r.columns]
    return [*found, *_of_the_rest(base, relations, broken)]


def unsettled(
    flipped: Sequence[Finding],
    found: Sequence[Finding],
    relations: Sequence[Remeasured],
    target: str | None,
) -> list[Finding]:
    """Of the columns that look swapped by their shares, those on which no relation has ruled."""
    intact = [r for r in relations if r.is_intact]
    cleared = {name for r in intact for name in r.columns}
    cleared |= {target for r in intact if target and r.kind == "alone"}
    return [f for f in flipped if f.columns[0] not in cleared | named_in(found)]


def _target_is_at_fault(relations: Sequence[Remeasured], broken: Sequence[Remeasured]) -> bool:
    """Several columns have changed towards the target, and next to none has held."""
    own = sorted((r for r in broken if r.kind == "alone" and r.is_real), key=lambda r: -r.size)
    # Damage to the target moves its relations one way.
    if {_direction(r) for r in own[:2]} == {"lost_signal", "gained_signal"}:
        return False
    changed = {r.columns[0] for r in own}
    held = sum(r.is_intact for r in relations if r.kind == "alone")
    # Columns that have come apart from the other inputs are themselves what moved.
    adrift = {name for r in broken if r.kind == "link" for name in r.columns}
    return len(changed - adrift) >= max(2, 4 * held)


def _of_target(target: Profile, broken: Sequence[Remeasured]) -> Finding:
    ordered = sorted(broken, key=lambda r: (r.kind != "alone", -r.size))
    worst, name = ordered[0], target.name
    columns = tuple(dict.fromkeys(column for r in ordered for column in r.columns))
    by_target = replace(worst, before=worst.before.T, after=worst.after.T)
    if recoding := _recoding(target, by_target):
        code, news = recoding.code, f"{recoding.news}: its relation has changed with"
    else:
        code = _direction(worst)
        news = {
            "lost_signal": "may be on the wrong rows: it has lost its relation with",
            "gained_signal": "is suddenly better predicted by",
        }.get(code, "has changed its relation with")
    size = min(sum(r.size for r in broken), 1.0)
    message = f"The target '{name}' {news} {listed(columns, most=3)}."
    return Finding(code, (name, *columns), message, size, min(r.p_value for r in broken))


def _of_column(base: Baseline, relation: Remeasured, broken: Sequence[Remeasured]) -> Finding:
    name, target = relation.columns[0], base.target_name
    then, now = relation.explained
    figures = f"alone it explained {then:.1%} of '{target}', and now explains {now:.1%}"
    code = _direction(relation)
    if code != "gained_signal" and (recoding := _recoding(base.profiles[name], relation)):
        code, news = recoding.code, f"{recoding.news}, going by its relation with '{target}'."
    elif code == "lost_signal":
        news = f"has lost signal, as after a broken join: {figures}."
    elif code == "gained_signal":
        news = f"has gained signal, as with a leak: {figures}."
    elif code == "reversed":
        news = f"looks reversed, going by its relation with '{target}'."
    else:
        news = f"has kept its signal but changed its meaning, as if shifted or recoded: {figures}."
    size = max(other.size for other in broken if other.kind != "link" and name in other.columns)
    return Finding(code, (name,), f"'{name}' {news}", size, relation.p_value)


def _of_the_rest(
    base: Baseline, relations: Sequence[Remeasured], broken: list[Remeasured]
) -> Iterator[Finding]:
    cleared = {name for r in relations if r.is_intact for name in r.columns}
    cleared -= {r.columns[0] for r in relations if r.kind == "alone" and r.has_changed}
    # Two inputs that have drifted apart, each with its other relations intact, are no fault.
    broken = [r for r in broken if r.kind != "link" or not cleared >= set(r.columns)]
    while broken:
        suspects = Counter(name for r in broken for name in r.columns)
        rank = {name: (name not in cleared, count) for name, count in suspects.items()}
        first = max(rank, key=rank.__getitem__)
        own = [r for r in broken if first in r.columns]
        # Where the counts cannot tell columns apart, as in an exclusive or, all of them are named.
        alike = [n for n in rank if rank[n] == rank[first] and all(n in r.columns for r in own)]
        yield _of_shared(base, tuple(alike), own)
        broken = [r for r in broken if first not in r.columns]


def _of_shared(base: Baseline, suspects: tuple[str, ...], own: Sequence[Remeasured]) -> Finding:
    worst = max(own, key=lambda r: (r.kind == "interaction", r.size))
    then, now = worst.explained
    subject = " or ".join(f"'{name}'" for name in suspects)
    others = [name for name in worst.columns if name not in suspects]
    code: Code
    if worst.kind == "link":
        code, partner = "broken_link", listed(others) or "the other"
        if _direction(worst) == "lost_signal":
            news = f"has come apart from {partner}, as after a broken join: they shared "
            news += f"{then:.1%} of their variation, and now share {now:.1%}."
        else:
            news = f"relates to {partner} in a new way, as if reversed or recoded."
    else:
        code = _direction(worst)
        verb = {"lost_signal": "has lost signal", "gained_signal": "has gained signal"}
        company = f"with {listed(others)} it" if others else "together they"
        news = (
            f"{verb.get(code, 'looks reversed or recoded')}: {company} explained {then:.1%} of "
            f"'{base.target_name}', and now {now:.1%}."
        )
    return Finding(code, suspects, f"{subject} {news}", worst.size, min(r.p_value for r in own))


def _direction(relation: Remeasured) -> Code:
    then, now = relation.explained
    if now > _STRONGER * then:
        return "gained_signal"
    if relation.retained < -0.6 and relation.is_real:
        return "reversed"
    return "lost_signal" if now < _WEAKER * then else "changed_relation"


def _recoding(profile: Profile, relation: Remeasured) -> Recoding | None:
    """The recoding of the table's rows whose undoing brings the baseline's relation back."""
    change = association_change(relation.before, relation.after).divergence
    misfit = np.abs(association_pattern(relation.after) - association_pattern(relation.before)).sum(
        axis=1
    )
    for recoding in recodings(profile, misfit):
        left = association_change(relation.before, recoding.undo(relation.after))
        if left.p_value > LEVEL and left.divergence < change / 6:
            return recoding
    return None
