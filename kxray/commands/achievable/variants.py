"""Further fits beside the main one: without some columns, or with whole entities held out."""

from dataclasses import replace

from kxray.commands.achievable.result import AsGiven, Gain, GainVerdict, Unseen, WithoutLeaks
from kxray.core import Estimate, InputError
from kxray.design.choice import Design
from kxray.metrics.table import MetricName, intervals, metric_named
from kxray.study.study import Study
from kxray.study.table_values import NEGLIGIBLE_GAIN, paired_gains

# Known entities must score this much better than new ones, for a warning. It is a judgement, on a
# scale like that of R² or AUC.
_LEAST_OPTIMISM = 0.02


def gain(study: Study, design: Design, new: tuple[str, ...], metric: MetricName) -> Gain:
    """The paired improvement in held-out scores from adding the `new` columns to the other inputs.

    The verdict is "helps" if the interval of the gain in `metric` is above 0. If the user named no
    metric, a significant gain in mutual information is enough too.
    """
    assessment, problem = study.assess(design), study.problem(design.without(new))
    if design.columns.isdisjoint(new):  # they were set aside
        zero = Estimate(0.0, 0.0, 0.0)
        return Gain(new, zero, dict.fromkeys(assessment.metrics, zero), "unclear")
    before, after, sampling = study.fit(design.without(new)), assessment.fit, problem.sampling
    metrics = paired_gains(problem, after, before, widening=1)
    information = sampling.interval(after.information - before.information).clip(0)
    change = metrics[metric]
    verdict: GainVerdict
    if change.low > 0 or (information.low > 0 and not problem.options.metric):
        verdict = "helps"
    elif assessment.is_underpowered or change.high > NEGLIGIBLE_GAIN * assessment.unit(metric):
        verdict = "unclear"
    else:
        verdict = "little_help"
    return Gain(new, information, metrics, verdict)


def as_given(study: Study, design: Design) -> AsGiven | None:
    if (variant := study.designs.as_given) is None:
        return None
    return AsGiven(study.assess(replace(variant, metrics=design.metrics), abridged=True).metrics)


def without_leaks(study: Study, design: Design) -> WithoutLeaks | None:
    if (variant := study.designs.without_leaks) is None:
        return None
    variant = replace(variant, metrics=design.metrics)
    assessment = study.assess(variant, abridged=variant != design)
    return WithoutLeaks(study.findings.set_aside, assessment.information, assessment.metrics)


def unseen(study: Study, design: Design) -> Unseen | None:
    """The held-out scores on entities, such as customers, that have no rows in the training set.

    None if no repeated entities were found, or the scores cannot be computed. If the main split
    does not hold out whole entities, it is also None unless new entities score notably worse.
    """
    entities, variant = study.findings.entities, study.designs.new_entities
    if entities is None or variant is None:
        return None
    if entities.are_held_out:
        reached = {name: each.reached for name, each in study.assess(design).metrics.items()}
        return Unseen(entities.columns, reached, entities.count)
    try:
        by_entity = study.problem(replace(variant, metrics=design.metrics))
    except InputError:  # under --time, too few of them may have earlier rows
        return None
    assessment = study.assess(design)
    metrics, name = intervals(by_entity.fit().metrics, by_entity.truth), assessment.deciding_metric
    if name not in metrics:
        return None
    optimism = metric_named(name).sign * (
        assessment.metrics[name].reached.value - metrics[name].value
    )
    if optimism < _LEAST_OPTIMISM * assessment.unit(name):
        return None
    return Unseen(entities.columns, metrics, entities.count)
