"""Screens for interactions of columns that have no main effects, as in XOR."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats


@dataclass(frozen=True)
class InteractionConstants:
    """Constants set by judgement. benchmarks/constants.py measures the sensitivity to each."""

    most_rows: int = 6000
    most_columns_for_pairs: int = 2500
    most_columns_for_triples: int = 128
    most_outputs: int = 3


INTERACTIONS = InteractionConstants()


@dataclass(frozen=True)
class Product:
    """An interaction feature: the product of (column − cut) over two or three columns."""

    columns: tuple[int, ...]
    cuts: tuple[float, ...]
    strength: float  # in standard errors

    def values(self, matrix: Floats) -> Floats:
        distances = matrix[:, list(self.columns)].astype(float) - self.cuts
        return np.asarray(np.nan_to_num(distances).prod(axis=1).clip(-1e30, 1e30), np.float32)


def find_products(matrix: Floats, residuals: Floats, most: int = 3) -> list[Product]:
    """Up to `most` interactions of two or three columns that predict `residuals`, strongest first.

    Each column is coded as ±1 by its side of the median, and the product of those signs is tested
    for correlation with the residuals. The threshold allows for the number of products tried. Rows
    must be in random order.
    """
    matrix = matrix[: INTERACTIONS.most_rows, : INTERACTIONS.most_columns_for_pairs]
    residuals = residuals[: len(matrix)]
    if matrix.shape[1] < 2 or len(matrix) < 30:
        return []
    cuts = _middle_cuts(matrix)
    signs = np.sign(np.nan_to_num(matrix - cuts)).astype(np.float32)
    signs -= signs.mean(axis=0)
    products: dict[tuple[int, ...], Product] = {}
    for residual in _without_main_effects(signs, residuals[:, : INTERACTIONS.most_outputs]).T:
        candidates = sorted(_candidates(signs, residual, most), reverse=True)
        for _, columns in candidates[: 2 * most]:
            # Measured again, since a stronger product may already account for this one.
            term = signs[:, list(columns)].prod(axis=1)
            term -= term.mean()
            strength = abs(term @ residual) / math.sqrt(np.square(term * residual).sum() + 1e-12)
            if strength > _threshold(signs.shape[1], len(columns)) and columns not in products:
                best = _best_cuts(matrix[:, list(columns)], cuts[list(columns)], residual)
                products[columns] = Product(columns, best, float(strength))
                residual = residual - term * (term @ residual) / (term @ term)
    return sorted(products.values(), key=lambda product: -product.strength)[:most]


def _threshold(columns: int, size: int) -> float:
    """The z statistic that an interaction of `size` columns must exceed to be accepted.

    It is the universal threshold √(2 ln n) plus a margin, where n is about the number of ways to
    choose `size` of the `columns`.
    """
    return math.sqrt(2 * math.log(math.comb(columns, size) + 1)) + 1.3


def _middle_cuts(matrix: Floats) -> Floats:
    """For each column, a threshold just above or just below its median.

    The values that equal the median fall on whichever side makes the split more even.
    """
    ordered = np.sort(matrix, axis=0)
    known = np.count_nonzero(~np.isnan(matrix), axis=0)
    median = np.nan_to_num(ordered[known // 2, np.arange(matrix.shape[1])])
    above = (matrix > median).sum(axis=0) > (matrix < median).sum(axis=0)
    return np.asarray(np.nextafter(median, np.where(above, np.inf, -np.inf).astype(median.dtype)))


def _without_main_effects(signs: Floats, residuals: Floats) -> Floats:
    residual = (residuals - residuals.mean(axis=0)).astype(np.float32)
    if signs.shape[1] <= min(len(signs) / 5, 500):
        gram = signs.T @ signs + np.eye(signs.shape[1], dtype=np.float32)
        residual -= signs @ np.linalg.solve(gram, signs.T @ residual)
    return np.asarray(residual / (np.linalg.norm(residual, axis=0) + 1e-12))


def _candidates(
    signs: Floats, residual: Floats, most: int
) -> Iterator[tuple[float, tuple[int, ...]]]:
    weighted = signs * residual[:, None]
    pairs = np.triu(np.abs(signs.T @ weighted), 1)
    most = min(most, pairs.size)
    for flat in np.argpartition(pairs.ravel(), -most)[-most:]:
        first, second = divmod(int(flat), len(pairs))
        if first < second:
            yield float(pairs[first, second]), (first, second)
    if signs.shape[1] > INTERACTIONS.most_columns_for_triples:
        return
    for first in range(signs.shape[1] - 2):
        rest = slice(first + 1, None)
        triples = np.triu(np.abs((signs[:, rest] * signs[:, [first]]).T @ weighted[:, rest]), 1)
        second, third = divmod(int(triples.argmax()), len(triples))
        # Halved, so that a pair which does as well is preferred.
        yield float(triples.max()) / 2, (first, first + 1 + second, first + 1 + third)


def _best_cuts(columns: Floats, start: Floats, residual: Floats) -> tuple[float, ...]:
    """The cuts at which the product of signs best matches the residuals, by coordinate ascent."""
    columns = np.where(np.isnan(columns), start, columns).astype(float)
    cuts = start.astype(float)
    for position in [*range(len(cuts))] * 2:
        others = np.delete(np.sign(columns - cuts), position, axis=1).prod(axis=1)
        values, level = np.unique(columns[:, position], return_inverse=True)
        below = np.bincount(level, others * residual).cumsum()
        share = np.bincount(level).cumsum()[:-1] / len(level)
        contrast = np.abs(below[:-1] - share * below[-1])
        if len(contrast):
            cuts[position] = values[contrast.argmax() :][:2].mean()
    return tuple(map(float, cuts))
