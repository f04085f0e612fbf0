"""From the light fits of a search to its steps: gains that add up, and substitutes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Estimate, Floats
from kxray.information.ceiling import Assessment
from kxray.information.generalized import Generalized, TargetScale
from kxray.metrics.table import MetricName, intervals, metric_named
from kxray.metrics.truth import Truth
from kxray.selection.search import Basis, Taken
from kxray.selection.trials import Trials
from kxray.stats.sampling import Statistic

# Judgements, which benchmarks/selection.py checks as a set.
# Shares of the chosen column's variation that another accounts for:
_RELATED, _WORTH_A_FIT, _NEAR_COPY = 0.2, 0.4, 0.95
_MOST_FITS = 2
_ENOUGH_OF_THE_GAIN = 0.8


def substitutes(trials: Trials, path: Sequence[Taken], position: int) -> tuple[str, ...]:
    """Near copies, and related columns that in its place bring most of its gain; closest first."""
    step, chosen = path[position], [taken.column for taken in path]
    likeness = trials.likeness(step.column)
    related = [name for name, share in likeness.items() if share > _RELATED and name not in chosen]
    related.sort(key=lambda name: -likeness[name])
    before = chosen[:position]
    start = trials.nats(before)
    enough = start + _ENOUGH_OF_THE_GAIN * (step.information.value - start)
    found, fits = [], 0
    for name in related:
        if likeness[name] > _NEAR_COPY or name in trials.twins(step.column):
            found.append(name)
        elif step.basis == "clear":  # any other gain is too unsure to be compared
            if not trials.was_run([*before, name]):
                if likeness[name] < _WORTH_A_FIT or fits == _MOST_FITS:
                    continue
                fits += 1
            if trials.nats([*before, name]) >= enough:
                found.append(name)
    return tuple(found)


@dataclass(frozen=True)
class Step:
    """A column's gain, then the running figures of all columns up to it."""

    column: str
    basis: Basis
    gain: Estimate
    generalized_gain: Generalized
    mutual_information: Estimate
    generalized: Generalized
    metrics: dict[MetricName, Estimate]  # reached on held-out rows
    substitutes: tuple[str, ...]
    metric_gain: Estimate | None = None  # in the first --metric; above 0 where it gets better


def running_figures(
    path: Sequence[Taken],
    substitutes: Sequence[tuple[str, ...]],
    full: Assessment | None,
    previous: dict[MetricName, Statistic],
    truth: Truth,
    scale: TargetScale,
) -> tuple[Step, ...]:
    """`substitutes` has an entry for each selected column, and `full` assesses those columns.

    `previous` are the scores with none.
    """
    last, most = len(substitutes) - 1, scale.most_information
    measured = np.maximum.accumulate([0.0, *(taken.information.value for taken in path)])[1:]
    anchor = full.information.value if full else measured[last] if last >= 0 else 0
    totals = _anchored(measured, last, anchor).clip(0, most)
    sampling, steps = truth.sampling, list[Step]()
    for at, (taken, total) in enumerate(zip(path, totals, strict=True)):
        before = totals[at - 1] if at else 0.0
        gained = taken.information - path[at - 1].information if at else taken.information
        running = _moved(sampling.interval(taken.information), total).clip(0, most)
        scores = taken.metrics
        if full and at >= last:
            running = full.information if at == last else running
            scores = _carried_on(full.fit.metrics, path[last].metrics, scores)
        gain = _moved(sampling.interval(gained), total - before).clip(0, most - before)
        gain = gain if at else running
        steps.append(
            Step(
                column=taken.column,
                basis=_as_shown(taken.basis, gain),
                gain=gain,
                generalized_gain=_increments(scale, before, gain),
                mutual_information=running,
                generalized=scale.figures(running),
                metrics=intervals(scores, truth),
                substitutes=substitutes[at] if at <= last else (),
                metric_gain=_metric_gain(truth, taken.metrics, previous),
            )
        )
        previous = taken.metrics
    return tuple(steps)


def _as_shown(basis: Basis, gain: Estimate) -> Basis:
    """The search judged by light fits, but a step is marked by the gain that is reported."""
    if basis not in ("clear", "faint"):
        return basis
    return "clear" if gain.low > 0 else "faint"


def _metric_gain(
    truth: Truth, after: dict[MetricName, Statistic], before: dict[MetricName, Statistic]
) -> Estimate | None:
    """Between light fits, so that the last step is not credited with the full engine's lead."""
    if (name := next(iter(truth.leading_metrics), None)) is None:
        return None
    return truth.sampling.interval(metric_named(name).signed_score(after[name] - before[name]))


def unfitted_steps(
    names: Sequence[str], before: Step, most_gain: float, scale: TargetScale
) -> tuple[Step, ...]:
    """Steps that show no gain, and that may together hold up to `most_gain`."""
    so_far = before.mutual_information
    running = replace(so_far, high=so_far.high + most_gain).clip(0, scale.most_information)
    gain = Estimate(0, 0, min(most_gain, running.high - running.value))
    increments, figures = _increments(scale, running.value, gain), scale.figures(running)
    return tuple(
        Step(name, "noise", gain, increments, running, figures, before.metrics, ())
        for name in names
    )


def _carried_on(
    full: dict[MetricName, Statistic],
    light: dict[MetricName, Statistic],
    later: dict[MetricName, Statistic],
) -> dict[MetricName, Statistic]:
    """The full engine's scores, changed by as much as the light fits' have since."""
    carried = {}
    for metric, score in full.items():
        value = score.value + later[metric].value - light[metric].value
        carried[metric] = replace(score, value=float(np.clip(value, *metric_named(metric).bounds)))
    return carried


def _anchored(totals: Floats, last: int, anchor: float) -> Floats:
    """Rising totals, stretched so that the one at `last` is the full engine's.

    A light fit falls short by more the more there is to learn, so early totals move least.
    Totals after `last` keep their distance from it.
    """
    reached = totals[last] if last >= 0 else 0.0
    head = np.zeros(last + 1)
    if reached > 0:
        head = totals[: last + 1] * (anchor / reached) ** (totals[: last + 1] / reached)
    head[last:] = anchor
    head = np.maximum.accumulate(np.minimum(head, anchor))
    return np.concatenate([head, totals[last + 1 :] - reached + anchor])


def _moved(measured: Estimate, value: float) -> Estimate:
    """The interval is widened to hold the new value, and keeps the margin on that side."""
    shift = value - measured.value
    return Estimate(value, measured.low + min(shift, 0), measured.high + max(shift, 0))


def _increments(scale: TargetScale, before: float, gain: Estimate) -> Generalized:
    """How much better each generalized figure gets; for the RMSE, how much lower."""
    found = scale.each(lambda of: gain.map(lambda nats: abs(of(before + nats) - of(before))))
    return replace(found, log_likelihood=gain)
