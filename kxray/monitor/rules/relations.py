"""Rules for the contingency tables and the joint information of a baseline without periods.

One damaged column changes many relations, each of which involves healthy columns too. So the target
is considered first, then each column by its relation to the target, then whichever column is in
most of the remaining relations and in no intact one.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kxray.core import listed
from kxray.monitor.findings import Finding, FindingCode, named_in
from kxray.monitor.power import POWER
from kxray.monitor.record import Baseline, ColumnProfile
from kxray.monitor.relation_changes import RelationChange, relation_changes
from kxray.monitor.rules.recoding import Recoding, recodings
from kxray.monitor.rules.values import swapped_shares
from kxray.monitor.sample import SampleComparison
from kxray.monitor.watched_column import WatchedColumn
from kxray.stats.homogeneity import association_change, association_pattern

_WEAKER, _STRONGER = 0.75, 1.33  # judgements: the ratios of R² that count as a loss and a gain


def changed_relations(sample: SampleComparison, earlier: Sequence[Finding]) -> list[Finding]:
    """Findings for the columns whose association with the target or other inputs has changed.

    Columns that already have a finding are skipped.
    """
    base, columns = sample.base, _undamaged(sample, earlier)
    table = sample.checked.monitored.binned(base.profiles, base.target_name)
    sample.relations = relation_changes(base, table, columns)
    findings = _relation_findings(base, sample.relations, sample.tolerance)
    binary = (column for column in columns.values() if column.profile.bins == 2)
    swaps = (swapped_shares(c) for c in binary if c.contents in ("numbers", "labels"))
    flipped = [finding for finding in swaps if finding]
    return [*findings, *_unresolved_swaps(flipped, findings, sample.relations, base.target_name)]


def changed_joint_information(
    sample: SampleComparison, earlier: Sequence[Finding]
) -> Sequence[Finding]:
    """Findings if the inputs together, or a text column, predict the target better or worse."""
    target = sample.base.target_name
    # Findings of the target's relations list the inputs too, and leave its values usable.
    of_values = [f for f in earlier if f.columns == (target,)]
    if target in _undamaged(sample, of_values) and (
        check := sample.checked.joint_check(sample.tolerance)
    ):
        sample.joint = check.run(sample.relations, earlier)
    return sample.joint.findings if sample.joint else ()


def _undamaged(sample: SampleComparison, earlier: Sequence[Finding]) -> dict[str, WatchedColumn]:
    """The columns whose associations can be tested, by name.

    A column is left out if an `earlier` finding names it, if it is all blank, or if it is a date or
    a running number that has moved on since the baseline (see `SampleComparison.is_counter`).
    """
    names = (name for name in sample.names if name not in named_in(earlier))
    columns = (WatchedColumn(sample, sample.base.profiles[name]) for name in names)
    return {c.profile.name: c for c in columns if c.filled[-1] and not sample.is_counter(c.profile)}


def _relation_findings(
    base: Baseline, relations: Sequence[RelationChange], tolerance: float
) -> list[Finding]:
    broken = [r for r in relations if r.has_changed and r.size > tolerance]
    if base.target and _target_is_at_fault(relations, broken):
        findings = [_target_finding(base.target, [r for r in broken if r.kind != "link"])]
        broken = [r for r in broken if r.kind == "link"]
    else:
        findings = []
        # A broken interaction is put down to whichever of its columns has changed most alone.
        for relation in sorted((r for r in broken if r.kind == "alone"), key=lambda r: -r.size):
            findings.append(_column_finding(base, relation, broken))
            broken = [r for r in broken if relation.columns[0] not in r.columns]
    return [*findings, *_remaining_findings(base, relations, broken)]


def _unresolved_swaps(
    flipped: Sequence[Finding],
    findings: Sequence[Finding],
    relations: Sequence[RelationChange],
    target: str | None,
) -> list[Finding]:
    """The findings in `flipped` that are still worth reporting after the tests of association.

    Each says that the two values of a binary column have exchanged their frequencies. It is dropped
    if one of `findings` already names the column, or if an unchanged association shows that the
    column's coding is intact.
    """
    intact = [r for r in relations if r.is_intact]
    cleared = {name for r in intact for name in r.columns}
    cleared |= {target for r in intact if target and r.kind == "alone"}
    return [f for f in flipped if f.columns[0] not in cleared | named_in(findings)]


def _target_is_at_fault(
    relations: Sequence[RelationChange], broken: Sequence[RelationChange]
) -> bool:
    """Whether the target itself seems damaged, rather than any input.

    That is so if several inputs' associations with it have changed, and almost none is intact.
    """
    to_target = [r for r in broken if r.kind == "alone" and r.is_significant]
    to_target.sort(key=lambda r: -r.size)
    # Damage to the target would not strengthen one association and weaken another.
    if {_direction(r) for r in to_target[:2]} == {"lost_signal", "gained_signal"}:
        return False
    changed = {r.columns[0] for r in to_target}
    intact = sum(r.is_intact for r in relations if r.kind == "alone")
    # A column whose links to other inputs are broken too is itself the damaged one.
    with_broken_links = {name for r in broken if r.kind == "link" for name in r.columns}
    return len(changed - with_broken_links) >= max(2, 4 * intact)


def _target_finding(target: ColumnProfile, broken: Sequence[RelationChange]) -> Finding:
    ordered = sorted(broken, key=lambda r: (r.kind != "alone", -r.size))
    worst, name = ordered[0], target.name
    columns = tuple(dict.fromkeys(column for r in ordered for column in r.columns))
    by_target = replace(worst, before=worst.before.T, after=worst.after.T)
    if recoding := _recoding(target, by_target):
        code, detail = recoding.code, f"{recoding.detail}, judging by its relation with"
    else:
        code = _direction(worst)
        detail = {
            "lost_signal": "may be on the wrong rows, since it has lost its relation with",
            "gained_signal": "is suddenly better predicted by",
        }.get(code, "has changed its relation with")
    size = min(sum(r.size for r in broken), 1.0)
    message = f"The target '{name}' {detail} {listed(columns, most=3)}."
    return Finding(code, (name, *columns), message, size, min(r.p_value for r in broken))


def _column_finding(
    base: Baseline, relation: RelationChange, broken: Sequence[RelationChange]
) -> Finding:
    name, target = relation.columns[0], base.target_name
    then, now = relation.r2, relation.r2_after
    figures = f"alone it explained {then:.1%} of '{target}', and now explains {now:.1%}"
    code = _direction(relation)
    if code != "gained_signal" and (recoding := _recoding(base.profiles[name], relation)):
        code = recoding.code
        detail = f"{recoding.detail}, judging by its relation with '{target}'."
    elif code == "lost_signal":
        detail = f"has lost signal: {figures}. Check the join."
    elif code == "gained_signal":
        detail = f"has gained signal: {figures}. Check for a leak."
    elif code == "reversed":
        detail = f"looks reversed, judging by its relation with '{target}'."
    else:
        detail = f"relates to the target in a new way: {figures}. Check how it is coded."
    size = max(other.size for other in broken if other.kind != "link" and name in other.columns)
    return Finding(code, (name,), f"'{name}' {detail}", size, relation.p_value)


def _remaining_findings(
    base: Baseline, relations: Sequence[RelationChange], broken: list[RelationChange]
) -> Iterator[Finding]:
    """Findings that attribute the `broken` relations to columns, by a greedy search.

    Each step blames the column that is in the most broken relations, preferring one that is in no
    intact relation, and then removes the relations of that column.
    """
    cleared = {name for r in relations if r.is_intact for name in r.columns}
    cleared -= {r.columns[0] for r in relations if r.kind == "alone" and r.has_changed}
    # Two inputs that have drifted apart, each with its other relations intact, are no fault.
    broken = [r for r in broken if r.kind != "link" or not cleared >= set(r.columns)]
    while broken:
        suspects = Counter(name for r in broken for name in r.columns)
        rank = {name: (name not in cleared, count) for name, count in suspects.items()}
        first = max(rank, key=rank.__getitem__)
        involving = [r for r in broken if first in r.columns]
        # Where the counts cannot tell columns apart, as in an exclusive or, all of them are named.
        alike = [
            n for n in rank if rank[n] == rank[first] and all(n in r.columns for r in involving)
        ]
        yield _shared_finding(base, tuple(alike), involving)
        broken = [r for r in broken if first not in r.columns]


def _shared_finding(
    base: Baseline, suspects: tuple[str, ...], broken: Sequence[RelationChange]
) -> Finding:
    worst = max(broken, key=lambda r: (r.kind == "interaction", r.size))
    then, now = worst.r2, worst.r2_after
    subject = " or ".join(f"'{name}'" for name in suspects)
    others = [name for name in worst.columns if name not in suspects]
    code: FindingCode
    if worst.kind == "link":
        code, partner = "broken_link", listed(others) or "the other"
        if _direction(worst) == "lost_signal":
            detail = f"no longer predicts {partner}: they shared {then:.1%} of their variation, "
            detail += f"and now share {now:.1%}. Check the join."
        else:
            detail = f"relates to {partner} in a new way. Check how they are coded."
    else:
        code = _direction(worst)
        verb = {"lost_signal": "has lost signal", "gained_signal": "has gained signal"}
        together = f"with {listed(others)} it" if others else "together they"
        detail = (
            f"{verb.get(code, 'looks reversed or recoded')}: {together} explained {then:.1%} of "
            f"'{base.target_name}', and now {now:.1%}."
        )
    p_value = min(relation.p_value for relation in broken)
    return Finding(code, suspects, f"{subject} {detail}", worst.size, p_value)


def _direction(relation: RelationChange) -> FindingCode:
    """The finding code for how an association changed: stronger, reversed, weaker or other."""
    then, now = relation.r2, relation.r2_after
    if now > _STRONGER * then:
        return "gained_signal"
    if relation.retained < -0.6 and relation.is_significant:
        return "reversed"
    return "lost_signal" if now < _WEAKER * then else "changed_relation"


def _recoding(profile: ColumnProfile, relation: RelationChange) -> Recoding | None:
    """The swap or reversal of the column's bins that explains the change, or None."""
    change = association_change(relation.before, relation.after).divergence
    misfit = np.abs(association_pattern(relation.after) - association_pattern(relation.before)).sum(
        axis=1
    )
    for recoding in recodings(profile, misfit):
        remaining = association_change(relation.before, recoding.undo(relation.after))
        if remaining.p_value > POWER.alpha and remaining.divergence < change / 6:
            return recoding
    return None
