"""Tests whether random splits give optimistic scores, compared with splits by entity or time."""

from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints
from kxray.information.fit import Fit
from kxray.information.problem import Problem


@dataclass(frozen=True)
class OptimismConstants:
    """Thresholds set by judgement, and checked by benchmarks/defaults.py."""

    # The rise in squared error that matters: as a share of the target's variance or, for a target
    # that is predicted closely either way, as a multiple of the error under random splits.
    share: float = 0.02
    ratio: float = 1.5
    standard_errors: float = 1.0  # by which the error must rise; twice as many with `only_if_large`
    blocks: int = 24  # the number of blocks of adjacent rows in `in_blocks`


OPTIMISM = OptimismConstants()


def in_blocks(problem: Problem) -> Problem:
    """A copy of the problem whose folds hold out contiguous stretches of the file's rows.

    Neighbouring rows thus stay in one fold. This is used in place of a split by time, which would
    raise the error even in a file that is merely sorted by the target.
    """
    blocks = np.argsort(np.argsort(problem.order)) * OPTIMISM.blocks // len(problem.order)
    if problem.splitter.is_grouped:  # a unit goes with the block of one of its rows
        units = problem.splitter.units
        blocks = blocks[np.unique(units, return_index=True)[1]][units]
    return Problem.cross_validated(problem.data.split_by(blocks, None), has_groups=True)


def is_optimistic(lenient: Problem, lenient_fit: Fit, strict: Problem, only_if_large: bool) -> bool:
    """Whether the held-out error is clearly higher with the `strict` folds than the `lenient` ones.

    The error is the mean squared error, or for classes the Brier score, on the rows that both
    score. Its rise must exceed its standard error. It must also be large relative to either the
    lenient error (`OPTIMISM.ratio`) or the target's variance (`OPTIMISM.share`). With
    `only_if_large`, it must pass the first of those two tests, and exceed two standard errors.
    """
    if strict.periods is not None:  # every second period, ending with the last, halves the cost
        blocks = [
            b for b in strict.blocks if (strict.periods.max() - strict.periods[b.test[0]]) % 2 == 0
        ]
        strict = strict.scoring_only(tuple(blocks) or strict.blocks)
    _, in_lenient, in_strict = np.intersect1d(lenient.scored, strict.scored, return_indices=True)
    before = _squared_errors(lenient, lenient_fit, in_lenient)
    after = _squared_errors(strict, strict.fit(), in_strict)
    sampling, responses = strict.sampling.take(in_strict), _responses(strict)
    rise = sampling.mean(after - before)
    by_ratio = (OPTIMISM.ratio - 1) * sampling.mean(before).value
    by_chance = OPTIMISM.standard_errors * sampling.standard_error(rise)
    if only_if_large:
        return bool(rise.value > max(by_ratio, 2 * by_chance))
    by_share = OPTIMISM.share * responses.var(axis=0).sum()
    return bool(rise.value > max(min(by_ratio, by_share), by_chance))


def _responses(problem: Problem) -> Floats:
    """The target as [rows, outputs]: class indicators, or numbers scaled to at most 1 in size."""
    outcomes, count = problem.target.outcomes, problem.target.class_count
    if count:
        return np.asarray(outcomes[:, None] == np.arange(count), float)
    return np.asarray(outcomes[:, None] / np.abs(outcomes).max())


def _squared_errors(problem: Problem, fit: Fit, among_scored: Ints) -> Floats:
    usual = fit.predictions.usual
    if (predicted := usual.probabilities) is None:
        predicted = usual.matrix / np.abs(problem.target.outcomes).max()
    errors = predicted[among_scored] - _responses(problem)[problem.scored[among_scored]]
    return np.asarray(np.square(errors).sum(axis=1))
