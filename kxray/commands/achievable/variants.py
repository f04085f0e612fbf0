"""Further fits beside the main one: without some columns, or with whole entities held out."""

from dataclasses import replace

from kxray.commands.achievable.result import Gain, GainVerdict, Unseen, WithoutLeaks
from kxray.core import InputError
from kxray.design.choice import Design
from kxray.metrics.table import intervals, metric_named
from kxray.study.study import Study

# Thresholds chosen by judgement, on a scale like that of R² or AUC.
_NEGLIGIBLE_GAIN = 0.01  # new columns are of little help if their gain's interval ends below this
_LEAST_OPTIMISM = 0.02  # known entities must score this much better than new ones, for a warning


def gain(study: Study, design: Design, new: tuple[str, ...]) -> Gain:
    assessment, problem = study.assess(design), study.problem(design.without(new))
    before, after, sampling = problem.fit(), assessment.fit, problem.sampling
    metrics = {
        name: sampling.interval(metric_named(name).signed_score(score - before.metrics[name]))
        for name, score in after.metrics.items()
    }
    information = sampling.interval(after.information - before.information).clip(0)
    change = metrics[assessment.deciding_metric]
    verdict: GainVerdict
    if change.low > 0 or (information.low > 0 and not problem.options.metric):
        verdict = "helps"
    elif assessment.is_underpowered or change.high > _NEGLIGIBLE_GAIN * assessment.unit(
        assessment.deciding_metric
    ):
        verdict = "unclear"
    else:
        verdict = "little_help"
    return Gain(new, information, metrics, verdict)


def without_leaks(study: Study, design: Design) -> WithoutLeaks | None:
    if (variant := study.designs.without_leaks) is None:
        return None
    assessment = study.assess(replace(variant, metrics=design.metrics))
    return WithoutLeaks(study.findings.leaking_columns, assessment.information, assessment.metrics)


def unseen(study: Study, design: Design) -> Unseen | None:
    """The scores on new entities, or None if they are about as good as those on known ones."""
    entities, variant = study.findings.entities, study.designs.new_entities
    if entities is None or variant is None:
        return None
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
