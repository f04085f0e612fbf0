"""What could make the advice about these predictions mislead."""

from collections.abc import Iterator, Sequence

import numpy as np

from kxray.commands.suboptimality.fits import PairedFits
from kxray.commands.suboptimality.forecasts import ForecastFits
from kxray.commands.suboptimality.result import NextStep
from kxray.core import Notice
from kxray.metrics.regression import errors
from kxray.metrics.table import MetricName, scores

# Judgements, which benchmarks/advice.py checks.
_LEAST_BIAS = 0.05  # of the mean absolute error
_ABOUT_HALF = 0.06
_AS_GOOD = 0.03  # of a quantile's loss, the most that recalibrating for it may save


def suited_metric(fits: PairedFits) -> MetricName | None:
    """If no metric was named, that of the quantile which the numbers seem to be."""
    truth = fits.problem.truth
    if truth.requested_metrics or fits.model.kind != "number":
        return None
    sampling, off = truth.sampling, errors(truth, fits.given)
    bias = sampling.interval(sampling.mean(off))
    if max(bias.low, -bias.high) <= _LEAST_BIAS * sampling.mean(np.abs(off)).value / 2:
        return None
    below = round(sampling.mean((1 - np.sign(off)) / 2).value, 2)
    # Beside a common value such as zero, even a right median is not exceeded half the time.
    names = ["mae"] + [f"pinball@{below:g}"] * (_ABOUT_HALF < abs(below - 0.5) < 0.495)
    refitted = fits.refit_asking(names).metrics
    own = scores(fits.problem.with_metrics(names).truth, fits.given)
    saved = {name: 1 - refitted[name].value / own[name].value for name in names}
    if abs(below - 0.5) <= _ABOUT_HALF:
        return "mae" if saved["mae"] < _AS_GOOD else None
    best = min(saved, key=saved.__getitem__)
    return best if saved[best] < _AS_GOOD else None


def cautions(
    fits: PairedFits, steps: Sequence[NextStep], suited: MetricName | None
) -> Iterator[Notice]:
    model = fits.model
    yield from fits.from_inputs.warnings
    if "check_predictions" in steps and isinstance(fits, ForecastFits):
        past = fits.problem.past
        yield Notice(
            "beats_ceiling",
            model.columns,
            f"'{model.name}' scores better than any forecast from these inputs is estimated to. "
            f"Usually it was made less than {past.history.clock.span(past.horizon)} ahead, or "
            "fitted on these rows; otherwise it saw inputs that are missing here, or not --known.",
        )
    elif "check_predictions" in steps:
        rows = "" if fits.taught else ", or far more rows, which --train would show"
        yield Notice(
            "beats_ceiling",
            model.columns,
            f"'{model.name}' scores better than any model of these inputs is estimated to. Usually "
            f"it was trained on these rows; otherwise it saw columns that the file lacks{rows}. "
            "Use held-out predictions, with all of the model's inputs.",
        )
    if suited:
        label = "RMSE" if fits.problem.options.horizon else "R²"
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
