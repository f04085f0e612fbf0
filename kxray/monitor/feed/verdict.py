"""All the findings of a delivery, with root causes before their consequences."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Floats, listed
from kxray.monitor.feed.column_history import ColumnHistory
from kxray.monitor.feed.column_rules import column_finding
from kxray.monitor.feed.control_charts import LOG, ControlChart
from kxray.monitor.feed.history import CurrentDelivery, FeedHistory
from kxray.monitor.feed.limits import MedianForecaster
from kxray.monitor.feed.link_rules import link_findings
from kxray.monitor.findings import Finding, FindingCode, named_in
from kxray.monitor.record import FEWEST_PERIODS, Baseline, Feed

# Findings are sorted in this order, so that a cause precedes its possible effects. Those with other
# codes follow, largest first.
_PRECEDENCE: tuple[FindingCode, ...] = (
    *("stale", "missing_column", "retyped_column", "duplicate_rows", "emptied_column"),
    *("new_codes", "constant_column", "changed_unit", "out_of_range", "reversed"),
)
# Findings that a change in the mix of rows can cause.
_MIX_CODES = ("missing_category", "missing_class", "shifted", "row_count")


@dataclass(frozen=True)
class DeliveryRuleConstants:
    """Judgements, which benchmarks/feeds.py checks as a set."""

    row_factor: float = 1.4  # the smallest change in the row count that counts
    repeated_share: float = 0.1
    # A change in the row count by this factor is flagged, unless such changes are common in the
    # history.
    gross_row_factor: int = 2
    row_widening: float = 0.85  # narrower limits, as this is one test and not one for each column
    fewest_resent_rows: int = 30  # fewer could match an earlier delivery by chance


RULES = DeliveryRuleConstants()


def findings_of(
    current: CurrentDelivery,
    columns: Collection[str],
    tolerance: float,
    known: Sequence[Finding] = (),
) -> tuple[Finding, ...]:
    """The findings about the whole delivery and these `columns`, with those already `known`."""
    profiles = current.history.base.profiles
    by_column = (column_finding(ColumnHistory(current, profiles[name])) for name in columns)
    findings = [f for f in (*_row_findings(current), *by_column) if f and f.size > tolerance]
    damaged = named_in([f for f in findings if f.code != "shifted"])
    shifted = named_in([f for f in findings if f.code == "shifted"])
    for link in link_findings(current, sorted(set(columns) - damaged)):
        # A shifted column's links add a finding only if they show it to be reversed.
        if link.size > tolerance and (link.code == "reversed" or shifted.isdisjoint(link.columns)):
            findings.append(link)
    return _by_cause(current, [*known, *_merged(findings)])


def replay(
    base: Baseline, feed: Feed, tolerance: float, latest: int
) -> dict[str, tuple[Finding, ...]]:
    """The findings of each of the `latest` periods, had it been checked against those before it."""
    history, by_period = FeedHistory(base, feed, feed.deliveries), {}
    times = history.series("time")
    for at, delivery in list(enumerate(feed.deliveries))[FEWEST_PERIODS:][-latest:]:
        forecaster = MedianForecaster(times[:at], delivery.time, feed.is_dated)
        current = CurrentDelivery(history, at, forecaster)
        by_period[delivery.period] = findings_of(current, delivery.columns, tolerance)
    return by_period


def row_count(current: CurrentDelivery) -> ControlChart:
    least = math.log(RULES.row_factor)
    count = current.chart("rows", current.series("rows"), LOG, least, RULES.row_widening)
    return replace(count, gross_change=math.log(RULES.gross_row_factor))


def _row_findings(current: CurrentDelivery) -> Iterator[Finding]:
    if (rows := row_count(current)).side:
        ratio = rows.value / rows.centre
        size = f"{ratio:.0%} of" if ratio < 1 else f"{ratio:.2g} times"
        cause = "a partial load?" if ratio < 1 else "loaded twice?"
        usual = " to ".join(dict.fromkeys(f"{end:,.0f}" for end in rows.usual_range))
        message = f"There are {rows.value:,.0f} rows, {size} the usual number ({usual}): {cause}"
        yield rows.finding("row_count", (), message, 1 - min(ratio, 1 / ratio))
    repeated = _comparable_repeats(current)
    copies = current.share("repeated rows", repeated, RULES.repeated_share, rows.series)
    if copies.side > 0:
        message = (
            f"{copies.value_text} of the rows have a copy ({copies.usual_text}): loaded twice, or "
            "joined on a key that is not unique?"
        )
        yield copies.finding("duplicate_rows", (), message, copies.change)
    if period := _identical_period(current):
        message = f"The rows match those of {period} in every column: an old delivery sent again?"
        yield Finding("stale", (), message, 1.0, None)


def _comparable_repeats(current: CurrentDelivery) -> Floats:
    """Each delivery's share of repeated rows; NaN where a further column told its rows apart."""
    repeated = current.series("repeated")
    for profile in current.history.base.columns:
        if profile.name not in current.delivery.columns and profile.kind != "identifier":
            repeated = np.where(
                current.series("counts", profile.name).any(axis=1), np.nan, repeated
            )
    return repeated


def _identical_period(current: CurrentDelivery) -> str | None:
    """The latest earlier period whose statistics, ignoring date columns, equal this one's.

    It is None if there is none, or if such repeats are common in the history.
    """
    history, at = current.history, current.at
    kinds = {name: history.base.profiles[name].read_as for name in current.delivery.columns}
    names = [name for name, kind in kinds.items() if kind in ("numeric", "categorical", "text")]
    rows = current.series("rows")
    if not names or rows[-1] < RULES.fewest_resent_rows or rows[-1] not in rows[:-1]:
        return None
    statistics = [current.series(key, name) for name in names for key in ("counts", "level")]
    keys = [row.tobytes() for row in np.column_stack(statistics)]
    is_rare = len(set(keys[:-1])) >= at - max(1, at // 50)
    matches = [history.periods[past] for past in range(at) if keys[past] == keys[-1]]
    return matches[-1] if matches and is_rare else None


def _merged(findings: Sequence[Finding]) -> Iterator[Finding]:
    """The findings, with one for all the columns that are blank in the same share of rows."""
    together: dict[float, list[Finding]] = {}
    for finding in findings:
        if finding.code == "emptied_column" and finding.trace:
            together.setdefault(round(finding.trace.value, 2), []).append(finding)
        else:
            yield finding
    for first, *others in together.values():
        names = tuple(other.columns[0] for other in others)
        likewise = f" Likewise {listed(names)}." if names else ""
        yield replace(first, columns=first.columns + names, message=first.message + likewise)


def _by_cause(current: CurrentDelivery, findings: Sequence[Finding]) -> tuple[Finding, ...]:
    model = set(current.history.base.model_columns)

    def precedence(finding: Finding) -> tuple[object, ...]:
        rank = (*_PRECEDENCE, finding.code).index(finding.code)
        # A missing category also lowers the row count, and is the more specific finding.
        weight = {"row_count": 0.7, "missing_category": 1.2}.get(finding.code, 1) * finding.size
        is_downstream = finding.code == "shifted" and model.issuperset(finding.columns)
        return is_downstream, rank, -weight, not finding.columns, finding.columns

    roots: list[Finding] = []
    consequences = []
    for finding in sorted(findings, key=precedence):
        if causes := [at for at, root in enumerate(roots) if _explains(current, root, finding)]:
            consequences.append(replace(finding, echo_of=causes[0]))
        else:
            roots.append(finding)
    return (*roots, *sorted(consequences, key=lambda consequence: consequence.code != "row_count"))


def _explains(current: CurrentDelivery, root: Finding, finding: Finding) -> bool:
    """Whether `root` is the probable cause of `finding`."""
    base, links = current.history.base, current.history.feed.links
    if root.code == finding.code in ("stale", "duplicate_rows"):
        return True
    if finding.code not in _MIX_CODES:
        return False
    if root.code == "stale":  # old data was compared with another period's limits
        return True
    rows = row_count(current)
    if root.code == "duplicate_rows":
        return finding.code == "row_count" and rows.side > 0
    lacks_rows = rows.value < rows.centre * (1 - root.size / 2)
    if root.code in (*_MIX_CODES, "constant_column") and lacks_rows:
        return True
    pair = {*root.columns[:1], *finding.columns}
    is_scored = bool(root.columns and finding.columns) and finding.columns[0] in base.model_columns
    is_linked = root.code in _MIX_CODES and any(pair == set(link.columns) for link in links)
    return is_scored or is_linked or (bool(root.columns) and root.columns == finding.columns)
