"""The remainder: the information that the unselected columns jointly add to the selected ones.

It is estimated in two ways. A fit of all columns can find any pattern, but the variance from
useless columns can hide a small remainder. A ridge regression of the residuals finds only linear
effects, but has little variance. Both are lower bounds, so the higher one is used.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse.linalg import lsqr

from kxray.core import Estimate, Floats
from kxray.information.univariate import information_upper_bound
from kxray.selection.constants import SELECTION
from kxray.selection.trials import Trial, Trials
from kxray.stats.sampling import Statistic


@dataclass(frozen=True)
class RemainderGain:
    """The held-out information that the unselected columns add, in nats, with its error.

    `error` is a standard error.
    """

    nats: float
    error: float

    def exceeds(self, z: float) -> bool:
        return self.nats > z * self.error


class Remainder:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._problem = trials, trials.problem

    def gains(self, current: Trial, reference: Statistic) -> list[RemainderGain]:
        """Up to two estimates of the information that the unselected columns jointly add.

        The first is from a ridge regression of the residuals of `current`, the fit of the selected
        columns. The second is the information of a fit of all columns minus `reference`; it is
        omitted if the candidate columns are many and show no signal. With no candidate left the
        list is empty.
        """
        if not (rest := self._trials.candidates(current.names)):
            return []
        linear = self._ridge_gain(current, rest)
        informative = sum(map(self._trials.is_informative_alone, rest))
        looks_null = informative <= SELECTION.false_positive_rate * len(rest)
        if looks_null and not linear.exceeds(1) and self._trials.is_wide(rest):
            return [linear]
        gain = self._all_columns - reference
        return [linear, RemainderGain(gain.value, self._problem.sampling.standard_error(gain))]

    def estimate(self, gains: Sequence[RemainderGain], columns: int) -> Estimate:
        """The information that the unselected columns jointly add, in nats, with its interval.

        It is the largest of `gains`, and at least 0. The upper bound is widened for information
        that the unselected columns, `columns` in number, could hold but a model could not learn
        from this many rows.
        """
        if not gains:
            return Estimate(0, 0, 0)
        sampling, rows = self._problem.sampling, self._problem.effective_rows
        nats, margin = max((gain.nats, sampling.critical * gain.error) for gain in gains)
        high = information_upper_bound(max(nats + margin, 0), columns, sampling.critical, rows)
        return Estimate(nats, nats - margin, high).clip(0)

    @cached_property
    def _all_columns(self) -> Statistic:
        return self._trials.run(self._problem.inputs.names).fit.information

    def _ridge_gain(self, current: Trial, rest: Sequence[str]) -> RemainderGain:
        """The information, in nats, that the columns `rest` add linearly to the fit `current`.

        It is estimated by a cross-validated ridge regression of that fit's residuals on those
        columns.
        """
        screen, problem = self._trials.screen, self._problem
        residuals = _whitened(screen.standardized(current.fit, current.names))
        terms, rows = screen.design(current.names, rest), problem.scored[: screen.rows]
        fitted = np.zeros_like(residuals)
        for fold in problem.folds:
            train, test = np.isin(rows, fold.train), np.isin(rows, fold.test)
            if train.any():
                fitted[:, test] = _ridge(terms[:, train], residuals[:, train]) @ terms[:, test]
        slope = np.sum(fitted * residuals, axis=1) / (np.square(fitted).sum(axis=1) + 1e-12)
        squares, errors = residuals**2, np.square(residuals - slope.clip(0, 3)[:, None] * fitted)
        # Each output's gain is half the log of the ratio of its variances, before and after.
        before, after = squares.mean(axis=1) + 1e-12, errors.mean(axis=1) + 1e-12
        changes = (squares / before[:, None] - errors / after[:, None]).sum(axis=0) / 2
        sampling = problem.sampling.take(np.arange(screen.rows))
        nats = float(np.log(before / after).sum() / 2)
        return RemainderGain(nats, sampling.standard_error(sampling.mean(changes)))


def _whitened(residuals: Floats) -> Floats:
    """The residuals' standardized principal components, so that no gain is counted twice."""
    variances, axes = np.linalg.eigh(residuals @ residuals.T / residuals.shape[1])
    kept = variances > 0.05
    return np.asarray((axes[:, kept] / np.sqrt(variances[kept])).T @ residuals, np.float32)


def _ridge(terms: Floats, residuals: Floats) -> Floats:
    """Ridge regression slopes, as [outputs, terms].

    A few iterations of LSQR suffice, and keep the time linear in the number of terms.
    """
    damping = math.sqrt(5 * len(terms))
    slopes = [lsqr(terms.T, y, damping, iter_lim=SELECTION.ridge_iterations)[0] for y in residuals]
    return np.reshape(slopes, (len(residuals), len(terms)))
