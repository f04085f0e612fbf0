"""The same question asked again: without some columns, or of entities that are new."""

from dataclasses import replace

from kxray.commands.achievable.result import Gain, GainVerdict, Unseen, WithoutLeaks
from kxray.core import InputError
from kxray.design.choice import Design
from kxray.metrics.table import intervals, metric_named
from kxray.study.study import Study

# Judgements, in units like those of R² or AUC.
_RULED_OUT = 0.01  # the most that new columns may hide, if they are to be called of little help
_OPTIMISM = 0.02  # the least by which known entities must score better, for a warning


def gain(study: Study, design: Design, new: tuple[str, ...]) -> Gain:
    found, problem = study.assess(design), study.problem(design.without(new))
    before, after, sampling = problem.fit(), found.fit, problem.sampling
    metrics = {
        name: sampling.interval(metric_named(name).signed_score(score - before.metrics[name]))
        for name, score in after.metrics.items()
    }
    information = sampling.interval(after.information - before.information).clip(0)
    change = metrics[found.deciding_metric]
    verdict: GainVerdict
    if change.low > 0 or (information.low > 0 and not problem.options.metric):
        verdict = "helps"
    elif found.is_thin or change.high > _RULED_OUT * found.unit(found.deciding_metric):
        verdict = "unclear"
    else:
        verdict = "little_help"
    return Gain(new, information, metrics, verdict)


def without_leaks(study: Study, design: Design) -> WithoutLeaks | None:
    if (variant := study.designs.without_leaks) is None:
        return None
    found = study.assess(replace(variant, metrics=design.metrics))
    return WithoutLeaks(study.findings.leaking_columns, found.information, found.metrics)


def unseen(study: Study, design: Design) -> Unseen | None:
    """None if new entities are predicted as well: then nothing was learned by heart."""
    entities, variant = study.findings.entities, study.designs.new_entities
    if entities is None or variant is None:
        return None
    try:
        apart = study.problem(replace(variant, metrics=design.metrics))
    except InputError:  # under --time, too few of them may have earlier rows
        return None
    found = study.assess(design)
    metrics, name = intervals(apart.fit().metrics, apart.truth), found.deciding_metric
    if name not in metrics:
        return None
    optimism = metric_named(name).sign * (found.metrics[name].reached.value - metrics[name].value)
    if optimism < _OPTIMISM * found.unit(name):
        return None
    return Unseen(entities.columns, metrics, entities.count)
