"""Builds the forecasting problem of a history, with its rolling origins."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from kxray.core import Bools, InputError, Ints, Notice, Options
from kxray.data.outcomes import Numbers, Target
from kxray.forecasting import lagging
from kxray.forecasting.classes import ClassForecastProblem
from kxray.forecasting.numbers import NumberForecastProblem
from kxray.forecasting.problem import ForecastProblem
from kxray.metrics.requests import check_target
from kxray.models.encoded import EncodedDataset, learnable_target
from kxray.models.plan import layout_for
from kxray.resampling.folds import Block, Fold
from kxray.resampling.origins import FEWEST_ROWS_PER_SIDE, Origins, steps_needed, steps_to_test
from kxray.resampling.splitter import Splitter
from kxray.series import features
from kxray.series.history import History
from kxray.series.running import running_ridge
from kxray.series.setup import ClassForecastSetup, ForecastSetup
from kxray.stats.sampling import Sampling

_FEW_HORIZONS = 10  # a judgement of when to warn
_LONGEST_EMPTY_SHARE = 0.95  # a judgement


def prepare_forecast(history: History, options: Options, wanted: Bools) -> ForecastProblem:
    """The forecasting problem of a history, in which only the `wanted` rows are scored."""
    assert options.horizon
    origins, target = _origins(history, options.horizon, wanted), learnable_target(history.dataset)
    problem: ForecastProblem
    if isinstance(target, Numbers):
        setup = ForecastSetup(history, target, origins, options.season)
        problem = _number_problem(setup, target, options, wanted)
    else:
        setup = ClassForecastSetup(history, target, origins, options.season)
        problem = _class_problem(setup, options, wanted)
    if not problem.target_varies:
        raise InputError(
            f"The target '{target.name}' is constant over the later steps, or within each period "
            "of them, on which forecasts are tested. Use a period in which it varies."
        )
    return problem


def _number_problem(
    setup: ForecastSetup, target: Numbers, options: Options, wanted: Bools
) -> NumberForecastProblem:
    simple, base = setup.simple, lagging.BaseForecast.of(setup)
    target = replace(target.take(setup.order), naive_errors=setup.naive_errors)
    numbers = lagging.numeric_features(setup, features.number_features(simple))
    errors, steps = base.scaled(target.values - base.forecasts), setup.history.steps[setup.order]
    return NumberForecastProblem(
        **_common_fields(setup, target, options, wanted),
        lagged=lagging.lagged_target(setup, numbers, {}),
        base=base,
        average=simple.average[setup.slots] * setup.unit,
        ridge_correction=running_ridge(numbers.matrix, errors, steps, simple.horizon),
    )


def _class_problem(
    setup: ClassForecastSetup, options: Options, wanted: Bools
) -> ClassForecastProblem:
    target = setup.target.take(setup.order)
    shares = features.class_features(setup.simple, setup.common_classes[: target.class_count - 1])
    numbers, lags = lagging.numeric_features(setup, shares), lagging.class_lags(setup.simple)
    lagged = lagging.lagged_target(setup, numbers, lags)
    return ClassForecastProblem(**_common_fields(setup, target, options, wanted), lagged=lagged)


def _common_fields(
    setup: ForecastSetup, target: Target, options: Options, wanted: Bools
) -> dict[str, Any]:
    history, origins, order = setup.history, setup.origins, setup.order
    dataset, steps = history.dataset, history.steps[order]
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
    are_inferred = dataset.groups is None
    sampling = Sampling(len(order), weights, splitter.clusters, options.confidence, are_inferred)
    inputs = lagging.lagged_inputs(setup, options)
    return {
        "data": EncodedDataset(inputs, target, order, weights, splitter, options),
        "blocks": blocks,
        "scored": scored,
        "sampling": sampling.take(scored),
        "metrics": options.metric,
        "periods": splitter.periods,
        "history": history,
    }


def _origins(history: History, horizon: int, wanted: Bools) -> Origins:
    has_past = history.ages >= horizon
    steps, clock = history.steps[has_past], history.clock
    if origins := Origins.of(steps, horizon, steps[wanted[has_past]]):
        _refuse_stray_series(history, steps[wanted[has_past] & (steps >= origins.first)])
        return origins
    if Origins.of(steps, horizon, steps):
        raise InputError(
            f"Too few of the later rows have a forecast to judge: it takes {FEWEST_ROWS_PER_SIDE} "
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


def _refuse_stray_series(history: History, tested_steps: Ints) -> None:
    """Raise an InputError if a single gap without rows takes up nearly all of the test period.

    A stray date can cause that, and it would leave too few periods for a confidence interval.
    """
    stretches = np.diff(np.unique(tested_steps))
    if stretches.max(initial=0) > _LONGEST_EMPTY_SHARE * stretches.sum():
        raise InputError(
            f"The times run from {history.extent}, and one stretch without rows takes up over "
            f"{_LONGEST_EMPTY_SHARE:.0%} of the steps to be tested. Correct any stray dates, or "
            "choose one period with --where."
        )


def short_history_notices(problem: ForecastProblem) -> Iterator[Notice]:
    history, origins = problem.history, problem.splitter.origins
    assert origins
    span, long_enough = history.clock.span(origins.horizon), history.ages >= origins.horizon
    if short := len(np.setdiff1d(history.series, history.series[long_enough])):
        message = (
            f"Left out {short:,} of the series, because they are no longer than the horizon of "
            f"{span}."
        )
        yield Notice("short_series", history.dataset.columns_by_request["series"], message)
    if origins.horizons < _FEW_HORIZONS:
        message = (
            f"The tested period is only {origins.horizons:.2g} times as long as the horizon of "
            f"{span}, so intervals are wide, and other periods may differ."
        )
        yield Notice("few_rows", (), message)
