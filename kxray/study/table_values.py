"""What each related table is worth: the paired loss of held-out score without it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from kxray.core import Estimate
from kxray.core.progress import as_part
from kxray.design.choice import Design
from kxray.information.ceiling import MetricRange
from kxray.information.fit import Fit
from kxray.information.problem import Problem
from kxray.metrics.table import MetricName, metric_named
from kxray.study.related import RelatedStudy
from kxray.study.study import Study

# A gain matters from this size on, on a scale like that of R² or AUC. It is a judgement.
NEGLIGIBLE_GAIN = 0.01
# The standard error of a paired difference covers the choice of test rows, and not that of training
# rows. If the columns that differ are noise, the two add about equal variance, so the error is
# multiplied by this. benchmarks/related.py counts how often a table of noise still shows a gain.
FIT_WIDENING = math.sqrt(2)

Gains = dict[MetricName, Estimate]


@dataclass(frozen=True)
class TableValue:
    """How a related table was linked, and what it adds. For a loss, a gain is its fall."""

    key: str  # its columns, with commas between them if there are several
    through: str | None  # the related table that it links to, or None for the main table
    when: str | None  # its column of times, or that of the table whose rows it details
    rows: int
    matched: int  # its rows whose key is in the table that it links to
    derived_columns: int  # those in use that need it
    gain: Gains  # what is lost without it, and without the tables that are reached through it
    # What it adds to the main table alone, in a light fit. It is measured if another table links
    # to the main one too, since tables that repeat each other have no `gain`.
    gain_alone: Gains | None = None


@dataclass(frozen=True)
class Alone:
    """The scores with no related table, and the `gain` from all of them together."""

    metrics: dict[MetricName, MetricRange]
    gain: Gains


def paired_gains(
    problem: Problem, after: Fit, before: Fit, widening: float = FIT_WIDENING
) -> Gains:
    """The change in each metric from one fit of a problem to another. Positive is better."""
    gains = {}
    for name, score in after.metrics.items():
        change = metric_named(name).signed_score(score - before.metrics[name])
        gains[name] = problem.sampling.interval(
            replace(change, influence=widening * change.influence)
        )
    return gains


def scores_alone(study: Study, design: Design) -> Alone | None:
    if not isinstance(study, RelatedStudy):
        return None
    with as_part("without related tables"):
        alone = study.assess(design.without(study.dataset.derived))
    gain = paired_gains(study.problem(design), study.assess(design).fit, alone.fit)
    return Alone(alone.metrics, gain)


def table_values(
    study: Study, design: Design, fit_of: Callable[[Design, bool], Fit] | None = None
) -> dict[str, TableValue] | None:
    """Each related table's value, or None if there are none.

    `fit_of(design, light)` replaces the study's own fits, as for fits beside a user's model.
    """
    if not isinstance(study, RelatedStudy):
        return None
    return dict(_values(study, design, fit_of or study.fit))


def _values(
    study: RelatedStudy, design: Design, fit_of: Callable[[Design, bool], Fit]
) -> Iterator[tuple[str, TableValue]]:
    tables, problem = study.derived.tables, study.problem(design)
    alone = design.without(study.dataset.derived)
    direct = [link.table for link in tables.links if link.parent is None]
    for name in tables.sources:
        (link, match), columns = tables.link_of(name), study.derived.of_table(name) & design.columns
        with as_part(f"for the value of {name}"):
            gain = paired_gains(
                problem, fit_of(design, False), fit_of(design.without(columns), False)
            )
            gain_alone = None
            if name in direct and direct[1:]:
                only = design.without(study.dataset.derived - columns)
                gain_alone = paired_gains(problem, fit_of(only, True), fit_of(alone, True))
        time = tables.time_of(name)
        yield (
            name,
            TableValue(
                key=",".join(link.columns),
                through=link.parent,
                when=time.full_name.removeprefix(f"{name}.") if time else None,
                rows=match.rows,
                matched=match.matched,
                derived_columns=len(columns),
                gain=gain,
                gain_alone=gain_alone,
            ),
        )
