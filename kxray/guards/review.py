"""Everything that could make an analysis of this table mislead."""

from kxray.core.result import Notice
from kxray.data.dataset import Dataset
from kxray.engine.problem import Problem
from kxray.guards.leaks import leaks
from kxray.guards.order import ordered_rows
from kxray.guards.target import few_rows, outliers, rare_classes


def review(dataset: Dataset, problem: Problem) -> tuple[Notice, ...]:
    """The warnings of the guards, of the engine and of reading, gravest first."""
    return (
        *leaks(dataset, problem),
        *ordered_rows(dataset, problem),
        *problem.warnings,
        *outliers(dataset),
        *rare_classes(dataset),
        *few_rows(dataset),
        *dataset.warnings,
    )
