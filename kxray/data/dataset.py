"""A table whose columns have their types and roles. Every analysis starts from one."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from kxray.core.arrays import Floats, Ints
from kxray.core.result import InputSummary, Notice
from kxray.core.vocabulary import Task


@dataclass(frozen=True)
class Numbers:
    """A numeric target. Every value is finite."""

    name: str
    values: Floats

    @property
    def task(self) -> Task:
        return "regression"


@dataclass(frozen=True)
class Classes:
    """A categorical target. `codes` index `labels`, which are sorted and all occur."""

    name: str
    codes: Ints
    labels: tuple[str, ...]
    positive: int | None = None  # set for two classes

    @property
    def task(self) -> Task:
        return "classification"


Target = Numbers | Classes


@dataclass(frozen=True)
class Dataset:
    """Rows in the file's order, less those with a blank target.

    `inputs` and `claimed` hold floats (NaN for a blank), categories of strings, or datetimes.
    Their index is the row's position in the file, counted from 0.
    """

    inputs: pd.DataFrame
    target: Target | None
    groups: Ints | None  # codes from 0, in the sorted order of the groups' names
    times: Floats | None
    weights: Floats | None  # all above 0
    claimed: pd.DataFrame  # the columns that the analysis asked for by role
    named: Mapping[str, tuple[str, ...]]  # for each of its requests, the columns that matched
    summary: InputSummary
    warnings: tuple[Notice, ...]
