"""From the relations that changed to the columns at fault.

One damaged column changes many relations, each of which names healthy columns too. So the target
is tried first, then each column by its own relation, then whichever column explains most of what
is left and has no intact relation to clear it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kxray.analyses.check.recoding import Recoding, recodings
from kxray.analyses.check.result import Code, Finding, named_in
from kxray.analyses.check.ties import Tie
from kxray.core.errors import listed
from kxray.engine.drift.power import LEVEL
from kxray.engine.drift.record import Baseline, Profile
from kxray.stats.homogeneity import association_change, pattern

_WEAKER, _STRONGER = 0.75, 1.33


def relation_findings(base: Baseline, ties: Sequence[Tie], tolerance: float) -> list[Finding]:
    broken = [tie for tie in ties if tie.has_changed and tie.size > tolerance]
    if _target_is_at_fault(ties, broken):
        found = [_of_target(base, [tie for tie in broken if tie.kind != "link"])]
        broken = [tie for tie in broken if tie.kind == "link"]
    else:
        found = []
        # A broken interaction is put down to whichever of its columns has changed most alone.
        for own in sorted((tie for tie in broken if tie.kind == "alone"), key=lambda t: -t.size):
            found.append(_of_column(base, own, broken))
            broken = [tie for tie in broken if own.columns[0] not in tie.columns]
    return [*found, *_of_the_rest(base, ties, broken)]


def unsettled(
    flipped: Sequence[Finding], found: Sequence[Finding], ties: Sequence[Tie], target: str
) -> list[Finding]:
    """Of the columns that look swapped by their shares, those on which no relation has ruled."""
    alibis = [tie for tie in ties if tie.is_alibi]
    cleared = {name for tie in alibis for name in tie.columns}
    cleared |= {target for tie in alibis if tie.kind == "alone"}
    return [f for f in flipped if f.columns[0] not in cleared | named_in(found)]


def _target_is_at_fault(ties: Sequence[Tie], broken: Sequence[Tie]) -> bool:
    """Several columns have changed towards the target, and next to none has held."""
    own = sorted((t for t in broken if t.kind == "alone" and t.is_real), key=lambda t: -t.size)
    # Damage to the target moves its relations one way.
    if {_direction(tie) for tie in own[:2]} == {"lost_signal", "gained_signal"}:
        return False
    changed = {tie.columns[0] for tie in own}
    held = sum(tie.is_alibi for tie in ties if tie.kind == "alone")
    # Columns that have come apart from the other inputs are themselves what moved.
    adrift = {name for tie in broken if tie.kind == "link" for name in tie.columns}
    return len(changed - adrift) >= max(2, 4 * held)


def _of_target(base: Baseline, broken: Sequence[Tie]) -> Finding:
    ordered = sorted(broken, key=lambda tie: (tie.kind != "alone", -tie.size))
    worst, name = ordered[0], base.target.name
    columns = tuple(dict.fromkeys(column for tie in ordered for column in tie.columns))
    if recoding := _recoding(
        base.target, replace(worst, before=worst.before.T, after=worst.after.T)
    ):
        code, news = recoding.code, f"{recoding.news}: its relation has changed with"
    else:
        code = _direction(worst)
        news = {
            "lost_signal": "may be on the wrong rows: it has lost its relation with",
            "gained_signal": "is suddenly better predicted by",
        }.get(code, "has changed its relation with")
    size = min(sum(tie.size for tie in broken), 1.0)
    message = f"The target '{name}' {news} {listed(columns, most=3)}."
    return Finding(code, (name, *columns), message, size, min(tie.p_value for tie in broken))


def _of_column(base: Baseline, tie: Tie, broken: Sequence[Tie]) -> Finding:
    name, target = tie.columns[0], base.target.name
    then, now = tie.explained
    figures = f"alone it explained {then:.1%} of '{target}', and now explains {now:.1%}"
    code = _direction(tie)
    if code != "gained_signal" and (recoding := _recoding(base.profiles[name], tie)):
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
    return Finding(code, (name,), f"'{name}' {news}", size, tie.p_value)


def _of_the_rest(base: Baseline, ties: Sequence[Tie], broken: list[Tie]) -> Iterator[Finding]:
    cleared = {name for tie in ties if tie.is_alibi for name in tie.columns}
    cleared -= {tie.columns[0] for tie in ties if tie.kind == "alone" and tie.has_changed}
    # Two inputs that have drifted apart, each with its other relations intact, are no fault.
    broken = [tie for tie in broken if tie.kind != "link" or not cleared >= set(tie.columns)]
    while broken:
        suspects = Counter(name for tie in broken for name in tie.columns)
        rank = {name: (name not in cleared, count) for name, count in suspects.items()}
        first = max(rank, key=rank.__getitem__)
        own = [tie for tie in broken if first in tie.columns]
        # Where the counts cannot tell columns apart, as in an exclusive or, all of them are named.
        alike = [n for n in rank if rank[n] == rank[first] and all(n in t.columns for t in own)]
        yield _of_shared(base, tuple(alike), own)
        broken = [tie for tie in broken if first not in tie.columns]


def _of_shared(base: Baseline, suspects: tuple[str, ...], own: Sequence[Tie]) -> Finding:
    worst = max(own, key=lambda tie: (tie.kind == "interaction", tie.size))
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
            f"'{base.target.name}', and now {now:.1%}."
        )
    return Finding(code, suspects, f"{subject} {news}", worst.size, min(t.p_value for t in own))


def _direction(tie: Tie) -> Code:
    then, now = tie.explained
    if now > _STRONGER * then:
        return "gained_signal"
    if tie.retained < -0.6 and tie.is_real:
        return "reversed"
    return "lost_signal" if now < _WEAKER * then else "changed_relation"


def _recoding(profile: Profile, tie: Tie) -> Recoding | None:
    """The recoding of the table's rows whose undoing brings the baseline's relation back."""
    change = association_change(tie.before, tie.after).divergence
    misfit = np.abs(pattern(tie.after) - pattern(tie.before)).sum(axis=1)
    for recoding in recodings(profile, misfit):
        left = association_change(tie.before, recoding.undo(tie.after))
        if left.p_value > LEVEL and left.divergence < change / 6:
            return recoding
    return None
