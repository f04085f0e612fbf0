"""A dataset made ready for fitting: encoded, put in a canonical order and divided into folds."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from kxray.core import Floats, InputError, Ints, Notice, Options, listed
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes, Numbers, Target
from kxray.metrics.requests import check_target
from kxray.metrics.truth import Truth
from kxray.models.inputs import Inputs, embedded, encode
from kxray.models.past import Past
from kxray.models.plan import layout_for
from kxray.models.text.lessons import responses_of
from kxray.resampling.copies import find_copies, with_alike
from kxray.resampling.folds import Block, Fold
from kxray.resampling.splitter import Splitter
from kxray.stats.hashing import random_order, row_hashes
from kxray.stats.normal_scores import rank_shares
from kxray.stats.sampling import Sampling, effective_count

FEWEST_ROWS = 20  # a judgement: a tuning split of fewer has under ten to learn from
_COPIES_WORTH_A_WARNING = 0.01


Found = TypeVar("Found")


@dataclass(frozen=True, eq=False)
class Problem:
    """Row i here is row `order[i]` of the dataset. That order is as good as random."""

    inputs: Inputs
    target: Target
    order: Ints
    weights: Floats | None
    splitter: Splitter
    blocks: tuple[Block, ...]
    scored: Ints  # the rows that get held-out predictions
    sampling: Sampling  # of the scored rows
    options: Options
    warnings: tuple[Notice, ...]
    growth: float = 1.0  # where another table is learned from, its rows for each scored one
    past: Past | None = None  # for a forecast. It is learned from whichever inputs are kept

    @cached_property
    def all_inputs(self) -> Inputs:
        return self.inputs if self.past is None else self.past.inputs.joined(self.inputs)

    @cached_property
    def left_to_learn(self) -> "Problem":
        """In a forecast of numbers, aimed at the errors of the rules, each by its usual size."""
        if self.past is None or self.past.footing is None:
            return self
        errors = Numbers(self.target.name, self.past.footing.relative(1.0 * self.target.outcomes))
        return replace(self.asking(()), target=errors, past=None)

    @cached_property
    def truth(self) -> Truth:
        return Truth(self.target.take(self.scored), self.sampling, asked=self.options.metric)

    @property
    def whole_truth(self) -> Truth:
        """About all rows, scored or not, with their weights but without their clusters."""
        return replace(
            self.truth, target=self.target, sampling=Sampling(len(self.order), self.weights)
        )

    @cached_property
    def row_weights(self) -> Floats:
        """With a mean of 1, against which the learners' penalties are set."""
        weights = np.ones(len(self.order)) if self.weights is None else self.weights
        return np.asarray(weights / weights.mean())

    @cached_property
    def effective_rows(self) -> float:
        """What the rows are worth to learn from, given how alike the target is within clusters."""
        target, sampling = self.left_to_learn.truth.target, self.sampling
        if sampling.clusters is None:
            return self.growth * sampling.effective_units
        if isinstance(target, Classes):
            is_commonest = target.codes == self.truth.class_shares.argmax()
            return self.growth * sampling.effective_rows(is_commonest)
        return self.growth * sampling.effective_rows(rank_shares(target.values))

    @cached_property
    def text_scores(self) -> dict[str, Floats]:
        """What each column's words say of each row's target, learned from other rows."""
        return {n: self.score_text(n, responses_of(self.target)) for n in self.inputs.texts}

    def score_text(self, name: str, responses: Floats, rows: Ints | None = None) -> Floats:
        """The same for other `responses`, of all rows or of some."""
        rows = np.arange(len(self.order)) if rows is None else rows
        parts = self.splitter.quarters(rows, np.random.default_rng(self.options.seed))
        return self.inputs.texts[name].take(rows).summary(responses, self.row_weights[rows], parts)

    @cached_property
    def first_blocks(self) -> tuple[Block, ...]:
        """Blocks that test each scored row once, whatever the repeats."""
        tested = np.cumsum([len(fold.test) for block in self.blocks for fold in block.folds])
        folds = np.searchsorted(tested, len(self.scored)) + 1
        return self.blocks[: folds // len(self.blocks[0].folds)]

    @property
    def folds(self) -> tuple[Fold, ...]:
        return tuple(fold for block in self.first_blocks for fold in block.folds)

    def only(self, names: Iterable[str]) -> "Problem":
        if (wanted := set(names)).issuperset(self.inputs.names):
            return self  # with whatever is remembered of it
        return replace(self, inputs=self.inputs.columns(wanted))

    def without(self, names: Iterable[str]) -> "Problem":
        return self.only(set(self.inputs.names).difference(names))

    def plus(self, name: str, values: Floats | pd.Categorical) -> "Problem":
        return replace(self, inputs=self.inputs.joined(encode(pd.DataFrame({name: values}))))

    def aiming_at(self, target: Target) -> "Problem":
        return replace(self, target=target)

    def asking(self, metrics: Iterable[str]) -> "Problem":
        """With these as the user's own metrics."""
        return replace(self, options=replace(self.options, metric=tuple(metrics)))

    def grouped_by(self, groups: Ints) -> "Problem":
        """The same rows, split as --group would have."""
        times, options = self.splitter.times, self.options
        return _divided(self.inputs, self.target, self.order, self.weights, groups, times, options)

    def split_again(self, rng: np.random.Generator) -> "Problem":
        """Other folds, unless time fixes them, and another seed for the learners."""
        options, blocks = replace(self.options, seed=int(rng.integers(2**30))), self.blocks
        if self.splitter.times is None:
            layout = layout_for(options.effort, len(self.order), bool(self.inputs.free_text))
            blocks = self.splitter.blocks(layout, rng)
        return replace(self, options=options, blocks=blocks)


def remembered(work: Callable[[Problem], Found]) -> Callable[[Problem], Found]:
    """Done once for as long as the problem lives, so that the sections of a report share it."""
    done: WeakKeyDictionary[Problem, Found] = WeakKeyDictionary()

    @wraps(work)
    def once(problem: Problem) -> Found:
        if problem not in done:
            done[problem] = work(problem)
        return done[problem]

    return once


def prepare(dataset: Dataset, options: Options) -> Problem:
    target = learnable_target(dataset)
    if not len(dataset.inputs.columns):
        raise InputError(
            "No column is left to predict from. `kxray inspect` shows which were set aside, and "
            "--features brings them back. To forecast from the target's own past, pass --time and "
            "--horizon."
        )
    check_target(options.metric, target)
    inputs = embedded(encode(dataset.inputs, dataset.kinds), dataset.inputs, options)
    order, columns = _canonical_order(inputs, target, dataset)
    inputs, target = inputs.arranged(order, columns), target.take(order)
    times, weights = (None if x is None else x[order] for x in (dataset.times, dataset.weights))
    groups = None if dataset.groups is None else dataset.groups[order]
    return _divided(inputs, target, order, weights, groups, times, options)


def _divided(
    inputs: Inputs,
    target: Target,
    order: Ints,
    weights: Floats | None,
    groups: Ints | None,
    times: Floats | None,
    options: Options,
) -> Problem:
    splitter, warnings = splitter_for(inputs, target, groups, times)
    layout = layout_for(options.effort, len(order), bool(inputs.free_text))
    blocks = splitter.blocks(layout, np.random.default_rng(options.seed))
    scored = np.flatnonzero(np.bincount(np.concatenate([block.test for block in blocks])))
    if target.outcomes[scored].min() == target.outcomes[scored].max():
        raise InputError(
            f"The target '{target.name}' is constant over the later rows, on which --time tests. "
            "Use a period in which it varies, or leave out --time."
        )
    everyone = Sampling(len(order), weights, splitter.clusters, options.confidence, groups is None)
    folds = splitter, blocks, scored, everyone.take(scored)
    return Problem(inputs, target, order, weights, *folds, options, warnings)


def splitter_for(
    inputs: Inputs, target: Target, groups: Ints | None, times: Floats | None
) -> tuple[Splitter, tuple[Notice, ...]]:
    """It keeps copied rows together, and rows whose texts are alike. The warnings say so."""
    copies = everything = find_copies(inputs.matrix, target.outcomes)
    if texts := inputs.free_text:
        from kxray.models.text.templates import find_templates

        everything = with_alike(copies, find_templates(list(texts.values())))
    splitter = Splitter.of(target.outcomes, groups, times, everything)
    copied, repeats = (each.count if each else 0 for each in (copies, everything))
    if splitter.copies is None:
        return splitter, ()
    return splitter, tuple(_repeats(copied, repeats - copied, len(splitter.units), tuple(texts)))


def _canonical_order(inputs: Inputs, target: Target, dataset: Dataset) -> tuple[Ints, Ints]:
    """Rows and columns by their content, so that the file's order changes nothing.

    The target only orders rows that are otherwise equal. If it moved any others, a later target
    would change which earlier rows a learner samples.
    """
    rows = len(inputs.matrix)
    contents = [row_hashes([column], rows).sum() for column in inputs.matrix.T]
    columns = np.lexsort((inputs.names, contents))
    weights = None if dataset.weights is None else dataset.weights / dataset.weights.max()
    design = (x for x in (dataset.groups, dataset.times, weights) if x is not None)
    hashes = row_hashes([*(inputs.matrix[:, at] for at in columns), *design], rows)
    ties = (target.outcomes,) if dataset.times is None else (target.outcomes, dataset.times)
    return random_order(hashes, 0, *ties), columns


def learnable_target(dataset: Dataset) -> Target:
    target = dataset.target
    if target is None:
        raise InputError("There is no target. Name the column to predict with --target.")
    outcomes = target.outcomes
    if len(outcomes) < FEWEST_ROWS:
        raise InputError(
            f"Only {len(outcomes)} rows can be used, and at least {FEWEST_ROWS} are needed to "
            "learn on some and test on others. Add rows, or loosen --where or --max-rows."
        )
    check_weights(dataset.weights, "the")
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
    return target


def check_weights(weights: Floats | None, whose: str) -> None:
    if weights is not None and (worth := effective_count(weights)) < FEWEST_ROWS:
        raise InputError(
            f"--weight is so uneven that {whose} {len(weights):,} rows count as about "
            f"{min(round(worth), FEWEST_ROWS - 1)}, and at least {FEWEST_ROWS} are needed to "
            "learn on some and test on others. Cap the largest weights, or leave out --weight."
        )


def _repeats(copied: int, alike: int, rows: int, texts: tuple[str, ...]) -> Iterator[Notice]:
    if copied >= _COPIES_WORTH_A_WARNING * rows:
        message = (
            f"{copied:,} of {rows:,} rows repeat an earlier row, more than chance explains. No row "
            "was predicted from its own copies, so they cannot pass for signal; do the same in "
            "your splits."
        )
        yield Notice("duplicate_rows", (), message)
    if alike >= _COPIES_WORTH_A_WARNING * rows:
        message = (
            f"In {listed(texts)}, {alike:,} {'more ' * bool(copied)}rows repeat the text of "
            "another, or its template. They were held out together, so the scores are for texts "
            "that are new. If the same ones will come again, use --categorical."
        )
        yield Notice("repeated_text", texts, message)
