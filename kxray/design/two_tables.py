"""Compares test rows with training rows: which are copies, and whether the inputs differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kxray.core import Bools, Estimate, Floats, InputError, Ints, Notice, Options, listed
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes
from kxray.information.holdout import stacked
from kxray.information.problem import Problem, prepare
from kxray.information.univariate import univariate_information
from kxray.metrics.table import intervals
from kxray.models.encoded import FEWEST_ROWS_TO_FIT
from kxray.models.encoders.table import encode
from kxray.models.interactions import find_products
from kxray.resampling.copies import find_copies
from kxray.stats.hashing import random_frame_order, row_hashes


@dataclass(frozen=True)
class TwoTableConstants:
    # The agreement beyond chance, as in Cohen's kappa, between the targets of rows with equal
    # inputs, from which they are taken for copies: "almost perfect" in Landis and Koch (1977).
    kappa_of_copies: float = 0.8
    # The other constants are set by judgement.
    excess_errors: float = 4  # standard errors by which matches must exceed those within training
    # If this share of the training rows are distinct, any combination of inputs counts as rare.
    distinct_share: float = 0.99
    negligible_agreement: float = 0.05  # the probability that two unrelated targets are equal
    shift_rows: int = 5000  # of each table, that the classifier is fitted on
    fewest_shift_rows: int = 10
    least_share_of_strongest: float = 0.05  # of its information, for a shifted column to be named
    auc_worth_a_warning: float = 0.55  # at the low end of its interval


TWO_TABLES = TwoTableConstants()


@dataclass(frozen=True)
class Shift:
    """A classifier two-sample test. An `auc` of 0.5 means that the tables cannot be told apart."""

    auc: Estimate
    columns: tuple[str, ...]  # the inputs that tell them apart, strongest first

    @property
    def was_tested(self) -> bool:
        return (self.auc.low, self.auc.high) != (0, 1)

    @property
    def is_clear(self) -> bool:
        return self.auc.low > TWO_TABLES.auc_worth_a_warning


@dataclass(frozen=True)
class TableComparison:
    rows: int  # of the test table
    copies: int  # those that repeat a training row, and are not scored
    shift: Shift

    def why_unmeasured(self, path: Sequence[object]) -> str | None:
        """Why the figure at `path`, a sequence of keys in the result, was not measured, or None.

        There is a reason only for a figure of `shift`, when the two-sample test could not be run.
        """
        if "shift" in path and not self.shift.was_tested:
            return "the two tables have too few rows or shared inputs to test for a shift"
        return None

    def notices(self) -> Iterator[Notice]:
        yield from copies_notice(self.copies, self.rows)
        if self.shift.is_clear:
            columns = self.shift.columns
            message = (
                "The test rows differ from the training rows: a model tells them apart (AUC "
                f"{self.shift.auc.value:.2f}){f', by {listed(columns)}' if columns else ''}. The "
                "scores hold for rows like the test rows. If the split was meant to be random, "
                "check how it was made."
            )
            yield Notice("test_shift", columns, message)


def copies_notice(copies: int, rows: int) -> Iterator[Notice]:
    if copies:
        message = (
            f"{copies:,} of the {rows:,} test rows repeat a training row. A model can memorize "
            "them, so they were not scored. Remove them from your test set."
        )
        yield Notice("train_overlap", (), message)


def shared_groups_notice(names: pd.Index | None, training: Dataset) -> Iterator[Notice]:
    """Warns of groups in both tables. `names` holds each test row's value of --group."""
    if names is None or training.group_names is None:
        return
    if shared := int(np.sum(names.isin(training.group_names) & (names != ""))):
        message = (
            f"{shared:,} of the {len(names):,} test rows have a value of '{names.name}' that is "
            "also in the training rows. If you will predict for new groups, keep all the rows of "
            "each group in the same table."
        )
        yield Notice("repeated_entities", (str(names.name),), message)


def copied_rows(
    training: Dataset,
    inputs: pd.DataFrame,
    labelled: Dataset | None = None,
    keys: pd.DataFrame | None = None,
) -> Bools:
    """For each row of the test `inputs`, whether it is a copy of a training row.

    In a table of few distinct values, rows can be equal by chance. So a test row matches only if
    its combination of inputs would be rare were the columns independent. The matches are then
    judged together: they are copies if their targets nearly always agree too, or if they are far
    more frequent than matches among the training rows.

    `labelled` holds the test rows that have a target. With related tables, the rows' `keys` are
    compared in place of the columns derived from those tables.
    """
    if keys is not None and training.keys is not None:
        own = training.own_inputs
        inputs = pd.concat([inputs[own.columns], keys.add_prefix("\0")], axis=1)
        training = replace(
            training, inputs=pd.concat([own, training.keys.add_prefix("\0")], axis=1)
        )
    if inputs.columns.empty:
        return np.zeros(len(inputs), bool)
    size = len(training.inputs)
    matrix = encode(stacked(training.inputs[list(inputs.columns)], inputs)).matrix
    trained, tested = _rare_combinations(matrix, size)
    matches = np.isin(tested, trained)
    are_copies = _are_in_excess(matches, trained)
    if not (labelled and labelled.target and training.target):
        return matches & are_copies

    rows = inputs.index.get_indexer(labelled.inputs.index)
    known, outcomes = training.target.outcomes, labelled.target.outcomes
    pairs = pd.MultiIndex.from_arrays([tested[rows], outcomes])
    agrees = pairs.isin(pd.MultiIndex.from_arrays([trained, known]))
    by_chance = np.square(np.unique(known, return_counts=True)[1] / size).sum()
    least_agreement = by_chance + TWO_TABLES.kappa_of_copies * (1 - by_chance)
    are_copies |= bool(agrees.any() and agrees.sum() >= least_agreement * matches[rows].sum())
    is_copy = matches & are_copies
    # Where targets often agree by chance, to score only the matches that disagree would select on
    # the outcome. Where they seldom do, the target identifies a row as well as the inputs can.
    if by_chance < TWO_TABLES.negligible_agreement:
        targets = pd.factorize(np.r_[known, outcomes])[0].astype(matrix.dtype)
        whole_rows = np.c_[matrix[np.r_[:size, size + rows]], targets]
        trained, tested = _rare_combinations(whole_rows, size)
        repeats = np.isin(tested, trained)
        is_copy[rows] = (agrees & are_copies) | (repeats & _are_in_excess(repeats, trained))
    return is_copy


def without_copies(labelled: Dataset, is_copy: Bools, fewest: int = FEWEST_ROWS_TO_FIT) -> Dataset:
    """The test rows that are not copies. Raises an error if fewer than `fewest` remain."""
    assert labelled.target
    kept = np.flatnonzero(~is_copy)
    if is_copy.any() and len(kept) < fewest:
        raise InputError(
            f"The training rows overlap the test rows: {is_copy.sum():,} of those {len(is_copy):,} "
            f"repeat a training row, which leaves {len(kept)} to score. Test on rows that are not "
            "learned from."
        )
    return labelled.take(kept, labelled.target.take(kept)) if is_copy.any() else labelled


def find_shift(
    training: Dataset, inputs: pd.DataFrame, group_names: pd.Index | None, options: Options
) -> Shift:
    """A classifier two-sample test between the training rows and the test rows' `inputs`.

    `group_names` holds each test row's value of --group.
    """
    tables = training.inputs[list(inputs.columns)], inputs
    if inputs.columns.empty or min(map(len, tables)) < TWO_TABLES.fewest_shift_rows:
        return Shift(Estimate(0.5, 0, 1), ())
    samples = [random_frame_order(table, options.seed)[: TWO_TABLES.shift_rows] for table in tables]
    groups = None
    if group_names is not None and training.group_names is not None and training.groups is not None:
        names = training.group_names[training.groups][samples[0]].append(group_names[samples[1]])
        groups = pd.factorize(names, sort=True)[0]
    both = replace(
        training,
        inputs=stacked(*(table.iloc[rows] for table, rows in zip(tables, samples, strict=True))),
        target=Classes("table", np.repeat([0, 1], [*map(len, samples)]), ("training", "test"), 1),
        groups=groups,
        times=None,
        weights=None,
        keys=None,
    )
    try:
        problem = prepare(both, replace(options, metric=(), embedding=None))
    except InputError:  # the groups are too few, or too uneven, to be split
        return Shift(Estimate(0.5, 0, 1), ())
    auc = intervals(problem.fit(light=True).metrics, problem.truth)["auc"]
    return Shift(auc, _shifted_columns(problem) if auc.low > 0.5 else ())


def _rare_combinations(matrix: Floats, training_rows: int) -> list[Ints]:
    """Two arrays of codes, for training and test rows, in which possible copies share a code.

    The first `training_rows` rows of `matrix` are the training rows. Equal rows share a code only
    if their combination of values would be rare by chance.
    """
    cells = pd.factorize(row_hashes(matrix.T, len(matrix)))[0]
    if len(np.unique(cells[:training_rows])) >= TWO_TABLES.distinct_share * training_rows:
        return np.split(cells, [training_rows])  # even if a single input tells the rows apart
    copies = find_copies(matrix, np.zeros(len(matrix)))
    return np.split(copies.units if copies else np.arange(len(matrix)), [training_rows])


def _are_in_excess(matches: Bools, trained: Ints) -> bool:
    """Whether test rows match training rows far more often than those match each other."""
    rate = np.mean(np.bincount(trained)[trained] > 1)
    error = np.sqrt(2 * rate * (1 - rate) / len(matches))
    return bool(matches.mean() > rate + TWO_TABLES.excess_errors * error)


def _shifted_columns(problem: Problem) -> tuple[str, ...]:
    """The names of the inputs whose distribution differs between the training and test tables.

    The target of `problem` is the table that a row is from. Each input is tested alone, with a
    Bonferroni correction. If none differs, the inputs in significant interactions are returned.
    """
    inputs, sampling = problem.inputs, problem.sampling
    confidence = 1 - (1 - sampling.confidence) / len(inputs.names)
    alone = univariate_information(
        replace(problem, sampling=replace(sampling, confidence=confidence))
    )
    least = TWO_TABLES.least_share_of_strongest * max(each.value for each in alone.values())
    if names := tuple(n for n, each in alone.items() if each.low > 0 and each.value >= least):
        return names
    products = find_products(inputs.matrix, problem.target.responses())
    return tuple(dict.fromkeys(inputs.names[at] for each in products for at in each.columns))
