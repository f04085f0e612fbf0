"""Where the model loses most, and what better predictions there alone would gain."""

from dataclasses import replace
from typing import Any

import numpy as np

from kxray.commands.suboptimality.comparison import MetricComparison
from kxray.core import Bools, Estimate, Floats
from kxray.data.outcomes import Prediction
from kxray.metrics.table import row_losses
from kxray.segments.search import Segment, find_segments


def weak_segments(comparison: MetricComparison) -> tuple[Segment, ...]:
    fits, metric = comparison.fits, comparison.metric
    problem, given = fits.problem, fits.given
    better = comparison.with_inputs.predictions.for_metric(metric.name)
    inputs = fits.combiner.segment_columns(fits.dataset)
    if inputs.columns.empty:
        return ()
    if metric.needs == "ranking" and given.kind != "probability":
        given = fits.combiner.recalibrated.predictions.usual  # so that the two can be spliced

    def gain(inside: Bools, judged: Bools) -> Estimate | None:
        rows = np.flatnonzero(judged)
        truth, spliced = problem.truth.take(rows), _spliced(given, better, inside)
        before, after = (metric.score(truth, each.take(rows)) for each in (given, spliced))
        if not (before and after):
            return None
        return truth.sampling.interval(metric.signed_score(after - before))

    excess, seed = _excess_losses(comparison, given, better), problem.options.seed
    return find_segments(inputs.iloc[fits.scored_rows], excess, problem.sampling, seed, gain=gain)


def _excess_losses(comparison: MetricComparison, given: Prediction, better: Prediction) -> Floats:
    """Each scored row's loss under the `given` predictions minus its loss under the `better` ones.

    Log loss stands in for a ranking metric, such as AUC.
    """
    metric, truth = comparison.metric, comparison.fits.problem.truth
    if loss := "log" if metric.needs == "ranking" else metric.row_loss:
        return row_losses(loss)(truth, given) - row_losses(loss)(truth, better)
    # A metric that is not a mean over rows is apportioned to them by its influence function.
    assert comparison.given
    lead = comparison.score(comparison.with_inputs) - comparison.given
    return np.asarray(lead.value + lead.influence / truth.sampling.shares)


def _spliced(given: Prediction, better: Prediction, inside: Bools) -> Prediction:
    """The model's predictions, with the better ones in their place on some rows."""
    spliced: dict[str, Any] = {}
    for part in ("scores", "decisions", "per_class"):
        if (old := getattr(given, part)) is not None and (new := getattr(better, part)) is not None:
            if old.ndim > 1:  # the model may know classes that these rows never show
                new = np.pad(new, ((0, 0), (0, old.shape[1] - new.shape[1])))
            spliced[part] = np.where(inside, new.T, old.T).T
    return replace(given, **spliced)
