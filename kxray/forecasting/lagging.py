"""Encodes what is known of each row at its origin: the target's lags, and the inputs."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints, Options
from kxray.models.encoders.table import encode
from kxray.models.inputs import Inputs
from kxray.series import features
from kxray.series.setup import ForecastSetup
from kxray.series.simple_forecasts import SimpleForecasts
from kxray.series.timeline import fill_nan, unit_of


@dataclass(frozen=True)
class LaggingConstants:
    """Limits on the lagged features, set by judgement."""

    input_features: int = 80  # shared among all inputs
    most_per_input: int = 12
    most_phases: int = 12  # the longest season whose phase is encoded as a categorical feature
    class_lags: int = 3


LAGGING = LaggingConstants()


@dataclass(frozen=True)
class LaggedTarget:
    """The target's lag features and naive forecasts, for each row. Classes are given as codes."""

    horizon: int
    features: Inputs
    naive: Floats
    seasonal_naive: dict[int, Floats]  # by the length of the season
    seasons: tuple[int, ...]  # those that the values show


@dataclass(frozen=True)
class BaseForecast:
    """A combination of simple forecasts of a numeric target, which the learners then correct.

    Errors are divided by `scale`, so that series of different sizes can be learned together.
    """

    forecasts: Floats
    scale: Floats  # their recent mean absolute error; 0 where none has yet been seen
    lower_bound: Floats  # of any forecast: 0 until a series has been negative

    @classmethod
    def of(cls, setup: ForecastSetup) -> "BaseForecast":
        simple, slots, unit = setup.simple, setup.slots, setup.unit
        negatives = simple.timeline.discounted_sum(1.0 * (simple.values < 0), 1)
        lower_bound = np.where(simple.at_origin(negatives)[slots] > 0, -np.inf, 0)
        forecasts = np.maximum(simple.combined[slots] * unit, lower_bound)
        return cls(forecasts, simple.error_scale[slots] * unit, lower_bound)

    def scaled(self, errors: Floats) -> Floats:
        return np.asarray(errors / np.where(self.scale > 0, self.scale, np.inf))


def lagged_target(setup: ForecastSetup, numbers: Inputs, labels: dict[str, Floats]) -> LaggedTarget:
    """The `LaggedTarget` that holds the features of the target's past, and its naive forecasts.

    The features are the numeric ones in `numbers` and the categorical ones in `labels`. Two more
    categorical features are added: which series a row is of, and its position in a short season.
    """
    simple, timeline, slots, unit = setup.simple, setup.simple.timeline, setup.slots, setup.unit
    grids: dict[str, Floats | Ints] = {"series": timeline.series} if timeline.series[-1] else {}
    if simple.seasons and simple.seasons[0] <= LAGGING.most_phases:
        grids["phase"] = timeline.steps % simple.seasons[0]
    columns = {f"\0{name}": pd.Categorical(grid[slots]) for name, grid in (grids | labels).items()}
    encoded = _recoded(encode(pd.DataFrame(columns, index=setup.order)), setup)
    seasons = setup.asked_seasons or features.seasonal_lags(simple.seasons, 1)
    seasonal = {n: simple.seasonal_naive(n)[slots] * unit for n in sorted(seasons) if n > 1}
    naive = simple.naive[slots] * unit
    return LaggedTarget(simple.horizon, numbers.joined(encoded), naive, seasonal, setup.seasons)


def numeric_features(setup: ForecastSetup, grids: Iterable[Floats]) -> Inputs:
    """Numeric `Inputs` made of the features in `grids` and of calendar features.

    Each grid has a value for every time step of every series, from which each row takes its own.
    The features' names start with a NUL character, so they cannot clash with a column's.
    """
    calendar = features.calendar_features(setup.history, setup.simple.seasons)
    columns = [grid[setup.slots] for grid in grids] + [each[setup.order] for each in calendar]
    names = tuple(f"\0{at}" for at in range(len(columns)))
    return Inputs(np.array(columns, np.float32).T, names, np.zeros(len(columns), int))


def class_lags(simple: SimpleForecasts) -> dict[str, Floats]:
    recent = range(simple.horizon, simple.horizon + LAGGING.class_lags)
    lags = sorted({*recent, *features.seasonal_lags(simple.seasons, simple.horizon)})
    codes = simple.timeline.forward_fill(simple.values)
    return {f"lag {lag}": simple.timeline.shift(codes, lag) for lag in lags}


def lagged_inputs(setup: ForecastSetup, options: Options) -> Inputs:
    """The inputs, encoded with the values that were known when each row's forecast was made.

    That is the latest value at the forecast origin or, for a --known input, the value at the time
    being forecast. A numeric input also gets its recent changes as features, in `Inputs.parts`.
    """
    dataset, simple = setup.history.dataset, setup.simple
    share = LAGGING.input_features // max(dataset.inputs.shape[1], 1)
    most = int(np.clip(share, 2, LAGGING.most_per_input))
    seen, parts = {}, {}
    for name in sorted(dataset.inputs.columns):
        column = dataset.inputs[name]
        lag = 0 if name in dataset.columns_by_request["known"] else simple.horizon
        rows = _latest_rows(column, setup) if lag else setup.order
        seen[name] = column.array.take(rows, allow_fill=True)
        if (numbers := _as_numbers(column)) is not None:
            grid = simple.timeline.to_grid(numbers / unit_of(numbers))
            grids = features.input_features(simple, grid, lag, setup.error_scale, most)
            parts[name] = np.column_stack([each[setup.slots].astype(np.float32) for each in grids])
    frame = pd.DataFrame(seen, index=setup.order)
    inputs = _recoded(encode(frame, dataset.kinds, options), setup)
    return replace(inputs, parts={**inputs.parts, **parts})


def _latest_rows(column: pd.Series, setup: ForecastSetup) -> Ints:
    """For each row, the position of the row that has the last known value of `column`, or -1.

    That is the latest non-missing value in the same series, at or before the forecast origin.
    """
    timeline, present = setup.simple.timeline, np.flatnonzero(column.notna())
    rows = np.full(len(timeline.ages), np.nan)
    rows[timeline.slots[present]] = present
    latest = setup.simple.at_origin(timeline.forward_fill(rows))
    return fill_nan(latest[setup.slots], -1).astype(int)


def _as_numbers(column: pd.Series) -> Floats | None:
    """The column as numbers, with a binary category as 0 or 1; None for any other kind."""
    if column.dtype.kind == "f":
        return column.to_numpy(float)
    if column.dtype == "category" and len(column.cat.categories) <= 2:
        return np.asarray(column.cat.codes == 0, float)
    return None


def _recoded(inputs: Inputs, setup: ForecastSetup) -> Inputs:
    """The inputs with their categories renumbered, so that the codes reveal nothing of the future.

    Categories are ordered by falling frequency in the rows before the test period, and then by
    first appearance in time.
    """
    matrix, is_early = inputs.matrix.copy(), setup.is_early[setup.slots]
    by_time = np.argsort(setup.history.steps[setup.order], kind="stable")
    for at in np.flatnonzero(inputs.levels):
        codes = matrix[:, at].astype(int)
        first = np.unique(codes[by_time], return_index=True)[1]
        counts = np.bincount(codes[is_early], minlength=len(first))
        matrix[:, at] = np.argsort(np.lexsort((first, -counts)))[codes]
    return replace(inputs, matrix=matrix, labels={})
