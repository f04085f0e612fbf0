"""A table as one more delivery of a feed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kxray.commands.check import structure, sufficiency
from kxray.commands.check.comparison import Comparison
from kxray.commands.check.joint import Joint
from kxray.core import InputError, Kind, Notice, listed
from kxray.drift import power
from kxray.drift.feed import verdict
from kxray.drift.feed.deliveries import Summariser
from kxray.drift.feed.history import Arrival, History
from kxray.drift.feed.limits import Calendar
from kxray.drift.feed.links import Crossing
from kxray.drift.feed.periods import Periods, later_periods
from kxray.drift.findings import Finding, Trace, named_in
from kxray.drift.record import Feed
from kxray.drift.relations import Binned

_STRAY_SHARE = 0.1  # of rows that may lie in other periods, as those just past midnight do
_DRIFT_LEEWAY = 0.75  # a change that is this far on the way to a limit gets a warning
_MOST_WARNED = 3


@dataclass(frozen=True, kw_only=True)
class DeliveryComparison(Comparison):
    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        known = [*self._period_findings(), *self.structure_findings]
        return verdict.findings_of(self._arrival, self._readable, self.tolerance, known)

    @cached_property
    def undecided(self) -> tuple[str, ...]:
        if self.inputs_only or not self.target or self.target in named_in(self.findings):
            return ()
        present = self.target in self.table.frame
        fewest = min(power.FEWEST_ROWS, self.table.matching / 2)
        reason = sufficiency.too_few_labels(
            self.target, self.labelled, present=present, fewest=fewest
        )
        return (reason,) if reason else ()

    @cached_property
    def joint(self) -> Joint | None:
        """For --metric. It finds nothing, since days differ in how well they can be learnt."""
        can_learn = self.base.curve and self.labelled and self.target in self._readable
        comparison = self.joint_check() if can_learn else None
        return replace(comparison, tolerance=np.inf).run((), ()) if comparison else None

    @property
    def period(self) -> str | None:
        return self._arrival.delivery.period or None

    def row_count(self) -> Trace | None:
        rows = verdict.row_count(self._arrival)
        return rows.trace(self._arrival.history.periods) if rows.usual else None

    def r2_alone(self) -> dict[str, float]:
        return {
            name: s.r2 for name, s in self._arrival.delivery.columns.items() if s.r2 is not None
        }

    def notices(self) -> Iterator[Notice]:
        if (periods := self._periods) and (strays := len(periods.codes) - periods.sizes.max()):
            message = f"{strays:,} rows are not of {self.period}, and were checked with it."
            yield Notice("several_periods", (self._feed.column,), message)
        if not self.findings:
            keen = replace(self._arrival, leeway=_DRIFT_LEEWAY)
            for near in verdict.findings_of(keen, self._readable, self.tolerance)[:_MOST_WARNED]:
                yield Notice(
                    "drift", near.columns, f"Unusual, but within the limits: {near.message}"
                )

    @property
    def _feed(self) -> Feed:
        assert self.base.feed
        return self.base.feed

    @cached_property
    def _readable(self) -> list[str]:
        unreadable = named_in(self.structure_findings)
        summarised = self._arrival.delivery.columns
        return [p.name for p in self.watched if p.name in summarised and p.name not in unreadable]

    @cached_property
    def _periods(self) -> Periods | None:
        """None if the table does not say which delivery it is."""
        name = self._feed.column
        if name in self.skipped or name not in self.table.frame:
            return None
        periods = later_periods(self.table, self._feed)
        if not (periods and periods.names):
            return None
        if periods.sizes.max() < (1 - _STRAY_SHARE) * periods.sizes.sum():
            unit = f"{periods.unit}s" if self._feed.is_dated else "periods"
            raise InputError(
                f"This table spans {len(periods.names):,} {unit} of '{name}', from "
                f"{periods.names[0]} to {periods.names[-1]}, and `check` takes one delivery. Pick "
                "one with --where, or make the baseline with a longer --every."
            )
        return periods

    @cached_property
    def _arrival(self) -> Arrival:
        feed, snapshot = self._feed, self.snapshot
        name, time = "", None
        if periods := self._periods:
            name = periods.names[periods.sizes.argmax()]
            time = float(periods.times[periods.sizes.argmax()])
        # Without its period, a delivery's other dates have nothing to count from.
        unit = periods.unit if periods else "label"
        whole = Periods(unit, (name,), np.array([time or 0.0]), np.zeros(len(snapshot.frame), int))
        table = Binned(self.base.profiles, self.target, snapshot.frame, snapshot.design)
        agreements = Crossing(table, whole).agreements(feed.links)
        (delivery,) = Summariser(table, whole, agreements).deliveries()
        # The history left out rows without weight too, but was never sampled.
        counted = {
            "rows": round(delivery.rows * self.table.matching / len(self.table.frame)),
            "repeated": None if self._lacks_columns else delivery.repeated,
        }
        history = History(self.base, feed, (*feed.deliveries, delivery.model_copy(update=counted)))
        calendar = Calendar(history.own["time"][:-1], time, feed.is_dated)
        return Arrival(history, len(feed.deliveries), calendar, snapshot.frame)

    @property
    def _lacks_columns(self) -> bool:
        """Rows then match each other more often than the history's did."""
        return any(profile.name not in self.snapshot.frame for profile in self.base.columns)

    def _period_findings(self) -> Iterator[Finding]:
        feed, name = self._feed, self._feed.column
        if name in self.skipped:
            return
        if name not in self.table.frame:
            message = f"'{name}' is missing. If deliveries do not carry it, add --drop for it."
            yield Finding("missing_column", (name,), message, 1.0, None)
        elif (blank := self.table.frame[name].isna().mean()) > _STRAY_SHARE:
            yield Finding(
                "emptied_column", (name,), f"'{name}' is blank in {blank:.0%} of rows.", blank, None
            )
        elif not self._periods:
            kind: Kind = "datetime" if feed.is_dated else "numeric"
            yield structure.retyped(name, kind, self.table)
        elif self._arrival.delivery.time <= feed.deliveries[-1].time:
            message = (
                f"{listed([name])} is {self.period}, and the history already runs to "
                f"{feed.deliveries[-1].period}: an old delivery sent again?"
            )
            yield Finding("stale", (name,), message, 1.0, None)
