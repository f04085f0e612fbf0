"""Warnings about the target and the sample size: outliers, rare classes and too few rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kxray.core import Notice, listed
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes, Numbers, Target
from kxray.io.cells.labels import row_name
from kxray.stats.sampling import Sampling

FEW_UNITS = 30  # the usual rule of thumb for a normal approximation
FEW_EVENTS = 10  # and the same for a count of events


@dataclass(frozen=True)
class TargetWarningConstants:
    """Thresholds for the warnings about the target, set by judgement."""

    outlier_deviations: int = 10  # standard deviations of the rows that are not extreme
    # The least shares of the target's variance at which outliers can make a goal unclear, and at
    # which they get a warning.
    notable_share: float = 0.1
    dominant_share: float = 0.5
    rare_rows: int = 20  # of a class that has under half the mean class's rows
    always_rare_rows: int = 5
    few_rows: int = 200


_LIMITS = TargetWarningConstants()


@dataclass(frozen=True)
class Outliers:
    """A few extreme target values that hold much of its variance, and so sway R² and RMSE."""

    target: str
    count: int
    share: float  # of the variance
    furthest: float
    row: int  # of the furthest, in the file

    @property
    def dominate(self) -> bool:
        return self.share >= _LIMITS.dominant_share

    def notice(self) -> Notice:
        count = self.count
        subject = "One extreme value holds" if count == 1 else f"{count:,} extreme values hold"
        message = (
            f"{subject} {self.share:.0%} of the variance of '{self.target}'; the furthest is "
            f"{self.furthest:.6g}, in {row_name(self.row)}. R² and RMSE mostly reflect that. Check "
            "the values, filter them with --where, or predict a logarithm."
        )
        return Notice("outlier", (self.target,), message)


def find_outliers(dataset: Dataset) -> Outliers | None:
    """The extreme values of a numeric target, or None if they hold little of its variance."""
    target = dataset.target
    if not isinstance(target, Numbers):
        return None
    scaled = target.values / np.abs(target.values).max()  # so that squares cannot overflow
    squares = (scaled - np.median(scaled)) ** 2
    ordinary = len(squares) - max(len(squares) // 100, 2)
    variance = np.partition(squares, ordinary)[:ordinary].mean()
    is_far = squares > _LIMITS.outlier_deviations**2 * variance
    if (share := squares[is_far].sum() / squares.sum()) < _LIMITS.notable_share:
        return None
    worst = int(squares.argmax())
    furthest, row = target.values[worst], dataset.inputs.index[worst]
    return Outliers(target.name, int(is_far.sum()), float(share), furthest, row)


def tiny_unit(target: Target) -> Iterator[Notice]:
    """A warning that squared errors are rescaled, for the commands that report them."""
    if isinstance(target, Numbers) and (unit := target.square_unit) != 1:
        yield Notice(
            "tiny_unit",
            (target.name,),
            f"'{target.name}' is so small that its squared errors would round to 0. They are "
            f"therefore given for '{target.name}' / {unit:g}, and every other figure is in its "
            "own unit. Rescale it to have all figures in one unit.",
        )


def rare_classes(dataset: Dataset) -> Iterator[Notice]:
    target = dataset.target
    if not isinstance(target, Classes):
        return
    counts = np.bincount(target.codes)
    yield from thin_classes(target, Sampling(len(target.codes), dataset.weights, dataset.groups))
    is_rare = counts < max(_LIMITS.always_rare_rows, min(_LIMITS.rare_rows, counts.mean() / 2))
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
    sampling = Sampling(rows, dataset.weights, dataset.groups)
    if dataset.groups is not None and round(sampling.size) < FEW_UNITS:
        finding = f"There are only {counted_units(sampling)}"
    elif rows < _LIMITS.few_rows:
        finding = f"There are only {rows} rows"
    elif rows < columns:
        finding = f"There are only {rows:,} rows for {columns:,} inputs"
    elif round(worth := sampling.weighted_rows) < _LIMITS.few_rows:
        finding = f"The weights are so uneven that the rows count as about {worth:.0f}"
    else:
        return
    yield Notice("few_rows", (), f"{finding}, so intervals are wide and an effect can be missed.")


def counted_units(sampling: Sampling) -> str:
    """A phrase for the number of rows or groups, with the effective sample size if that is lower.

    Examples are "500 rows" and "40 groups, which count as 3 of equal weight".
    """
    worth, noun = round(sampling.size), "rows" if sampling.clusters is None else "groups"
    uneven = f", which count as {worth} of equal weight" if worth < sampling.units else ""
    return f"{sampling.units:,} {noun}{uneven}"


def thin_classes(target: Classes, sampling: Sampling) -> Iterator[Notice]:
    """A warning of classes with enough rows, but a small effective sample size."""
    if not sampling.has_design or round(sampling.size) < FEW_UNITS:  # `few_rows` warns of that
        return
    sizes, counts = sampling.sizes(target.codes).round(), np.bincount(target.codes)
    is_thin = (sizes < FEW_EVENTS) & (counts >= FEW_EVENTS)
    if thin := [target.labels[code] for code in np.flatnonzero(is_thin)]:
        noun = "rows" if sampling.clusters is None else "groups"
        yield Notice(
            "rare_class",
            (target.name,),
            f"In '{target.name}', the rows of {listed(thin)} count as fewer than {FEW_EVENTS} "
            f"{noun} of equal weight. Figures that depend on them are rough.",
        )
