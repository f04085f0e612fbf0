"""Encodes what a forecast may know of each row: the target's own past, and the inputs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints, Options
from kxray.data.outcomes import Classes, Numbers
from kxray.forecasting.past import Footing, Past
from kxray.models.encoders.table import encode
from kxray.models.inputs import Inputs
from kxray.series import features
from kxray.series.running import running_ridge
from kxray.series.timeline import either, unit_of
from kxray.series.vantage import Vantage

# Judgements.
_INPUT_FEATURES, _MOST_AN_INPUT = 80, 12
_MOST_PHASES = 12  # of a season whose every phase is a label of its own
_CLASS_LAGS = 3


def past_of(vantage: Vantage) -> Past:
    history, rules, slots, unit = vantage.history, vantage.rules, vantage.slots, vantage.unit
    numbers, steps = _numbers(vantage), history.steps[vantage.order]
    inputs = numbers.joined(_coded_by_then(encode(_labels(vantage)), vantage))
    seasons = vantage.asked_seasons or features.seasonal_lags(rules.seasons, 1)
    seasonal = {n: rules.seasonal(n)[slots] * unit for n in sorted(seasons) if n > 1}
    naive = rules.naive[slots] * unit
    past = Past(history, rules.horizon, steps, inputs, naive, seasonal, vantage.seasons)
    if isinstance(vantage.target, Classes):
        return past
    negatives = rules.known(rules.line.discounted(1.0 * (rules.values < 0), 1))[slots]
    lowest = np.where(negatives > 0, -np.inf, 0)
    centre, scale = np.maximum(rules.mixture[slots] * unit, lowest), rules.error_size[slots] * unit
    footing = Footing(centre, scale, lowest)
    errors = footing.relative(vantage.target.values[vantage.order])
    linear = running_ridge(numbers.matrix, errors, steps, rules.horizon)
    return replace(past, footing=footing, average=rules.average[slots] * unit, linear=linear)


def lagged_inputs(vantage: Vantage, options: Options) -> Inputs:
    """Each column as of the horizon, or as it is if known, with its own recent past as parts."""
    dataset, rules = vantage.history.dataset, vantage.rules
    scale = rules.error_size if isinstance(vantage.target, Numbers) else None
    most = int(np.clip(_INPUT_FEATURES // max(dataset.inputs.shape[1], 1), 2, _MOST_AN_INPUT))
    seen, parts = {}, {}
    for name in sorted(dataset.inputs.columns):
        column, lag = (
            dataset.inputs[name],
            0 if name in dataset.columns_by_request["known"] else rules.horizon,
        )
        rows = _latest_rows(column, vantage) if lag else vantage.order
        seen[name] = column.array.take(rows, allow_fill=True)
        if (numbers := _as_numbers(column)) is not None:
            grid = rules.line.spread(numbers / unit_of(numbers))
            grids = features.of_input(rules, grid, lag, scale, most)
            parts[name] = np.column_stack([own[vantage.slots].astype(np.float32) for own in grids])
    frame = pd.DataFrame(seen, index=vantage.order)
    inputs = _coded_by_then(encode(frame, dataset.kinds, options), vantage)
    return replace(inputs, parts={**inputs.parts, **parts})


def _numbers(vantage: Vantage) -> Inputs:
    """Named as no column can be."""
    rules, target = vantage.rules, vantage.target
    if isinstance(target, Classes):
        grids = features.of_classes(rules, vantage.common_classes[: len(target.labels) - 1])
    else:
        grids = features.of_numbers(rules)
    columns = [grid[vantage.slots] for grid in grids]
    columns += [own[vantage.order] for own in features.of_calendar(vantage.history, rules.seasons)]
    names = tuple(f"\0{at}" for at in range(len(columns)))
    return Inputs(np.array(columns, np.float32).T, names, np.zeros(len(columns), int))


def _labels(vantage: Vantage) -> pd.DataFrame:
    rules, line, labels = vantage.rules, vantage.rules.line, dict[str, Floats | Ints]()
    if line.series[-1]:
        labels["series"] = line.series
    if rules.seasons and rules.seasons[0] <= _MOST_PHASES:
        labels["phase"] = line.steps % rules.seasons[0]
    if isinstance(vantage.target, Classes):
        recent, held = range(rules.horizon, rules.horizon + _CLASS_LAGS), line.latest(rules.values)
        for lag in sorted({*recent, *features.seasonal_lags(rules.seasons, rules.horizon)}):
            labels[f"lag {lag}"] = line.back(held, lag)
    columns = {f"\0{name}": pd.Categorical(grid[vantage.slots]) for name, grid in labels.items()}
    return pd.DataFrame(columns, index=vantage.order)


def _latest_rows(column: pd.Series, vantage: Vantage) -> Ints:
    """The last in which the column was filled in, as of the horizon, or else -1."""
    line, present = vantage.rules.line, np.flatnonzero(column.notna())
    rows = np.full(len(line.ages), np.nan)
    rows[line.slots[present]] = present
    return either(vantage.rules.known(line.latest(rows)), -1)[vantage.slots].astype(int)


def _as_numbers(column: pd.Series) -> Floats | None:
    """Two labels, such as yes and no, are numbers too."""
    if column.dtype.kind == "f":
        return column.to_numpy(float)
    if column.dtype == "category" and len(column.cat.categories) <= 2:
        return np.asarray(column.cat.codes == 0, float)
    return None


def _coded_by_then(inputs: Inputs, vantage: Vantage) -> Inputs:
    """Labels go by their frequency in the early rows, and new ones by when they first came."""
    matrix, is_early = inputs.matrix.copy(), vantage.is_early[vantage.slots]
    by_time = np.argsort(vantage.history.steps[vantage.order], kind="stable")
    for at in np.flatnonzero(inputs.levels):
        codes = matrix[:, at].astype(int)
        first = np.unique(codes[by_time], return_index=True)[1]
        counts = np.bincount(codes[is_early], minlength=len(first))
        matrix[:, at] = np.argsort(np.lexsort((first, -counts)))[codes]
    return replace(inputs, matrix=matrix, labels={})
