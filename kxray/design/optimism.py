"""Whether random splits flatter a model, beside splits by entity or by time."""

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
    standard_errors: float = 1.0


OPTIMISM = OptimismConstants()


def is_optimistic(lenient: Problem, lenient_fit: Fit, strict: Problem) -> bool:
    """Whether a fit on the folds of `strict` has clearly more squared error on the same rows.

    For classes, that is the Brier score.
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
    least = min(
        OPTIMISM.share * responses.var(axis=0).sum(),
        (OPTIMISM.ratio - 1) * sampling.mean(before).value,
    )
    return bool(rise.value > max(least, OPTIMISM.standard_errors * sampling.standard_error(rise)))


def _responses(problem: Problem) -> Floats:
    """[rows, outputs]: an indicator for each class, or the number over its largest magnitude."""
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
