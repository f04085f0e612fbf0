"""Screening statistics: how strongly each candidate column is associated with a fit's residuals.

A statistic is a chi-square less its null mean and a margin, so about 2 · rows · gain in nats.
The statistics only decide what is fitted: no reported figure comes from them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from kxray.core import Floats, Ints
from kxray.data.outcomes import Prediction
from kxray.information.fit import Fit
from kxray.information.problem import Problem
from kxray.models.interactions import find_products
from kxray.selection.constants import SELECTION
from kxray.stats.anova import StratifiedAnova, group_means
from kxray.stats.binning import Bins, category_bins, rank_bins
from kxray.stats.normal_scores import bin_scores


def _excess(anova: StratifiedAnova, codes: Ints) -> float:
    """The ANOVA chi-square between the bins `codes`, minus df + `null_deviations` × √(2·df).

    A positive value is more than chance would usually give.
    """
    chi_square, df = anova.chi_square(codes)
    return chi_square - df - SELECTION.null_deviations * math.sqrt(2 * df)


def indicators(codes: Ints) -> Floats:
    """The one-hot encoding of bin codes, as [bins, rows]."""
    return np.asarray(codes == np.arange(codes.max() + 1)[:, None], np.float32)


def interaction_z_scores(residuals: Floats, columns: Sequence[Ints]) -> Floats:
    """The z-score of each pair of columns' interaction, in a two-way ANOVA of the residuals.

    The result is [columns, columns], filled in its upper triangle. `residuals` is [outputs, rows]
    and standardized.
    """
    dummies = [indicators(codes) for codes in columns]
    bins, starts = np.vstack(dummies), np.cumsum([0, *map(len, dummies[:-1])])

    def beyond_margins(cells: Floats) -> Floats:
        pairs = np.add.reduceat(np.add.reduceat(cells, starts, 0, float), starts, 1)
        return np.asarray(pairs - np.add.outer(pairs.diagonal(), pairs.diagonal()))

    def summed(output: Floats) -> Floats:
        """bins · diag(output) · binsᵀ, as a symmetric product, which takes half the time."""
        rooted = bins * np.sqrt(output - output.min())
        return np.asarray(rooted @ rooted.T + output.min() * sizes)

    sizes = bins @ bins.T
    sums = map(summed, residuals.astype(np.float32))
    squares = beyond_margins(sum(map(np.square, sums)) / np.maximum(sizes, 1))
    df = np.maximum(beyond_margins(np.sign(sizes)) + 1, 1) * len(residuals)
    # Wilson and Hilferty's cube root makes a chi-square normal.
    variance = 2 / (9 * df)
    return np.asarray(np.triu((np.cbrt(squares / df) - 1 + variance) / np.sqrt(variance), 1))


@dataclass(frozen=True)
class _Column:
    fine: Ints
    coarse: Ints
    scores: Floats  # normal scores of a number; 0 for a blank or a category
    parts: tuple[Ints, ...] = ()  # a date's weekday, month, ...


class Screen:
    """Cheap tests of which candidate columns could improve a fit, computed from its residuals.

    They use a random sample of at most `max_rows` of the rows that have held-out predictions.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._rows = problem.scored[: SELECTION.max_rows]
        self.rows = len(self._rows)
        inputs = problem.inputs
        columns = inputs.matrix[self._rows].T.copy()
        self._columns = dict(zip(inputs.names, map(_binned, columns, inputs.levels), strict=True))
        for name, parts in inputs.parts.items():
            binned = tuple(_compact(rank_bins(part, 31)) for part in parts[self._rows].T)
            self._columns[name] = replace(self._columns[name], parts=binned)

    def statistics(self, fit: Fit, chosen: Sequence[str], rest: Sequence[str]) -> dict[str, float]:
        """For each candidate in `rest`, a chi-square of its association with the fit's residuals.

        It is the largest over the column's main effects and its interactions with the `chosen`
        columns, less what chance would give.
        """
        partners = [_prediction_levels(fit.predictions.usual, self.rows)]
        # The strongest columns, and the newest, whose interactions have been screened least.
        half = SELECTION.max_partners // 2
        ends = dict.fromkeys([*chosen[:half], *chosen[-half:]])
        partners += [self._columns[name].coarse for name in ends]
        residuals = self._residuals(fit, chosen)
        pooled = StratifiedAnova(residuals)
        stratified = [StratifiedAnova(residuals, codes) for codes in partners]
        statistics, slopes = {}, self._linear(residuals, chosen, rest)
        for name, linear, suppressed in zip(rest, *slopes, strict=True):
            column = self._bins_for(name, fit)
            main = [_excess(pooled, codes) for codes in (column.fine, column.coarse, *column.parts)]
            joint = [_excess(anova, column.coarse) for anova in stratified]
            statistics[name] = max(linear, *main, *joint) + suppressed
        return statistics

    def products(self, fit: Fit) -> list[tuple[str, ...]]:
        """Pairs and triples of columns that may interact, strongest first.

        Each column is coded ±1 about its middle. A set is returned if the product of its codes is
        significantly correlated with the fit's residuals.
        """
        inputs = self._problem.inputs
        products = find_products(inputs.matrix[self._rows], fit.residuals[: self.rows])
        return [tuple(inputs.names[at] for at in product.columns) for product in products]

    def pairs(self, fit: Fit, chosen: Sequence[str], rest: Sequence[str]) -> list[tuple[str, ...]]:
        """A list with the pair of `rest` that interacts most strongly, or an empty list.

        The interaction must be significant after Bonferroni's correction.
        """
        if not 2 <= len(rest) <= SELECTION.max_paired_columns:
            return []
        rows = slice(SELECTION.max_paired_rows)
        codes = [self._columns[name].coarse[rows] for name in rest]
        z_scores = interaction_z_scores(self.standardized(fit, chosen)[:, rows], codes)
        first, second = divmod(int(z_scores.argmax()), len(rest))
        critical = -special.ndtri(0.02 / math.comb(len(rest), 2))
        return [(rest[first], rest[second])] if z_scores[first, second] > critical else []

    def standardized(self, fit: Fit, chosen: Sequence[str]) -> Floats:
        """The fit's residuals as [outputs, rows], standardized within bins of the predicted value.

        They are first centred within the bins of each `chosen` column.
        """
        levels = _prediction_levels(fit.predictions.usual, self.rows)
        return np.asarray(StratifiedAnova(self._residuals(fit, chosen), levels).residuals)

    def design(self, chosen: Sequence[str], rest: Sequence[str]) -> Floats:
        """The design matrix of the columns `rest`, as [terms, rows].

        A numeric column gives its normal scores, and a categorical one gives dummies. The mean and
        the linear effects of the numeric `chosen` columns are regressed out of every term.
        """
        columns = [self._columns[name] for name in rest]
        terms = np.vstack([c.scores if c.scores.any() else indicators(c.coarse) for c in columns])
        basis = self._basis(chosen)
        return np.asarray(terms - (terms @ basis) @ basis.T)

    def correlation_ratios(self, name: str) -> dict[str, float]:
        """The correlation ratio η² of the column `name` on each other column, keyed by the latter.

        η² is the share of the variance of `name` that the other column's bins explain. An allowance
        for chance is subtracted, so it can be negative.
        """
        column = self._columns[name]
        responses = column.scores[None]
        if not responses.any():
            responses = (column.fine == np.arange(SELECTION.max_outputs)[:, None]).astype(float)
        responses = responses[responses.std(axis=1) > 0]
        pooled = StratifiedAnova(responses)
        size = max(responses.size, 1)
        return {n: _excess(pooled, c.fine) / size for n, c in self._columns.items() if n != name}

    def _bins_for(self, name: str, fit: Fit) -> _Column:
        """The binned form of the column `name`, to be tested against the residuals of `fit`.

        A free-text column is binned by a score that predicts those residuals from its words.
        """
        column = self._columns[name]
        if name not in self._problem.inputs.texts:
            return column
        residuals = _principal(fit.residuals[: self.rows].T)
        scores = self._problem.data.score_text(name, residuals.T, self._rows)
        return replace(_binned(scores, 0), parts=(column.fine, column.coarse))

    def _residuals(self, fit: Fit, chosen: Sequence[str]) -> Floats:
        """[outputs, rows]: the residuals, centred within the bins of each chosen column.

        A numeric target has a further output, the absolute residuals, to detect effects on spread.
        """
        residuals = _principal(fit.residuals[: self.rows].T)
        if self._problem.target.task == "regression":
            residuals = np.vstack([residuals, np.abs(residuals[0] - np.median(residuals[0]))])
        if self._problem.data.weights is not None:
            weights = self._problem.row_weights[self._rows]
            means = np.average(residuals, axis=1, weights=weights)
            residuals = (residuals - means[:, None]) * weights
        for name in chosen:
            residuals = residuals - group_means(residuals, self._columns[name].coarse)
        return np.asarray(residuals)

    def _linear(
        self, residuals: Floats, chosen: Sequence[str], rest: Sequence[str]
    ) -> tuple[Floats, Floats]:
        """Two arrays over the columns `rest`: a statistic for a linear effect, and its increase.

        The first is the chi-square of the column's correlation with the residuals, less an
        allowance for chance. The second is how much its positive part grows when the `chosen`
        columns are regressed out of the column, as it does for a suppressor variable.
        """
        basis = self._basis(chosen)
        residuals = StratifiedAnova(residuals).residuals.astype(np.float32)
        residuals -= (residuals @ basis) @ basis.T
        scores = np.array([self._columns[name].scores for name in rest])
        total = np.einsum("cr,cr->c", scores, scores) + 1e-6
        partial = np.maximum(total - np.square(scores @ basis).sum(axis=1), 0.005 * total)
        squares = np.square(scores @ residuals.T).sum(axis=1)
        threshold = len(residuals) + SELECTION.null_deviations * math.sqrt(2 * len(residuals))
        linear = squares / total - threshold
        return linear, np.maximum(squares / partial - threshold, 0) - np.maximum(linear, 0)

    def _basis(self, chosen: Sequence[str]) -> Floats:
        """[rows, k]: an orthonormal basis for a constant and the chosen numeric columns."""
        scores = [self._columns[name].scores for name in chosen]
        known = [np.ones(self.rows), *filter(np.any, scores)]
        return np.linalg.qr(np.array(known, np.float32).T)[0]


def _principal(outputs: Floats) -> Floats:
    """The residuals `outputs` ([outputs, rows]), reduced to at most `max_outputs` dimensions.

    If there are more, the leading principal components are returned. Otherwise nothing changes.
    """
    residuals = outputs.astype(float)
    if len(residuals) <= SELECTION.max_outputs:
        return residuals
    axes = np.linalg.eigh(residuals @ residuals.T)[1][:, -SELECTION.max_outputs :]
    return np.asarray(axes.T @ residuals)


def _binned(values: Floats, levels: int) -> _Column:
    rows = len(values)
    coarse = 3 if rows < 1000 else 4 if rows < 3000 else 6
    if levels > 2:
        many, few = category_bins(values, max(rows // 5, 2)), category_bins(values, 2 * coarse)
        return _Column(_compact(many), _compact(few), np.zeros(rows, np.float32))
    fine = rank_bins(values, int(np.clip(math.sqrt(rows) / 2, 4, 48)))
    return _Column(_compact(fine), _compact(rank_bins(values, coarse)), _normal_scores(values))


def _compact(bins: Bins) -> Ints:
    return bins.codes.astype(np.int16)


def _normal_scores(values: Floats) -> Floats:
    bins = rank_bins(values, 256)
    sizes = np.bincount(bins.codes)[: bins.ordered]
    scores = bin_scores(sizes)
    scores -= scores @ sizes / max(sizes.sum(), 1)
    return np.asarray(np.append(scores, 0).astype(np.float32)[bins.codes])


def _prediction_levels(prediction: Prediction, rows: int) -> Ints:
    if prediction.scores is None and prediction.decisions is not None:
        return category_bins(prediction.decisions[:rows], 30).codes
    return rank_bins(prediction.ranking[:rows], 4).codes
