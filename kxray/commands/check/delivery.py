"""Compares a table with a feed's history, as its next delivery."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kxray.commands.check import structure, sufficiency
from kxray.commands.check.comparison import Comparison
from kxray.commands.check.joint import JointOutcome
from kxray.core import InputError, Kind, Notice, listed
from kxray.monitor.feed import verdict
from kxray.monitor.feed.deliveries import DeliverySummariser
from kxray.monitor.feed.history import CurrentDelivery, FeedHistory
from kxray.monitor.feed.limits import MedianForecaster
from kxray.monitor.feed.links import PairCounts
from kxray.monitor.feed.periods import Periods, later_periods
from kxray.monitor.findings import Finding, Trace, named_in
from kxray.monitor.power import POWER
from kxray.monitor.record import Feed


@dataclass(frozen=True)
class DeliveryCheckConstants:
    """Thresholds for checking a delivery, chosen by judgement."""

    other_period_share: float = 0.1  # of rows may lie in other periods, as just past midnight
    warning_widening: float = 0.75  # the warning limits, as a share of the control limits
    most_warnings: int = 3


DELIVERY_CHECK = DeliveryCheckConstants()


@dataclass(frozen=True, kw_only=True)
class DeliveryComparison(Comparison):
    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        known = [*self._period_findings(), *self.structure_findings]
        return verdict.findings_of(self._current, self._readable, self.tolerance, known)

    @cached_property
    def undecided(self) -> tuple[str, ...]:
        if self.inputs_only or not self.target or self.target in named_in(self.findings):
            return ()
        present = self.target in self.table.frame
        fewest = min(POWER.fewest_rows, self.table.matching / 2)
        reason = sufficiency.too_few_labels(
            self.target, self.labelled, present=present, fewest=fewest
        )
        return (reason,) if reason else ()

    @cached_property
    def joint(self) -> JointOutcome | None:
        """The learners' scores for --metric. They are not tested, as deliveries vary too much."""
        can_learn = self.base.curve and self.labelled and self.target in self._readable
        comparison = self.joint_check() if can_learn else None
        return replace(comparison, tolerance=np.inf).run((), ()) if comparison else None

    @property
    def period(self) -> str | None:
        return self._current.delivery.period or None

    def row_count(self) -> Trace | None:
        rows = verdict.row_count(self._current)
        return rows.trace() if rows.forecast else None

    def r2_alone(self) -> dict[str, float]:
        return {
            name: s.r2 for name, s in self._current.delivery.columns.items() if s.r2 is not None
        }

    def notices(self) -> Iterator[Notice]:
        if (periods := self._periods) and (elsewhere := len(periods.codes) - periods.sizes.max()):
            message = f"{elsewhere:,} rows are not of {self.period}, and were checked with it."
            yield Notice("several_periods", (self._feed.column,), message)
        if not self.findings:
            narrowed = replace(self._current, widening=DELIVERY_CHECK.warning_widening)
            findings = verdict.findings_of(narrowed, self._readable, self.tolerance)
            for finding in findings[: DELIVERY_CHECK.most_warnings]:
                message = f"Unusual, but within the limits: {finding.message}"
                yield Notice("drift", finding.columns, message)

    @property
    def _feed(self) -> Feed:
        assert self.base.feed
        return self.base.feed

    @cached_property
    def _readable(self) -> list[str]:
        unreadable = named_in(self.structure_findings)
        summarised = self._current.delivery.columns
        return [p.name for p in self.profiles if p.name in summarised and p.name not in unreadable]

    @cached_property
    def _periods(self) -> Periods | None:
        """None if the table does not say which delivery it is."""
        name = self._feed.column
        if name in self.skipped or name not in self.table.frame:
            return None
        periods = later_periods(self.table, self._feed)
        if not (periods and periods.names):
            return None
        if periods.sizes.max() < (1 - DELIVERY_CHECK.other_period_share) * periods.sizes.sum():
            unit = f"{periods.unit}s" if self._feed.is_dated else "periods"
            raise InputError(
                f"This table spans {len(periods.names):,} {unit} of '{name}', from "
                f"{periods.names[0]} to {periods.names[-1]}, and `check` takes one delivery. Pick "
                "one with --where, or make the baseline with a longer --every."
            )
        return periods

    @cached_property
    def _current(self) -> CurrentDelivery:
        feed, monitored = self._feed, self.monitored
        name, time = "", None
        if periods := self._periods:
            name = periods.names[periods.sizes.argmax()]
            time = float(periods.times[periods.sizes.argmax()])
        # Without its period, a delivery's other dates have nothing to count from.
        unit = periods.unit if periods else "label"
        whole = Periods(unit, (name,), np.array([time or 0.0]), np.zeros(len(monitored.frame), int))
        table = monitored.binned(self.base.profiles, self.target)
        agreements = PairCounts(table, whole).agreements(feed.links)
        (delivery,) = DeliverySummariser(table, whole, agreements).deliveries()
        # The history left out rows without weight too, but was never sampled.
        rows = round(delivery.rows * self.table.matching / len(self.table.frame))
        deliveries = (*feed.deliveries, delivery.model_copy(update={"rows": rows}))
        history = FeedHistory(self.base, feed, deliveries)
        forecaster = MedianForecaster(history.series("time")[:-1], time, feed.is_dated)
        return CurrentDelivery(history, len(feed.deliveries), forecaster, monitored.frame)

    def _period_findings(self) -> Iterator[Finding]:
        feed, name = self._feed, self._feed.column
        if name in self.skipped:
            return
        if name not in self.table.frame:
            message = f"'{name}' is missing. If deliveries do not carry it, add --drop for it."
            yield Finding("missing_column", (name,), message, 1.0, None)
        elif (blank := self.table.frame[name].isna().mean()) > DELIVERY_CHECK.other_period_share:
            message = f"'{name}' is blank in {blank:.0%} of rows."
            yield Finding("emptied_column", (name,), message, blank, None)
        elif not self._periods:
            kind: Kind = "datetime" if feed.is_dated else "numeric"
            yield structure.retyped(name, kind, self.table)
        elif self._current.delivery.time <= feed.deliveries[-1].time:
            message = (
                f"{listed([name])} is {self.period}, and the history already runs to "
                f"{feed.deliveries[-1].period}: an old delivery sent again?"
            )
            yield Finding("stale", (name,), message, 1.0, None)
