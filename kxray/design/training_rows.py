"""Builds the test set for given predictions, without the rows that duplicate --train rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kxray.core import Bools, InputError, Notice, Options, listed
from kxray.data.dataset import Dataset, Source, build_dataset, build_unchecked_dataset
from kxray.data.predictions.loading import prediction_requests, with_implied_task
from kxray.data.second_table import SecondTable, open_second_table, read_second_table
from kxray.data.typed_table import TablePlan, TypedTable, plan_table
from kxray.design.two_tables import (
    TWO_TABLES,
    TableComparison,
    copied_rows,
    find_shift,
    shared_groups_notice,
    without_copies,
)
from kxray.io.rows import OpenSource
from kxray.resampling.copies import agreement


def plan_predictions(
    source: OpenSource, options: Options, *, cap: int | None, inputs: bool
) -> TablePlan:
    requests = prediction_requests(options)
    return plan_table(source, with_implied_task(options), requests, cap=cap, inputs=inputs)


def build_test_set(
    table: TypedTable, train: Source | None, options: Options
) -> tuple[Dataset, TableComparison | None]:
    """The test rows without copies of `train` rows, and the comparison of the two tables.

    They are compared on the inputs that both have, or else on an identifier that both have.
    """
    if train is None:
        return build_dataset(table), None
    test = build_unchecked_dataset(table)  # an ambiguous input matters only if it is compared
    assert test.target
    options = replace(options, weight=None, task=test.target.task)
    opened = open_second_table(train, test, options, "--train")
    shared = [name for name in table.input_names if name in opened.names]
    for doubt in table.ambiguity_warnings():
        if doubt.columns[0] in shared or doubt.columns[0] not in table.input_names:
            raise InputError(doubt.message)
    compared = shared or _shared_identifier(table, opened.names)
    like = replace(test, inputs=table.frame(compared).loc[test.inputs.index])
    second = read_second_table(opened, like, options, "--train")
    training = second.labelled or _unlabelled(second, like)
    is_copy = copied_rows(training, like.inputs, like) if shared else _same_rows(training, like)

    kept = without_copies(test, is_copy, fewest=2)
    groups = None
    if kept.group_names is not None and kept.groups is not None:
        groups = kept.group_names[kept.groups].rename(table.assignment.column_by_role["group"])
    shift = find_shift(training, kept.inputs[shared], groups, options)
    comparison = TableComparison(len(is_copy), int(is_copy.sum()), shift)
    warnings = (
        *comparison.notices(),
        *shared_groups_notice(groups, training),
        *_not_compared(test, training, compared),
        *second.warnings,
        *test.warnings,
    )
    target = test.target.narrowed(~is_copy)
    return replace(kept, target=target, warnings=warnings), comparison


def _shared_identifier(table: TypedTable, training_names: Sequence[str]) -> list[str]:
    for name in table.assignment.candidates:
        if table.kinds.get(name) == "identifier" and name in training_names:
            return [name]
    inputs = listed(table.input_names) or "none"
    raise InputError(
        "--train: the two tables share no input and no identifier, so their rows cannot be "
        f"compared. The test table's inputs are: {inputs}; the training table has "
        f"{listed(training_names)}. Give both the model's inputs, under the same names."
    )


def _unlabelled(table: SecondTable, like: Dataset) -> Dataset:
    groups = names = None
    if table.group_names is not None:
        groups, names = pd.factorize(table.group_names.astype(object).fillna(""), sort=True)
    return replace(like, inputs=table.inputs, target=None, groups=groups, group_names=names)


def _same_rows(training: Dataset, test: Dataset) -> Bools:
    """For each test row, whether its identifier occurs in the training table.

    The identifier is the only input of both datasets. Row counters of unrelated tables would match
    too, so an InputError is raised unless the targets of the matched rows confirm the match.
    """
    assert test.target
    trained, tested = (each.inputs.iloc[:, 0].astype(object) for each in (training, test))
    matches = np.asarray(tested.notna() & tested.isin(trained))
    if not matches.any():
        return matches
    cause = f"the training table has no '{test.target.name}' to confirm it"
    if training.target:
        matched = np.asarray(trained.isin(tested[matches]))
        units = pd.factorize(np.r_[trained[matched], tested[matches]])[0]
        outcomes = np.r_[training.target.outcomes[matched], test.target.outcomes[matches]]
        if agreement(units, outcomes) >= TWO_TABLES.kappa_of_copies:
            return matches
        cause = f"their '{test.target.name}' differs, as when a row counter restarts"
    raise InputError(
        f"--train: the two tables share no input. '{tested.name}' suggests that {matches.sum():,} "
        f"test rows are training rows, but {cause}. Give both tables the model's inputs."
    )


def _not_compared(test: Dataset, training: Dataset, compared: list[str]) -> Iterator[Notice]:
    if compared[0] not in test.inputs:
        message = (
            "The --train file shares no input with the test rows, so copies were identified by "
            f"'{compared[0]}' alone, and a shift was not tested."
        )
        yield Notice("train_columns", tuple(compared), message)
    elif lacking := tuple(name for name in test.inputs.columns if name not in compared):
        message = f"The --train file lacks {listed(lacking)}, so the other inputs were compared."
        yield Notice("train_columns", lacking, message)
    if test.groups is not None and training.groups is None:
        message = "The --train file lacks the --group column, so shared groups were not checked."
        yield Notice("train_columns", (), message)
