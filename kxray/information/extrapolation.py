"""Extrapolates each metric, and the mutual information, from the fits of a learning curve."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Estimate, Floats
from kxray.information.curve import CurvePosterior, CurvePrior
from kxray.information.fit import Fit
from kxray.information.generalized import TargetScale
from kxray.information.problem import Problem
from kxray.information.score_curve import ScoreCurve
from kxray.metrics.metric import Metric
from kxray.metrics.table import MetricName, metric_named
from kxray.stats.sampling import Statistic

Scores = Mapping[MetricName, Estimate]

# Information is underestimated when the errors are far from normal. At 5,000 rows, the bias is
# about 0.3 times the log score that the fitted error density gains over a normal one.
_LOST_SHARE_OF_GAIN, _ROWS_OF_LOST_SHARE = 0.3, 5000
_MOST_GAIN_OVER_NORMAL = 0.15  # beyond this, the loss did not grow


@dataclass(frozen=True)
class Extrapolator:
    """Extrapolates the learning curves of one problem."""

    problem: Problem
    rows: Sequence[float]
    fits: Sequence[Fit]
    undetectable: float
    may_steepen: bool
    prior: CurvePrior

    def metric_curves(
        self, baselines: Scores, points: Sequence[Scores]
    ) -> dict[MetricName, ScoreCurve]:
        """A curve for each metric, given its score with no inputs and its score at each point."""
        curves = {
            name: self._metric_curve(metric_named(name), base.value, [p[name] for p in points])
            for name, base in baselines.items()
        }
        if self.prior.accuracy_follows_log_loss and {"accuracy", "log_loss"} <= curves.keys():
            curves["accuracy"] = self._following_log_loss(curves, baselines)
        return curves

    def _following_log_loss(
        self, curves: Mapping[MetricName, ScoreCurve], baselines: Scores
    ) -> ScoreCurve:
        """The learning curve of accuracy, extrapolated from that of the log loss.

        Let a and l be the shares of the way from baseline to perfect score that accuracy and log
        loss have come. It is assumed that a = l^k at any number of rows, with k solved from the
        last fit.
        """

        def share_gained(name: MetricName, room: float) -> float:
            metric, score = metric_named(name), self.fits[-1].metrics[name]
            gain = metric.sign * (score.value - baselines[name].value)
            # The gain is floored at its standard error, so that its logarithm is stable.
            gain = max(gain, self.problem.sampling.standard_error(score))
            return float(np.clip(gain / (room or 1), 1e-6, 1 - 1e-9))

        room = 1 - baselines["accuracy"].value
        of_accuracy = share_gained("accuracy", room)
        of_log_loss = share_gained("log_loss", baselines["log_loss"].value)
        power, own = math.log(of_accuracy) / math.log(of_log_loss), curves["accuracy"]
        now = max(own.reached.value, own.floor)

        def score_after(reductions: Floats) -> Floats:
            share = (1 - (1 - of_log_loss) * np.exp(-reductions)) ** power
            return np.minimum(now + room * (share - of_accuracy), 1)

        return replace(own, posterior=curves["log_loss"].posterior, score_after=score_after)

    def _metric_curve(
        self, metric: Metric, baseline: float, estimates: list[Estimate]
    ) -> ScoreCurve:
        perfect = metric.attainable(self.problem.truth)
        start, power = abs(perfect - baseline), metric.curve_power
        # Gaps are divided by the largest one, so that their squares cannot overflow.
        gaps = [abs(perfect - fit.metrics[metric.name].value) for fit in self.fits]
        unit = max(start, *gaps) or 1
        shortfall, shares = min(gaps[-1], start), np.divide(self.rows, self.rows[-1])

        def shortfall_of(fit: Fit) -> Statistic:
            score = fit.metrics[metric.name]
            gap = abs(perfect - score.value) / unit
            return Statistic(gap**power, -score.influence / unit * power * gap ** (power - 1))

        def score_after(reductions: Floats) -> Floats:
            return np.asarray(metric.sign * perfect - shortfall * np.exp(-reductions / power))

        return ScoreCurve(
            posterior=self._posterior(shortfall_of, (start / unit) ** power),
            points=list(zip(shares, map(metric.signed_estimate, estimates), strict=True)),
            floor=metric.sign * baseline,
            score_after=score_after,
            undetectable=metric.gain_from_information(estimates[-1].value, self.undetectable),
            confidence=self.problem.sampling.confidence,
            may_steepen=self.may_steepen,
        )

    def information_limit(self, scale: TargetScale) -> Estimate:
        """The mutual information in nats, extrapolated to unlimited rows.

        The power law is fitted to the log loss for classes, and to 1 − generalized R² for numbers.
        """
        sampling, nats = self.problem.sampling, self.fits[-1].information
        reached, top = sampling.interval(nats).clip(0), max(nats.value, 0)
        if scale.classes:
            entropy = scale.most_information

            def log_loss(fit: Fit) -> Statistic:
                return Statistic(
                    max(entropy - fit.information.value, 0), -fit.information.influence
                )

            posterior = self._posterior(log_loss, entropy)

            def score_after(reductions: Floats) -> Floats:
                return np.asarray(entropy - max(entropy - top, 0) * np.exp(-reductions))
        else:
            posterior = self._posterior(_unexplained_share, 1)

            def score_after(reductions: Floats) -> Floats:
                return top + reductions / 2

        return ScoreCurve(
            posterior=posterior,
            points=[(1, reached)],
            floor=0,
            score_after=score_after,
            undetectable=self.undetectable,
            confidence=sampling.confidence,
            may_steepen=self.may_steepen,
        ).ceiling

    def _posterior(self, shortfall_of: Callable[[Fit], Statistic], start: float) -> CurvePosterior:
        """The posterior learning curve of `shortfall_of(fit)`, a score's distance from perfect.

        `start` is that distance for a model with no inputs. If a fit averages several repeats on
        the same test rows (`Fit.by_block`), its point is the mean of their separate scores, and
        their variance adds to its error. The gain from averaging does not raise the curve's limit.
        """
        samples = [list(map(shortfall_of, fit.by_block or [fit])) for fit in self.fits]
        points = [Statistic.mean_of(sample) for sample in samples]
        values = [[each.value for each in sample] for sample in samples]
        variances = [np.var(each, ddof=1) / len(each) if each[1:] else 0 for each in values]
        sampling, effective = self.problem.sampling, self.problem.effective_rows
        posterior = CurvePosterior.fit(
            self.rows, points, start, sampling, effective, self.prior, np.array(variances)
        )
        if 0 < (averaged := shortfall_of(self.fits[-1]).value) < points[-1].value:
            return posterior.after_reduction(math.log(points[-1].value / averaged))
        return posterior


def lost_to_density(fit: Fit, scale: TargetScale, rows: float) -> Estimate:
    """The downward bias, in nats, of a numeric target's information from estimating its density.

    A little is lost even with normal errors. More is lost the further the errors are from normal,
    since a kernel estimate blurs sharp edges, and heavy tails disturb the centre and the spread. A
    discrete target has no edges to blur. The sizes come from simulations with known information.
    """
    if scale.classes:
        return Estimate(0, 0, 0)
    if_normal = max(fit.information.value, 0) * (0.01 + 1.5 / rows**0.5)
    gain = 0 if scale.discrete else min(fit.gain_over_normal, _MOST_GAIN_OVER_NORMAL)
    from_shape = gain * _LOST_SHARE_OF_GAIN * (_ROWS_OF_LOST_SHARE / rows) ** (1 / 3)
    return Estimate(if_normal / 4 + from_shape / 2, 0, if_normal + from_shape)


def _unexplained_share(fit: Fit) -> Statistic:
    """1 − generalized R², which is exp(−2·I) for the fit's information I in nats."""
    share = math.exp(-2 * max(fit.information.value, 0))
    return Statistic(share, -2 * share * fit.information.influence)
