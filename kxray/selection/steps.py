"""Turns the steps of a forward selection into the reported gains and substitute columns.

The search uses light fits, which are fast and approximate. Their figures are rescaled to agree with
the full fit of the selected columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Estimate, Floats
from kxray.information.ceiling import Assessment
from kxray.information.generalized import Generalized, TargetScale
from kxray.metrics.table import MetricName, intervals, metric_named
from kxray.metrics.truth import Truth
from kxray.selection.constants import SELECTION
from kxray.selection.search import Basis, PathStep
from kxray.selection.trials import Trials
from kxray.stats.sampling import Statistic

_Scores = dict[MetricName, Statistic]


def substitutes(trials: Trials, path: Sequence[PathStep], position: int) -> tuple[str, ...]:
    """The unselected columns that could replace `path[position].column`, most associated first.

    A column qualifies if it is nearly a copy of the selected one, or if it is associated with it
    and achieves most of the same gain in information when fitted instead.
    """
    step, chosen = path[position], [entry.column for entry in path]
    ratios = trials.correlation_ratios(step.column)
    related = [name for name in ratios if ratios[name] > SELECTION.related and name not in chosen]
    related.sort(key=lambda name: -ratios[name])
    before = chosen[:position]
    start = trials.nats(before)
    enough = start + SELECTION.substitute_gain * (step.information.value - start)
    names, fits = [], 0
    for name in related:
        if ratios[name] > SELECTION.near_copy or name in trials.duplicates(step.column):
            names.append(name)
        elif step.basis == "clear":  # any other gain is too unsure to be compared
            if not trials.was_run([*before, name]):
                if ratios[name] < SELECTION.worth_a_fit or fits == SELECTION.substitute_fits:
                    continue
                fits += 1
            if trials.nats([*before, name]) >= enough:
                names.append(name)
    return tuple(names)


@dataclass(frozen=True)
class Step:
    """One column's gain, and the cumulative figures of all columns up to and including it."""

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
    path: Sequence[PathStep],
    substitutes: Sequence[tuple[str, ...]],
    full: Assessment | None,
    previous: _Scores,
    truth: Truth,
    scale: TargetScale,
) -> tuple[Step, ...]:
    """The reported steps, each with its gain and the cumulative information and scores.

    They are rescaled so that the selected columns' total equals that of the `full` fit.
    `substitutes` has an entry for each selected column. `previous` holds the scores with no
    columns.
    """
    last, most = len(substitutes) - 1, scale.most_information
    measured = np.maximum.accumulate([0.0, *(step.information.value for step in path)])[1:]
    anchor = full.information.value if full else measured[last] if last >= 0 else 0
    totals = _rescaled(measured, last, anchor).clip(0, most)
    sampling, steps = truth.sampling, list[Step]()
    for at, (step, total) in enumerate(zip(path, totals, strict=True)):
        before = totals[at - 1] if at else 0.0
        gained = step.information - path[at - 1].information if at else step.information
        running = _recentred(sampling.interval(step.information), total).clip(0, most)
        scores = step.metrics
        if full and at >= last:
            running = full.information if at == last else running
            scores = _shifted(full.fit.metrics, path[last].metrics, scores)
        gain = _recentred(sampling.interval(gained), total - before).clip(0, most - before)
        gain = gain if at else running
        steps.append(
            Step(
                column=step.column,
                basis=_as_shown(step.basis, gain),
                gain=gain,
                generalized_gain=_increments(scale, before, gain),
                mutual_information=running,
                generalized=scale.figures(running),
                metrics=intervals(scores, truth),
                substitutes=substitutes[at] if at <= last else (),
                metric_gain=_metric_gain(truth, step.metrics, previous),
            )
        )
        previous = step.metrics
    return tuple(steps)


def _as_shown(basis: Basis, gain: Estimate) -> Basis:
    """The reason to report for adding a column, made consistent with the interval of its `gain`.

    A `basis` of "clear" or "faint" becomes "clear" if the interval lies above 0, and otherwise
    "faint". Any other is returned unchanged.
    """
    if basis not in ("clear", "faint"):
        return basis
    return "clear" if gain.low > 0 else "faint"


def _metric_gain(truth: Truth, after: _Scores, before: _Scores) -> Estimate | None:
    """The step's improvement in the leading metric, or None if there is no such metric.

    Both scores come from light fits, so the last step is not credited with the full fit's
    advantage.
    """
    if (name := next(iter(truth.leading_metrics), None)) is None:
        return None
    return truth.sampling.interval(metric_named(name).signed_score(after[name] - before[name]))


def unfitted_steps(
    names: Sequence[str], before: Step, most_gain: float, scale: TargetScale
) -> tuple[Step, ...]:
    """Steps for columns that were ranked but not fitted, each with a gain of 0.

    The upper bound of each gain, and of their sum, is `most_gain`.
    """
    so_far = before.mutual_information
    running = replace(so_far, high=so_far.high + most_gain).clip(0, scale.most_information)
    gain = Estimate(0, 0, min(most_gain, running.high - running.value))
    increments, figures = _increments(scale, running.value, gain), scale.figures(running)
    return tuple(
        Step(name, "noise", gain, increments, running, figures, before.metrics, ())
        for name in names
    )


def _shifted(full: _Scores, light: _Scores, later: _Scores) -> _Scores:
    """The estimated scores of a full fit with more columns: `full` + (`later` − `light`).

    `full` and `light` are the full and the approximate fit of the selected columns, and `later` is
    the approximate fit with the further columns. Scores are clipped to their metric's range.
    """
    shifted = {}
    for metric, score in full.items():
        value = score.value + later[metric].value - light[metric].value
        shifted[metric] = replace(score, value=float(np.clip(value, *metric_named(metric).bounds)))
    return shifted


def _rescaled(totals: Floats, last: int, anchor: float) -> Floats:
    """The cumulative information, rescaled so that the total at `last` equals `anchor`.

    `anchor` is the full fit's information. A light fit underestimates large totals most, so early
    totals are changed least. Totals after `last` keep their difference from it.
    """
    reached = totals[last] if last >= 0 else 0.0
    head = np.zeros(last + 1)
    if reached > 0:
        head = totals[: last + 1] * (anchor / reached) ** (totals[: last + 1] / reached)
    head[last:] = anchor
    head = np.maximum.accumulate(np.minimum(head, anchor))
    return np.concatenate([head, totals[last + 1 :] - reached + anchor])


def _recentred(measured: Estimate, value: float) -> Estimate:
    """An estimate of `value`, with the interval of `measured` widened on one side.

    The bound on the side of `value` moves by `value` − `measured.value`, and the other stays.
    """
    shift = value - measured.value
    return Estimate(value, measured.low + min(shift, 0), measured.high + max(shift, 0))


def _increments(scale: TargetScale, before: float, gain: Estimate) -> Generalized:
    """The improvement in generalized R², RMSE and related figures from a gain in information.

    The information rises from `before` to `before` + `gain`, both in nats.
    """
    changes = scale.map_figures(
        lambda of: gain.map(lambda nats: abs(of(before + nats) - of(before)))
    )
    return replace(changes, log_likelihood=gain)
