"""The same question asked again: without some columns, or of entities that are new."""

from kxray.commands.achievable.result import Gain, GainVerdict, Unseen, WithoutLeaks
from kxray.core import InputError, Notice
from kxray.guards.entities import Entities
from kxray.information.ceiling import Assessment, assess
from kxray.information.fitting import fit
from kxray.metrics.table import intervals, metric_named
from kxray.models.problem import Problem

# Judgements, in units like those of R² or AUC.
_RULED_OUT = 0.01  # the most that new columns may hide, if they are to be called of little help
_OPTIMISM = 0.02  # the least by which known entities must score better, for a warning


def gain(problem: Problem, found: Assessment, new: tuple[str, ...]) -> Gain:
    before, after, sampling = fit(problem.without(new)), found.fit, problem.sampling
    metrics = {
        name: sampling.interval(metric_named(name).merit(score - before.metrics[name]))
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


def without_leaks(problem: Problem, warnings: tuple[Notice, ...]) -> WithoutLeaks | None:
    named = {name for warning in warnings if warning.code == "leak" for name in warning.columns}
    leaks = tuple(sorted(named.intersection(problem.inputs.names)))
    if not leaks:
        return None
    found = assess(problem.without(leaks))
    return WithoutLeaks(leaks, found.information, found.metrics)


def unseen(problem: Problem, found: Assessment, entities: Entities) -> Unseen | None:
    """None if new entities are predicted as well: then nothing was learned by heart."""
    try:
        apart = problem.without(filter(None, [entities.identifier])).grouped_by(entities.codes)
    except InputError:  # under --time, too few of them may have earlier rows
        return None
    metrics, name = intervals(fit(apart).metrics, apart.truth), found.deciding_metric
    if name not in metrics:
        return None
    optimism = metric_named(name).sign * (found.metrics[name].reached.value - metrics[name].value)
    if optimism < _OPTIMISM * found.unit(name):
        return None
    return Unseen(entities.columns, metrics, entities.count)
