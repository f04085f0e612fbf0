"""Puts findings in order, with causes before their probable consequences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kxray.core import listed
from kxray.monitor.comparison import Comparison
from kxray.monitor.findings import Finding, FindingCode
from kxray.monitor.rules.rows import row_count_chart

# A feed's findings are sorted in this order. Those with other codes follow, largest first.
_PRECEDENCE: tuple[FindingCode, ...] = (
    *("future_period", "stale", "missing_column", "retyped_column", "duplicate_rows"),
    *("duplicate_key", "broken_rule", "unknown_reference"),
    *("emptied_column", "new_codes", "constant_column", "changed_unit", "out_of_range", "reversed"),
    *("missing_keys", "changed_key"),
)
# Findings that a change in the mix of rows can cause.
_MIX_CODES = ("missing_category", "missing_class", "shifted", "row_count", "changed_total")
# A missing category also lowers the row count, and is the more specific finding.
_WEIGHTS = {"row_count": 0.7, "missing_category": 1.2}
# A judgement: when a category is missing, a column's level in the remaining rows can change by up
# to a factor of 5. That is a `changed_unit` of this size.
_LARGEST_UNIT_BY_MIX = 0.8


def in_order(findings: Sequence[Finding], comparison: Comparison) -> tuple[Finding, ...]:
    """The findings sorted with causes first. A consequence has its cause's index in `echo_of`."""
    model = set(comparison.base.model_columns)

    def precedence(finding: Finding) -> tuple[object, ...]:
        # Without a history, a new mix of rows causes no findings, so size alone sets the order.
        rank = (*_PRECEDENCE, finding.code).index(finding.code) if comparison.periods else 0
        if _is_missing_majority(finding, comparison):
            rank = _PRECEDENCE.index("unknown_reference")
        weight = _WEIGHTS.get(finding.code, 1) * finding.size
        is_of_model = finding.code == "shifted" and model.issuperset(finding.columns)
        is_of_ids = finding.code == "duplicate_rows" and bool(finding.columns)
        is_downstream = is_of_model or finding.code == "changed_total"
        first = (is_downstream, rank, is_of_ids, -weight)
        return *first, finding.p_value or 0, not finding.columns, finding.columns

    causes: list[Finding] = []
    consequences = []
    for finding in sorted(_merged(findings), key=precedence):
        if found := [at for at, c in enumerate(causes) if _explains(c, finding, comparison)]:
            consequences.append(replace(finding, echo_of=found[0]))
        else:
            causes.append(finding)
    return (*causes, *sorted(consequences, key=lambda finding: finding.code != "row_count"))


def _merged(findings: Sequence[Finding]) -> Iterator[Finding]:
    """The findings, with columns that went blank to the same degree merged into one finding."""
    together: dict[float, list[Finding]] = {}
    for finding in findings:
        if finding.code == "emptied_column":
            together.setdefault(round(finding.size, 2), []).append(finding)
        else:
            yield finding
    for first, *others in together.values():
        names = tuple(other.columns[0] for other in others)
        likewise = f" The same holds for {listed(names)}." if names else ""
        yield replace(first, columns=first.columns + names, message=first.message + likewise)


def _is_missing_majority(finding: Finding, comparison: Comparison) -> bool:
    """Whether the finding reports a missing category that usually has over half of a feed's rows.

    The delivery's row count must also have fallen, by more than half of that category's share.
    """
    is_major = finding.code in ("missing_category", "missing_class") and finding.size > 0.5
    if not (is_major and comparison.periods):
        return False
    rows = row_count_chart(comparison)
    return rows.value < rows.centre * (1 - finding.size / 2)


def _explains(cause: Finding, finding: Finding, comparison: Comparison) -> bool:
    """Whether `cause` probably accounts for `finding`."""
    if cause.code == finding.code in ("stale", "duplicate_rows"):
        return True
    if cause.code == "future_period" and finding.code == "stale":  # other dates then seem to lag
        return True
    if finding.code == "changed_key":  # every key changes with its column's unit or default
        return (
            cause.code in ("changed_unit", "constant_column") and cause.columns == finding.columns
        )
    if finding.code == "changed_unit":
        return finding.size < _LARGEST_UNIT_BY_MIX and _is_missing_majority(cause, comparison)
    if finding.code not in _MIX_CODES or not (feed := comparison.base.feed):
        return False
    if cause.code in ("stale", "future_period"):  # it was compared with another period's limits
        return True
    rows = row_count_chart(comparison)
    if cause.code == "duplicate_rows":
        return finding.code in ("row_count", "changed_total") and rows.change > 0
    lacks_rows = rows.value < rows.centre * (1 - cause.size / 2)
    if cause.code in (*_MIX_CODES, "constant_column", "missing_keys") and lacks_rows:
        return True
    pair, model = {*cause.columns[:1], *finding.columns}, comparison.base.model_columns
    is_scored = bool(cause.columns and finding.columns) and finding.columns[0] in model
    is_linked = cause.code in _MIX_CODES and any(pair == set(link.columns) for link in feed.links)
    return is_scored or is_linked or (bool(cause.columns) and cause.columns == finding.columns)
