"""--test: the user's own test table, which is predicted and, if it has labels, scored."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.core import Bools, InputError, Notice, Options, listed
from kxray.data.dataset import Dataset, Source
from kxray.data.second_table import SecondTable, SecondTableReader, read_second_table
from kxray.design.findings import Findings
from kxray.design.other_table import are_later, shared_entities
from kxray.design.two_tables import (
    TableComparison,
    copied_rows,
    find_shift,
    shared_groups_notice,
    without_copies,
)
from kxray.information.holdout import holdout_problem, with_test_rows
from kxray.information.problem import Problem
from kxray.metrics.requests import check_target
from kxray.models.encoded import FEWEST_ROWS_TO_FIT, EncodedDataset
from kxray.models.encoders.table import TableEncoder
from kxray.resampling.copies import find_copies
from kxray.resampling.splitter import time_clusters
from kxray.stats.hashing import random_frame_order
from kxray.stats.sampling import Sampling

_PREDICT_ONLY = "or remove its target column to have it predicted without scores"


@dataclass(frozen=True, eq=False)
class GivenTestTable:
    table: SecondTable
    training: Dataset
    options: Options
    is_copy: Bools  # for each row of `table.inputs`, whether it repeats a training row
    scored: Dataset | None  # the rows that have a label and are no copies

    @classmethod
    def read(
        cls,
        source: Source,
        training: Dataset,
        options: Options,
        read: SecondTableReader = read_second_table,
    ) -> "GivenTestTable":
        table = read(source, training, options, "--test", apply_where=True)
        is_copy, scored = copied_rows(training, table.inputs, table.labelled, table.keys), None
        if labelled := table.labelled:
            scored = without_copies(
                labelled, is_copy[table.inputs.index.isin(labelled.inputs.index)]
            )
            _check_scorable(scored, training, options)
        return cls(table, training, options, is_copy, scored)

    @cached_property
    def comparison(self) -> TableComparison:
        """How the test table compares with the training table: copied rows, and distribution shift.

        The shift is tested by a classifier two-sample test, on the test rows that are not copies.
        """
        table, names = self.table, self.table.group_names
        groups = None if names is None else pd.Index(names.astype(object).fillna(""))[~self.is_copy]
        # Derived columns shift with the cutoff alone, as a count of all earlier events does.
        inputs = table.inputs[self.training.own_inputs.columns][~self.is_copy]
        shift = find_shift(self.training, inputs, groups, self.options)
        return TableComparison(len(table.inputs), int(self.is_copy.sum()), shift)

    def problem(self, data: EncodedDataset, encoder: TableEncoder) -> Problem:
        """The problem that trains on the encoded main table (`data`) and scores the test rows."""
        test = self.scored
        assert test and test.target
        order = random_frame_order(test.inputs, 0, test.target.outcomes)
        both = with_test_rows(data, encoder, self.training, test, order)
        clusters = test.groups
        if clusters is None and test.times is not None:
            clusters = time_clusters(test.times, test.key_codes)
        if clusters is None and test.keys is not None:
            clusters = test.key_codes
        if clusters is None and (
            copies := find_copies(encoder.transform(test.inputs).matrix, test.target.outcomes)
        ):
            clusters = copies.units
        sampling = Sampling(
            len(order), test.weights, clusters, self.options.confidence, test.groups is None
        )
        return holdout_problem(both, sampling.take(order))

    def amended(self, findings: Findings) -> Findings:
        """The `findings` on the training table, updated with what the test table shows.

        The test table's warnings are added. If it has labels, a finding of repeated entities is
        dropped when the two tables share none, and one of time order when all test rows are later.
        """
        notes = (
            *self.comparison.notices(),
            *self._notices(),
            *findings.notes,
            *self.table.warnings,
        )
        if not self.scored:  # the scores are those of the main table's folds
            return replace(findings, notes=notes)
        entities, order, training = findings.entities, findings.order, self.training.inputs
        if entities:
            entities = shared_entities(entities, training, self.scored.inputs)
        if order and are_later(order, training, self.table.inputs):
            order = None
        return replace(
            findings,
            entities=None if entities and entities.shared_rows == 0 else entities,
            order=order and replace(order, has_test_table=True),
            notes=notes,
        )

    def _notices(self) -> Iterator[Notice]:
        names, training, test = self.table.group_names, self.training, self.scored
        yield from shared_groups_notice(None if names is None else pd.Index(names), training)
        if test is None or test.target is None or training.target is None:
            return
        latest = -np.inf if training.times is None else training.times.max()
        # With related tables, their cutoffs have been compared already.
        if (
            test.keys is None
            and test.times is not None
            and (early := int(np.sum(test.times < latest)))
        ):
            message = (
                f"{early:,} of the test rows are earlier than the last row of the main table, so "
                "the models learned from later rows than they predict. Test on later rows."
            )
            yield Notice("ordered_rows", (test.target.name,), message)
        if new := test.target.labels[training.target.class_count :]:
            count = np.sum(test.target.outcomes >= training.target.class_count)
            message = (
                f"{count:,} of the test rows are of {listed(new)}, which no training row has. They "
                "count as errors."
            )
            yield Notice("train_classes", (test.target.name,), message)


def _check_scorable(test: Dataset, training: Dataset, options: Options) -> None:
    target, known = test.target, training.target
    assert target and known
    is_new = target.outcomes >= known.class_count if known.class_count else np.zeros(1, bool)
    if is_new.mean() > 0.5 or (is_new.any() and known.class_count == 2):
        raise InputError(
            f"--test: '{target.name}' is {listed(target.labels[known.class_count :])} in "
            f"{is_new.sum():,} of the rows, and {listed(known.labels)} in the main table. Spell "
            "the classes alike, or pass --na for a word that stands for a blank."
        )
    if len(test.inputs) < FEWEST_ROWS_TO_FIT:
        raise InputError(
            f"--test: only {len(test.inputs)} rows can be scored, and at least "
            f"{FEWEST_ROWS_TO_FIT} are needed. Add rows, {_PREDICT_ONLY}."
        )
    if not np.ptp(target.outcomes):
        raise InputError(
            f"--test: '{target.name}' has the same value in every row, as a placeholder would. "
            f"Give rows in which it varies, {_PREDICT_ONLY}."
        )
    check_target(options.metric, target, "--test: --metric")
