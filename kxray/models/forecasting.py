"""A history made ready for fitting, with each row seeing only what was known a horizon before."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, InputError, Ints, Notice, Options
from kxray.data.outcomes import Classes, Numbers, Target
from kxray.metrics.requests import check_target
from kxray.models.inputs import Inputs, embedded, encode
from kxray.models.past import Footing, Past
from kxray.models.plan import layout_for
from kxray.models.problem import Problem, learnable_target
from kxray.resampling.folds import Block, Fold
from kxray.resampling.origins import Origins, steps_needed
from kxray.resampling.splitter import Splitter
from kxray.series import features
from kxray.series.history import History
from kxray.series.rules import Rules
from kxray.series.running import running_ridge
from kxray.series.seasons import evident, in_reach, unexpected
from kxray.series.timeline import either, ratio, unit_of
from kxray.stats.hashing import random_order, row_hashes
from kxray.stats.sampling import Sampling

# Judgements.
_INPUT_FEATURES, _MOST_AN_INPUT = 80, 12
_FEW_HORIZONS = 10


def prepare_forecast(history: History, options: Options, wanted: Bools | None = None) -> Problem:
    """Given `wanted`, only those rows are scored."""
    dataset, line, horizon = history.dataset, history.timeline, options.horizon
    assert horizon
    has_past = line.ages[line.slots] >= horizon
    origins = _origins(history, horizon, has_past, wanted)
    target = learnable_target(dataset)
    is_early = line.steps <= origins.first - horizon
    rules, seasons, unit = _rules(history, target, options, is_early)
    order = _in_random_order(history, has_past & ~_warming_up(history, rules, origins, has_past))
    slots, steps = line.slots[order], history.steps[order]
    target = target.take(order)
    if isinstance(target, Numbers):
        errors = _naive_errors(rules, origins, seasons)[slots] * unit
        target = replace(target, naive_errors=errors)
    check_target(options.metric, target)
    splitter = Splitter(np.zeros(len(order)), np.arange(len(order)), None, steps.astype(float), origins)
    blocks = splitter.blocks(layout_for(options.effort, len(order)), np.random.default_rng(options.seed))
    if wanted is not None:
        blocks = tuple(Block(b.tuning, (Fold(f.train, f.test[wanted[order[f.test]]]),)) for b in blocks for f in b.folds)
        blocks = tuple(block for block in blocks if len(block.test))
    scored = np.flatnonzero((steps >= origins.first) & (True if wanted is None else wanted[order]))
    if not np.ptp(target.outcomes[scored]):
        raise InputError(
            f"The target '{target.name}' is constant over the later steps, on which forecasts are "
            "tested. Use a period in which it varies."
        )
    weights = None if dataset.weights is None else dataset.weights[order]
    sampling = Sampling(len(order), weights, splitter.clusters, options.confidence).take(scored)
    inputs = _inputs(history, rules, order, options, is_early[slots])
    past = _past(history, rules, order, seasons, unit, options, is_early)
    warnings = tuple(_notices(history, origins, has_past))
    return Problem(inputs, target, order, weights, splitter, blocks, scored, sampling, options, warnings, past=past)


def _origins(history: History, horizon: int, has_past: Bools, wanted: Bools | None) -> Origins:
    steps = history.steps[has_past]
    if origins := Origins.of(steps, horizon, steps if wanted is None else steps[wanted[has_past]]):
        return origins
    clock, longest = history.clock, int(history.timeline.ages.max()) + 1
    if Origins.of(steps, horizon, steps):
        raise InputError(
            "Too few of the later rows have a forecast to judge: it takes 12 rows over "
            f"{clock.span(max(horizon, 4))}. Give forecasts for more of them."
        )
    needed = max(steps_needed(horizon, len(history.steps) / (history.steps.max() + 1)), longest + 1)
    is_sample = any(notice.code == "sampled" for notice in history.dataset.warnings)
    raise InputError(
        f"To forecast {clock.span(horizon)} ahead, and test that, takes a history of at least "
        f"{needed:,} steps, and {'the longest here' if history.series.any() else 'this'} has "
        f"{longest:,}. {'Raise --max-rows' if is_sample else 'Add earlier rows'}, or shorten --horizon."
    )


def _rules(history: History, target: Target, options: Options, is_early: Bools) -> tuple[Rules, tuple[int, ...], float]:
    """With the seasons to report, and the unit of the rules' values."""
    line, horizon = history.timeline, options.horizon or 1
    unit = unit_of(target.values) if isinstance(target, Numbers) else 1.0
    grid = shown = line.spread(target.outcomes / unit)
    if isinstance(target, Classes):
        grid = np.floor(grid)
        shown = (grid == _common(grid, is_early)[0]) + 0 * grid
    room = line.ages.max() + 1 - horizon
    for season in (season for season in options.season if season >= room):
        raise InputError(
            f"--season {season:,} and --horizon {horizon:,} need a history of over "
            f"{season + horizon:,} steps, and this has {room + horizon:,}. A season is in steps of "
            f"{history.clock.span(1)}."
        )
    asked = tuple(sorted({season for season in options.season if season > 1}))
    seasons = {*asked, *in_reach(line, history.clock.seasons, horizon)}
    if not options.season:
        seasons.update(unexpected(line, np.where(is_early, shown, np.nan), sorted(seasons)))
    named = asked if options.season else tuple(evident(line, shown, sorted(seasons)))
    return Rules(line, grid, horizon, sorted(seasons)), named, unit


def _common(codes: Floats, is_early: Bools) -> list[int]:
    """The classes of the early rows, commonest first."""
    counts = np.bincount(codes[is_early & ~np.isnan(codes)].astype(int))
    return [int(code) for code in np.argsort(-counts, kind="stable") if counts[code]]


def _warming_up(history: History, rules: Rules, origins: Origins, has_past: Bools) -> Bools:
    """Untested rows whose series had not yet seen a season, if they can be spared."""
    ages = history.timeline.ages[history.timeline.slots]
    taught = has_past & (history.steps <= origins.first - rules.horizon)
    settled = 2 * rules.horizon + min(rules.seasons, default=1)
    return np.asarray(taught & (ages < min(settled, np.median(ages[taught]))))


def _in_random_order(history: History, kept: Bools) -> Ints:
    """By series and step alone, so that no later value moves an earlier row."""
    rows, target = np.flatnonzero(kept), history.dataset.target
    assert target
    hashes = row_hashes([history.series[rows], history.steps[rows]], len(rows))
    return rows[random_order(hashes, 0, target.outcomes[rows])]


def _naive_errors(rules: Rules, origins: Origins, seasons: Sequence[int]) -> Floats:
    """Hyndman and Koehler's scale: a series' mean change over a season, before the tested steps."""
    line, values = rules.line, rules.values
    changes = np.abs(values - line.back(values, min(seasons, default=1)))
    scale = np.full(line.series[-1] + 1, np.nan)
    for counted in (line.steps < origins.first, line.steps >= 0):  # then for those that start late
        sums = np.bincount(line.series, np.nan_to_num(changes) * counted)
        scale = either(scale, ratio(np.where(sums > 0, sums, np.nan), np.bincount(line.series, counted & ~np.isnan(changes))))
    return either(scale, np.nanmean(scale) if (scale > 0).any() else np.nanstd(values))[line.series]


def _past(history: History, rules: Rules, order: Ints, seasons: tuple[int, ...], unit: float, options: Options, is_early: Bools) -> Past:
    line, target = rules.line, history.dataset.target
    slots, horizon = line.slots[order], rules.horizon
    labels: dict[str, Floats | Ints] = {"series": history.series[order]} if history.series.any() else {}
    labels |= {f"phase {s}": history.steps[order] % s for s in rules.seasons[:1] if s <= 12}
    if isinstance(target, Classes):
        grids = features.of_classes(rules, _common(rules.values, is_early)[: None if len(target.labels) > 2 else 1])
        lags = {horizon, horizon + 1, horizon + 2, *features.seasonal_lags(rules.seasons, horizon)}
        held = line.latest(rules.values)
        labels |= {f"lag {lag}": line.back(held, lag)[slots] for lag in sorted(lags)}
    else:
        grids = features.of_numbers(rules)
    columns = [grid[slots] for grid in grids]
    columns += [each[order] for each in features.of_calendar(history, rules.seasons)]
    matrix = np.column_stack(columns).astype(np.float32)
    numbers = Inputs(matrix, tuple(f"\0{at}" for at in range(len(columns))), np.zeros(len(columns), int))
    frame = pd.DataFrame({f"\0{name}": pd.Categorical(codes) for name, codes in labels.items()}, index=order)
    inputs = numbers.joined(_coded_by_then(encode(frame), history.steps[order], is_early[slots]))
    usable = options.season or [*rules.seasons, *features.seasonal_lags(rules.seasons, 1)]
    seasonal = {s: rules.seasonal(s)[slots] * unit for s in sorted(usable) if s > 1}
    past = Past(history, horizon, history.steps[order], inputs, rules.naive[slots] * unit, seasonal, seasons)
    if isinstance(target, Classes):
        return past
    has_been_negative = rules.known(line.discounted(1.0 * (rules.values < 0), 1))[slots] > 0
    lowest = np.where(has_been_negative, -np.inf, 0)
    footing = Footing(np.maximum(rules.mixture[slots] * unit, lowest), rules.error_size[slots] * unit, lowest)
    linear = running_ridge(matrix, footing.relative(target.values[order]), past.steps, horizon)
    return replace(past, footing=footing, average=rules.average[slots] * unit, linear=linear)


def _inputs(history: History, rules: Rules, order: Ints, options: Options, is_early: Bools) -> Inputs:
    """Each column as of the horizon, or as it is if known, with its own recent past as parts."""
    dataset, line = history.dataset, rules.line
    slots, known = line.slots[order], dataset.named["known"]
    table = dataset.inputs[sorted(dataset.inputs.columns)]
    scale = rules.error_size if isinstance(dataset.target, Numbers) else None
    most = int(np.clip(_INPUT_FEATURES // max(table.shape[1], 1), 2, _MOST_AN_INPUT))
    seen, parts = {}, {}
    for name, column in table.items():
        lag, rows = (0 if name in known else rules.horizon), order
        if lag:
            latest = np.full(len(line.ages), np.nan)
            present = np.flatnonzero(column.notna())
            latest[line.slots[present]] = present
            rows = either(line.back(line.latest(latest), lag), -1)[slots].astype(int)
        seen[name] = column.array.take(rows, allow_fill=True)
        if (numbers := _as_numbers(column)) is not None:
            grids = features.of_input(rules, line.spread(numbers / unit_of(numbers)), lag, scale, most)
            parts[str(name)] = np.column_stack([grid[slots] for grid in grids]).astype(np.float32)
    frame = pd.DataFrame(seen, index=order)
    inputs = _coded_by_then(embedded(encode(frame, dataset.kinds), frame, options), history.steps[order], is_early)
    return replace(inputs, parts={**inputs.parts, **parts})


def _as_numbers(column: pd.Series) -> Floats | None:
    """Two labels, such as yes and no, are numbers too."""
    if column.dtype.kind == "f":
        return column.to_numpy(float)
    if column.dtype == "category" and len(column.cat.categories) <= 2:
        return np.asarray(column.cat.codes == 0, float)
    return None


def _coded_by_then(inputs: Inputs, steps: Ints, is_early: Bools) -> Inputs:
    """Labels go by their frequency in the early rows, and new ones by when they first came."""
    matrix = inputs.matrix.copy()
    for at in np.flatnonzero(inputs.levels):
        by_time = matrix[np.argsort(steps, kind="stable"), at].astype(int)
        codes, first = np.unique(by_time, return_index=True)
        counts = np.bincount(matrix[is_early, at].astype(int), minlength=len(codes))
        matrix[:, at] = np.argsort(np.lexsort((first, -counts)))[matrix[:, at].astype(int)]
    return replace(inputs, matrix=matrix, symbols={})


def _notices(history: History, origins: Origins, has_past: Bools) -> Iterator[Notice]:
    span = history.clock.span(origins.horizon)
    if short := len(np.setdiff1d(history.series, history.series[has_past])):
        message = f"Left out {short:,} of the series, which span no more than the horizon of {span}."
        yield Notice("short_series", history.dataset.named["series"], message)
    if origins.horizons < _FEW_HORIZONS:
        message = (
            f"The tested steps hold only {origins.horizons:.2g} times the horizon of {span}, so "
            "intervals are wide, and other periods may differ."
        )
        yield Notice("few_rows", (), message)
