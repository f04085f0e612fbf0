"""Cheap guesses at what each column would add to a fit, from what its residuals still track.

A guess is a chi-square less what chance gives, so about twice the rows times the gain in nats.
Guesses only decide what is worth fitting: no reported figure comes from them.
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
from kxray.stats.binning import Bins, category_bins, rank_bins
from kxray.stats.normal_scores import bin_scores

# Judgements, which benchmarks/selection.py checks as a set.
CHANCE = 2.0  # standard deviations of a chi-square that are put down to chance
_MOST_ROWS = 30_000
_MOST_OUTPUTS = 6
_MOST_PARTNERS = 6
_MOST_PAIRED_COLUMNS, _MOST_PAIRED_ROWS = 200, 8000


class Strata:
    """Residuals, standardized within each stratum, for an analysis of variance in each."""

    def __init__(self, left: Floats, strata: Ints | None = None) -> None:
        self._strata = np.zeros(left.shape[1], int) if strata is None else strata.astype(int)
        self._count = int(self._strata.max()) + 1
        self._filled = np.count_nonzero(np.bincount(self._strata))
        centred = left - means(left, self._strata)
        # The floor keeps a stratum that is predicted almost surely from counting as much.
        floor = 0.1 * np.square(centred).mean(axis=1, keepdims=True) + 1e-30
        self.left = centred / np.sqrt(np.maximum(means(centred**2, self._strata), floor))

    def excess(self, codes: Ints) -> float:
        """The chi-square of these bins, less what chance gives."""
        cells = codes.astype(np.intp) * self._count + self._strata
        sizes = np.bincount(cells)
        shares = 1 / np.maximum(sizes, 1)
        squares = sum(np.square(np.bincount(cells, output)) @ shares for output in self.left)
        freedom = (np.count_nonzero(sizes) - self._filled) * len(self.left)
        return float(squares - freedom - CHANCE * math.sqrt(2 * freedom))


def means(outputs: Floats, codes: Ints) -> Floats:
    """For each output and row, the mean over the rows that share its code."""
    sizes = np.maximum(np.bincount(codes), 1)
    by_code = [np.bincount(codes, output) / sizes for output in outputs]
    return np.reshape(by_code, (-1, len(sizes)))[:, codes]


def indicators(codes: Ints) -> Floats:
    """[bins, rows]: 1 where the row is in the bin."""
    return np.asarray(codes == np.arange(codes.max() + 1)[:, None], np.float32)


def interplay(left: Floats, columns: Sequence[Ints]) -> Floats:
    """[columns, columns]: what a pair's cells add to its two margins, in standard deviations.

    `left` is standardized. Only the upper triangle is filled.
    """
    each = [indicators(codes) for codes in columns]
    bins, starts = np.vstack(each), np.cumsum([0, *map(len, each[:-1])])

    def beyond_margins(cells: Floats) -> Floats:
        pairs = np.add.reduceat(np.add.reduceat(cells, starts, 0, float), starts, 1)
        return np.asarray(pairs - np.add.outer(pairs.diagonal(), pairs.diagonal()))

    def summed(output: Floats) -> Floats:
        """bins · output · binsᵀ. Shifted above zero it is a square, which takes half the time."""
        rooted = bins * np.sqrt(output - output.min())
        return np.asarray(rooted @ rooted.T + output.min() * sizes)

    sizes = bins @ bins.T
    sums = map(summed, left.astype(np.float32))
    squares = beyond_margins(sum(map(np.square, sums)) / np.maximum(sizes, 1))
    freedom = np.maximum(beyond_margins(np.sign(sizes)) + 1, 1) * len(left)
    # Wilson and Hilferty's cube root makes a chi-square normal.
    spread = 2 / (9 * freedom)
    return np.asarray(np.triu((np.cbrt(squares / freedom) - 1 + spread) / np.sqrt(spread), 1))


@dataclass(frozen=True)
class _Column:
    fine: Ints
    coarse: Ints
    scores: Floats  # normal scores of a number; 0 for a blank or a category
    parts: tuple[Ints, ...] = ()  # a date's weekday, month, ...


class Screen:
    """Looks at a problem's first scored rows, which are a fair sample."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._rows = problem.scored[:_MOST_ROWS]
        self.rows = len(self._rows)
        inputs = problem.inputs
        columns = inputs.matrix[self._rows].T.copy()
        self._columns = dict(zip(inputs.names, map(_binned, columns, inputs.levels), strict=True))
        for name, parts in inputs.parts.items():
            binned = tuple(_compact(rank_bins(part, 31)) for part in parts[self._rows].T)
            self._columns[name] = replace(self._columns[name], parts=binned)

    def guesses(self, found: Fit, chosen: Sequence[str], rest: Sequence[str]) -> dict[str, float]:
        """For each of `rest`, by itself or through its interplay with a chosen column."""
        partners = [_levels_of(found.predictions.usual, self.rows)]
        partners += [self._columns[name].coarse for name in _ends(chosen)] if chosen else []
        left = self._unexplained(found, chosen)
        whole, splits = Strata(left), [Strata(left, codes) for codes in partners]
        straight = self._straight(left, chosen, rest)
        guesses = {}
        for name, line, hidden in zip(rest, *straight, strict=True):
            column = self._against(name, found)
            own = [whole.excess(codes) for codes in (column.fine, column.coarse, *column.parts)]
            joint = [split.excess(column.coarse) for split in splits]
            guesses[name] = max(line, *own, *joint) + hidden
        return guesses

    def products(self, found: Fit) -> list[tuple[str, ...]]:
        """Columns whose signs, multiplied, track the residuals."""
        inputs = self._problem.inputs
        products = find_products(inputs.matrix[self._rows], found.residuals[: self.rows])
        return [tuple(inputs.names[at] for at in product.columns) for product in products]

    def pairs(
        self, found: Fit, chosen: Sequence[str], rest: Sequence[str]
    ) -> list[tuple[str, ...]]:
        """The pair whose cells track the residuals best, in any pattern, if beyond chance."""
        if not 2 <= len(rest) <= _MOST_PAIRED_COLUMNS:
            return []
        left = self.standardized(found, chosen)[:, :_MOST_PAIRED_ROWS]
        errors = interplay(left, [self._columns[n].coarse[:_MOST_PAIRED_ROWS] for n in rest])
        first, second = divmod(int(errors.argmax()), len(rest))
        by_chance = -special.ndtri(0.02 / math.comb(len(rest), 2))
        return [(rest[first], rest[second])] if errors[first, second] > by_chance else []

    def standardized(self, found: Fit, chosen: Sequence[str]) -> Floats:
        """[outputs, rows]: what the fit leaves unexplained, as large at each level it predicts."""
        levels = _levels_of(found.predictions.usual, self.rows)
        return np.asarray(Strata(self._unexplained(found, chosen), levels).left)

    def design(self, chosen: Sequence[str], rest: Sequence[str]) -> Floats:
        """[terms, rows]: `rest` for a linear model, less what the chosen columns say of them."""
        columns = [self._columns[name] for name in rest]
        terms = np.vstack([c.scores if c.scores.any() else indicators(c.coarse) for c in columns])
        basis = self._basis(chosen)
        return np.asarray(terms - (terms @ basis) @ basis.T)

    def likeness(self, name: str, others: Sequence[str]) -> dict[str, float]:
        """The share of this column's variation that each of the others accounts for."""
        column = self._columns[name]
        sides = column.scores[None]
        if not sides.any():
            sides = (column.fine == np.arange(_MOST_OUTPUTS)[:, None]).astype(float)
        sides = sides[sides.std(axis=1) > 0]
        whole = Strata(sides)
        return {n: whole.excess(self._columns[n].fine) / max(sides.size, 1) for n in others}

    def _against(self, name: str, found: Fit) -> _Column:
        """A text stands for what its words say of the residuals."""
        column = self._columns[name]
        if name not in self._problem.inputs.texts:
            return column
        scores = self._problem.data.score_text(
            name, _leading(found.residuals[: self.rows].T).T, self._rows
        )
        return replace(_binned(scores, 0), parts=(column.fine, column.coarse))

    def _unexplained(self, found: Fit, chosen: Sequence[str]) -> Floats:
        """[outputs, rows]: residuals and their sizes, less what the chosen columns still track."""
        left = _leading(found.residuals[: self.rows].T)
        if self._problem.target.task == "regression":
            left = np.vstack([left, np.abs(left[0] - np.median(left[0]))])
        if self._problem.data.weights is not None:
            weights = self._problem.row_weights[self._rows]
            left = (left - np.average(left, axis=1, weights=weights)[:, None]) * weights
        for name in chosen:
            left = left - means(left, self._columns[name].coarse)
        return np.asarray(left)

    def _straight(
        self, left: Floats, chosen: Sequence[str], rest: Sequence[str]
    ) -> tuple[Floats, Floats]:
        """Each column's excess as a straight line, and what its likeness to the chosen hides.

        Residuals can only track the part of a column that the chosen ones lack.
        """
        basis = self._basis(chosen)
        left = Strata(left).left.astype(np.float32)
        left -= (left @ basis) @ basis.T
        scores = np.array([self._columns[name].scores for name in rest])
        total = np.einsum("cr,cr->c", scores, scores) + 1e-6
        own = np.maximum(total - np.square(scores @ basis).sum(axis=1), 0.005 * total)
        squares = np.square(scores @ left.T).sum(axis=1)
        by_chance = len(left) + CHANCE * math.sqrt(2 * len(left))
        line = squares / total - by_chance
        return line, np.maximum(squares / own - by_chance, 0) - np.maximum(line, 0)

    def _basis(self, chosen: Sequence[str]) -> Floats:
        """[rows, k]: orthonormal, and spanning a constant and the chosen numbers."""
        scores = [self._columns[name].scores for name in chosen]
        known = [np.ones(self.rows), *filter(np.any, scores)]
        return np.linalg.qr(np.array(known, np.float32).T)[0]


def _leading(residuals: Floats) -> Floats:
    """[outputs, rows], along a few principal axes if the outputs are many."""
    left = residuals.astype(float)
    if len(left) <= _MOST_OUTPUTS:
        return left
    return np.asarray(np.linalg.eigh(left @ left.T)[1][:, -_MOST_OUTPUTS:].T @ left)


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


def _levels_of(prediction: Prediction, rows: int) -> Ints:
    if prediction.scores is None and prediction.decisions is not None:
        return category_bins(prediction.decisions[:rows], 30).codes
    return rank_bins(prediction.ranking[:rows], 4).codes


def _ends(chosen: Sequence[str]) -> Sequence[str]:
    """The strongest columns, and the newest, whose interplay has been looked at least."""
    half = _MOST_PARTNERS // 2
    return chosen if len(chosen) <= _MOST_PARTNERS else [*chosen[:half], *chosen[-half:]]
