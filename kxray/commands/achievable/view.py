"""The report of `achievable`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kxray.commands.achievable.charts import curve_chart, scores_chart
from kxray.commands.achievable.result import AchievableResult, AsGiven
from kxray.commands.achievable.sentences import headline, is_no_better, related_reports
from kxray.core import listed
from kxray.information.ceiling import MetricRange
from kxray.metrics.table import MetricName, metric_named
from kxray.reporting import series
from kxray.reporting.document import Bar, Block, Document, Paragraph, ReportTable
from kxray.reporting.free_text import ceiling_caveat, word_tables
from kxray.reporting.precautions import as_given_clause
from kxray.reporting.two_tables import shift_paragraph
from kxray.reporting.wording import (
    amount,
    counted,
    metric_formatter,
    number,
    strongest_hint,
    with_interval,
)

_MOST_FORECAST_METRICS = 3  # more would not fit the width of a terminal
_SCORED_ROWS = {
    "random": "held-out rows",
    "group": "held-out groups",
    "time": "later rows",
    "test": "the test rows",
}


def view(result: AchievableResult) -> Document:
    blocks: list[Block] = [scores_table(result), *ceiling_caveat(result.run), *_gains(result)]
    if not result.horizon:
        blocks.append(_information(result))
    blocks += _further_figures(result, list(result.metrics))
    blocks += [*word_tables(result.words), scores_chart(result), curve_chart(result)]
    if result.strongest and not is_no_better(result):
        blocks.append(strongest_hint(result.strongest))
    if path := result.run.options.save_predictions:
        which = "test table's predictions" if result.test else "held-out predictions"
        blocks.append(Paragraph(f"The {which} are in {path}."))
    return Document(f"Achievable: {result.target}", headline(result), blocks)


def page_section(result: AchievableResult) -> Iterator[Block]:
    """Yields the tables and charts on achievable scores for the page that `kxray report` writes."""
    metrics = _main_metrics(result)
    rows_scored = _SCORED_ROWS[result.split.kind]
    note = (
        f"The baseline {_baseline_meaning(result)}. Reached is what the models of kxray, the tool "
        f"that made this page, scored on {rows_scored}, which they had not learned from. The "
        "ceiling is the estimated best score of any model with unlimited rows. The bar runs "
        "from the baseline to a perfect score, solid up to reached and striped up to the ceiling."
    )
    yield replace(main_scores_table(result), title="", note=note)
    yield from ceiling_caveat(result.run, hint="")
    yield from _gains(result, metrics)
    yield from (scores_chart(result), curve_chart(result))
    yield from _further_figures(replace(result, as_given=None), metrics)


def main_scores_table(result: AchievableResult) -> ReportTable:
    shown = {metric: result.metrics[metric] for metric in _main_metrics(result)}
    return replace(scores_table(replace(result, metrics=shown)), note="")


def _main_metrics(result: AchievableResult) -> list[MetricName]:
    """The headline metric, then any others that the user asked for."""
    return list(dict.fromkeys([result.headline_metric, *result.run.options.metric]))


def _further_figures(result: AchievableResult, metrics: Sequence[MetricName]) -> list[Block]:
    blocks: list[Block] = []
    if result.forecast:
        blocks.append(_forecasts(result, metrics))
    if horizon := result.horizon:
        blocks += [series.series_summary(horizon), series.naive_table(horizon, metrics)]
        blocks += series.track_charts(horizon, result.target)
    blocks += (block for tables in related_reports(result) for block in tables.blocks())
    if result.test:
        blocks.append(shift_paragraph(result.test.shift))
    if result.as_given:
        blocks.append(_as_given(result, result.as_given, metrics))
    if result.unseen and not result._findings.held_out_entities:
        blocks.append(_by_entities(result, metrics))
    return blocks


def scores_table(result: AchievableResult) -> ReportTable:
    summary = result.run.input
    inputs = sum(column.role == "input" for column in summary.columns)
    title = f"{result.task.capitalize()}, {counted(summary.rows_used, 'row')}, "
    title += counted(inputs, "input")
    if known := result.run.options.known:
        title += f" (known ahead: {', '.join(known)})"
    if result.positive is not None:
        title += f", positive class '{result.positive}'"
    rows: list[list[str | Bar]] = [
        [
            metric_named(metric).label,
            metric_formatter(metric)(scores.baseline.value),
            with_interval(scores.reached, metric_formatter(metric)),
            with_interval(scores.ceiling, metric_formatter(metric)),
            _bar(metric, scores),
        ]
        for metric, scores in result.metrics.items()
    ]
    level = f"{100 * result.run.options.confidence:g}%"
    rows_scored = _SCORED_ROWS[result.split.kind]
    baseline = _baseline_meaning(result)
    note = (
        f"The baseline {baseline}. Reached is kxray's score on {rows_scored}, and the ceiling "
        f"an estimate of the best possible. Brackets are {level} intervals, and bars run from the "
        "baseline to a perfect score."
    )
    if not is_no_better(result):
        weights = (f"{each.name} {each.weight:.0%}" for each in result.learners)
        note += f" Learners: {', '.join(weights)}."
    for metric, scores in result.metrics.items():
        if scores.threshold is not None:
            note += (
                f" For {metric_named(metric).label}, training rows set the threshold at a "
                f"probability of {amount(scores.threshold)}."
            )
    if result.top_is_open:
        note += " A far larger table may reveal patterns that beat the ceiling's interval."
    return ReportTable(["", "baseline", "reached", "ceiling", ""], rows, title, note)


def _baseline_meaning(result: AchievableResult) -> str:
    return "is the best naive forecast" if result.horizon else "uses no inputs"


def _bar(metric: MetricName, scores: MetricRange) -> Bar:
    start = scores.baseline.value
    span = metric_named(metric).perfect - start
    filled, reach = (
        min(max((score.value - start) / span, 0), 1) if span else 0
        for score in (scores.reached, scores.ceiling)
    )
    return Bar(filled, reach)


def _as_given(
    result: AchievableResult, as_given: AsGiven, metrics: Sequence[MetricName]
) -> ReportTable:
    rows = [
        [
            metric_named(metric).label,
            *(with_interval(each.reached, metric_formatter(metric)) for each in (scores, given)),
        ]
        for metric, scores in result.metrics.items()
        if metric in metrics and (given := as_given.metrics.get(metric))
    ]
    note = f"The scores as given are those of a quick fit {as_given_clause(result._findings)}."
    return ReportTable(["Reached", "cautious", "as given"], rows, note=note)


def _by_entities(result: AchievableResult, metrics: Sequence[MetricName]) -> ReportTable:
    assert result.unseen
    rows = [
        [
            metric_named(metric).label,
            *(
                with_interval(each, metric_formatter(metric))
                for each in (result.metrics[metric].reached, new)
            ),
        ]
        for metric, new in result.unseen.metrics.items()
        if metric in metrics
    ]
    return ReportTable(["Reached on", "more rows of these entities", "new entities"], rows)


def _forecasts(result: AchievableResult, metrics: Sequence[MetricName]) -> ReportTable:
    shown = list(dict.fromkeys([result.headline_metric, *metrics]))[:_MOST_FORECAST_METRICS]
    rows = [
        [
            f"{each.rows:,}",
            *(with_interval(each.metrics[name], metric_formatter(name)) for name in shown),
        ]
        for each in result.forecast
    ]
    is_far = max(each.rows for each in result.forecast) > result.projection[-1].rows
    note = "Forecasts for so many rows are untested, and more likely too low than too high."
    header = ["rows", *(metric_named(name).label for name in shown)]
    return ReportTable(header, rows, "Forecast for larger tables", note if is_far else "")


def _information(result: AchievableResult) -> ReportTable:
    information, figures = result.mutual_information, result.generalized
    shown = (
        f"at least {number(information.low)}"
        if result._is_saturated
        else with_interval(information)
    )
    rows = [
        ["mutual information", shown, "nats"],
        ["target entropy", with_interval(result.target_entropy), "nats"],
        ["generalized R²", with_interval(figures.r2), "not the ordinary R²"],
    ]
    if figures.rmse:
        rmse = with_interval(figures.rmse, amount)
        rows.append(["generalized RMSE", rmse, "if errors were normal"])
    if figures.accuracy:
        rows.append(
            ["accuracy bound", with_interval(figures.accuracy), "a loose limit, seldom reachable"]
        )
    rows.append(["log-likelihood", with_interval(figures.log_likelihood), "per row"])
    return ReportTable(["Information", "estimate", ""], rows, align="lrl")


def _gains(
    result: AchievableResult, metrics: Sequence[MetricName] | None = None
) -> Iterator[ReportTable]:
    """Yields a table of the gain from the --new columns in each of `metrics`, if --new was given.

    If `metrics` is None, it shows every metric and the gain in mutual information.
    """
    if not (gain := result.gain):
        return
    rows = [
        [metric_named(metric).label, with_interval(gain.metrics[metric], metric_formatter(metric))]
        for metric in metrics or gain.metrics
    ]
    if metrics is None:
        rows.append(["mutual information, in nats", with_interval(gain.mutual_information)])
    yield ReportTable(["", "gain (positive is better)"], rows, f"Adding {listed(gain.columns)}")
