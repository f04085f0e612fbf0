"""The design of a study: its columns, its splits and its baseline, chosen before the main fit."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from kxray.core import Ints, Options, Role
from kxray.data.dataset import Dataset
from kxray.design.entities import Entities
from kxray.design.findings import Findings
from kxray.design.order import RowOrder
from kxray.metrics.table import MetricName

SplitKind = Literal["random", "group", "time", "test"]


@dataclass(frozen=True)
class Split:
    """How rows are divided into training and test rows: at random, by group, time or table."""

    kind: SplitKind
    columns: tuple[str, ...] = ()  # that define it, the time first
    chosen: bool = False  # by kxray, and not by the user's options
    # Whether it holds out the entities that were found, and follows the order that was found.
    _by_entities: bool = False
    _by_order: bool = False


@dataclass(frozen=True)
class Design:
    """The specification of a fit: its input columns, train/test split, baseline and metrics.

    Fits are cached with this as the key.
    """

    columns: frozenset[str]
    split: Split
    baseline: Literal["constant", "naive_forecast"]
    metrics: tuple[MetricName, ...]

    def without(self, columns: Iterable[str]) -> "Design":
        return replace(self, columns=self.columns.difference(columns))

    def holding_out(self, entities: Entities) -> "Design":
        kind: SplitKind = "time" if self.split.kind == "time" else "group"
        columns = (*self.split.columns, *entities.columns)
        split = replace(self.split, kind=kind, columns=columns, chosen=True, _by_entities=True)
        return replace(self.without(filter(None, [entities.identifier])), split=split)

    def in_order(self, order: RowOrder, dataset: Dataset) -> "Design":
        """A copy of the design that trains on earlier rows and tests on later ones, along `order`.

        If the order comes from a date column, that stays an input, since its seasonal parts recur
        in the future. A numeric column, such as one of years, is removed from the inputs.
        """
        dates = tuple(filter(None, [order.date]))
        columns = (*dates, *self.split.columns)
        split = replace(self.split, kind="time", columns=columns, chosen=True, _by_order=True)
        years = (name for name in dates if dataset.kinds[name] != "datetime")
        return replace(self.without(years), split=split)


@dataclass(frozen=True)
class Designs:
    main: Design
    # The main design on the main table's folds, for choices that must not see a test table.
    cross_validated: Design
    # The others are None where they do not apply.
    as_given: Design | None = None  # every column and the options' splits, if `main` is not that
    without_leaks: Design | None = None  # the same, less the columns that were set aside
    new_entities: Design | None = None  # holds out the entities that were found


def given_design(dataset: Dataset, options: Options) -> Design:
    """The design exactly as the options ask: all inputs, even leaks, and the user's own split."""
    named = {column.role: column.name for column in dataset.summary.columns}
    time, group = named.get("time"), named.get("group") or (options.group and named.get("time"))
    by = tuple(dict.fromkeys(filter(None, (time, group))))
    return Design(
        columns=frozenset(dataset.inputs.columns),
        split=Split("time" if time else "group" if group else "random", by),
        baseline="naive_forecast" if options.horizon else "constant",
        metrics=options.metric,
    )


def choose_designs(
    dataset: Dataset, options: Options, findings: Findings, has_labelled_test: bool = False
) -> Designs:
    """The design of the main fit, and the alternative designs whose scores it is compared with.

    The main design guards against the `findings`: it leaves out leaking columns, holds out whole
    entities, or splits by time. With `has_labelled_test` it is scored on the test table instead.
    """
    given = given_design(dataset, options)
    cautious = given.without(findings.set_aside)
    if entities := findings.held_out_entities:
        cautious = cautious.holding_out(entities)
    if order := findings.splitting_order:
        cautious = cautious.in_order(order, dataset)
    main = cautious
    if has_labelled_test:
        given, main = replace(given, split=Split("test")), replace(cautious, split=Split("test"))
    new_entities = main if entities else None
    if findings.entities and not entities:
        new_entities = cautious.holding_out(findings.entities)
    return Designs(
        main=main,
        cross_validated=cautious,
        as_given=None if main == given else given,
        without_leaks=given.without(findings.set_aside) if findings.set_aside else None,
        new_entities=new_entities,
    )


def with_design(dataset: Dataset, design: Design, findings: Findings, order: Ints) -> Dataset:
    """The dataset with the inputs of `design`, and the groups and times that `findings` split by.

    It is as if the user had passed --features, --group and --time. `order` gives the position in
    `dataset` of each encoded row, since the entities' codes are in the encoded order.
    """
    unused = [name for name in dataset.inputs.columns if name not in design.columns]
    roles: dict[str | None, Role] = dict.fromkeys(unused, "ignored")
    groups, times = dataset.groups, dataset.times
    if entities := findings.held_out_entities:
        groups, roles[entities.identifier] = entities.codes[np.argsort(order)], "group"
    if row_order := findings.splitting_order:
        times, roles[row_order.date] = row_order.times(dataset), "time"
    columns = tuple(replace(c, role=roles.get(c.name, c.role)) for c in dataset.summary.columns)
    return replace(
        dataset,
        inputs=dataset.inputs.drop(columns=unused),
        groups=groups,
        times=times,
        summary=replace(dataset.summary, columns=columns),
    )
