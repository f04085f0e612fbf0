"""Rows that repeat patients, shops or states, whose targets a model can memorize.

Candidate groupings come from the inputs. One counts if the residuals of a model that was fitted on
other groups have a clear between-group variance component.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from kxray.core import Ints, Notice, listed
from kxray.core.parallel import fan_out
from kxray.data.kinds import has_identifier_name
from kxray.design.entities import groupings
from kxray.design.entities.groupings import ENTITIES, Grouping, GroupingKind, RankedInputs
from kxray.design.entities.variance import between_groups, coarse_data, residual_component
from kxray.models.encoded import EncodedDataset
from kxray.models.inputs import Inputs
from kxray.models.training import TrainingSet

_MAX_NAMED_COLUMNS = 5
_MAX_DISTINCT = 0.97  # as a share of the rows; a column with more cannot repeat entities
_DESCRIPTIONS: dict[GroupingKind, str] = {
    "value": "rows with the same {}",
    "values": "rows that agree in {}",
    "runs": "runs of adjacent rows, alike in {}",
    "closeness": "near copies, alike in {}",
}


@dataclass(frozen=True, eq=False)
class Entities:
    codes: Ints  # for each of the encoded rows
    evidence: GroupingKind
    columns: tuple[str, ...]  # that define or reveal them
    identifier: str | None  # the column that does nothing but name them
    has_test_table: bool = False
    shared_rows: int | None = None  # of that table, if its rows can be matched to entities

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    def notice(self) -> Notice:
        count, evidence = self.count, _DESCRIPTIONS[self.evidence].format(listed(self.columns))
        step = f"--group '{self.columns[0]}'" if self.evidence == "value" else "their id as --group"
        step, shared = f"pass {step}", ""
        if self.has_test_table:
            step = "keep each one's rows in a single table"
            some = "Some" if self.shared_rows is None else f"{self.shared_rows:,}"
            shared = f"{some} of the test rows are of the same entities. "
        return Notice(
            "repeated_entities",
            self.columns,
            f"The rows seem to repeat about {count:,} entities ({evidence}), whose targets a model "
            f"can learn by heart. {shared}Scores here hold for more rows of the same ones. If you "
            f"will predict for new ones, {step}.",
        )


def find_entities(encoded: EncodedDataset) -> Entities | None:
    # One row of each unit, since exact copies are kept together anyway.
    unit = pd.factorize(encoded.splitter.units)[0]
    rows = np.flatnonzero(~pd.Index(unit).duplicated())
    inputs = encoded.inputs
    if len(rows) < len(unit):
        inputs = inputs.take(rows)
    ranked, data = RankedInputs.of(inputs), coarse_data(encoded, inputs, rows)
    if not len(ranked.columns):
        return None
    candidates = _screened(_groupings(inputs, ranked, np.argsort(encoded.order[rows])), data)
    scores: dict[Entities, float] = {}
    for grouping in candidates[: ENTITIES.tree_groupings]:
        correlations = ranked.intraclass_correlations(grouping.codes)
        agreeing = int((correlations >= ENTITIES.agreement).sum())
        best = np.argsort(-correlations, kind="stable")[: np.clip(agreeing, 1, _MAX_NAMED_COLUMNS)]
        columns = grouping.columns or ranked.columns[best].tolist()
        names = tuple(inputs.names[at] for at in columns)
        is_named = grouping.kind == "value" and has_identifier_name(names[0])
        is_label = grouping.kind == "value" and inputs.levels[columns[0]] > 0
        identifier = names[0] if is_named or is_label else None
        component = residual_component(data, grouping.codes, columns if identifier else ())
        is_corroborated = agreeing > 1 and grouping.columns
        limits = ENTITIES.for_corroborated if is_corroborated else ENTITIES.for_others
        if component.is_significant(*(ENTITIES.for_identifier if is_named else limits)):
            entities = Entities(grouping.codes[unit], grouping.kind, names, identifier)
            score = component.share * grouping.preference
            scores[entities] = score * (ENTITIES.preference if identifier else 1)
    return max(scores, key=scores.__getitem__, default=None)


def _groupings(inputs: Inputs, ranked: RankedInputs, in_file: Ints) -> Iterator[Grouping]:
    """Candidates, with those that a user can most easily pass as --group first."""
    names, samples = inputs.names, inputs.matrix[: ENTITIES.max_rows].T.copy()
    for at in np.lexsort((inputs.levels == 0, [not has_identifier_name(n) for n in names])):
        if ENTITIES.min_count <= len(np.unique(samples[at])) < _MAX_DISTINCT * samples.shape[1]:
            yield groupings.by_value(inputs.matrix[:, at], int(at))
    by_runs = partial(groupings.by_runs, in_file=in_file)
    searches = (groupings.by_closeness, groupings.by_fixed_columns, by_runs)
    close, *others = fan_out(_as_list, [(search, ranked) for search in searches], groupings.STAGE)
    yield from chain(*others, close)


def _as_list(
    search: Callable[[RankedInputs], Iterable[Grouping]], ranked: RankedInputs
) -> list[Grouping]:
    return list(search(ranked))


def _screened(candidates: Iterable[Grouping], data: TrainingSet) -> list[Grouping]:
    """The groupings with a significant variance component in linear residuals, largest first."""
    plausible = (grouping for grouping in candidates if grouping.is_plausible)
    if (first := next(plausible, None)) is None:
        return []
    residuals = data.linear_residuals()
    variance = float(data.responses[:, -residuals.shape[1] :].var(axis=0).sum()) or 1.0
    scored: dict[tuple[int, float], tuple[float, Grouping]] = {}
    for grouping in chain([first], plausible):
        component = between_groups(residuals, grouping.codes, variance)
        # Several searches may find one grouping; duplicates are recognized by their group sizes.
        key = len(grouping.sizes), grouping.effective_count
        if component.is_significant(*ENTITIES.for_identifier):
            scored.setdefault(key, (component.share * grouping.preference, grouping))
    return [grouping for _, grouping in sorted(scored.values(), key=lambda pair: -pair[0])]
