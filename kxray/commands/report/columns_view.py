"""The section of the report's page on the columns that matter, and on why they do."""

from collections.abc import Iterator, Sequence

from kxray.commands.achievable.result import AchievableResult
from kxray.commands.report.column_effects import ColumnEffect
from kxray.commands.select import view as selection
from kxray.commands.select.result import SelectResult
from kxray.core import listed
from kxray.metrics.table import MetricName, metric_named
from kxray.reporting.document import Bar, Block, IntervalChart, Paragraph, ReportTable
from kxray.reporting.free_text import word_tables
from kxray.reporting.wording import metric_prose_formatter

MOST_COLUMNS = 10
_MOST_CHARTS = 4


def section(
    search: SelectResult, ceiling: AchievableResult | None, effects: Sequence[ColumnEffect]
) -> Iterator[Block]:
    yield Paragraph(summary(search))
    if search.selected:
        yield _in_order(search, ceiling)
    if search.lags:
        yield selection.lag_table(search.lags)
    if charted := [effect for effect in effects if len(effect.levels) > 1][:_MOST_CHARTS]:
        yield Paragraph(
            f"Each chart shows '{search.target}' against one column, and the dashed line is the "
            "figure for all rows. A column with a flat chart helps only together with others.",
            "faint",
        )
        yield from (_chart(search.target, effect) for effect in charted)
    yield from word_tables(search.words)


def summary(search: SelectResult) -> str:
    """Sentences that name the selected columns, or say that there is none."""
    target, count, total = f"'{search.target}'", len(search.selected), len(search.univariate)
    limit = " The search was cut short at the limit that was set." * (search.stop == "limit")
    if search.horizon:
        return " ".join(selection.forecast_sentences(search)) + limit
    if not count:
        if search.remainder and search.remainder.low:
            return f"The columns help to predict {target} together, but none stands out.{limit}"
        return f"No column was shown to help in predicting {target}.{limit}"
    names = listed(search.selected, most=8)
    if count == total:
        return f"{'All the columns were' if count > 1 else 'One column was'} selected: {names}."
    were = "were" if count > 1 else "was"
    others = limit or " No other column made a clear difference on top of that."
    return f"{count:,} of the {total:,} columns {were} selected: {names}.{others}"


def _in_order(search: SelectResult, ceiling: AchievableResult | None) -> ReportTable:
    steps = search.steps[: len(search.selected)]
    metric: MetricName = next(iter(steps[0].metrics))
    if ceiling and ceiling.headline_metric in steps[0].metrics:
        metric = ceiling.headline_metric
    write, scores = metric_prose_formatter(metric), [step.metrics[metric].value for step in steps]
    start = ceiling.metrics[metric].baseline.value if ceiling else scores[0]
    total, before = (scores[-1] - start) or 1, [start, *scores]
    rows: list[list[str | Bar]] = [
        [f"{at + 1}. {step.column}", write(scores[at]), Bar((scores[at] - before[at]) / total)]
        for at, step in enumerate(steps[:MOST_COLUMNS])
    ]
    note = (
        "Each score is for that column together with those above it, and small differences are "
        "chance. The bar shows how much the column improves the score."
    )
    if more := len(steps) - len(rows):
        note += f" {more:,} more were selected."
    header = ["column", f"{metric_named(metric).label} so far", ""]
    return ReportTable(header, rows, "In the order of selection", note)


def _chart(target: str, effect: ColumnEffect) -> IntervalChart:
    subject, axis, scale = f"'{target}'", f"average {target}", 1
    if effect.shown_class is not None:
        axis, scale = f"% of rows where {target} is {effect.shown_class}", 100
        subject += f" = '{effect.shown_class}'"
    points = [(each.name, each.mean.map(lambda mean: scale * mean)) for each in effect.levels]
    return IntervalChart(f"{subject} by '{effect.column}'", axis, points, scale * effect.overall)
