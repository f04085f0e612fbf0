"""A start date that predicts an event only because earlier rows were at risk for longer.

If observation of all rows ends on one day, a row's time at risk is that day less its start. The
event's rate along the start date is then a cumulative incidence, which is zero at the latest start.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import special

from kxray.core import Bools, Floats, Notice, listed
from kxray.data.dataset import Dataset
from kxray.data.role_columns import dates_from_yyyymmdd
from kxray.io.cells.date_names import is_birth_date
from kxray.models.encoded import EncodedDataset
from kxray.stats.sampling import effective_count


@dataclass(frozen=True)
class TimeAtRiskRules:
    """Thresholds set by judgement, and tried on simulated hazards, drifts, steps and seasons."""

    bins: int = 30  # the most bins of the time at risk in which the event's rate is measured
    min_dates: int = 4  # distinct ones
    stray_share: float = 0.005  # of the dates at either end, which may be placeholders
    weibull_shapes: tuple[float, ...] = (0.3, 0.4, 0.5, 0.7, 1, 1.5, 2, 3)
    # The time from the latest start to the end of observation, as a share of the starts' span.
    delays: tuple[float, ...] = (0, 0.02, 0.05, 0.1)
    # Longer delays are tried only for the positive class, along a date that is named as a start.
    # Such a curve looks like a drift, and it is the cautious choice to take it for an incidence.
    long_delays: tuple[float, ...] = (0.2, 0.5, 1)
    # Limits on a curve's rate at the latest start, divided by its rate at the earliest.
    max_incidence_ratio: float = 0.15  # the most for a cumulative incidence
    max_delayed_ratio: float = 0.7  # the most for one if long delays are tried
    min_linear_ratio: float = 0.2  # the least for a linear drift
    min_logistic_ratio: float = 0.1  # the least for a logistic drift
    # The log-likelihood by which an incidence must beat a constant rate, and any drift or step.
    nats_over_constant: float = 8.0
    nats_over_rivals: float = 0.5
    # The least share of the deviance between bins, beyond chance, that the incidence must explain.
    min_explained: float = 0.8
    max_years: float = 50  # dates with a longer span, unless named as starts, are taken for births
    # An input is a proxy for the date if their rank correlation, or correlation ratio, reaches
    # this.
    proxy_correlation: float = 0.85
    total_correlation: float = 0.4  # the same for a running total, which starts from zero
    # An input is a running total if its mean in the latest tenth of the rows is at most this share
    # of its mean in the earlier half.
    total_ratio: float = 0.25


TIME_AT_RISK = TimeAtRiskRules()

_START_NAME = re.compile(
    r"(?i)sign.?up|signed|start|join|enrol|hire|open|regist|subscri|cohort|vintage|origina|issue|"
    r"entry|admi[ts]|creat|acqui|since|founded|install|diagnos"
)
_RECENCY_NAME = re.compile(
    r"(?i:recent|updated|modified|expir|(?<![a-z])(last|latest|due))|(?<=[a-z])(Last|Due)"
)


@dataclass(frozen=True)
class TimeAtRisk:
    date: str
    proxies: tuple[str, ...]  # inputs that follow the date, or accumulate from it
    target: str
    event: str  # the class whose rate falls
    earliest_rate: float  # in the earliest tenth of the rows
    latest_rate: float  # and in the latest

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.date, *self.proxies)

    def notice(self) -> Notice:
        follow = "move" if self.proxies[1:] else "moves"
        others = f", with {listed(self.proxies)}, which {follow} with it" if self.proxies else ""
        message = (
            f"'{self.date}' was set aside{others}. '{self.target}' is '{self.event}' in "
            f"{self.earliest_rate:.1%} of the earliest rows and {self.latest_rate:.1%} of the "
            "latest, probably because the early rows have had more time for it to happen. Pass "
            "--duration COL --within N to predict it within a fixed time, or --trust if the "
            "effect is real."
        )
        return Notice("time_at_risk", self.columns, message)


def find_time_at_risk(dataset: Dataset, encoded: EncodedDataset) -> TimeAtRisk | None:
    """The start-date input that predicts a binary target only through the time at risk, or None.

    An example is a sign-up date, when earlier customers have had longer to cancel. Of several, it
    is the one along which the event's rate best fits a cumulative incidence curve.
    """
    target = dataset.target
    if not target or target.class_count != 2 or encoded.options.duration:
        return None
    weights = np.ones(len(target.outcomes)) if dataset.weights is None else dataset.weights
    found, most_nats = None, 0.0
    for name, exposure in _exposures(dataset.inputs):
        dated = ~np.isnan(exposure)
        for code, label in enumerate(target.labels):
            is_event = target.outcomes == code
            is_likely = bool(_START_NAME.search(name)) and label == target.positive_label
            nats = _evidence(exposure[dated], is_event[dated], weights[dated], is_likely)
            if nats > most_nats:
                found, most_nats = (name, exposure, label, is_event), nats
    if found is None:
        return None
    name, exposure, label, is_event = found
    short, long = np.nanquantile(exposure, [0.1, 0.9])
    earliest, latest = (
        float(np.average(is_event[rows], weights=weights[rows]))
        for rows in (exposure >= long, exposure <= short)
    )
    proxies = sorted(
        other
        for other in dataset.inputs.columns.drop(name)
        if _follows(dataset.inputs[other], exposure, is_event)
    )
    return TimeAtRisk(name, tuple(proxies), target.name, label, earliest, latest)


def _exposures(inputs: pd.DataFrame) -> Iterator[tuple[str, Floats]]:
    """(name, time at risk) for each input that may be a start date.

    The time at risk runs to the latest start, and is scaled to lie between 0 and 1.
    """
    rules = TIME_AT_RISK
    for name, dtype in sorted(zip(inputs.columns, inputs.dtypes, strict=True)):
        is_named = bool(_START_NAME.search(name))
        if not (is_named or dtype.kind == "M"):
            continue
        # Age and the time since the last visit have real effects, which can have the same shape.
        if is_birth_date(name) or _RECENCY_NAME.search(name):
            continue
        years = _in_years(inputs[name])
        if years is None or len(distinct := np.unique(years[~np.isnan(years)])) < rules.min_dates:
            continue
        first = np.nanquantile(years, rules.stray_share, method="lower")
        last = np.nanquantile(years, 1 - rules.stray_share, method="higher")
        if first < last and (is_named or last - first <= rules.max_years):
            # A start that is given as a year or a month is placed at the middle of that period.
            step = np.median(np.diff(distinct))
            yield name, (last - years.clip(first, last) + step / 2) / (last - first + step)


def _in_years(column: pd.Series) -> Floats | None:
    """Dates, years or numbers such as 20240131 as fractional years. None for any other column."""
    dates: pd.Series | None = column
    if column.dtype.kind == "f":
        if column.dropna().between(1900, 2100).all():
            return column.to_numpy(float)
        dates = dates_from_yyyymmdd(column)
    if dates is None or dates.dtype.kind != "M":
        return None
    days = (dates.to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
    return np.asarray(1970 + days / 365.25)


@dataclass(frozen=True)
class _BinnedRates:
    """Binomial counts in bins of the time at risk, from the shortest."""

    exposures: Floats  # each bin's mean
    events: Floats
    rows: Floats

    @classmethod
    def of(cls, exposure: Floats, is_event: Bools, weights: Floats) -> "_BinnedRates":
        # Bins are narrow at short times, where a high or falling hazard has its steep rise.
        edges = np.quantile(exposure, np.linspace(0, 1, TIME_AT_RISK.bins + 1)[1:-1] ** 1.7)
        codes = np.unique(edges.searchsorted(exposure), return_inverse=True)[1]
        # The rarer class limits precision, so all weights are scaled to its effective sample size.
        rarer = min(weights[is_event], weights[~is_event], key=np.sum)
        weights = weights * effective_count(rarer) / rarer.sum()
        sums = [np.bincount(codes, weights * x) for x in (1, is_event, exposure)]
        rows, events, times = np.array(sums, float)
        return cls(times / rows, events, rows)

    def log_likelihood(self, curves: Floats) -> float:
        """The highest binomial log-likelihood among `curves`, which are rates as [curves, bins].

        Each curve is first scaled so that it predicts the observed number of events.
        """
        rates = curves * (self.events.sum() / (curves @ self.rows))[:, None]
        rates = rates.clip(1e-3 * self.events.sum() / self.rows.sum(), 1 - 0.1 / self.rows.sum())
        others = (self.rows - self.events).clip(0)
        return float((np.log(rates) @ self.events + np.log1p(-rates) @ others).max())


def _evidence(exposure: Floats, is_event: Bools, weights: Floats, is_likely: bool) -> float:
    """The log-likelihood ratio, in nats, of the best cumulative incidence curve to a constant rate.

    `exposure` is each row's time at risk. The result is 0 unless the curve fits well and clearly
    beats a constant, a step and a gradual trend, by the thresholds of `TIME_AT_RISK`. `is_likely`
    says that the event is the positive class and the column is named like a start date. The curve
    then need not begin near zero or beat a trend.
    """
    if is_event.all() or not is_event.any():
        return 0.0
    rules, bins = TIME_AT_RISK, _BinnedRates.of(exposure, is_event, weights)
    if (count := len(bins.rows)) < rules.min_dates:
        return 0.0
    constant, incidence, rival, saturated = map(
        bins.log_likelihood,
        (
            np.ones((1, count)),
            _incidences(bins.exposures, is_likely),
            _steps(bins) if is_likely else np.vstack([_drifts(bins.exposures), _steps(bins)]),
            (bins.events / bins.rows)[None],
        ),
    )
    # Rows of one entity or day are correlated, so the limits are scaled by the overdispersion.
    dispersion = max(2 * (saturated - incidence) / (count - 2), 1)
    gain = incidence - constant
    passes = (
        gain >= rules.nats_over_constant * dispersion
        and incidence - rival >= rules.nats_over_rivals * dispersion
        and gain >= rules.min_explained * (saturated - constant - count)
    )
    return gain if passes else 0.0


def _incidences(exposures: Floats, with_long_delays: bool) -> Floats:
    """Candidate cumulative incidence curves at the times at risk `exposures`, as [curves, bins].

    They are Weibull distribution functions, 1 − exp(−H·(t + delay)^shape), over a grid of H, delay
    and shape. Only the curves that start low enough, relative to their end, are kept.
    """
    rules = TIME_AT_RISK
    delays = rules.delays + rules.long_delays * with_long_delays
    grid = product(np.geomspace(0.05, 100, 40), delays, rules.weibull_shapes)
    hazard, delay, shape = np.array(list(grid)).T[:, :, None]
    curves = -np.expm1(-hazard * (np.r_[0, exposures, 1] + delay) ** shape)
    ratio = rules.max_delayed_ratio if with_long_delays else rules.max_incidence_ratio
    return np.asarray(curves[curves[:, 0] <= ratio * curves[:, -1], 1:-1])


def _drifts(exposures: Floats) -> Floats:
    """Linear and logistic trends in the event rate at `exposures`, as [curves, bins].

    They are rivals to a cumulative incidence: they stay well above zero at zero time at risk.
    """
    times, logits = np.r_[0, exposures, 1], np.arange(-5, 5, 0.2)
    latest, earliest = np.array(list(product(logits, logits))).T[:, :, None]
    logistic = special.expit(latest + (earliest - latest) * times)
    logistic = logistic[logistic[:, 0] >= TIME_AT_RISK.min_logistic_ratio * logistic[:, -1]]
    ratios = np.linspace(TIME_AT_RISK.min_linear_ratio, 1, 33)[:, None]
    return np.vstack([logistic, ratios + (1 - ratios) * times])[:, 1:-1]


def _steps(bins: _BinnedRates) -> Floats:
    """Event rates under a change point at each bin in turn, as [change points, bins].

    Each curve has three levels: the observed rates before that bin, in it and after it.
    """
    positions = np.arange(len(bins.rows))
    sides = np.sign(positions - positions[:, None]) + 1
    return np.array(
        [
            np.bincount(side, bins.events)[side] / np.bincount(side, bins.rows)[side]
            for side in sides
        ]
    )


def _follows(column: pd.Series, exposure: Floats, is_event: Bools) -> bool:
    """Whether an input restates the time at risk, or accumulates with it."""
    rules, known = TIME_AT_RISK, column.notna().to_numpy() & ~np.isnan(exposure)
    if isinstance(column.dtype, pd.CategoricalDtype):
        ratio = _correlation_ratio(column[known], pd.Series(exposure[known]).rank().to_numpy())
        return ratio >= rules.proxy_correlation
    # A total stops growing at the event, so it follows the date best in the other rows.
    rows = known & ~is_event
    values, times = column[rows].reset_index(drop=True), pd.Series(exposure[rows])
    if min(values.nunique(), times.nunique()) < 2:
        return False
    correlation = values.rank().corr(times.rank())
    if correlation < rules.total_correlation or values.dtype.kind != "f" or values.min() < 0:
        return abs(correlation) >= rules.proxy_correlation
    latest, earlier = values[times <= times.quantile(0.1)], values[times >= times.median()]
    is_total = latest.mean() <= rules.total_ratio * earlier.mean()
    return bool(is_total or correlation >= rules.proxy_correlation)


def _correlation_ratio(labels: pd.Series, values: Floats) -> float:
    """The root of the adjusted R² of the values' means by label, or 0 if labels seldom repeat."""
    if not 1 < (count := labels.nunique()) <= len(values) / 2 or not np.ptp(values):
        return 0.0
    means = pd.Series(values).groupby(labels.cat.codes.to_numpy()).transform("mean").to_numpy()
    unexplained = np.square(values - means).sum() / (len(values) - count) / values.var(ddof=1)
    return float(max(1 - unexplained, 0) ** 0.5)
