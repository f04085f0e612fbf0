"""The charts of `achievable`."""

from kxray.commands.achievable.result import AchievableResult
from kxray.core import Estimate
from kxray.metrics.table import metric_named
from kxray.reporting.document import IntervalChart, LineChart, Series


def scores_chart(result: AchievableResult) -> IntervalChart:
    metric = result.headline_metric
    scores = result.metrics[metric]
    baseline = Estimate(*[scores.baseline.value] * 3)
    points = [("baseline", baseline), ("reached", scores.reached), ("ceiling", scores.ceiling)]
    if result.unseen and not result._findings.held_out_entities:
        points.append(("reached on new entities", result.unseen.metrics[metric]))
    return IntervalChart("Baseline, reached and ceiling", metric_named(metric).label, points)


def curve_chart(result: AchievableResult) -> LineChart:
    """A chart of the learning curve: the held-out score against the number of rows in the table.

    Each fit trains on only part of a table, so the training sizes are rescaled to make the largest
    equal the number of rows used. The chart also shows the extrapolated scores, the best achievable
    score and any goal.
    """
    goal, used = result.goal, result.run.input.rows_used
    metric, curve = result.headline_metric, result.learning_curve
    sizes = [used * point.rows / curve[-1].rows for point in curve]
    ahead = {used: result.metrics[metric].reached}
    ahead |= {f.rows: f.metrics[metric] for f in (*result.projection, *result.forecast)}
    later = sorted(rows for rows in ahead if rows >= used)
    ends = [min(*sizes, *ahead), max(*later, goal.rows.value if goal and goal.rows else 0)]
    series = [
        Series.banded("reached", sizes, [point.metrics[metric] for point in curve]),
        Series.banded("forecast", later, [ahead[rows] for rows in later], "line"),
        Series("ceiling", ends, [result.metrics[metric].ceiling.value] * 2, style="dashed"),
    ]
    if goal:
        series.append(Series("goal", ends, [goal.value] * 2, style="dashed"))
    if asked := [each.rows for each in result.forecast]:
        series.append(
            Series("sizes asked for", asked, [ahead[n].value for n in asked], style="points")
        )
    return LineChart(
        "Learning curve: the score by the number of rows",
        "rows",
        metric_named(metric).label,
        series,
        log_x=True,
    )
