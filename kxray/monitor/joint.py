"""The mutual information between all of a table's inputs and its target, by number of rows."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from kxray.core import Estimate, InputError, Ints, Options, Task
from kxray.data.outcomes import Classes, Numbers, Target
from kxray.information.problem import Problem, prepare
from kxray.information.univariate import univariate_information
from kxray.metrics.requests import why_undefined_for_target
from kxray.metrics.table import intervals, metric_named
from kxray.monitor.record import ColumnProfile, StoredCurvePoint
from kxray.monitor.table import MonitoredTable
from kxray.stats.hashing import random_frame_order

MOST_ROWS = 20_000  # bounds the time of a nightly check
_SMALLEST_CURVE_SIZE = 100


def inputs_among(profiles: Iterable[ColumnProfile], predictions: Collection[str]) -> list[str]:
    """The names of the columns from which the learners predict the target.

    Dates are left out, since their information depends on the time span that a table covers.
    """
    usable = (p.name for p in profiles if p.has_bins and p.kind != "datetime")
    return [name for name in usable if name not in predictions]


def problem_of(
    monitored: MonitoredTable, inputs: Sequence[str], task: Task, rows: int, options: Options
) -> Problem | None:
    """The problem of predicting the target from `inputs`, on a random sample of the table.

    The sample has up to `rows` distinct rows whose target is not blank. The result is None if
    `prepare` rejects the sample as unfit for learning.
    """
    frame = monitored.frame
    taken = np.sort(_shuffled_labelled_rows(monitored, str(options.target), options.seed)[:rows])
    whole = replace(monitored.dataset, inputs=frame[list(inputs)])
    target = _target(frame[str(options.target)].iloc[taken], task, options.positive)
    # A metric that the baseline's rows defined may be undefined on these. It is dropped, so that
    # the check can still run.
    asked = tuple(
        name for name in options.metric if not why_undefined_for_target(metric_named(name), target)
    )
    try:
        return prepare(whole.take(taken, target), replace(options, metric=asked))
    except InputError:
        return None


def measure(problem: Problem) -> StoredCurvePoint:
    """One point of a learning curve, from fitting fast models to the problem.

    It has their held-out scores, and the estimated mutual information with the target, in nats, of
    all inputs together and of each text column alone.
    """
    texts = (
        univariate_information(problem.only(problem.inputs.free_text))
        if problem.inputs.free_text
        else {}
    )
    fitted, truth = problem.fit(light=True), problem.truth
    information, scores = fitted.information, intervals(fitted.metrics, truth)
    return StoredCurvePoint(
        rows=len(problem.order),
        information=round(information.value, 5),
        standard_error=round(problem.sampling.standard_error(information), 5),
        metrics={
            n: (e.value, e.low, e.high) for n, e in scores.items() if n in truth.requested_metrics
        },
        texts={n: (round(e.value, 5), round(e.low, 5), round(e.high, 5)) for n, e in texts.items()},
    )


def learning_curve(
    monitored: MonitoredTable, inputs: Sequence[str], task: Task, options: Options
) -> tuple[StoredCurvePoint, ...]:
    """The mutual information of all inputs with the target, estimated at doubling sample sizes.

    The smallest sample comes first. The largest has all distinct rows with a known target, up to
    `MOST_ROWS`. A later table can then be compared with the estimate for its own number of rows.
    """
    top = min(len(_shuffled_labelled_rows(monitored, str(options.target), options.seed)), MOST_ROWS)
    sizes = [top >> halvings for halvings in range(top.bit_length())]
    wanted = [size for size in reversed(sizes) if size >= _SMALLEST_CURVE_SIZE or size == top]
    problems = (problem_of(monitored, inputs, task, size, options) for size in wanted)
    return tuple(measure(problem) for problem in problems if problem)


def information_at(curve: Sequence[StoredCurvePoint], rows: float) -> tuple[float, float]:
    """The information and its standard error at `rows`, interpolated in log rows.

    Beyond the largest size, the last segment's slope continues if it is positive.
    """
    sizes = np.log2([point.rows for point in curve])
    values = [point.information for point in curve]
    slope = max(values[-1] - values[-2], 0) if len(curve) > 1 else 0.0
    at = math.log2(rows)
    value = np.interp(at, sizes, values) + slope * max(at - sizes[-1], 0)
    return float(value), float(np.interp(at, sizes, [point.standard_error for point in curve]))


def scores_at(
    curve: Sequence[StoredCurvePoint], rows: float, of: Literal["metrics", "texts"] = "metrics"
) -> dict[str, Estimate]:
    """The learning curve's estimates at a sample size of `rows`, interpolated in log rows.

    They are the scores by metric or, if `of` is "texts", each text column's mutual information with
    the target. Outside the curve's range of sizes, the values at its nearer end are returned.
    """
    scores = {}
    for name in getattr(curve[-1], of) if curve else ():
        points = {p.rows: stored[name] for p in curve if name in (stored := getattr(p, of))}
        sizes, ends = np.log2(list(points)), np.array(list(points.values()))
        scores[name] = Estimate(*(np.interp(math.log2(rows), sizes, end) for end in ends.T))
    return scores


def _shuffled_labelled_rows(monitored: MonitoredTable, target: str, seed: int) -> Ints:
    """The positions of the distinct labelled rows, shuffled with each group's kept together."""
    rows = random_frame_order(monitored.frame, seed)
    rows = rows[monitored.frame[target].notna().to_numpy()[rows]]
    if monitored.copies is not None:
        rows = rows[~pd.Index(monitored.copies[rows]).duplicated()]
    if (groups := monitored.dataset.groups) is not None:
        group_order = np.random.default_rng(seed).permutation(groups.max() + 1)
        rows = rows[np.argsort(group_order[groups[rows]], kind="stable")]
    return rows


def _target(column: pd.Series, task: Task, positive_label: str | None) -> Target:
    if task == "regression":
        return Numbers(str(column.name), column.to_numpy(float))
    classes = column.cat.remove_unused_categories().cat
    labels = tuple(classes.categories)
    positive = int(labels[0] != positive_label) if len(labels) == 2 else None
    return Classes(str(column.name), classes.codes.to_numpy(np.int64), labels, positive)
