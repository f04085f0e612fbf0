"""Everything that is unusual about a delivery, with the root cause first."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from kxray.core import listed
from kxray.drift.feed.columns import column_finding
from kxray.drift.feed.history import Arrival, History
from kxray.drift.feed.limits import Calendar
from kxray.drift.feed.measures import LOG, Measure
from kxray.drift.feed.ties import loose_columns
from kxray.drift.feed.watched import Watched
from kxray.drift.findings import Code, Finding, named_in
from kxray.drift.record import FEWEST_PERIODS, Baseline, Feed

# Judgements, which benchmarks/feeds.py checks as a set.
_LEAST_FACTOR, _LEAST_REPEATED = 1.4, 0.1
_GROSS_FACTOR = 2
_ROWS_LEEWAY = 0.85  # one figure, not one of many
_TELLING_ROWS = 30  # fewer could match an earlier delivery by chance

# A cause comes before what it could have caused. The rest follow by size.
_PRECEDENCE: tuple[Code, ...] = (
    *("stale", "missing_column", "retyped_column", "duplicate_rows", "emptied_column"),
    *("new_codes", "constant_column", "changed_unit", "out_of_range", "reversed"),
)
_OF_THE_MIX = ("missing_category", "missing_class", "shifted", "row_count")


def findings_of(
    arrival: Arrival, columns: Collection[str], tolerance: float, known: Sequence[Finding] = ()
) -> tuple[Finding, ...]:
    """Of the whole delivery and these `columns`, with what is `known` already."""
    profiles = arrival.history.base.profiles
    own = (column_finding(Watched(arrival, profiles[name])) for name in columns)
    found = [f for f in (*_of_the_rows(arrival), *own) if f and f.size > tolerance]
    found += _of_ties(arrival, columns, found, tolerance)
    return _by_cause(arrival, [*known, *_merged(found)])


def replay(base: Baseline, feed: Feed, tolerance: float) -> dict[str, tuple[Finding, ...]]:
    """Each period's findings, had it been checked against those before it."""
    history, found = History(base, feed, feed.deliveries), {}
    times = history.own["time"]
    for at, delivery in list(enumerate(feed.deliveries))[FEWEST_PERIODS:]:
        arrival = Arrival(history, at, Calendar(times[:at], delivery.time, feed.is_dated))
        found[delivery.period] = findings_of(arrival, delivery.columns, tolerance)
    return found


def row_count(arrival: Arrival) -> Measure:
    rows = arrival.so_far(arrival.history.own["rows"])
    count = arrival.measure("rows", rows, LOG, math.log(_LEAST_FACTOR), 0, _ROWS_LEEWAY)
    return replace(count, gross=math.log(_GROSS_FACTOR))


def _of_the_rows(arrival: Arrival) -> Iterator[Finding]:
    delivery = arrival.delivery
    if (rows := row_count(arrival)).side:
        ratio = rows.value / rows.centre
        size, cause = (
            (f"{ratio:.0%} of", "a partial load?")
            if ratio < 1
            else (f"{ratio:.2g} times", "loaded twice?")
        )
        low, high = (f"{end:,.0f}" for end in rows.usual_range)
        usual = low if low == high else f"{low} to {high}"
        message = f"There are {delivery.rows:,} rows, {size} the usual number ({usual}): {cause}"
        yield arrival.finding("row_count", (), message, 1 - min(ratio, 1 / ratio), rows)
    course = arrival.so_far(arrival.history.own["repeated"])
    if (copies := arrival.share("repeated rows", course, _LEAST_REPEATED, rows.course)).side > 0:
        message = (
            f"{copies.now} of the rows have a copy ({copies.usually}): loaded twice, or joined "
            "on a key that is not unique?"
        )
        yield arrival.finding("duplicate_rows", (), message, copies.value - copies.centre, copies)
    if twin := _twin(arrival):
        message = f"The rows match those of {twin} in every column: an old delivery sent again?"
        yield Finding("stale", (), message, 1.0, None)


def _twin(arrival: Arrival) -> str | None:
    """The latest period with the same rows but for their dates, unless the feed often has such."""
    history, at = arrival.history, arrival.at
    kinds = {name: history.base.profiles[name].read_as for name in arrival.delivery.columns}
    names = [name for name, kind in kinds.items() if kind in ("numeric", "categorical", "text")]
    rows = arrival.so_far(history.own["rows"])
    if not names or rows[-1] < _TELLING_ROWS or rows[-1] not in rows[:-1]:
        return None
    figures = np.column_stack([history.of(n, key) for n in names for key in ("counts", "level")])
    keys = [row.tobytes() for row in figures[: at + 1]]
    is_rare = len(set(keys[:-1])) >= at - max(1, at // 50)
    twins = [
        period for period, key in zip(history.periods, keys[:-1], strict=False) if key == keys[-1]
    ]
    return twins[-1] if twins and is_rare else None


def _of_ties(
    arrival: Arrival, columns: Collection[str], found: Sequence[Finding], tolerance: float
) -> list[Finding]:
    """A column whose values have moved may have been flipped, which its links can tell."""
    damaged = named_in([f for f in found if f.code != "shifted"])
    moved = named_in([f for f in found if f.code == "shifted"])
    loose = loose_columns(arrival, sorted(set(columns) - damaged))
    return [
        f
        for f in loose
        if f.size > tolerance and (f.code == "reversed" or moved.isdisjoint(f.columns))
    ]


def _merged(found: Sequence[Finding]) -> Iterator[Finding]:
    """Columns that have gone blank in as many rows as each other have one cause."""
    together: dict[float, list[Finding]] = {}
    for finding in found:
        if finding.code == "emptied_column" and finding.trace:
            together.setdefault(round(finding.trace.value, 2), []).append(finding)
        else:
            yield finding
    for first, *others in together.values():
        names = tuple(each.columns[0] for each in others)
        likewise = f" Likewise {listed(names)}." if names else ""
        yield replace(first, columns=first.columns + names, message=first.message + likewise)


def _by_cause(arrival: Arrival, found: Sequence[Finding]) -> tuple[Finding, ...]:
    model = set(arrival.history.base.model_columns)

    def precedence(finding: Finding) -> tuple[object, ...]:
        rank = (*_PRECEDENCE, finding.code).index(finding.code)
        # A part that is missing takes rows with it, and says more than their count.
        weight = {"row_count": 0.7, "missing_category": 1.2}.get(finding.code, 1) * finding.size
        is_downstream = finding.code == "shifted" and model.issuperset(finding.columns)
        return is_downstream, rank, -weight, not finding.columns, finding.columns

    roots: list[Finding] = []
    echoes = []
    for finding in sorted(found, key=precedence):
        cause = next(
            (at for at, root in enumerate(roots) if _explains(arrival, root, finding)), None
        )
        if cause is None:
            roots.append(finding)
        else:
            echoes.append(replace(finding, echo_of=cause))
    return (*roots, *sorted(echoes, key=lambda echo: echo.code != "row_count"))


def _explains(arrival: Arrival, root: Finding, finding: Finding) -> bool:
    base, links = arrival.history.base, arrival.history.feed.links
    if root.code == finding.code in ("stale", "duplicate_rows"):
        return True
    if finding.code not in _OF_THE_MIX:
        return False
    if root.code == "stale":  # the limits were those of the wrong day
        return True
    rows = row_count(arrival)
    if root.code == "duplicate_rows":
        return finding.code == "row_count" and rows.side > 0
    if root.code in (*_OF_THE_MIX, "constant_column") and rows.value < rows.centre * (
        1 - root.size / 2
    ):
        return True
    pair = {*root.columns[:1], *finding.columns}
    is_scored = bool(root.columns and finding.columns) and finding.columns[0] in base.model_columns
    is_linked = root.code in _OF_THE_MIX and any(pair == set(link.columns) for link in links)
    return is_scored or is_linked or (bool(root.columns) and root.columns == finding.columns)
