"""Control limits for a baseline without periods, which come from sampling error.

The checked table and the baseline are treated as two samples from one population.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from kxray.core import Floats
from kxray.monitor import profiles
from kxray.monitor.checked_table import CheckedTable
from kxray.monitor.comparison import Comparison
from kxray.monitor.control_charts import SHARE, Limits, Measure
from kxray.monitor.joint_changes import JointOutcome
from kxray.monitor.power import POWER
from kxray.monitor.record import ColumnProfile, ColumnStatistics, Delivery
from kxray.monitor.relation_changes import RelationChange
from kxray.monitor.sufficiency import why_untestable
from kxray.monitor.summaries import table_summary
from kxray.stats.homogeneity import equal_shares_p_value
from kxray.stats.significance import clip_p_value


@dataclass(frozen=True)
class SamplingLimitConstants:
    """Thresholds set by judgement, which benchmarks/monitoring.py checks together.

    Sampling error vanishes in large tables, so a change must have some size too.
    """

    tests_per_column: int = 10  # for Bonferroni's correction
    # The share of a defect, such as blanks, must rise by this multiple of the baseline's or by a
    # notable amount, and by at least `least_share`.
    defect_factor: int = 3
    least_share: float = 0.01
    least_signal: float = 0.03  # the size of a change in a relation, without --tolerance
    warning_share: float = 0.2  # a share warns once it has moved by this part of a notable change


SAMPLING = SamplingLimitConstants()


@dataclass(kw_only=True)
class SampleComparison(Comparison):
    """The comparison of a table with a baseline that has no periods.

    The rules for relations and for joint information store their results in `relations` and
    `joint`, from which the report reads them.
    """

    checked: CheckedTable
    tolerance: float
    relations: list[RelationChange] = field(default_factory=list)
    joint: JointOutcome | None = None

    @cached_property
    def names(self) -> list[str]:
        watched = [] if why_untestable(self.checked) else self.checked.profiles
        return [profile.name for profile in watched if profile.name in self.checked.monitored.frame]

    @property
    def periods(self) -> Sequence[str]:
        return ()

    def series(self, statistic: str, column: str | None = None) -> Floats:
        if column is not None:
            return np.array([getattr(s, statistic) for s in self._statistics[column]], float)
        if statistic == "rows":
            return np.array([self.base.rows, len(self.checked.monitored.frame)], float)
        if statistic == "repeated":  # beyond chance, since the tables may differ greatly in size
            return np.array([self.base.repeated, self.checked.monitored.repeated])
        pair = self.base.summary, self._summary
        return np.array([summary and getattr(summary, statistic) for summary in pair], float)

    def limits(self, measure: Measure) -> Limits | None:
        usual, value = measure.series.tolist()
        if math.isnan(usual):
            return None
        notable = measure.notable
        if measure.is_defect:
            notable = min(notable, max(SAMPLING.defect_factor * usual, SAMPLING.least_share))
        if self.warns and measure.scale is SHARE:
            notable = min(notable, SAMPLING.warning_share * measure.notable)
        change = math.inf if measure.drifts and not self.warns else max(notable, measure.least)
        low, high = (float(measure.scale.moved(usual, sign * change)) for sign in (-1, 1))
        if measure.rows is None or math.isnan(value):
            return Limits(usual, low, high, usual)
        tests = SAMPLING.tests_per_column * max(len(self.names), 1)
        p_value = clip_p_value(tests * _p_value(measure, measure.rows))
        return Limits(usual, low, high, usual, p_value=p_value)

    def is_counter(self, profile: ColumnProfile) -> bool:
        """Whether the column is a date or a running number that has moved on since the baseline.

        A date has if its distribution differs significantly. A number has if it never decreases
        from row to row in either table, and now starts in the baseline's top bin or above, and
        rises at a plausible rate.
        """
        before, after = self.series("counts", profile.name)[:, :-1]
        if profile.read_as == "datetime":
            return equal_shares_p_value(before, after) <= POWER.alpha
        if not (profile.ascending and profile.edges and profile.span and after.any()):
            return False
        known = self.checked.monitored.frame[profile.name].dropna().to_numpy()
        pace = (known[-1] - known[0]) / max(len(known) / sum(profile.counts), 1)
        same_unit = pace < 3 * (profile.span.high - profile.span.low)
        return bool(profiles.ascends(known) and known[0] >= profile.edges[-1] and same_unit)

    @cached_property
    def _summary(self) -> Delivery:
        return table_summary(self.checked.monitored.binned(self.base.profiles, None))

    @cached_property
    def _statistics(self) -> dict[str, tuple[ColumnStatistics, ColumnStatistics]]:
        watched = (self.base.profiles[name] for name in self.names)
        return {profile.name: (self._before(profile), self._after(profile)) for profile in watched}

    def _before(self, profile: ColumnProfile) -> ColumnStatistics:
        """A column's statistics in the baseline. The counts are weighted, effective counts."""
        stored = self.base.summary.columns.get(profile.name) if self.base.summary else None
        is_probability = profile.name in self.base.probability_columns
        weighted = {
            "counts": np.divide(profile.counts, profile.design_effect),
            "magnitude": profile.magnitude and profile.magnitude.mean_log,
            "outside": profile.span and profile.span.outside,
        }
        return (stored or _from_bins(profile, is_probability)).model_copy(update=weighted)

    def _after(self, profile: ColumnProfile) -> ColumnStatistics:
        column, design = self.checked.monitored.frame[profile.name], self.checked.monitored.design
        weighted: dict[str, object] = {
            "counts": profiles.distribution(profile, column, design).effective
        }
        if profile.magnitude:
            magnitude = profiles.magnitude(profiles.as_numbers(column), design)
            weighted["magnitude"] = magnitude and magnitude.mean_log
        if (span := profile.span) and column.notna().any():
            weighted["outside"] = profiles.share_outside(
                column.to_numpy(), span.low, span.high, design
            )
        summary = self._summary.columns.get(profile.name, ColumnStatistics(counts=()))
        return summary.model_copy(update=weighted)


def _from_bins(profile: ColumnProfile, is_probability: bool) -> ColumnStatistics:
    """A column's statistics approximated from its bins, for old baseline files that stored none.

    Those are the files of format versions 1 and 2. `commonest` is set to the largest bin's share,
    and `stray` to the share outside the usual range; both are upper bounds. The mean is estimated
    only for probabilities, from the bins' midpoints.
    """
    shares, span = np.divide(profile.counts[:-1], sum(profile.counts[:-1])), profile.span
    level = None
    if is_probability and span:
        ends = np.clip([span.low, *(profile.edges or ()), span.high], 0, 1)
        level = float(shares[:-1] @ (ends[1:] + ends[:-1]) / 2)
    commonest, stray = float(shares.max()), span.outside if span else None
    return ColumnStatistics(counts=(), commonest=commonest, stray=stray, level=level)


def _p_value(measure: Measure, rows: Floats) -> float:
    """The two-sided p-value for the measure being equal in the baseline and the checked table.

    `rows` has the two effective sample sizes. Proportions get a chi-squared test, means a t-test.
    """
    if measure.scale is SHARE:
        shares = measure.series.clip(0, 1)
        return equal_shares_p_value(*(np.c_[shares, 1 - shares] * rows[:, None]))
    before, after = measure.scale.forward(measure.series)
    error = measure.deviation * math.sqrt(np.sum(1 / rows.clip(1)))
    t = abs(after - before) / max(error, 1e-300)
    return 2 * float(special.stdtr(max(rows.min() - 1, 1), -t))
