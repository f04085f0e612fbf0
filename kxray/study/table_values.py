"""The value of each related table: how much the held-out score worsens when it is left out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from kxray.core import Estimate
from kxray.core.progress import as_part
from kxray.design.choice import Design
from kxray.information.ceiling import Assessment, MetricRange
from kxray.information.fit import Fit
from kxray.information.problem import Problem
from kxray.metrics.table import MetricName, metric_named
from kxray.study.placebo import needs_placebo
from kxray.study.related import RelatedStudy
from kxray.study.study import Study

# A gain matters from this size on, on a scale like that of R² or AUC. It is a judgement.
NEGLIGIBLE_GAIN = 0.01
# The standard error of a paired difference covers the choice of test rows, and not that of training
# rows. If the columns that differ are noise, the two add about equal variance, so the error is
# multiplied by this. benchmarks/related.py counts how often a table of noise still shows a gain.
FIT_WIDENING = math.sqrt(2)

Gains = dict[MetricName, Estimate]


@dataclass(frozen=True)
class TableValue:
    """How a related table was linked, and its gain in each metric. Positive is always better."""

    key: str  # its columns, with commas between them if there are several
    through: str | None  # the related table that it links to, or None for the main table
    when: str | None  # its column of times, or that of the table whose rows it details
    rows: int
    matched: int  # its rows whose key is in the table that it links to
    derived_columns: int  # those in use that need it
    gain: Gains  # what is lost without it, and without the tables that are reached through it
    # What it adds to the main table alone, in a light fit. It is measured if another table links
    # to the main one too, since tables that repeat each other have no `gain`.
    gain_alone: Gains | None = None


@dataclass(frozen=True)
class Alone:
    """The scores with no related table, and the `gain` from all of them together."""

    metrics: dict[MetricName, MetricRange]
    gain: Gains


def paired_gains(
    problem: Problem, after: Fit, before: Fit, widening: float = FIT_WIDENING
) -> Gains:
    """The improvement in each metric from the fit `before` to `after`, with its interval.

    Both fits are scored on the same rows. The standard error of their paired difference is
    multiplied by `widening`.
    """
    gains = {}
    for name, score in after.metrics.items():
        change = metric_named(name).signed_score(score - before.metrics[name])
        gains[name] = problem.sampling.interval(
            replace(change, influence=widening * change.influence)
        )
    return gains


@dataclass(frozen=True)
class TableValues:
    """Compares the fits of a design with and without the columns of related tables."""

    study: RelatedStudy
    design: Design
    fit: Callable[[Design, bool], Fit]  # of a design, and light or not
    # The same with some columns taken from other keys, or None if there is no need.
    placebo_fit: Callable[[Design, bool, frozenset[str]], Fit] | None

    @property
    def design_alone(self) -> Design:
        return self.design.without(self.study.dataset.derived)

    def alone(self, assessment: Assessment) -> Alone:
        """The scores of the main table alone, and the gain from all related tables together.

        `assessment` must be that of `design_alone`.
        """
        return Alone(
            assessment.metrics, self._gains(self.design, frozenset(self.study.derived.by_name))
        )

    def by_table(self) -> dict[str, TableValue]:
        return {name: self._value(name) for name in self.study.derived.tables.sources}

    def _value(self, name: str) -> TableValue:
        derived, tables = self.study.derived, self.study.derived.tables
        (link, match), time = tables.link_of(name), tables.time_of(name)
        columns = derived.of_table(name) & self.design.columns
        direct = [link.table for link in tables.links if link.parent is None]
        with as_part(f"for the value of {name}"):
            gain, gain_alone = self._gains(self.design, columns), None
            if name in direct and direct[1:]:
                only = self.design.without(derived.by_name.keys() - columns)
                gain_alone = self._gains(only, columns, light=True)
        return TableValue(
            key=",".join(link.columns),
            through=link.parent,
            when=time.full_name.removeprefix(f"{name}.") if time else None,
            rows=match.rows,
            matched=match.matched,
            derived_columns=len(columns),
            gain=gain,
            gain_alone=gain_alone,
        )

    def _without(self, design: Design, columns: frozenset[str]) -> Design:
        """The design without `columns`.

        If no aggregate of a related table is left, the cutoff time is dropped from the inputs too.
        """
        fewer = design.without(columns)
        has_derived = not fewer.columns.isdisjoint(self.study.derived.by_name)
        return fewer if has_derived else self.design_alone

    def _gains(self, design: Design, columns: frozenset[str], light: bool = False) -> Gains:
        """The gain in each metric from these columns: the design's fit against one without them.

        If a gain's interval lies above 0 but that of the gain over the placebo fit does not, the
        gain over the placebo is returned in its place.
        """
        problem, full = self.study.problem(design), self.fit(design, light)
        gains = paired_gains(problem, full, self.fit(self._without(design, columns), light))
        if self.placebo_fit is None or all(gain.low <= 0 for gain in gains.values()):
            return gains
        placebo = self.placebo_fit(design, light, columns & design.columns)
        net = paired_gains(problem, full, placebo)
        return {
            name: net[name] if net[name].low <= 0 < gain.low else gain
            for name, gain in gains.items()
        }


def table_values(study: Study, design: Design) -> tuple[dict[str, TableValue] | None, Alone | None]:
    """Each related table's value and the scores without any, or None and None if there are none."""
    if not isinstance(study, RelatedStudy):
        return None, None
    placebo_fit = study.placebo_fit if needs_placebo(study.datasets_of(design)) else None
    values = TableValues(study, design, study.fit, placebo_fit)
    with as_part("without related tables"):
        alone = values.alone(study.assess(values.design_alone))
    return values.by_table(), alone
