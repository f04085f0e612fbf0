"""What `crossval` returns: errors with intervals and tests, from the trials on each split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np

from kxray.analyses.crossval.trials import Trial
from kxray.core import Estimate, Floats, Result, Task
from kxray.metrics.table import CostlessLossName
from kxray.models.problem import Problem
from kxray.resampling.folds import Fold
from kxray.stats.significance import Measurement, holm, measure, resampled


@dataclass(frozen=True)
class LearnerErrors:
    """`optimism` is the generalization error less the training error."""

    training_error: Estimate
    generalization_error: Estimate
    optimism: Estimate
    split_errors: tuple[float, ...]


@dataclass(frozen=True)
class Pair:
    """`difference` is loss(a) − loss(b). `p_holm` allows for the number of pairs."""

    a: str
    b: str
    difference: Estimate
    p_value: float
    p_holm: float


@dataclass(frozen=True, kw_only=True)
class CrossvalResult(Result):
    """The errors are those of learners given `training_rows` rows, the mean over the splits."""

    task: Task
    target: str
    loss: CostlessLossName
    test: Literal["corrected_resampled_t", "t_over_periods"]
    splits: int
    training_rows: int
    learners: Mapping[str, LearnerErrors]
    pairs: tuple[Pair, ...]


@dataclass(frozen=True)
class Summary:
    problem: Problem
    splits: Sequence[Fold]
    loss: CostlessLossName

    def errors(self, trials: Sequence[Trial]) -> LearnerErrors:
        confidence = self.problem.options.confidence
        training = np.array([trial.training_error for trial in trials])
        test = np.array([trial.test_error for trial in trials])
        rows = self._row_losses(trials)
        generalization = self._floored(test, rows).interval(confidence)
        most = np.inf
        if self.loss == "zero_one":
            # No error seen is not the same as no error.
            sampling = self.problem.sampling
            high = sampling.proportion(sampling.mean(rows)).high
            generalization, most = replace(generalization, high=max(generalization.high, high)), 1
        return LearnerErrors(
            training_error=self._over_splits(training).interval(confidence).clip(0, most),
            generalization_error=generalization.clip(0, most),
            optimism=self._over_splits(test - training).interval(confidence).clip(-most, most),
            split_errors=tuple(test.tolist()),
        )

    def pairs(self, trials: Mapping[str, Sequence[Trial]]) -> tuple[Pair, ...]:
        tests = {name: np.array([t.test_error for t in own]) for name, own in trials.items()}
        rows = {name: self._row_losses(own) for name, own in trials.items()}
        couples = list(combinations(trials, 2))
        found = [self._floored(tests[a] - tests[b], rows[a] - rows[b]) for a, b in couples]
        adjusted = holm([measured.p_value for measured in found])
        return tuple(
            Pair(a, b, self._difference(measured), measured.p_value, p)
            for (a, b), measured, p in zip(couples, found, adjusted, strict=True)
        )

    def _difference(self, measured: Measurement) -> Estimate:
        difference = measured.interval(self.problem.options.confidence)
        return difference.clip(-1, 1) if self.loss == "zero_one" else difference

    def _over_splits(self, values: Floats) -> Measurement:
        """Periods are tested once each, so they need no correction for overlap."""
        tested = np.array([self._weight(split) for split in self.splits])
        overlap = 0.0
        if not self.problem.options.time:
            overlap = sum(len(s.test) for s in self.splits) / sum(len(s.train) for s in self.splits)
        # Splits of unequal groups count by their weight, so that each row counts alike.
        mean = float(np.average(values, weights=tested))
        cancelled = abs(mean) < 1e-12 * np.abs(values).max()
        return replace(resampled(values, overlap), value=0.0 if cancelled else mean)

    def _floored(self, values: Floats, row_losses: Floats) -> Measurement:
        """Stratified splits can all agree, but the error is never less than the rows' own."""
        over_splits, sampling = self._over_splits(values), self.problem.sampling
        over_rows = measure(sampling.mean(row_losses), sampling)
        return replace(
            over_splits,
            error=max(over_splits.error, over_rows.error),
            freedom=min(over_splits.freedom, over_rows.freedom),
        )

    def _row_losses(self, trials: Sequence[Trial]) -> Floats:
        """Each scored row's held-out loss, averaged over the repeats."""
        rows = np.concatenate([split.test for split in self.splits])
        totals = np.bincount(rows, np.concatenate([trial.test_losses for trial in trials]))
        scored = self.problem.scored
        return np.asarray(totals[scored] / np.bincount(rows)[scored])

    def _weight(self, split: Fold) -> float:
        weights = self.problem.weights
        return len(split.test) if weights is None else float(weights[split.test].sum())
