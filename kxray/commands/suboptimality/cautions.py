"""What could make the advice about these predictions mislead."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kxray.commands.suboptimality.comparison import MetricComparison
from kxray.commands.suboptimality.result import NextStep
from kxray.core import Notice
from kxray.metrics.regression import errors
from kxray.metrics.table import MetricName, scores
from kxray.study.paired_fits import PairedFits


@dataclass(frozen=True)
class QuantileThresholds:
    """Thresholds for treating predictions as a quantile, checked by benchmarks/advice.py."""

    least_bias: float = 0.05  # as a share of the mean absolute error
    median_within: float = 0.06  # of a half, for the share of outcomes below the predictions
    most_saved: float = 0.03  # of the quantile's loss, by recalibrating for it


QUANTILE = QuantileThresholds()


def suited_metric(fits: PairedFits) -> MetricName | None:
    """The quantile loss that suits the predictions, if they seem to estimate a quantile.

    None if they do not, or if the user named a metric.
    """
    truth = fits.problem.truth
    if truth.requested_metrics or fits.given.kind != "number":
        return None
    sampling, residuals = truth.sampling, errors(truth, fits.given)
    bias = sampling.interval(sampling.mean(residuals))
    if (
        max(bias.low, -bias.high)
        <= QUANTILE.least_bias * sampling.mean(np.abs(residuals)).value / 2
    ):
        return None
    below = round(sampling.mean((1 - np.sign(residuals)) / 2).value, 2)
    # With a point mass, as at zero, even the true median is not exceeded half the time, so MAE is
    # always tried.
    names = ["mae"] + [f"pinball@{below:g}"] * (QUANTILE.median_within < abs(below - 0.5) < 0.495)
    refitted = fits.combiner.refit_for(names).metrics
    given = scores(fits.problem.with_metrics(names).truth, fits.given)
    saved = {name: 1 - refitted[name].value / given[name].value for name in names}
    best = min(saved, key=saved.__getitem__)
    return best if saved[best] < QUANTILE.most_saved else None


def cautions(
    deciding: MetricComparison, steps: Sequence[NextStep], suited: MetricName | None
) -> Iterator[Notice]:
    fits, model, label = deciding.fits, deciding.fits.given, deciding.metric.label
    yield from fits.from_inputs.warnings
    if "check_predictions" in steps:
        yield Notice("beats_ceiling", model.columns, fits.combiner.beats_ceiling_message())
    if suited:
        yield Notice(
            "looks_like_quantile",
            model.columns,
            f"'{model.name}' looks like a {'median' if suited == 'mae' else 'quantile'}, and "
            f"{label} rewards the mean. If it is meant to be one, pass --metric {suited}: advice "
            f"for {label} may make it worse.",
        )
    if model.kind == "label":
        yield Notice(
            "hard_labels",
            model.columns,
            f"'{model.name}' holds labels, which drop the model's confidence, so even the best "
            "classifier's would lose information. Go by its score, or give probabilities.",
        )
