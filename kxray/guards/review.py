"""Everything that could make an analysis of this table mislead."""

import numpy as np

from kxray.core import Notice
from kxray.data.dataset import Dataset
from kxray.guards.entities import Entities, find_entities
from kxray.guards.leaks import as_changes, leaks
from kxray.guards.order import ordered_rows
from kxray.guards.probe import Probe
from kxray.guards.target import few_rows, outliers, rare_classes
from kxray.information.univariate import each_alone
from kxray.models.past import Past
from kxray.models.problem import Problem

_SHORTLIST, _NAMED = 12, 3


def review(dataset: Dataset, problem: Problem) -> tuple[Notice, ...]:
    """The warnings of the guards, of the splitter and of reading, gravest first."""
    return review_given(dataset, problem, find_entities(dataset, problem))


def review_given(
    dataset: Dataset, problem: Problem, entities: Entities | None
) -> tuple[Notice, ...]:
    """For a caller that has looked for repeated entities itself."""
    if problem.past:
        return _of_series(dataset, problem, problem.past)
    return (
        *leaks(dataset, problem),
        *([entities.notice()] if entities else []),
        *ordered_rows(dataset, problem),
        *problem.warnings,
        *outliers(dataset),
        *rare_classes(dataset),
        *few_rows(dataset),
        *dataset.warnings,
    )


def _of_series(dataset: Dataset, problem: Problem, past: Past) -> tuple[Notice, ...]:
    return (
        *(leaks(dataset, as_changes(problem)) if problem.inputs.names else ()),
        *problem.warnings,
        *(() if past.history.series.any() else outliers(dataset)),
        *rare_classes(dataset),
        *dataset.warnings,
    )


def strongest_inputs(problem: Problem) -> tuple[str, ...]:
    """Best first, and only those whose information held-out rows demonstrate."""
    if problem.past:  # inputs are seen only as of the horizon, or as the user vouches
        return ()
    probe, inputs = Probe.of(problem), problem.inputs
    unexplained = probe.alone(np.asfortranarray(inputs.matrix[probe.rows]), inputs.levels)
    shortlist = [inputs.names[at] for at in np.argsort(unexplained, kind="stable")[:_SHORTLIST]]
    measured = each_alone(problem, [*shortlist, *inputs.texts])
    return tuple(name for name, information in measured.items() if information.low > 0)[:_NAMED]
