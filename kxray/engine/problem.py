"""A dataset made ready for fitting: encoded, put in a canonical order and divided into folds."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.core.arrays import Floats, Ints
from kxray.core.errors import InputError
from kxray.core.options import Options
from kxray.core.result import Notice
from kxray.data.dataset import Classes, Dataset, Target
from kxray.engine import splits
from kxray.engine.copies import Copies, Hashes, find_copies, hashed, row_hashes
from kxray.engine.encoding import Inputs, encode
from kxray.engine.plan import layout_for
from kxray.engine.splits import Block, Fold
from kxray.stats.sampling import Sampling

FEWEST_ROWS = 20
_COPIES_WORTH_A_WARNING = 0.01


@dataclass(frozen=True)
class Problem:
    """Row i here is row `order[i]` of the dataset. That order is as good as random."""

    inputs: Inputs
    target: Target
    order: Ints
    weights: Floats | None
    units: Ints  # rows of one group, or copies of one row, share a code
    blocks: tuple[Block, ...]
    scored: Ints  # the rows that get held-out predictions
    sampling: Sampling  # of the scored rows
    options: Options
    warnings: tuple[Notice, ...]

    @cached_property
    def first_blocks(self) -> tuple[Block, ...]:
        """Blocks that test each scored row once, whatever the repeats."""
        tested = np.cumsum([len(block.test) for block in self.blocks])
        return self.blocks[: np.searchsorted(tested, len(self.scored)) + 1]

    @property
    def folds(self) -> tuple[Fold, ...]:
        return tuple(fold for block in self.first_blocks for fold in block.folds)

    @cached_property
    def fold_numbers(self) -> Ints:
        """For each scored row, the fold that tests it."""
        numbers = np.zeros(len(self.order), int)
        for number, fold in enumerate(self.folds):
            numbers[fold.test] = number
        return numbers[self.scored]

    def only(self, names: Iterable[str]) -> "Problem":
        return replace(self, inputs=self.inputs.columns(names))

    def without(self, names: Iterable[str]) -> "Problem":
        return self.only(set(self.inputs.names).difference(names))

    def plus(self, name: str, values: Floats | pd.Categorical) -> "Problem":
        return replace(self, inputs=self.inputs.joined(encode(pd.DataFrame({name: values}))))

    def aiming_at(self, target: Target) -> "Problem":
        return replace(self, target=target)


def prepare(dataset: Dataset, options: Options) -> Problem:
    target = _learnable_target(dataset)
    outcomes = target.codes if isinstance(target, Classes) else target.values
    inputs = encode(dataset.inputs)
    # Sorting by content makes the answer independent of the file's row and column order.
    contents = [hashed(column).sum() for column in inputs.matrix.T]
    columns = np.lexsort((inputs.names, contents))
    patterns = row_hashes(inputs.matrix, columns)
    keys = hashed(np.unique(outcomes, return_inverse=True)[1], patterns)
    for design in (dataset.groups, dataset.times, dataset.weights):
        keys = keys if design is None else hashed(design, keys)
    order = np.lexsort((outcomes, _apart(keys)))
    inputs, outcomes = inputs.arranged(order, columns), outcomes[order]

    copies = find_copies(inputs.matrix, patterns[order], outcomes)
    groups = None if dataset.groups is None else dataset.groups[order]
    units = _units(len(order), groups, copies)
    rng = np.random.default_rng(options.seed)
    clusters = None if groups is None and copies is None else units
    if dataset.times is None:
        layout = layout_for(options.effort, len(order))
        blocks = splits.random_blocks(units, outcomes.astype(float), layout, rng)
    else:
        times = dataset.times[order]
        blocks = splits.forward_blocks(times, None if groups is None else units, rng)
        clusters = splits.time_clusters(times) if groups is None else units
    weights = None if dataset.weights is None else dataset.weights[order]
    scored = np.unique(np.concatenate([block.test for block in blocks]))
    if outcomes[scored].min() == outcomes[scored].max():
        raise InputError(
            f"The target '{target.name}' is constant over the later rows, on which --time tests. "
            "Use a period in which it varies, or leave out --time."
        )
    return Problem(
        inputs=inputs,
        target=(
            replace(target, codes=target.codes[order])
            if isinstance(target, Classes)
            else replace(target, values=target.values[order])
        ),
        order=order,
        weights=weights,
        units=units,
        blocks=blocks,
        scored=scored,
        sampling=Sampling(len(order), weights, clusters, options.confidence).take(scored),
        options=options,
        warnings=_copy_warnings(copies, len(order)),
    )


def _apart(keys: Hashes) -> Hashes:
    """Gives equal rows different keys, so that any first few rows are a fair sample."""
    if len(pd.unique(keys)) == len(keys):
        return keys
    return hashed(pd.Series(keys).groupby(keys, sort=False).cumcount().to_numpy(), keys)


def _learnable_target(dataset: Dataset) -> Target:
    target = dataset.target
    if target is None:
        raise InputError("There is no target. Name the column to predict with --target.")
    outcomes = target.codes if isinstance(target, Classes) else target.values
    if len(outcomes) < FEWEST_ROWS:
        raise InputError(
            f"Only {len(outcomes)} rows can be used, and at least {FEWEST_ROWS} are needed to "
            "learn on some and test on others. Add rows, or loosen --where or --max-rows."
        )
    if outcomes.min() == outcomes.max():
        raise InputError(
            f"'{target.name}' has the same value in every row, so there is nothing to predict. "
            "Choose another column, or rows in which it varies."
        )
    if isinstance(target, Classes) and len(target.labels) > len(outcomes) / 2:
        raise InputError(
            f"'{target.name}' has {len(target.labels):,} classes in {len(outcomes):,} rows, too "
            "few rows a class to learn from. Merge classes, or choose another target."
        )
    if not len(dataset.inputs.columns):
        raise InputError(
            "No column is left to predict from. `kxray inspect` shows which were set aside, and "
            "--features brings them back."
        )
    return target


def _units(rows: int, groups: Ints | None, copies: Copies | None) -> Ints:
    if groups is None:
        return np.arange(rows) if copies is None else copies.units
    units = np.unique(groups, return_inverse=True)[1]
    if (count := int(units.max()) + 1) < splits.FEWEST_GROUPS:
        raise InputError(
            f"--group has {count} distinct values, and at least {splits.FEWEST_GROUPS} are needed "
            "to learn on some and test on others. Name a finer column, or leave out --group."
        )
    return units if copies is None else _merged(units, copies.units)


def _merged(groups: Ints, copies: Ints) -> Ints:
    """Joins groups that hold copies of one row, unless that would leave few groups to split."""
    from scipy.sparse import coo_array, csgraph

    count = int(groups.max()) + 1
    size = count + int(copies.max()) + 1
    links = coo_array((np.ones(len(groups)), (groups, count + copies)), shape=(size, size))
    merged: Ints = csgraph.connected_components(links, directed=False)[1][groups]
    largest = max(len(groups) / 10, np.bincount(groups).max())
    return merged if np.bincount(merged).max() <= largest else groups


def _copy_warnings(copies: Copies | None, rows: int) -> tuple[Notice, ...]:
    if copies is None or copies.count < _COPIES_WORTH_A_WARNING * rows:
        return ()
    message = (
        f"{copies.count:,} of {rows:,} rows repeat an earlier row, more than chance explains. "
        "Copies were kept in one fold, so they cannot pass for signal; do the same in your splits."
    )
    return (Notice("duplicate_rows", (), message),)
