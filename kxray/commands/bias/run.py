"""Does a protected attribute bear on a model's decisions, and through which inputs?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from kxray.commands.bias.attributes import Partition, partitions, references
from kxray.commands.bias.groups import Outcomes, disparate_impact, measure_groups
from kxray.commands.bias.information import given_truth, magnitude, trace_inputs, unconditional
from kxray.commands.bias.options import COMMAND, BiasOptions
from kxray.commands.bias.result import SMALL_GROUP, Attribute, BiasResult
from kxray.commands.bias.text import with_text_scored
from kxray.core import Estimate, InputError, Notice, Options, listed
from kxray.core.parallel import workers
from kxray.core.progress import announce
from kxray.data.dataset import ColumnRequest, Dataset, Source, build_dataset
from kxray.data.outcomes import Prediction
from kxray.data.predictions.loading import (
    checked_sampling,
    extract_predictions,
    prediction_requests,
    with_implied_task,
)
from kxray.data.typed_table import TablePlan, plan_table
from kxray.io.cells.labels import match_label
from kxray.io.rows import OpenSource
from kxray.reporting.result import Run
from kxray.stats.grouping import GroupedRows
from kxray.stats.information import Dependence
from kxray.stats.significance import holm


def run(source: Source, options: BiasOptions) -> BiasResult:
    """Measure how a model's predictions differ between the groups of each column in `by`.

    Rates are exact on every row. With `target`, the true outcome, error rates and calibration
    are added. `favourable` is the decision that selection rates count, and `reference` the group
    that impact ratios divide by. `bands`, such as "age=25,40", cuts a numeric attribute.
    """
    return audit_groups(plan_reading(OpenSource(source, options), options), options)


def plan_reading(source: OpenSource, options: BiasOptions) -> TablePlan:
    """Every row is counted, unless --max-rows says otherwise."""
    requests = [*prediction_requests(options), ColumnRequest("by", "--by", options.by, "protected")]
    return plan_table(source, with_implied_task(options), requests, cap=options.max_rows)


def audit_groups(plan: TablePlan, options: BiasOptions) -> BiasResult:
    dataset, (model,) = extract_predictions(build_dataset(plan.read()), with_implied_task(options))
    protected = dataset.requested[list(dataset.columns_by_request["by"])]
    groupings = partitions(protected, options.bands, options.intersect)
    chosen = references(options.reference, groupings)
    outcomes = _outcomes(dataset, model, options.favourable, options)
    with workers(options):
        dataset = replace(dataset, inputs=with_text_scored(dataset, model))
        audits = {
            p.name: _audit(p, chosen.get(p.name), outcomes, dataset, options) for p in groupings
        }
    adjusted = holm([audit.p_value for audit in audits.values()])
    attributes = {n: replace(audits[n], p_holm=p) for n, p in zip(audits, adjusted, strict=True)}
    warnings = (
        *dataset.warnings,
        *_no_selection_rates(outcomes),
        *_small_groups(groupings, attributes),
    )
    return BiasResult(
        run=Run(COMMAND.name, options, dataset.summary, warnings),
        task="regression" if model.kind == "number" else "classification",
        prediction=model.name,
        prediction_kind=model.kind,
        threshold=model.threshold,
        favourable=None if outcomes.favourable is None else model.labels[outcomes.favourable],
        positive=None if outcomes.positive is None else model.labels[outcomes.positive],
        attributes=attributes,
    )


def _outcomes(
    dataset: Dataset, model: Prediction, favourable: str | None, options: Options
) -> Outcomes:
    """Collect predictions and truth. The favourable and positive classes default to each other."""
    if favourable is not None and model.decisions is None:
        raise InputError(
            f"--favourable names a decision, but '{model.name}' holds numbers. Add --threshold to "
            "turn scores into decisions, or leave --favourable out to compare the groups' means."
        )
    positive = model.positive
    if positive is None and options.positive is not None and model.labels:
        positive = match_label(options.positive, model.labels, "--positive", model.name)
    favoured = positive
    if favourable is not None:
        favoured = match_label(favourable, model.labels, "--favourable", model.name)
    positive = favoured if positive is None else positive
    return Outcomes(model, dataset.target, None if model.decisions is None else favoured, positive)


def _audit(
    partition: Partition, reference: int | None, outcomes: Outcomes, data: Dataset, options: Options
) -> Attribute:
    announce(f"Comparing the groups of {partition.name}")
    sampling = checked_sampling(data, options)
    grouping, model = GroupedRows(partition.codes, sampling, options.seed), outcomes.model
    groups, reference = measure_groups(outcomes, grouping, reference)
    overall = unconditional(model, grouping)
    given = given_truth(model, data.target, grouping) if data.target else None
    cells, proxies = trace_inputs(data.inputs, model, grouping)
    detail = {name: dict(zip(partition.groups, row, strict=True)) for name, row in cells.items()}

    def estimate(dependence: Dependence) -> Estimate:
        most = math.log(len(groups))
        return dependence.estimate(sampling.critical, sampling.confidence).clip(0, most)

    return Attribute(
        bias=estimate(overall),
        p_value=overall.p_value,
        p_holm=overall.p_value,
        conditional_bias=estimate(given) if given else None,
        conditional_p_value=given.p_value if given else None,
        reference=None if reference is None else partition.groups[reference],
        disparate_impact=disparate_impact(groups),
        groups=dict(zip(partition.groups, groups, strict=True)),
        bias_source={
            name: {group: magnitude(cell.signed) if cell else None for group, cell in row.items()}
            for name, row in detail.items()
        },
        bias_source_detail=detail,
        proxies=proxies,
        band_edges=partition.band_edges,
    )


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
