"""Combines the scores on each split into mean errors, confidence intervals and paired tests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from kxray.commands.crossval.result import LearnerErrors, LearnerPair
from kxray.commands.crossval.trials import SplitScore
from kxray.core import Estimate, Floats, InputError
from kxray.information.problem import Problem
from kxray.metrics.table import CostlessLossName, MetricName, criterion, metric_named, reported
from kxray.resampling.folds import Fold
from kxray.stats.binning import dense_codes
from kxray.stats.sampling import Statistic
from kxray.stats.significance import Measurement, corrected_resampled_mean, holm, measure


@dataclass(frozen=True)
class SplitSummary:
    problem: Problem
    splits: Sequence[Fold]
    loss: CostlessLossName
    deciding: MetricName | None = None

    def errors(self, trials: Sequence[SplitScore]) -> LearnerErrors:
        confidence = self.problem.options.confidence
        training = np.array([trial.training_error for trial in trials])
        test = np.array([trial.test_error for trial in trials])
        rows = self._row_losses(trials)
        generalization = self._measured(test, self.problem.sampling.mean(rows)).interval(confidence)
        most = np.inf
        if self.loss == "zero_one":
            # The interval must have positive width even if no errors were observed.
            sampling = self.problem.sampling
            high = sampling.proportion(sampling.mean(rows)).high
            generalization, most = replace(generalization, high=max(generalization.high, high)), 1
        return LearnerErrors(
            training_error=self._over_splits(training).interval(confidence).clip(0, most),
            generalization_error=generalization.clip(0, most),
            optimism=self._over_splits(test - training).interval(confidence).clip(-most, most),
            split_errors=tuple(test.tolist()),
            metrics=self._metrics(trials),
        )

    def pairs(self, trials: Mapping[str, Sequence[SplitScore]]) -> tuple[LearnerPair, ...]:
        by_split, by_row = {}, {}
        for name, scores in trials.items():
            by_split[name], by_row[name] = self._deciding_loss(scores)
        name_pairs = list(combinations(trials, 2))
        gaps = [
            self._measured(by_split[a] - by_split[b], by_row[a] - by_row[b]) for a, b in name_pairs
        ]
        adjusted = holm([measured.p_value for measured in gaps])
        return tuple(
            LearnerPair(a, b, self._difference(measured, p), measured.p_value, p)
            for (a, b), measured, p in zip(name_pairs, gaps, adjusted, strict=True)
        )

    def _metrics(self, trials: Sequence[SplitScore]) -> dict[MetricName, Estimate]:
        """Each metric's mean over the splits, as in scikit-learn, with a confidence interval."""
        truth, estimates = self.problem.truth, {}
        for metric in reported(truth):
            if sum(metric.name in trial.scores for trial in trials) > len(trials) / 2:
                values, pooled = self._scores(trials, metric.name)
                mean = self._measured(values, pooled).interval(truth.sampling.confidence)
                # The interval must have positive width even if no errors were observed.
                over_rows = metric.interval(replace(pooled, value=mean.value), truth)
                ends = min(mean.low, over_rows.low), max(mean.high, over_rows.high)
                estimates[metric.name] = Estimate(mean.value, *ends).clip(*metric.bounds)
            elif metric.name in truth.requested_metrics:
                raise InputError(
                    f"--metric {metric.name} is undefined on most splits, whose test rows are too "
                    "few or all alike. Ask for fewer --folds, or add rows."
                )
        return estimates

    def _scores(self, trials: Sequence[SplitScore], name: MetricName) -> tuple[Floats, Statistic]:
        """The metric's value on each split (NaN if undefined), and the mean of those values.

        The mean carries each scored row's influence function value, from which its standard error
        is computed.
        """
        influence, total = np.zeros(len(self.problem.order)), 0.0
        for split, trial in zip(self.splits, trials, strict=True):
            if score := trial.scores.get(name):
                influence[split.test] += self._weight(split) * score.influence
                total += self._weight(split)
        values = np.array([t.scores[name].value if name in t.scores else np.nan for t in trials])
        return values, Statistic(float(np.nanmean(values)), influence[self.problem.scored] / total)

    def _deciding_loss(self, trials: Sequence[SplitScore]) -> tuple[Floats, Statistic]:
        """The score that learners are tested on, for each split and pooled. Lower is better."""
        if self.deciding is None:
            errors = np.array([trial.test_error for trial in trials])
            return errors, self.problem.sampling.mean(self._row_losses(trials))
        values, pooled = self._scores(trials, self.deciding)
        metric = metric_named(self.deciding)
        return -metric.sign * values, -metric.signed_score(pooled)

    def _difference(self, measured: Measurement, adjusted: float) -> Estimate:
        difference = measured.interval_matching_test(
            self.problem.options.confidence, measured.p_value, adjusted
        )
        is_share = criterion(self.deciding or self.loss, self.problem.target.task).bounds == (0, 1)
        return difference.clip(-1, 1) if is_share else difference

    def _over_splits(self, values: Floats) -> Measurement:
        """The mean of a per-split statistic, with Nadeau and Bengio's corrected resampled t.

        With --time it is an ordinary t over the periods. Folds from one period share its base rate,
        so they are averaged into a single observation.
        """
        is_known = ~np.isnan(values)
        weights, values = np.array([*map(self._weight, self.splits)])[is_known], values[is_known]
        # Splits of unequal groups count by their weight, so that each row counts alike.
        mean = float(np.average(values, weights=weights))
        if abs(mean) < 1e-12 * np.abs(values).max():
            mean = 0.0
        if (periods := self.problem.splitter.periods) is None:
            overlap = sum(len(s.test) for s in self.splits) / sum(len(s.train) for s in self.splits)
        else:
            codes = dense_codes(periods[[split.test[0] for split in self.splits]][is_known])
            values, overlap = np.bincount(codes, weights * values) / np.bincount(codes, weights), 0
        measured = replace(corrected_resampled_mean(values, overlap), value=mean)
        if not self.problem.sampling.has_design:
            return measured
        # Repeats divide the same few groups again, and add no degrees of freedom.
        fewest = min(measured.degrees_of_freedom, self.problem.sampling.degrees_of_freedom)
        return replace(measured, degrees_of_freedom=fewest)

    def _measured(self, values: Floats, pooled: Statistic) -> Measurement:
        """The mean over splits, with the larger of the between-split and row-level standard errors.

        The first alone would be zero if all splits happened to agree.
        """
        over_splits, sampling = self._over_splits(values), self.problem.sampling
        over_rows = measure(pooled, sampling)
        return replace(
            over_splits,
            error=max(over_splits.error, over_rows.error),
            degrees_of_freedom=min(over_splits.degrees_of_freedom, over_rows.degrees_of_freedom),
        )

    def _row_losses(self, trials: Sequence[SplitScore]) -> Floats:
        """Each scored row's held-out loss, averaged over the repeats."""
        rows = np.concatenate([split.test for split in self.splits])
        totals = np.bincount(rows, np.concatenate([trial.test_losses for trial in trials]))
        scored = self.problem.scored
        return np.asarray(totals[scored] / np.bincount(rows)[scored])

    def _weight(self, split: Fold) -> float:
        weights = self.problem.data.weights
        return len(split.test) if weights is None else float(weights[split.test].sum())
