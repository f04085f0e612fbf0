"""How figures are written for people, and the charts and tables that several reports share."""

from collections.abc import Callable, Sequence

from kxray.core import Estimate, Task, listed
from kxray.metrics.table import Criterion, MetricName, RowLossName, criterion, metric_named
from kxray.reporting.document import LineChart, Paragraph, ReportTable, Series
from kxray.segments.search import Segment
from kxray.stats.decisions import RocPoint


def number(figure: float) -> str:
    """The number as text, with fewer decimals as it grows: 0.123, 12.35, 123.5, 1,235, 1.23e+07."""
    size = abs(figure)
    if size >= 1e7:
        return f"{figure:.2e}"
    decimals = 0 if size >= 1000 else 1 if size >= 100 else 2 if size >= 10 else 3
    return f"{figure:z,.{decimals}f}"


def amount(figure: float) -> str:
    """As `number`, but a nonzero value under 0.01 in size keeps three significant digits.

    It is for quantities in the data's own units, which may be tiny.
    """
    return f"{figure:.3g}" if 0 < abs(figure) < 0.01 else number(figure)


def percent(share: float) -> str:
    return f"{share:z.1%}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def with_interval(estimate: Estimate | None, write: Callable[[float], str] = number) -> str:
    if estimate is None:
        return "undefined"
    return f"{write(estimate.value)} [{write(estimate.low)}, {write(estimate.high)}]"


def about(estimate: Estimate, write: Callable[[float], str]) -> str:
    return f"about {write(estimate.value)} ({write(estimate.low)} to {write(estimate.high)})"


def metric_formatter(metric: MetricName) -> Callable[[float], str]:
    """The function that formats a metric's scores in a table."""
    return amount if metric_named(metric).unit == "target" else number


def metric_prose_formatter(metric: MetricName) -> Callable[[float], str]:
    """The function that formats a metric's scores in a sentence: shares become percentages."""
    return percent if metric_named(metric).unit == "share" else metric_formatter(metric)


def score_phrase(metric: MetricName, figure: float) -> str:
    """A score in words, as in "an AUC of 0.910", or "87.0% accuracy"."""
    named, written = metric_named(metric), metric_prose_formatter(metric)(figure)
    if named.unit == "share" and named.higher_is_better:
        return f"{written} {named.label}"
    is_spelled_out = named.label[0] in "aAFMR" and metric != "mase"
    return f"{'an' if is_spelled_out else 'a'} {named.label} of {written}"


def loss_name(name: RowLossName, task: Task) -> str:
    own = {"misranking": "misranking", "squared_log": "squared log error"}
    return own.get(name) or criterion_name(name, task)


def counted(count: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def criterion_name(name: Criterion, task: Task) -> str:
    return criterion(name, task).label


def criterion_formatter(name: Criterion) -> Callable[[float], str]:
    return share if is_share(name) else stable_amount


def is_share(name: Criterion) -> bool:
    return criterion(name, "classification").unit == "share"


def stable_amount(figure: float) -> str:
    """As `amount`, rounded to 12 digits first so that the order of summing cannot change it."""
    return amount(float(f"{figure:.12g}"))


def share(figure: float) -> str:
    """A percentage that does not round a rare event to none, or to all."""
    figure = round(figure, 12)
    if 0 < abs(figure) < 0.001:
        return f"{100 * figure:.2g}%"
    return f"{figure:.3%}" if 0.999 < figure < 1 else percent(figure)


def strongest_hint(names: Sequence[str]) -> Paragraph:
    inputs, are = ("inputs", "are") if names[1:] else ("input", "is")
    return Paragraph(
        f"Check that the strongest {inputs}, {listed(names)}, {are} known at the time of "
        "predicting. A column that is partly filled in after the outcome would inflate the scores "
        "unnoticed."
    )


def roc_series(label: str, points: Sequence[RocPoint]) -> Series:
    return Series(label, [point.fpr for point in points], [point.tpr for point in points])


def roc_chart(title: str, series: Sequence[Series]) -> LineChart:
    return LineChart(title, "false positive rate", "true positive rate", series, unit_square=True)


def segment_table(segments: Sequence[Segment], title: str, measure: str) -> ReportTable:
    """A report table of subgroups: each one's rule, size, and mean difference inside and outside.

    `measure` is the header of the column of means inside the subgroups.
    """
    rows = [
        (s.rule, f"{s.rows:,}", with_interval(s.difference, amount), amount(s.elsewhere))
        for s in segments
    ]
    note = "Found on half the rows; confirmed and measured on the other half."
    return ReportTable(("segment", "rows", measure, "elsewhere"), rows, title, note)
