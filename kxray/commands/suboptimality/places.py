"""Where the model loses most, and what better predictions there alone would gain."""

from dataclasses import replace
from typing import Any

import numpy as np

from kxray.commands.suboptimality.standing import Standing
from kxray.core import Bools, Estimate, Floats
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Prediction
from kxray.metrics.table import row_losses
from kxray.segments.search import Segment, find_segments


def weak_segments(standing: Standing, dataset: Dataset) -> tuple[Segment, ...]:
    fits, metric = standing.fits, standing.metric
    problem, given, better = (
        fits.problem,
        fits.given,
        standing.rival.predictions.for_metric(metric.name),
    )
    inputs = dataset.inputs
    if problem.options.horizon:  # only what a forecaster knows of the step that it forecasts
        known, keys = (list(dataset.columns_by_request[key]) for key in ("known", "series"))
        inputs = inputs[known].join(dataset.requested[keys])
        if inputs.columns.empty:
            return ()
    if metric.needs == "ranking" and given.kind != "probability":
        given = fits.recalibrated.predictions.usual  # on the rival's scale, so that the two can mix

    def gain(inside: Bools, judged: Bools) -> Estimate | None:
        rows = np.flatnonzero(judged)
        truth, mended = problem.truth.take(rows), _spliced(given, better, inside)
        before, after = (metric.score(truth, said.take(rows)) for said in (given, mended))
        return (
            truth.sampling.interval(metric.signed_score(after - before))
            if before and after
            else None
        )

    excess, seed = _excess_losses(standing, given, better), problem.options.seed
    return find_segments(inputs.iloc[fits.rows], excess, problem.sampling, seed, gain=gain)


def _excess_losses(standing: Standing, given: Prediction, better: Prediction) -> Floats:
    """How much worse the model does than its rival on each scored row."""
    metric, truth = standing.metric, standing.fits.problem.truth
    if loss := "log" if metric.needs == "ranking" else metric.row_loss:
        return row_losses(loss)(truth, given) - row_losses(loss)(truth, better)
    # A score that is no mean over the rows is shared out by their influence.
    assert standing.own
    lead = standing.merit(standing.rival) - standing.own
    return np.asarray(lead.value + lead.influence / truth.sampling.shares)


def _spliced(given: Prediction, better: Prediction, inside: Bools) -> Prediction:
    """The model's predictions, with the rival's in their place on some rows."""
    spliced: dict[str, Any] = {}
    for part in ("scores", "decisions", "per_class"):
        if (own := getattr(given, part)) is not None and (new := getattr(better, part)) is not None:
            if own.ndim > 1:  # the model may know classes that these rows never show
                new = np.pad(new, ((0, 0), (0, own.shape[1] - new.shape[1])))
            spliced[part] = np.where(inside, new.T, own.T).T
    return replace(given, **spliced)
