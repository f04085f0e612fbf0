"""Targets that leave little to go on: outliers, rare classes and too few rows."""

from collections.abc import Iterator

import numpy as np

from kxray.core import Notice, listed
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes, Numbers
from kxray.io.cells.labels import row_name
from kxray.stats.sampling import Sampling

# Judgements of when to warn. They move no estimate.
_FAR_OUT = 10  # standard deviations of the rows that are not extreme
_RUINOUS_SHARE = 0.5  # of the variance
_RARE, _RARE_ANYWHERE = 20, 5
_FEW_ROWS, _FEW_GROUPS = 200, 30


def outliers(dataset: Dataset) -> Iterator[Notice]:
    """A few values that carry most of the variance, and so decide R² and RMSE."""
    target = dataset.target
    if not isinstance(target, Numbers):
        return
    scaled = target.values / np.abs(target.values).max()  # so that squares cannot overflow
    squares = (scaled - np.median(scaled)) ** 2
    ordinary = len(squares) - max(len(squares) // 100, 2)
    is_far = squares > _FAR_OUT**2 * np.partition(squares, ordinary)[:ordinary].mean()
    if (share := squares[is_far].sum() / squares.sum()) < _RUINOUS_SHARE:
        return
    worst, count = int(squares.argmax()), int(is_far.sum())
    subject = "One extreme value holds" if count == 1 else f"{count:,} extreme values hold"
    yield Notice(
        "outlier",
        (target.name,),
        f"{subject} {share:.0%} of the variance of '{target.name}'; the furthest is "
        f"{target.values[worst]:.6g}, in {row_name(dataset.inputs.index[worst])}. R² and RMSE "
        "mostly reflect that. Check the values, filter them with --where, or predict a logarithm.",
    )


def rare_classes(dataset: Dataset) -> Iterator[Notice]:
    target = dataset.target
    if not isinstance(target, Classes):
        return
    counts = np.bincount(target.codes)
    is_rare = (counts < _RARE_ANYWHERE) | (counts < min(_RARE, counts.mean() / 2))
    if not is_rare.any():
        return
    rare = [target.labels[code] for code in np.argsort(counts, kind="stable") if is_rare[code]]
    most = int(counts[is_rare].max())
    finding = f"class {listed(rare)} has only {most} row{'s' * (most > 1)}"
    if len(rare) > 1:
        finding = f"classes {listed(rare, most=3)} have at most {most} row{'s' * (most > 1)} each"
    yield Notice(
        "rare_class",
        (target.name,),
        f"In '{target.name}', the {finding}: too few to learn or to judge. Add rows, or merge "
        "classes.",
    )


def few_rows(dataset: Dataset) -> Iterator[Notice]:
    rows, columns = dataset.inputs.shape
    if dataset.groups is not None and (groups := dataset.groups.max() + 1) < _FEW_GROUPS:
        finding = f"There are only {groups} groups"
    elif rows < _FEW_ROWS:
        finding = f"There are only {rows} rows"
    elif rows < columns:
        finding = f"There are only {rows:,} rows for {columns:,} inputs"
    elif (worth := Sampling(rows, dataset.weights).effective_units) < _FEW_ROWS / 2:
        finding = f"The weights are so uneven that the rows count as about {worth:.0f}"
    else:
        return
    yield Notice("few_rows", (), f"{finding}, so intervals are wide and signal can go unseen.")
