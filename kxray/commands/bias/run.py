"""Does a protected attribute bear on a model's decisions, and through which inputs?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kxray.commands.bias.attributes import Partition, partitions, references
from kxray.commands.bias.audit import attribute_audits, with_holm
from kxray.commands.bias.groups import Outcomes
from kxray.commands.bias.options import COMMAND, BiasOptions
from kxray.commands.bias.readings import bias_readings
from kxray.commands.bias.result import SMALL_GROUP, Attribute, BiasResult
from kxray.commands.bias.text import with_text_scored
from kxray.commands.given_predictions import GivenPredictions
from kxray.core import Floats, Notice, listed
from kxray.core.parallel import workers
from kxray.data.dataset import ColumnRequest, Source, build_dataset
from kxray.data.outcomes import Prediction
from kxray.data.predictions.loading import prediction_requests, with_implied_task
from kxray.data.typed_table import TablePlan, plan_table
from kxray.design.repeated_ids import RepeatedIdSearch
from kxray.io.rows import OpenSource
from kxray.reporting.result import Run


@dataclass(frozen=True)
class BiasPlan:
    """The columns and rows that an audit will read, and its search for a repeated identifier."""

    table: TablePlan
    ids: RepeatedIdSearch


def run(source: Source, options: BiasOptions) -> BiasResult:
    """Measure how a model's predictions differ between the groups of each column in `by`.

    Rates are exact on every row. With `target`, the true outcome, error rates and calibration
    are added. `favourable` is the decision that selection rates count, and `reference` the group
    that impact ratios divide by. `bands`, such as "age=25,40", cuts a numeric attribute. With
    `threshold="median"`, the scores above the median are the positive decisions.
    """
    return audit_groups(plan_reading(OpenSource(source, options), options), options)


def plan_reading(source: OpenSource, options: BiasOptions) -> BiasPlan:
    """The plan of what an audit will read from the source: every row, unless --max-rows is set."""
    requests = [*prediction_requests(options), ColumnRequest("by", "--by", options.by, "protected")]
    table = plan_table(source, with_implied_task(options), requests, cap=options.max_rows)
    return BiasPlan(table, RepeatedIdSearch(source, options, options.by))


def audit_groups(plan: BiasPlan, options: BiasOptions) -> BiasResult:
    table = plan.table.read()
    given = GivenPredictions.of(build_dataset(table), options)
    protected = given.every_row.requested[list(given.every_row.columns_by_request["by"])]
    groupings = of_every_row = partitions(protected, options.bands, options.intersect)
    if given.blanks.count:
        predicted = given.dataset.requested.index
        groupings = [p.take(protected.index.get_indexer(predicted), predicted) for p in groupings]
    (model,) = given.models
    repeated = plan.ids.find(table, given.dataset, lambda: _contrasts(model, groupings))
    del table
    given = given.clustered_on(repeated)
    dataset, outcomes = given.dataset, Outcomes.of(given, options.favourable)
    audits = attribute_audits(groupings, references(options.reference, groupings), dataset, options)
    with workers(options):
        inputs = with_text_scored(dataset, model)
        attributes = with_holm({n: audit.measure(outcomes, inputs) for n, audit in audits.items()})
    warnings = (
        *dataset.warnings,
        *_no_selection_rates(outcomes),
        *_small_groups(groupings, attributes),
    )
    result = BiasResult(
        run=Run(COMMAND.name, options, dataset.summary, warnings),
        task="regression" if model.kind == "number" else "classification",
        prediction=model.name,
        prediction_kind=model.kind,
        threshold=model.threshold,
        favourable=outcomes.favourable_label,
        positive=None if outcomes.positive is None else model.labels[outcomes.positive],
        attributes=attributes,
        clustered_by=given.clustered_by,
        _sufficiency=given.sufficiency,
    )
    return result._with_readings(bias_readings(result, given, audits, of_every_row))


def _contrasts(model: Prediction, groupings: Sequence[Partition]) -> Iterator[Floats]:
    """Yields for each attribute the row-wise terms of Cov(prediction, being in its largest group).

    If several identifiers repeat, the rows are clustered on the one that most widens the interval
    of such a covariance.
    """
    predicted = model.ranking if model.decisions is None else model.decisions
    for partition in groupings:
        is_member = partition.codes == np.bincount(partition.codes).argmax()
        yield (is_member - is_member.mean()) * (predicted - predicted.mean())


def _no_selection_rates(outcomes: Outcomes) -> Iterator[Notice]:
    model = outcomes.model
    if outcomes.favourable is not None or model.kind == "number":
        return
    if model.decisions is None:
        cause = "is a score, which decides nothing by itself. Add --threshold"
    else:
        cause = f"decides among {listed(model.labels)}. Add --favourable with the one people want"
    message = f"'{model.name}' {cause}, to get selection rates and impact ratios."
    yield Notice("no_selection_rates", model.columns, message)


def _small_groups(
    groupings: Sequence[Partition], attributes: Mapping[str, Attribute]
) -> Iterator[Notice]:
    for partition in groupings:
        groups = attributes[partition.name].groups
        if small := [name for name, group in groups.items() if group.small]:
            yield Notice(
                "small_group",
                partition.columns,
                f"In '{partition.name}', {listed(small)} {'has' if len(small) == 1 else 'have'} "
                f"fewer than {SMALL_GROUP} independent rows. Go by the intervals: the rates "
                "alone can be far off by chance." + _without_ratios(attributes[partition.name]),
            )


def _without_ratios(attribute: Attribute) -> str:
    groups = attribute.groups
    base = None if attribute.reference is None else groups[attribute.reference].selection_rate
    lacking = [name for name, group in groups.items() if not group.impact_ratio]
    if not (lacking and base and base.value):
        return ""
    return (
        f" There is no impact ratio for {listed(lacking)}: that takes more than one --group, or "
        "one row's --weight, on each side."
    )
