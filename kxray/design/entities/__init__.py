"""Rows that repeat patients, shops or states, whose targets a model can memorize.

Candidate groupings come from the inputs. One counts if the residuals of a model that was fitted on
other groups have a clear between-group variance component. A plain category, such as the hour of
the day, can have one too. An entity shows more: the name of an identifier, other columns that are
nearly constant within it, runs of adjacent rows, or an exact measurement that recurs.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from kxray.core import Ints, Notice, listed
from kxray.core.parallel import fan_out
from kxray.core.shell import shell_word
from kxray.data.dataset import Dataset
from kxray.design.clocks import clock_columns
from kxray.design.entities import groupings
from kxray.design.entities.groupings import ENTITIES, Grouping, GroupingKind, RankedInputs
from kxray.design.entities.traits import describe
from kxray.design.entities.variance import between_groups, coarse_data, residual_component
from kxray.design.id_evidence import is_named_as_id, names_individuals
from kxray.design.order import is_sorted_by_target
from kxray.models.encoded import EncodedDataset
from kxray.models.inputs import Inputs
from kxray.models.training import TrainingSet

_MAX_DISTINCT = 0.97  # as a share of the rows; a column with more cannot repeat entities
_DESCRIPTIONS: dict[GroupingKind, str] = {
    "value": "rows with the same {}",
    "values": "rows that agree in {}",
    "runs": "runs of adjacent rows, alike in {}",
    "closeness": "near copies, alike in {}",
}


@dataclass(frozen=True, eq=False)
class Entities:
    """A grouping of the rows, such as by patient, whose groups differ in their mean target.

    The grouping is inferred from the inputs, and the differences are beyond what they predict.
    """

    codes: Ints  # for each of the encoded rows
    evidence: GroupingKind
    columns: tuple[str, ...]  # that define or reveal them
    identifier: str | None  # the column that does nothing but name them
    # Whether the groups are ordinary categories, which new rows will repeat.
    are_categories: bool = False
    is_certain: bool = False  # whether the evidence is so strong that no further fit is needed
    are_held_out: bool = False
    date: str | None = None  # an input of dates, if the table has one
    has_test_table: bool = False
    shared_rows: int | None = None  # of that table, if its rows can be matched to entities

    @property
    def count(self) -> int:
        return int(self.codes.max()) + 1

    def notice(self) -> Notice:
        evidence = _DESCRIPTIONS[self.evidence].format(listed(self.columns))
        finding = (
            f"The rows seem to repeat about {self.count:,} entities ({evidence}), whose targets a "
            "model can memorize."
        )
        if self.are_held_out:
            same = "--split random"
            if self.date:
                same = (
                    f"--time {shell_word(self.date)} for later rows, or {same} for the same period"
                )
            unused = f", and '{self.identifier}' was not used as an input" * bool(self.identifier)
            action = (
                f"Whole entities were held out{unused}, so the scores are for new ones. If you "
                f"will predict for the same ones, pass {same}."
            )
            return Notice("repeated_entities", self.columns, f"{finding} {action}")
        step = (
            f"--group {shell_word(self.columns[0])}"
            if self.evidence == "value"
            else "their id as --group"
        )
        step = f"pass {step}"
        if self.has_test_table:
            step = "keep all the rows of each in the same table"
            some = "Some" if self.shared_rows is None else f"{self.shared_rows:,}"
            finding += f" {some} of the test rows are of the same entities."
        return Notice(
            "repeated_entities",
            self.columns,
            f"{finding} These scores hold for further rows of the same entities. If you will "
            f"predict for new ones, {step}.",
        )


def find_group_effects(dataset: Dataset, encoded: EncodedDataset) -> list[Entities]:
    """The groupings with a significant variance component, the most convincing first."""
    # One row of each unit, since exact copies are kept together anyway.
    unit = pd.factorize(encoded.splitter.units)[0]
    rows = np.flatnonzero(~pd.Index(unit).duplicated())
    inputs = encoded.inputs
    if len(rows) < len(unit):
        inputs = inputs.take(rows)
    if not inputs.names or not len((ranked := RankedInputs.of(inputs)).columns):
        return []
    data, in_file = coarse_data(encoded, inputs, rows), np.argsort(encoded.order[rows])
    candidates = _screened(_groupings(inputs, ranked, in_file), data)
    if any(each.kind == "runs" for each in candidates) and is_sorted_by_target(encoded):
        candidates = [each for each in candidates if each.kind != "runs"]  # any run is then alike
    described = [
        (grouping, describe(grouping, ranked, inputs, in_file, dataset))
        for grouping in candidates[: ENTITIES.described]
    ]
    described.sort(key=lambda pair: (not pair[1].is_named, pair[1].are_categories))
    scores: dict[Entities, float] = {}
    for grouping, traits in described[: ENTITIES.tree_groupings]:
        if not traits.is_named and any(e.is_certain and not e.are_categories for e in scores):
            break
        names = tuple(inputs.names[at] for at in traits.columns)
        is_label = grouping.kind == "value" and inputs.levels[traits.columns[0]] > 0
        identifier = names[0] if traits.is_named or is_label else None
        component = residual_component(data, grouping.codes, traits.columns if identifier else ())
        limits = ENTITIES.for_corroborated if traits.is_corroborated else ENTITIES.for_others
        is_marked = grouping.kind == "value" and (identifier or traits.is_corroborated)
        if traits.is_named or (is_marked and not traits.are_categories):
            limits = ENTITIES.for_identifier
        if component.is_significant(*limits):
            entities = Entities(
                codes=grouping.codes[unit],
                evidence=grouping.kind,
                columns=names,
                identifier=identifier,
                are_categories=traits.are_categories,
                date=next(iter(clock_columns(dataset)), None),
                is_certain=bool(identifier) and component.is_significant(*ENTITIES.for_others),
            )
            score = component.share * grouping.preference
            scores[entities] = score * (ENTITIES.preference if identifier else 1)
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _groupings(inputs: Inputs, ranked: RankedInputs, in_file: Ints) -> Iterator[Grouping]:
    """Yields candidate groupings of the rows into entities, the easiest to pass as --group first.

    Groupings by a single column come first. Then come those by several columns, by runs of adjacent
    rows, and by clusters of similar rows.
    """
    names, samples = inputs.names, inputs.matrix[: ENTITIES.max_rows].T.copy()
    for at in np.lexsort((inputs.levels == 0, [not is_named_as_id(n) for n in names])):
        fewest = ENTITIES.min_individuals if names_individuals(names[at]) else ENTITIES.min_count
        if fewest <= len(np.unique(samples[at])) < _MAX_DISTINCT * samples.shape[1]:
            yield groupings.by_value(inputs.matrix[:, at], int(at), fewest)
    by_runs = partial(groupings.by_runs, in_file=in_file)
    searches = (groupings.by_closeness, groupings.by_fixed_columns, by_runs)
    close, *others = fan_out(_as_list, [(search, ranked) for search in searches], groupings.STAGE)
    yield from chain(*others, close)


def _as_list(
    search: Callable[[RankedInputs], Iterable[Grouping]], ranked: RankedInputs
) -> list[Grouping]:
    return list(search(ranked))


def _screened(candidates: Iterable[Grouping], data: TrainingSet) -> list[Grouping]:
    """The candidates whose groups differ significantly in the residuals of a linear model.

    They are sorted by the between-group share of the variance times their `preference`, largest
    first.
    """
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
