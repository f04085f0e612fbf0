"""Whether a grouping of the rows looks like entities or like plain categories, from the inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats, Ints
from kxray.data.dataset import Dataset
from kxray.design.clocks import clock_columns, mentions_time
from kxray.design.entities.groupings import ENTITIES, Grouping, RankedInputs, combination_share
from kxray.design.id_evidence import is_named_as_id
from kxray.models.inputs import Inputs

_MAX_NAMED_COLUMNS = 5


@dataclass(frozen=True)
class GroupingTraits:
    columns: Sequence[int]  # the positions of the inputs that define or reveal the grouping
    is_corroborated: bool  # whether other columns also agree within its groups
    are_categories: bool  # whether they are ordinary categories, which new rows will repeat
    is_named: bool = False  # whether its column is named like an identifier


def describe(
    grouping: Grouping, ranked: RankedInputs, inputs: Inputs, in_file: Ints, dataset: Dataset
) -> GroupingTraits:
    """The inputs that identify a grouping, and whether its groups are entities or categories.

    `in_file` lists the rows in the file's order.
    """
    correlations = ranked.intraclass_correlations(grouping.codes)
    agrees = correlations >= ENTITIES.agreement
    best = np.argsort(-correlations, kind="stable")[: np.clip(agrees.sum(), 1, _MAX_NAMED_COLUMNS)]
    columns = grouping.columns or ranked.columns[best].tolist()
    is_corroborated = bool(agrees.sum() > 1 and grouping.columns)
    if grouping.kind == "closeness":
        return GroupingTraits(columns, is_corroborated, are_categories=False)
    if grouping.kind == "values":
        are_crossed = combination_share(inputs.matrix[:, columns]) >= ENTITIES.crossed_share
        return GroupingTraits(columns, is_corroborated, are_crossed)
    if grouping.kind == "runs":  # sorting also makes runs, but with few distinct values
        first_rows = np.unique(grouping.codes, return_index=True)[1]
        kinds = len(np.unique(ranked.values[first_rows][:, agrees], axis=0))
        are_few = kinds < ENTITIES.distinct_runs * len(first_rows)
        return GroupingTraits(columns, is_corroborated, are_few)

    name = inputs.names[columns[0]]
    is_named, is_measured = is_named_as_id(name), _is_measurement(inputs.matrix[:, columns[0]])
    if name in clock_columns(dataset) or (mentions_time(name) and not (is_named or is_measured)):
        return GroupingTraits(columns, is_corroborated, are_categories=True)
    has_constant_columns = (correlations[ranked.columns != columns[0]] >= ENTITIES.constant).any()
    runs = 1 + np.count_nonzero(np.diff(grouping.codes[in_file]))
    has_runs = runs <= ENTITIES.runs_per_group * len(grouping.sizes) < len(in_file)
    are_entities = is_named or is_measured or has_constant_columns or has_runs
    return GroupingTraits(columns, is_corroborated, not are_entities, is_named)


def _is_measurement(column: Floats) -> bool:
    """Whether values are unevenly spaced and not all whole, so that ties are seldom by chance."""
    values = np.unique(column[np.isfinite(column)])
    is_sparse = len(values) > 2 and np.diff(values).mean() > 2 * np.diff(values).min()
    return bool(is_sparse and (values % 1).any())
