"""Finds the column that names repeated entities in a table of given predictions.

`evaluate`, `compare` and `bias` cluster their intervals and tests on it. They fit no model, so the
evidence comes from the columns' names and from the first rows.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kxray.core import Floats, InputError, Ints, Notice, Options
from kxray.data.dataset import Dataset
from kxray.data.predictions.loading import prediction_requests
from kxray.data.roles import assign_roles
from kxray.data.typed_table import TypedTable
from kxray.design.id_evidence import (
    BY_NAME,
    REPEATED_IDS,
    evidence_by_column,
    is_named_as_id,
    repeats_enough,
)
from kxray.io.cells.blanks import MISSING_MARKERS
from kxray.io.formats.files import reading
from kxray.io.names import matching_columns
from kxray.io.rows import OpenSource, SourceRows
from kxray.stats.sampling import Sampling


@dataclass(frozen=True, eq=False)
class RepeatedId:
    column: str
    evidence: str  # a clause, such as "it has the name of an id"
    values: pd.Series  # indexed by the row's position in the file

    def codes(self, dataset: Dataset) -> Ints:
        """Each row's entity, from 0. A row with a blank id is an entity of its own."""
        codes, names = pd.factorize(self.values.loc[dataset.requested.index])
        is_blank = np.append(names.isin(MISSING_MARKERS), True)[codes]
        codes[is_blank] = len(names) + np.arange(is_blank.sum())
        return np.asarray(pd.factorize(codes)[0])

    def count(self, dataset: Dataset) -> int:
        """The number of distinct ids among the dataset's rows."""
        return self.values.loc[dataset.requested.index].nunique()

    def as_group(self, dataset: Dataset) -> Dataset:
        """The dataset as if this column had been given as --group, with a warning that says so."""
        codes = self.codes(dataset)
        notice = Notice(
            "repeated_entities",
            (self.column,),
            f"The {len(codes):,} rows repeat {self.count(dataset):,} values of '{self.column}', "
            f"which is taken to name entities: {self.evidence}. Intervals and tests are clustered "
            "on it, as with --group. If the rows are independent, pass --split random.",
        )
        # A warning that the column is an input with the name of an id does not apply to a group.
        others = (
            w for w in dataset.warnings if (w.code, w.columns) != ("identifier", (self.column,))
        )
        return replace(
            with_group_role(dataset, self.column),
            groups=codes,
            group_names=pd.RangeIndex(codes.max() + 1),
            warnings=(*others, notice),
        )


def with_group_role(dataset: Dataset, name: str) -> Dataset:
    """The dataset with column `name` removed from the inputs and reported in the role "group".

    Only the summary shows the role: `Dataset.groups` is not set.
    """
    columns = (replace(c, role="group") if c.name == name else c for c in dataset.summary.columns)
    return replace(
        dataset,
        inputs=dataset.inputs.drop(columns=name, errors="ignore"),
        summary=replace(dataset.summary, columns=tuple(columns)),
    )


class RepeatedIdSearch:
    """Searches a table for a column of ids that repeat, such as one of patients with many visits.

    Create it before the source's rows are read, so that candidate columns are read in the same
    pass. In a large source, the candidates are those that look like repeated ids in the first rows.
    The predictions, the target, the weight and the protected attributes `by` are never the id.
    """

    def __init__(self, source: OpenSource, options: Options, by: Sequence[str] = ()) -> None:
        self._is_wanted = options.group is None and options.split == "auto"
        self._protected = matching_columns(by, source.names)
        with_roles = assign_roles(
            source.names, options, prediction_requests(options), (), inputs=False
        )
        excluded = {*with_roles.roles, *source.target_where_columns}
        self._names = [n for n in source.names if n not in excluded and not source.is_nested(n)]
        self._screened: dict[str, str] = {}
        self._rows = None
        if self._is_wanted and not source.reader.small:
            self._screened = self._screen(source)
            if names := list(self._screened):
                self._rows = SourceRows(source, options, names, as_text=names)

    def find(
        self, table: TypedTable, dataset: Dataset, contrasts: Callable[[], Iterable[Floats]]
    ) -> RepeatedId | None:
        """The column of ids that repeat among the dataset's rows, or None if there is none.

        Of several, it is the one for which clustering most widens a confidence interval, with a
        preference for names like an id's. The intervals are for the means of the arrays that
        `contrasts()` returns, each of which has a number for every row.
        """
        if not self._is_wanted:
            return None
        repeated = {}
        for candidate in self._candidates(table, dataset):
            codes = candidate.codes(dataset)
            if repeats_enough(candidate.column, np.bincount(codes), candidate.count(dataset)):
                sampling = Sampling(len(codes), dataset.weights, codes)
                if sampling.can_estimate_variance:
                    repeated[candidate] = sampling
        if len(repeated) < 2:
            return next(iter(repeated), None)
        independent = Sampling(len(dataset.requested), dataset.weights)
        widening = dict.fromkeys(repeated, 0.0)
        for mean in map(independent.mean, contrasts()):
            if error := independent.standard_error(mean):
                for candidate, sampling in repeated.items():
                    factor = sampling.critical * sampling.standard_error(mean) / error
                    if is_named_as_id(candidate.column) or candidate.column.lower().endswith("id"):
                        factor *= REPEATED_IDS.preference_for_names
                    widening[candidate] = max(widening[candidate], factor)
        return max(widening, key=widening.__getitem__)

    def _candidates(self, table: TypedTable, dataset: Dataset) -> Iterator[RepeatedId]:
        if self._rows:
            self._rows.read()
            for name, evidence in self._screened.items():
                # As categories, millions of repeated ids take a fraction of their text's memory.
                values = self._rows.cells[name].to_pandas(strings_to_categorical=True)
                yield RepeatedId(name, evidence, values.set_axis(self._rows.positions))
        elif table.rows.reader.small:
            frame = table.frame(name for name in self._names if name in table.columns)
            names = self._sampled_names(frame.columns)
            first = frame.loc[dataset.requested.index[: _sample_rows(len(names))], names]
            for name, evidence in evidence_by_column(first, self._protected).items():
                yield RepeatedId(name, evidence, frame[name])

    def _sampled_names(self, available: Collection[str]) -> list[str]:
        names = [name for name in self._names if name in available]
        names.sort(key=lambda name: not (name in self._protected or is_named_as_id(name)))
        return names[: REPEATED_IDS.sample_columns]

    def _screen(self, source: OpenSource) -> dict[str, str]:
        """The columns of a large source that are worth reading, with the evidence for each."""
        named = {n: BY_NAME for n in self._names if is_named_as_id(n) and n not in self._protected}
        names = self._sampled_names({*source.reader.names})
        if {*self._names} <= {*self._protected} or not names:
            return named
        try:
            with reading(source.reader.name):
                batch = next(source.reader.batches(names), None)
        except InputError:  # if the fault is in a column that is needed, the full pass reports it
            return named
        if not batch:
            return named
        batch = batch.slice(0, _sample_rows(len(names)))
        rows = np.arange(len(batch))
        first = pd.DataFrame(
            {n: source.typed(n, batch[n], rows, "any", None).values for n in names}
        )
        # If a column is constant, these rows may be one period of a panel, whose ids recur later.
        may_be_one_period = (first.nunique() == 1).any()
        return {
            name: evidence
            for name, evidence in (named | evidence_by_column(first, self._protected)).items()
            if name not in first or may_be_one_period or not first[name].dropna().is_unique
        }


def _sample_rows(columns: int) -> int:
    return min(REPEATED_IDS.sample_rows, REPEATED_IDS.sample_cells // max(columns, 1))
