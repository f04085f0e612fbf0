"""Everything that could make an analysis of this table mislead."""

from kxray.core.result import Notice
from kxray.data.dataset import Dataset
from kxray.engine.problem import Problem


def review(dataset: Dataset, problem: Problem) -> tuple[Notice, ...]:
    """The warnings of reading, of the engine and of the guards, each once."""
    return (*dataset.warnings, *problem.warnings)
