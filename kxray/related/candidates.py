"""Proposes the aggregates of a table of events, judging only by events before the cutoffs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from kxray.related.aggregates import Aggregate, StatisticName
from kxray.related.events import SourceColumn
from kxray.related.history import History
from kxray.related.totals import Label
from kxray.related.windows import ALL, LAST, LAST_FEW, Window, suitable_spans

# How a column is aggregated. The values of a "personal" one are counted, and never named.
ColumnUse = Literal["numbers", "labels", "personal"]


@dataclass(frozen=True)
class CandidateConstants:
    """Set by judgement, and checked by benchmarks/related.py."""

    main_labels: int = 5  # the commonest labels of a column, which are counted in every window
    most_labels: int = 30
    least_label_share: float = 0.005  # of the events
    least_label_events: int = 10
    few_numbers: int = 12  # whole numbers with no more values than this may be codes
    least_blank_share: float = 0.01


CANDIDATES = CandidateConstants()


@dataclass(frozen=True)
class Candidate:
    """A proposed aggregate. If there are too many, those with the smallest `priority` are kept."""

    priority: int
    aggregate: Aggregate


class Proposer:
    """Lists the candidate aggregates of one table of events, in windows that suit its times."""

    def __init__(self, history: History) -> None:
        self._history, self._events = history, history.events
        (self.event_count,) = history.connection.row("SELECT count(*) FROM visible")
        time, self._spans = self._events.time, list[Window]()
        if time and self.event_count:
            times, rows = history.times, history.of_row
            rows = rows[times["count"][rows] > 0]
            cutoffs = history.cutoffs[rows]
            since_last, since_first = (cutoffs - times[at][rows] for at in (LAST.name, "first"))
            self._spans = suitable_spans(since_last, since_first, cutoffs, time.format.is_date)
        # `_main` is all earlier events and the middle span. `_few` adds the second and the longest
        # span, and serves the statistics that are not worth a column for every window.
        self._main = [ALL, *self._spans[len(self._spans) // 2 :][:1]]
        self._few = list(dict.fromkeys([*self._main, *self._spans[1:2], *self._spans[-1:]]))
        self._latest = [LAST, LAST_FEW] if time else []

    def of_events(self) -> Iterator[Candidate]:
        """The candidate aggregates that need no column: counts, recency and gaps of events."""
        made, spans = partial(Aggregate, self._events), self._spans
        aggregates = [made("count", window) for window in (ALL, *spans)]
        if self._events.time:
            aggregates += [made("since_last"), made("since_first"), made("mean_gap")]
            aggregates += [made("times", window) for window in (ALL, *spans)]
            aggregates += [made("count", window) for window in self._latest]
            longer = [*spans[2:], ALL, ALL]
            aggregates += [made("count", a, versus=b) for a, b in zip(spans, longer, strict=False)]
        return (Candidate(0, aggregate) for aggregate in aggregates)

    def of_column(self, column: SourceColumn, use: ColumnUse) -> Iterator[Candidate]:
        """The candidate aggregates of one column.

        Numbers get means, sums and extremes. Labels get counts and shares, and so do whole numbers
        with few distinct values, which may be codes. A constant column gets only its share of
        blanks.
        """
        name, query = self._history.stored_names[column], self._history.connection
        filled, varies = query.row(f"SELECT count({name}), min({name}) < max({name}) FROM visible")
        if self.event_count - filled >= CANDIDATES.least_blank_share * self.event_count and filled:
            yield from self._in("blank_share", column, [ALL, *self._spans, *self._latest], 1)
        if not varies:
            return
        if use == "numbers":
            yield from self._of_numbers(column)
            are_whole, distinct = query.row(
                f"SELECT bool_and({name} = round({name})), approx_count_distinct({name}) "
                "FROM visible"
            )
            if not (are_whole and 2 < distinct <= CANDIDATES.few_numbers):
                return
        commonest = query.table(
            f"""SELECT {name}, count(*) AS size FROM visible WHERE {name} IS NOT NULL
                GROUP BY ALL ORDER BY size DESC, {name} LIMIT {CANDIDATES.most_labels}"""
        )
        labels, sizes = commonest[0].to_pylist(), np.asarray(commonest[1])
        if sizes[0] > 2:  # otherwise the distinct count is close to the count of events
            yield from self._in("distinct", column, self._few, 1)
        least = max(CANDIDATES.least_label_events, CANDIDATES.least_label_share * self.event_count)
        if use != "personal":
            main = CANDIDATES.main_labels if use == "labels" else 0
            yield from self._of_labels(column, labels[: np.sum(sizes >= least)], main)

    def _of_numbers(self, column: SourceColumn) -> Iterator[Candidate]:
        yield from self._in("mean", column, [ALL, *self._spans, *self._latest], 0)
        yield from self._in("sum", column, [ALL, *self._spans, *self._latest[:1]], 0)
        for extreme in ("min", "max"):
            yield from self._in(extreme, column, self._few, 1)
        for window in (*self._main[1:], *self._latest[1:]):
            yield Candidate(2, Aggregate(self._events, "mean", window, column, versus=ALL))

    def _of_labels(
        self, column: SourceColumn, labels: Sequence[Label], main: int
    ) -> Iterator[Candidate]:
        """Candidate aggregates for the count and the share of the events that have each label.

        `labels` are in order of falling frequency. The first `main` of them get counts and shares
        in many windows. The others get counts in up to three windows and, only if `main` is 0,
        their share of all earlier events.
        """
        for label in labels[:main]:
            yield from self._in("count", column, [ALL, *self._spans], 0, label)
            yield from self._in("share", column, [*self._few, *self._latest], 0, label)
        for label in labels[main:]:
            yield from self._in("count", column, self._few[:3], 1, label)
        for label in labels if not main else ():
            yield from self._in("share", column, [ALL], 2, label)

    def _in(
        self,
        statistic: StatisticName,
        column: SourceColumn,
        windows: Sequence[Window],
        priority: int,
        label: Label | None = None,
    ) -> Iterator[Candidate]:
        """A candidate aggregate of the column's `statistic` in each of the `windows`.

        It has the given `priority` if its window is all earlier events, the middle span or the
        latest event time. In any other window it has `priority` + 2, and so is dropped sooner.
        """
        for window in windows:
            aggregate = Aggregate(self._events, statistic, window, column, label)
            yield Candidate(priority + 2 * (window not in (*self._main, LAST)), aggregate)
