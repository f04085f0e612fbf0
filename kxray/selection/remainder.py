"""What the columns that were not chosen add together.

A fit of the whole table sees any pattern, but useless columns cost it more than a thin remainder
is worth. A ridge on the chosen columns' residuals sees only straight lines, and pays no such cost.
Both are floors, so the higher one counts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kxray.core import Estimate, Floats
from kxray.information.univariate import most_hidden
from kxray.selection.trials import Trial, Trials
from kxray.stats.sampling import Statistic

# Judgements, which benchmarks/selection.py checks as a set.
_TELLING_BY_CHANCE = 0.02  # the share of useless columns that may seem to hold something alone
_SOLVER_STEPS = 6


@dataclass(frozen=True)
class Lead:
    """Nats over the chosen columns on held-out rows, with the standard error."""

    nats: float
    error: float

    def exceeds(self, errors: float) -> bool:
        return self.nats > errors * self.error


class Remainder:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._problem = trials, trials.problem

    def leads(self, current: Trial, to_beat: Statistic) -> list[Lead]:
        """The ridge's lead over `current`, then the whole table's over `to_beat`, if fitted."""
        if not (rest := self._trials.candidates(current.names)):
            return []
        linear = self._linear_lead(current, rest)
        telling = sum(map(self._trials.tells_alone, rest))
        barren = telling <= _TELLING_BY_CHANCE * len(rest) and not linear.exceeds(1)
        if barren and self._trials.is_wide(rest):
            return [linear]
        gain = self._whole - to_beat
        return [linear, Lead(gain.value, self._problem.sampling.standard_error(gain))]

    def estimate(self, leads: Sequence[Lead], columns: int) -> Estimate:
        """Its high end allows for what so many columns could hold without it being learned."""
        if not leads:
            return Estimate(0, 0, 0)
        sampling, rows = self._problem.sampling, self._problem.effective_rows
        nats, margin = max((lead.nats, sampling.critical * lead.error) for lead in leads)
        high = most_hidden(max(nats + margin, 0), columns, sampling.critical, rows)
        return Estimate(nats, nats - margin, high).clip(0)

    @cached_property
    def _whole(self) -> Statistic:
        return self._trials.run(self._problem.inputs.names).fit.information

    def _linear_lead(self, current: Trial, rest: Sequence[str]) -> Lead:
        screen, problem = self._trials.screen, self._problem
        left = _whitened(screen.standardized(current.fit, current.names))
        terms, rows = screen.design(current.names, rest), problem.scored[: screen.rows]
        guessed = np.zeros_like(left)
        for fold in problem.folds:
            train, test = np.isin(rows, fold.train), np.isin(rows, fold.test)
            if train.any():
                guessed[:, test] = _ridge(terms[:, train], left[:, train]) @ terms[:, test]
        trust = np.sum(guessed * left, axis=1) / (np.square(guessed).sum(axis=1) + 1e-12)
        errors = np.square(left - trust.clip(0, 3)[:, None] * guessed)
        # Each output's gain is half the log of the ratio of its variances, before and after.
        before, after = np.square(left).mean(axis=1) + 1e-12, errors.mean(axis=1) + 1e-12
        changes = (np.square(left) / before[:, None] - errors / after[:, None]).sum(axis=0) / 2
        sampling = problem.sampling.take(np.arange(screen.rows))
        nats = float(np.log(before / after).sum() / 2)
        return Lead(nats, sampling.standard_error(sampling.mean(changes)))


def _whitened(left: Floats) -> Floats:
    """Uncorrelated outputs, so that none is counted twice."""
    variances, axes = np.linalg.eigh(left @ left.T / left.shape[1])
    kept = variances > 0.05
    return np.asarray((axes[:, kept] / np.sqrt(variances[kept])).T @ left, np.float32)


def _ridge(terms: Floats, left: Floats) -> Floats:
    """[outputs, terms]: slopes. A few iterations suffice, and keep the time linear in terms."""
    from scipy.sparse.linalg import lsqr

    damping = math.sqrt(5 * len(terms))
    slopes = [lsqr(terms.T, output, damping, iter_lim=_SOLVER_STEPS)[0] for output in left]
    return np.reshape(slopes, (len(left), len(terms)))
