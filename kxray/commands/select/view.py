"""What `select` and `explain` both show."""

import math
from collections.abc import Iterator, Sequence

from kxray.commands.select.result import Selection, SelectResult
from kxray.core import Estimate, listed
from kxray.core.errors import joined_with_and
from kxray.forecasting.lags import Lag
from kxray.information.generalized import Generalized
from kxray.metrics.table import MetricName, metric_named
from kxray.reporting import series, wording
from kxray.reporting.document import (
    Bar,
    Block,
    Cell,
    Document,
    IntervalChart,
    LineChart,
    Paragraph,
    ReportTable,
    Series,
)
from kxray.reporting.free_text import word_tables
from kxray.reporting.precautions import precaution_sentences
from kxray.reporting.related_tables import table_reports
from kxray.reporting.wording import counted, number, with_interval
from kxray.selection.search import Basis
from kxray.selection.steps import Step

_UNIVARIATE_SHOWN, _CHARTED = 8, 25  # columns in a summary, and in a chart
_SHORTEST_SCALE = 0.05  # nats; noise should not fill a bar
_SHOWN: tuple[MetricName, ...] = ("r2", "rmse", "accuracy", "auc", "log_loss")
_MARKS: dict[Basis, tuple[str, str]] = {
    "kept": ("k", "kept on request"),
    "together": ("&", "works only together with a neighbouring step"),
    "faint": ("~", "its own gain could be chance, but the remaining columns held information"),
    "drift": ("t", "predicts the drift over time, which raises R² more than the information"),
    "noise": ("-", "ranked after the selection stopped, and not selected"),
}


def view(result: SelectResult) -> Document:
    title = f"Which columns carry '{result.target}'"
    sentences = [headline(result), *precaution_sentences(result._findings)]
    shown, options = list(blocks(result)), result.run.options
    for tables in table_reports(result.related, result.alone, result.deciding_metric):
        sentences += tables.sentences()
        shown += tables.blocks()
    if options.save_table:
        shown.append(Paragraph(f"The table with the selected columns is in {options.save_table}."))
    if options.save_sql:
        shown.append(
            Paragraph(f"The query that adds the selected columns is in {options.save_sql}.")
        )
    return Document(title, " ".join(sentences), shown)


def headline(result: Selection) -> str:
    if (horizon := result.horizon) and result.metrics:
        finding = series.forecast_headline(horizon, result.target, result.metrics[horizon.metric])
        return f"{_on_columns(result)} {finding}"
    return _on_columns(result)


def _on_columns(result: Selection) -> str:
    if result.horizon:
        limit = ["The search stopped at --max-columns."] * (result.stop == "limit")
        return " ".join([*forecast_sentences(result), *limit])
    sentences = *_metric_sentence(result), _information_sentence(result), *_no_metric_gain(result)
    return " ".join(sentences)


def forecast_sentences(result: Selection) -> Iterator[str]:
    """Which inputs add to the series' own past, and which of its lags matter."""
    own = f"the past of '{result.target}'"
    if added := [s.column for s in result.steps[: len(result.selected)] if s.basis != "kept"]:
        yield f"{listed(added, most=8)} add{'s' * (len(added) == 1)} to {own}."
    yield from _no_metric_gain(result)
    if not result.selected and result.stop != "limit":
        no_gain = f"No input shows a clear gain over {own}."
        yield no_gain if result.univariate else "There is no input."
    if spans := [lag.span for lag in result.lags or ()]:
        yield f"The past values that matter are those from {joined_with_and(spans)} earlier."
    else:
        yield "No single past value adds to the series' average."


def lag_table(lags: Sequence[Lag]) -> ReportTable:
    rows = [(lag.span, with_interval(lag.gain, wording.percent)) for lag in lags]
    note = "In a linear forecast from the series' average and the lags above, on held-out rows."
    return ReportTable(("lag", "error falls by"), rows, "Its own past, in order", note)


def _metric_sentence(result: Selection) -> Iterator[str]:
    if (metric := result.deciding_metric) and result.metrics:
        scores = result.metrics[metric]
        yield (
            f"With the {counted(len(result.selected), 'selected column')}, models reach "
            f"{wording.score_phrase(metric, scores.reached.value)}, against "
            f"{wording.metric_prose_formatter(metric)(scores.baseline.value)} with none."
        )


def _no_metric_gain(result: Selection) -> Iterator[str]:
    """Name the selected columns that add information but no significant gain in the metric."""
    steps = (step for step in result.steps[: len(result.selected)] if step.basis != "together")
    names = [step.column for step in steps if step.metric_gain and step.metric_gain.low <= 0]
    if names and result.deciding_metric:
        label = metric_named(result.deciding_metric).label
        yield f"{listed(names)} brought information, but no clear gain in {label}."


def _informative(result: Selection) -> list[str]:
    """The columns whose univariate information has an interval above zero."""
    return [entry.column for entry in result.univariate if entry.mutual_information.low]


def _information_sentence(result: Selection) -> str:
    columns, about = len(result.univariate), f"information about '{result.target}'"
    if not columns:
        return "No input is left to select from."
    if result.stop is None:
        best = result.univariate[0]
        if not _informative(result):
            return f"No column shows {about} by itself. Several may still work together."
        nats = number(best.mutual_information.value)
        return f"By itself, '{best.column}' holds the most {about}: {nats} nats."
    if not result.selected:
        return _without_a_selection(result, about)
    count = len(result.selected)
    if result.share is None:
        return (
            f"The {counted(count, 'selected column')} showed no {about}. {_stop_sentence(result)}"
        )
    if count == columns:
        which = f"All {columns:,} columns were" if count > 1 else "The only column was"
        total = result.steps[count - 1].mutual_information
        return f"{which} selected, with {number(total.value)} nats of {about}."
    these, hold = ("One", "holds") if count == 1 else (f"These {count:,}", "hold")
    share, least = _whole_percent(result.share.value), _whole_percent(result.share.low)
    bound = "" if share == least else f" (at least {least})"
    return (
        f"{these} of {columns:,} columns {hold} {share}{bound} of the {about}: "
        f"{listed(result.selected, most=8)}. {_stop_sentence(result)}"
    )


def blocks(result: Selection) -> Iterator[Block]:
    if result.horizon:
        yield series.series_summary(result.horizon)
        yield from series.track_charts(result.horizon, result.target)
    if result.lags:
        yield lag_table(result.lags)
    if not result.univariate:
        return
    if result.steps:
        yield _step_table(result)
        yield _path_chart(result)
    if result.selected and result.deciding_metric:
        yield _metric_gains(result, result.deciding_metric)
    if rows := [(s.column, ", ".join(s.substitutes)) for s in result.steps if s.substitutes]:
        note = "Each is close to the chosen column, and brings most of its gain in its place."
        yield ReportTable(("chosen", "could be replaced by"), rows, "Near-substitutes", note, "ll")
    yield _univariate_table(result)
    yield from word_tables(result.words)
    yield _univariate_chart(result)
    if result.selected and not result.horizon:
        yield _generalized_table(result)


def _univariate_chart(result: Selection) -> IntervalChart:
    points = [(entry.column, entry.mutual_information) for entry in result.univariate[:_CHARTED]]
    return IntervalChart("The strongest columns alone", "information (nats)", points, reference=0)


def _without_a_selection(result: Selection, about: str) -> str:
    assert result.remainder is not None
    if result.stop == "noise" and not result.remainder.low:
        most = number(result.remainder.high)
        if names := _informative(result):
            return (
                f"No column was selected. Alone, {listed(names)} may hold a little {about}, but "
                f"no fit confirmed it. Up to {most} nats could have gone undetected."
            )
        return (
            f"No column shows any {about}, alone or with others. Up to {most} nats could have gone "
            "undetected."
        )
    why = "it is spread over too many columns for any to stand out"
    if result.stop == "limit":
        why = "it takes more columns together than --max-columns allows"
    held = with_interval(result.remainder)
    return f"No column was selected. The table holds {held} nats of {about}, but {why}."


def _stop_sentence(result: Selection) -> str:
    rest = f"{with_interval(result.remainder)} nats"
    if result.stop == "limit":
        return f"The search stopped at --max-columns; the other columns add {rest}."
    if result.remainder and result.remainder.low:
        return f"Another {rest} are spread over the other columns, none of which stands out."
    if late := [step.column for step in result.steps[len(result.selected) :] if step.gain.low]:
        return f"Of the others, {listed(late)} gained a little, as the best of many can by chance."
    return "The others add nothing beyond chance."


def _whole_percent(share: float) -> str:
    """A proportion as a percentage, rounded down so that 0.999 gives "99%" and not "100%"."""
    return f"{math.floor(100 * share + 1e-9)}%"


def _step_table(result: Selection) -> ReportTable:
    asked: Sequence[str] = result.run.options.metric
    if result.horizon and not asked:
        asked = list(dict.fromkeys([result.horizon.metric, *result.steps[0].metrics]))[:2]
    shown = asked or [metric for metric in _SHOWN if metric in result.steps[0].metrics][:2]
    whole = result.steps[-1].mutual_information.value
    if result.remainder and len(result.steps) == len(result.selected):
        whole += result.remainder.value
    rows: list[list[str | Cell | Bar]] = [
        [
            _label(position, step),
            with_interval(step.gain),
            number(step.mutual_information.value),
            Bar(step.mutual_information.value / (whole or 1)),
            *(wording.metric_formatter(metric)(step.metrics[metric].value) for metric in shown),
        ]
        for position, step in enumerate(result.steps, 1)
    ]
    used = {step.basis for step in result.steps}
    scores = [metric_named(metric).label for metric in shown]
    note = (
        "Gains are information in nats: 0.69 would settle the toss of a fair coin. Scores are "
        "held out, with all the columns so far."
    )
    note += "".join(f" ({mark}) {why}." for basis, (mark, why) in _MARKS.items() if basis in used)
    return ReportTable(("column", "gain", "total", "", *scores), rows, "In order", note)


def _metric_gains(result: Selection, metric: MetricName) -> ReportTable:
    steps, label = result.steps[: len(result.selected)], metric_named(metric).label
    rows = [
        (s.column, with_interval(s.metric_gain, wording.metric_formatter(metric))) for s in steps
    ]
    note = "From quick fits with and without it, beside the columns above. Positive is better."
    return ReportTable(("column", "gain"), rows, f"Each step's gain in {label}", note)


def _label(position: int, step: Step) -> Cell:
    mark = f" ({_MARKS[step.basis][0]})" if step.basis in _MARKS else ""
    return Cell(f"{position}. {step.column}{mark}", "faint" if step.basis == "noise" else "plain")


def _path_chart(result: Selection) -> LineChart:
    steps = result.steps[: max(len(result.selected), _CHARTED)]
    totals = [step.mutual_information for step in steps]
    lines = [Series.banded("columns so far", range(1, len(totals) + 1), totals)]
    if result.selected and result.remainder and len(totals) > 1:
        whole = totals[len(result.selected) - 1].value + result.remainder.value
        lines.append(Series("all columns", (1, len(totals)), (whole, whole), style="dashed"))
    labels = [step.column for step in steps]
    return LineChart("The selection path", "column added", "information (nats)", lines, labels)


def _generalized_table(result: Selection) -> ReportTable:
    rows = []
    for step in result.steps[: len(result.selected)]:
        now, gain = _figures(step.generalized), _figures(step.generalized_gain)
        cells = [_with_increment(name, now[name].value, gain[name].value) for name in now]
        rows.append((step.column, *cells))
    header = ("column", *_figures(result.steps[0].generalized))
    note = (
        "These follow from the information by formula, and no model need reach them. For the "
        "scores that a model can reach, see the first table."
    )
    return ReportTable(header, rows, "Generalized figures, with each step's part", note)


def _with_increment(name: str, total: float, part: float) -> str:
    if name.endswith("RMSE"):
        return f"{wording.amount(total)} (-{wording.amount(part)})"
    return f"{number(total)} (+{number(part)})"


def _figures(block: Generalized) -> dict[str, Estimate]:
    named = {
        "generalized R²": block.r2,
        "generalized RMSE": block.rmse,
        "accuracy bound": block.accuracy,
        "log-likelihood": block.log_likelihood,
    }
    return {name: figure for name, figure in named.items() if figure}


def _univariate_table(result: Selection) -> ReportTable:
    shown = result.univariate[: _UNIVARIATE_SHOWN if result.stop else None]
    longest = max(_SHORTEST_SCALE, *(entry.mutual_information.high for entry in shown))
    rows = [
        (
            Cell(entry.column, "plain" if entry.mutual_information.low else "faint"),
            with_interval(entry.mutual_information),
            Bar(entry.mutual_information.value / longest, entry.mutual_information.high / longest),
            number(entry.generalized.r2.value),
        )
        for entry in shown
    ]
    hidden = len(result.univariate) - len(shown)
    title = "Each column alone"
    if result.horizon:
        title = "Each input alone, against the errors of simple forecasts"
    note = f"And {hidden:,} more: --max-columns 0 or --json lists them all." if hidden else ""
    return ReportTable(("column", "nats", "", "generalized R²"), rows, title, note)
