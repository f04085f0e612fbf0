"""A history made ready for fitting, with each row seeing only what was known a horizon before."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kxray.core import Bools, InputError, Notice, Options
from kxray.data.outcomes import Numbers
from kxray.forecasting.lagging import lagged_inputs, past_of
from kxray.forecasting.problem import ForecastProblem, NumberForecastProblem
from kxray.metrics.requests import check_target
from kxray.models.encoded import EncodedDataset, learnable_target
from kxray.models.plan import layout_for
from kxray.resampling.folds import Block, Fold
from kxray.resampling.origins import FEWEST_ROWS, Origins, steps_needed, steps_to_test
from kxray.resampling.splitter import Splitter
from kxray.series.history import History
from kxray.series.vantage import Vantage
from kxray.stats.sampling import Sampling

_FEW_HORIZONS = 10  # a judgement of when to warn


def prepare_forecast(
    history: History, options: Options, wanted: Bools | None = None
) -> ForecastProblem:
    """Given `wanted`, only those of its rows are scored."""
    assert options.horizon
    dataset, wanted = (
        history.dataset,
        np.ones(len(history.steps), bool) if wanted is None else wanted,
    )
    origins = _origins(history, options.horizon, wanted)
    target = learnable_target(dataset)
    vantage = Vantage(history, target, origins, options.season)
    order, steps = vantage.order, history.steps[vantage.order]
    target = target.take(order)
    kind = ForecastProblem
    if isinstance(target, Numbers):
        kind = NumberForecastProblem
        target = replace(target, naive_errors=vantage.naive_errors)
    check_target(options.metric, target)
    scored = np.flatnonzero((steps >= origins.first) & wanted[order])
    splitter = Splitter(np.zeros(len(order)), np.arange(len(order)), None, 1.0 * steps, origins)
    layout, rng = layout_for(options.effort, len(order)), np.random.default_rng(options.seed)
    blocks = tuple(
        Block(block.tuning, (Fold(fold.train, np.intersect1d(fold.test, scored)),))
        for block in splitter.blocks(layout, rng)
        for fold in block.folds
    )
    weights = None if dataset.weights is None else dataset.weights[order]
    design = weights, splitter.clusters, options.confidence, dataset.groups is None
    sampling = Sampling(len(order), *design).take(scored)
    data = EncodedDataset(
        lagged_inputs(vantage, options), target, order, weights, splitter, options
    )
    problem = kind(
        data,
        blocks,
        scored,
        sampling,
        options.metric,
        splitter.periods,
        past=past_of(vantage),
    )
    if not problem.target_varies:
        raise InputError(
            f"The target '{target.name}' is constant over the later steps, or within each period "
            "of them, on which forecasts are tested. Use a period in which it varies."
        )
    return problem


def _origins(history: History, horizon: int, wanted: Bools) -> Origins:
    has_past = history.ages >= horizon
    steps, clock = history.steps[has_past], history.clock
    if origins := Origins.of(steps, horizon, steps[wanted[has_past]]):
        return origins
    if Origins.of(steps, horizon, steps):
        raise InputError(
            f"Too few of the later rows have a forecast to judge: it takes {FEWEST_ROWS} "
            f"rows over {clock.span(steps_to_test(horizon))}. Give forecasts for more of them."
        )
    longest, rows_a_step = history.ages.max() + 1, len(history.steps) / (history.steps.max() + 1)
    needed = max(steps_needed(horizon, rows_a_step), longest + 1)
    is_sample = history.dataset.is_sample
    raise InputError(
        f"To forecast {clock.span(horizon)} ahead, and test that, takes a history of at least "
        f"{needed:,} steps, and {'the longest here' if history.series.any() else 'this'} has "
        f"{longest:,}. {'Raise --max-rows' if is_sample else 'Add earlier rows'}, or shorten "
        "--horizon."
    )


def short_history_notices(problem: ForecastProblem) -> Iterator[Notice]:
    history, origins = problem.past.history, problem.splitter.origins
    assert origins
    span, long_enough = history.clock.span(origins.horizon), history.ages >= origins.horizon
    if short := len(np.setdiff1d(history.series, history.series[long_enough])):
        message = f"Left out {short:,} of the series, as no longer than the horizon of {span}."
        yield Notice("short_series", history.dataset.columns_by_request["series"], message)
    if origins.horizons < _FEW_HORIZONS:
        message = (
            f"The tested steps hold only {origins.horizons:.2g} times the horizon of {span}, so "
            "intervals are wide, and other periods may differ."
        )
        yield Notice("few_rows", (), message)
