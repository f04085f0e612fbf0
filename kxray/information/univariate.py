"""The information in each column alone, from held-out smoothed histograms.

Column and target are cut into bins. Each candidate smoother learns p(y | x) / p(y) from the
training rows of a fold, and a fold is scored by the candidate that did best on the other folds.
No model is fitted, so this is cheap, and a column of many categories gains nothing by their number.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Estimate, Floats, Ints
from kxray.core.parallel import fan_out
from kxray.information.problem import Problem
from kxray.resampling.folds import FoldMembership
from kxray.stats.binning import Bins, category_bins, rank_bins
from kxray.stats.normal_scores import bin_scores, mid_ranks
from kxray.stats.sampling import Sampling


@dataclass(frozen=True)
class UnivariateConstants:
    """Bin counts and smoothing grids, set by judgement and checked by benchmarks/selection.py."""

    most_bins: int = 128
    most_cells: int = 500_000
    columns_per_task: int = 16
    rows_for_edges: int = 16_000
    cells_for_pretest: int = 4000  # a larger table is fitted only if a chi-square test rejects
    pretest_z: float = 2.0
    # Of the column and of the target, in each test.
    pretest_bins: tuple[tuple[int, ...], ...] = ((3, 3), (10, 4), (4, 16), (128, 4), (128, 128))
    correction_z: tuple[int, ...] = (2, 4)  # over which the correction for overfitting is phased in
    # For the target's centre and spread, in normal scores of the column.
    normal_bandwidths: tuple[tuple[float, ...], ...] = ((0.06, 0.3), (0.25, 0.4), (2.0, 4.0))
    # in a mixture with the best histogram
    normal_shares: tuple[float, ...] = (0, 0.25, 0.5, 0.75, 1)
    model_shares: tuple[float, ...] = (0, 0.3, 0.7, 0.95, 0.999)  # in a mixture with independence


UNIVARIATE = UnivariateConstants()

# Kernel widths along the column and the target, as shares of the range, and the prior's sample
# size.
_Smoother = tuple[float, float, float]
_UNSMOOTHED: tuple[_Smoother, ...] = ((0, 0, 0.3), (0, 0, 3), (0, 0, 30))
_ALONG_TARGET: tuple[_Smoother, ...] = ((0, 0, 0.3), (0, 0.02, 1), (0, 0.06, 3), (0, 0.15, 15))
_ALONG_COLUMN: tuple[_Smoother, ...] = tuple((width, 0, 1) for width in (0.01, 0.025, 0.06, 0.15))
_ALONG_BOTH: tuple[_Smoother, ...] = ((0.01, 0.015, 1), (0.025, 0.03, 1), (0.06, 0.07, 1))


def univariate_information(
    problem: Problem, names: Iterable[str] | None = None
) -> dict[str, Estimate]:
    """The information that each input, or each of `names`, holds about the target, best first."""
    scorer = ColumnScorer.of(problem)
    inputs = problem.inputs if names is None else problem.inputs.columns(names)
    starts = range(0, len(inputs.names), UNIVARIATE.columns_per_task)
    blocks = [slice(at, at + UNIVARIATE.columns_per_task) for at in starts]
    tasks = [(scorer, inputs.matrix[:, block], inputs.levels[block]) for block in blocks]
    estimates = [each for block in fan_out(_measure, tasks, "Each column alone") for each in block]
    alone = dict(zip(inputs.names, estimates, strict=True))
    scores = {name: problem.data.text_scores[name][:, None] for name in inputs.texts}
    for name, parts in {**inputs.parts, **scores}.items():
        # A column holds at least what any of its parts does: a date's weekday, a text's words.
        variants = [alone[name], *(scorer.estimate(part, 0) for part in parts.T)]
        best = max(variants, key=lambda variant: variant.low)
        alone[name] = replace(best, high=max(variant.high for variant in variants))
    return dict(sorted(alone.items(), key=lambda pair: (-pair[1].value, pair[0])))


def information_upper_bound(shown: float, terms: int, critical: float, rows: float) -> float:
    """An upper bound on the true information in nats, given a held-out estimate `shown`.

    It allows for sampling error at the `critical` value, and for what a model loses by estimating
    `terms` parameters from `rows` rows.
    """
    shown += critical**2 / (2 * rows)
    # Of g nats spread evenly over the terms, a model learns g² / (g + cost).
    cost = terms / rows
    return (shown + math.sqrt(shown**2 + 4 * shown * cost)) / 2


def _measure(scorer: "ColumnScorer", matrix: Floats, levels: Iterable[int]) -> list[Estimate]:
    columns = np.ascontiguousarray(matrix.T)
    return [scorer.estimate(values, count) for values, count in zip(columns, levels, strict=True)]


@dataclass(frozen=True)
class ColumnScorer:
    """Estimates the mutual information of single columns with a problem's target, in nats.

    A column is passed as its `values`, in the order of the problem's rows, and `levels`, which is
    its number of categories or 0 if it is numeric.
    """

    target: Bins
    prior: Floats  # [target bins]
    fold_priors: Floats  # [folds, target bins]: the same, or under time that of the fold's period
    weights: Floats  # [rows], with a mean of 1
    folds: FoldMembership
    scored: Ints
    sampling: Sampling
    effective_rows: float

    @classmethod
    def of(cls, problem: Problem) -> "ColumnScorer":
        rows = len(problem.inputs.matrix)
        target = problem.target.bins(problem.target.class_count or _bins_for(rows))
        weights, scored = problem.row_weights, problem.scored

        def frequencies(members: Ints) -> Floats:
            """The weighted frequencies of the target's bins among `members`.

            They are taken from the scored rows, so that a smoother cannot gain log score merely by
            estimating the marginal distribution better.
            """
            counts = np.bincount(target.codes[members], weights[members], target.count) + 1e-6
            return np.asarray(counts / counts.sum(), np.float32)

        prior, periods = frequencies(scored), problem.periods
        fold_priors = [
            prior
            if periods is None
            else frequencies(scored[periods[scored] == periods[fold.test[0]]])
            for fold in problem.folds
        ]
        return cls(
            target=target,
            prior=prior,
            fold_priors=np.array(fold_priors),
            weights=weights,
            folds=FoldMembership.of(problem.folds, np.arange(rows)),
            scored=scored,
            sampling=problem.sampling,
            effective_rows=problem.effective_rows,
        )

    def estimate(self, values: Floats, levels: int) -> Estimate:
        """The column's mutual information with the target in nats, with an interval, clipped at 0.

        The mean log score is biased down on held-out rows and up on training rows, by similar
        amounts that grow with the number of categories. The interval covers both means. The
        estimate moves from the held-out mean to their midpoint as the held-out mean becomes
        significant.
        """
        if levels:
            most = max(UNIVARIATE.most_cells // self.target.count, UNIVARIATE.most_bins)
            column = category_bins(values, most)
        else:
            column = rank_bins(values, _bins_for(len(values)), UNIVARIATE.rows_for_edges)
        cells = column.codes * self.target.count + self.target.codes
        interval, overfit, z = Estimate(0, 0, 0), 0.0, 0.0
        if not self._seems_independent(column, cells):
            log_scores, in_training = self._scores(column, cells)
            held_out = self.sampling.mean(log_scores)
            interval = self.sampling.interval(held_out)
            overfit = max(in_training - held_out.value, 0)
            z = held_out.value / (self.sampling.standard_error(held_out) + 1e-12)
        # Capped, since training rows also show what is peculiar to their groups or times.
        correction = min(overfit / 2, 3 * interval.value)
        value = interval.value + correction * float(np.interp(z, UNIVARIATE.correction_z, (0, 1)))
        # If independence is chosen, all scores are 0, so the upper bound allows for weak
        # dependence.
        terms = column.count if levels else 1
        unseen = information_upper_bound(0, terms, self.sampling.critical, self.effective_rows)
        high = max(interval.high + overfit, 0) + unseen + self._binning_allowance(column, value)
        return Estimate(value, interval.low, high).clip(0)

    def _binning_allowance(self, column: Bins, nats: float) -> float:
        """An allowance in nats for information lost by binning a numeric target."""
        if self.target.ordered < _bins_for(len(self.weights)) / 2 or column.count < 3:
            return 0.0
        return 1.5 * math.expm1(max(nats, 0)) / self.target.count

    def _scores(self, column: Bins, cells: Ints) -> tuple[Floats, float]:
        """(each scored row's held-out log score, the mean in-sample log score of training rows).

        A log score is log p(y | x) − log p(y), in nats.
        """
        train, test = self._counts(column, cells)

        def best_of(candidates: Iterable[Floats]) -> Floats:
            return _best(
                test, (ratios / (ratios @ self.fold_priors[..., None]) for ratios in candidates)
            )

        best = best_of(_histogram_ratios(train, column, self.target, self.prior))
        if self.target.ordered:
            difference = best_of(_normal_ratios(train, column, self.prior)) - best
            best = _best(test, (best + share * difference for share in UNIVARIATE.normal_shares))
        logs = np.log(_best(test, (1 - share + share * best for share in UNIVARIATE.model_shares)))
        held_out = logs[self.folds.fold, column.codes, self.target.codes][self.scored]
        # Rounded, since a constant rounding error would have no variance and so look certain.
        return held_out.astype(float).round(5), float(np.vdot(train, logs) / train.sum())

    def _seems_independent(self, column: Bins, cells: Ints) -> bool:
        """Whether chi-square tests at several resolutions find no dependence on the target.

        A table of counts with few cells is not tested, and gives False.
        """
        size = column.count * self.target.count
        if size < UNIVARIATE.cells_for_pretest:
            return False
        table = np.bincount(cells, self.weights, size).astype(float).reshape(column.count, -1)
        return all(
            _chi_square_z(_merged(_merged(table, column, across).T, self.target, along))
            < UNIVARIATE.pretest_z
            for across, along in UNIVARIATE.pretest_bins
        )

    def _counts(self, column: Bins, cells: Ints) -> Floats:
        """Weighted counts [2, folds, column bins, target bins], of training and of test rows."""
        shape = (column.count, self.target.count)
        by_part = self.folds.by_part(cells, math.prod(shape), self.weights).reshape(-1, *shape)
        sides = np.array([self.folds.trains, self.folds.tests], np.float32)
        return np.tensordot(sides, by_part.astype(np.float32), 1)


def _merged(table: Floats, bins: Bins, most: int) -> Floats:
    """The table of counts, with adjacent ordered bins (its rows) merged into at most `most`."""
    if bins.ordered <= most:
        return table
    firsts = np.arange(most) * bins.ordered // most
    return np.add.reduceat(table, np.append(firsts, np.arange(bins.ordered, bins.count)))


def _chi_square_z(table: Floats) -> float:
    """Pearson's chi-square for independence, in standard deviations above its mean."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum() + 1e-12
    degrees_of_freedom = max((table.shape[0] - 1) * (table.shape[1] - 1), 1)
    chi_square = np.sum((table - expected) ** 2 / expected)
    return float((chi_square - degrees_of_freedom) / math.sqrt(2 * degrees_of_freedom))


def _best(test: Floats, candidates: Iterable[Floats]) -> Floats:
    """For each fold, the candidate p(y | x) / p(y) with the best log score on the other folds.

    The counts `test`, each candidate and the result are [folds, column bins, target bins].
    """
    best, best_scores = np.ones_like(test), np.full(len(test), -np.inf)
    for ratios in candidates:
        # The floor is the least weight that independence gets in the final mixture.
        logs = np.log(np.maximum(ratios, 1 - UNIVARIATE.model_shares[-1]))
        fold_scores = np.array([np.vdot(*pair) for pair in zip(test, logs, strict=True)], float)
        elsewhere = fold_scores.sum() - fold_scores
        for fold in np.flatnonzero(elsewhere > best_scores):
            best[fold], best_scores[fold] = ratios[fold], elsewhere[fold]
    return best


def _bins_for(rows: int) -> int:
    return min(round(1.5 * math.sqrt(rows)), UNIVARIATE.most_bins)


def _histogram_ratios(
    counts: Floats, column: Bins, target: Bins, prior: Floats
) -> Iterator[Floats]:
    """Density ratios from counts that are kernel smoothed along each ordered axis."""
    smoothers = _ALONG_TARGET if target.ordered else _UNSMOOTHED
    if column.ordered > 2:
        smoothers += _ALONG_BOTH if target.ordered else _ALONG_COLUMN
    across = _places(counts.sum(axis=(0, 2))[: column.ordered])
    for column_width, target_width, rows_of_prior in smoothers:
        smoothed = _smooth(counts, _kernel(across, column_width)) if column_width else counts
        rows = smoothed.sum(axis=(1, 2), keepdims=True)
        if target_width:
            smoothed = smoothed @ _kernel(_places(prior), target_width)
        yield smoothed * (rows / (smoothed.sum(axis=1, keepdims=True) + 1e-6)) + rows_of_prior


def _normal_ratios(counts: Floats, column: Bins, prior: Floats) -> Iterator[Floats]:
    """Density ratios from a normal model of the target's normal scores, which needs few rows."""
    z = bin_scores(prior).astype(np.float32)
    rows, total, squares = np.moveaxis(counts @ np.stack([z**0, z, z**2], axis=1), 2, 0)
    centres: list[tuple[Floats, Floats | None]]
    centres = [(total / (rows + shrink), None) for shrink in (0.2, 3)]
    if column.ordered > 2:
        u = bin_scores(rows.sum(axis=0)[: column.ordered]).astype(np.float32)
        centres = centres[:1] + [
            (_local_linear(rows, total, u, centre), _kernel(u, spread))
            for centre, spread in UNIVARIATE.normal_bandwidths
        ]
    for centre, kernel in centres:
        moments = np.stack(
            [rows, np.maximum(squares - 2 * centre * total + centre**2 * rows, 0)], 2
        )
        pooled = (moments[..., 1].sum(axis=1) + 1) / (rows.sum(axis=1) + 1)
        near = moments if kernel is None else _smooth(moments, kernel)
        variance = (near[..., 1] + 10 * pooled[:, None]) / (near[..., 0] + 10)
        exponent = z**2 / 2 - np.square(z - centre[..., None]) / (2 * variance[..., None])
        yield np.exp(np.maximum(exponent, -30))


def _local_linear(rows: Floats, total: Floats, u: Floats, width: float) -> Floats:
    """The bins' means `total / rows` [folds, bins], smoothed by local linear regression.

    `u` has the positions of the ordered bins, and `width` is the kernel's bandwidth. A bin without
    an order, such as that of blanks, is not smoothed with the others.
    """
    at = np.zeros(rows.shape[1], np.float32)
    at[: len(u)] = u
    moments = np.stack([rows, rows * at, rows * at**2, total, total * at], axis=2)
    n, su, suu, sz, suz = np.moveaxis(_smooth(moments.astype(float), _kernel(u, width)), 2, 0)
    n = n + 0.2
    slope = (suz - su * sz / n) / (suu - su**2 / n + 0.05)
    return np.asarray(sz / n + slope * (at - su / n), np.float32)


def _places(sizes: Floats) -> Floats:
    """A position in [0, 1] for each ordered bin, given the bins' row counts `sizes`.

    It is the mean of the bin's mid-rank and its position under even spacing, so that one very large
    bin does not push its neighbours far away.
    """
    return np.asarray((mid_ranks(sizes) + mid_ranks(np.ones_like(sizes))) / 2)


def _kernel(places: Floats, width: float) -> Floats:
    distances = np.subtract.outer(places, places).astype(np.float32) / np.float32(width)
    # Far weights are cut off, since denormal numbers slow a product many times.
    return np.asarray(np.exp(-np.minimum(np.square(distances) / 2, 20)))


def _smooth(counts: Floats, kernel: Floats) -> Floats:
    """The counts smoothed along the column's ordered bins. Blanks are left apart."""
    smoothed = counts.copy()
    smoothed[:, : len(kernel)] = kernel @ counts[:, : len(kernel)]
    return smoothed
