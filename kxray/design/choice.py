"""The design of a study: its columns, its splits and its baseline, chosen before the main fit."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from kxray.core import Options
from kxray.data.dataset import Dataset
from kxray.design.findings import Findings
from kxray.metrics.table import MetricName


@dataclass(frozen=True)
class Split:
    """How the scored rows are held out from those that are learned from."""

    kind: Literal["random", "group", "time", "test"]
    columns: tuple[str, ...] = ()  # that define it, the time first
    chosen: bool = False  # by kxray, and not by the user's options


@dataclass(frozen=True)
class Design:
    """Equal designs give equal fits, so a study keeps its fits by design."""

    columns: frozenset[str]
    split: Split
    baseline: Literal["constant", "naive_forecast"]
    metrics: tuple[MetricName, ...]

    def without(self, columns: Iterable[str]) -> "Design":
        return replace(self, columns=self.columns.difference(columns))


@dataclass(frozen=True)
class Designs:
    main: Design
    cross_validated: (
        # The main design on the main table's folds, for choices that must not see a test table.
        Design
    )
    without_leaks: Design | None = None
    new_entities: Design | None = None  # holds out the entities that the guards found


def choose_designs(
    dataset: Dataset, options: Options, findings: Findings, has_labelled_test: bool = False
) -> Designs:
    """The main design follows the options. Each finding that would change it gives another."""
    named = {column.role: column.name for column in dataset.summary.columns}
    time, group = named.get("time"), named.get("group") or (options.group and named.get("time"))
    by = tuple(dict.fromkeys(filter(None, (time, group))))
    cross_validated = Design(
        columns=frozenset(dataset.inputs.columns),
        split=Split("time" if time else "group" if group else "random", by),
        baseline="naive_forecast" if options.horizon else "constant",
        metrics=options.metric,
    )
    main = replace(cross_validated, split=Split("test")) if has_labelled_test else cross_validated
    new_entities = None
    if entities := findings.entities:
        split = Split("time" if time else "group", (*by, *entities.columns), chosen=True)
        new_entities = replace(main.without(filter(None, [entities.identifier])), split=split)
    without_leaks = main.without(findings.leaking_columns) if findings.leaks else None
    return Designs(main, cross_validated, without_leaks, new_entities)
