"""What to do next with a model, and the figures behind that advice."""

from collections.abc import Iterator

from kxray.commands.suboptimality import sentences
from kxray.commands.suboptimality.result import SuboptimalityResult
from kxray.core import Estimate
from kxray.information.generalized import Generalized
from kxray.metrics.table import MetricName, metric_named
from kxray.reporting import series
from kxray.reporting.document import Block, Cell, Document, IntervalChart, Paragraph, ReportTable
from kxray.reporting.free_text import ceiling_caveat
from kxray.reporting.related_tables import table_reports
from kxray.reporting.wording import amount, counted, metric_formatter, number, with_interval


def view(result: SuboptimalityResult) -> Document:
    blocks: list[Block] = [_scores(result), _chart(result, result.deciding_metric)]
    if not result.horizon:
        blocks.append(_information(result))
    blocks += [*_places_to_improve(result), _gains(result)]
    if horizon := result.horizon:
        blocks += [series.series_summary(horizon), series.naive_table(horizon, result.metrics)]
        blocks += series.track_charts(horizon, str(result.run.options.target), result.prediction)
    else:
        blocks.append(_generalized(result))
    blocks += [*_remarks(result), *ceiling_caveat(result.run)]
    return Document(f"Suboptimality of {result.prediction}", sentences.headline(result), blocks)


def page_figures(result: SuboptimalityResult, metric: MetricName) -> Iterator[Block]:
    """The weak segments and a chart, for the page of `report` and in that page's `metric`."""
    if result.segments:
        places = (f"where {each.rule} ({counted(each.rows, 'row')})" for each in result.segments)
        yield Paragraph(f"It falls furthest behind kxray's models {'; and '.join(places)}.")
    yield _chart(result, metric)


def _places_to_improve(result: SuboptimalityResult) -> Iterator[Block]:
    for tables in table_reports(result.related, result.alone, result.deciding_metric):
        yield from tables.blocks("What each related table adds to the model")
    if result.unused:
        yield _unused(result)
    if result.segments:
        yield _segments(result)


def _remarks(result: SuboptimalityResult) -> Iterator[Paragraph]:
    metric = result.deciding_metric
    score = result.metrics[metric]
    model, reached, gain = score.model, score.reached, score.columns_gain
    if result.training_rows is None and not result.horizon:
        yield Paragraph(
            f"kxray learned from these {result.run.input.rows_used:,} rows alone, which may be far "
            "fewer rows than the model saw. --train FILE gives it the same ones."
        )
    if "check_predictions" in result.next_steps or not (model and gain):
        return
    signed = metric_named(metric).signed_estimate
    if signed(model).value > signed(reached).high:
        yield Paragraph(
            "The model outdoes kxray's learners, so the ceiling may be too low. Make sure that it "
            "did not learn from the rows that it is tested on."
        )
    label = metric_named(metric).label
    if result.prediction_kind == "label":
        yield Paragraph(
            f"Judge the model by its {label}, and not by SO. Labels omit the probabilities, so "
            "even the best classifier's labels lose some information."
        )
    elif result.task == "regression" and result.so.low > 0 >= gain.low:
        yield Paragraph(
            f"The inputs do hold more information, but it did not improve {label}. It may be about "
            "the size or shape of the errors, which would sharpen prediction intervals."
        )


def _scores(result: SuboptimalityResult) -> ReportTable:
    rows: list[list[str | Cell]] = []
    for name, score in result.metrics.items():
        label, reached = metric_named(name).label, metric_formatter(name)(score.reached.value)
        rows.append([label, _cell(score.model, name), reached, _cell(score.ceiling, name)])
    source = f", which learned from {result.training_rows:,} rows" if result.training_rows else ""
    note = (
        f"Reached is the held-out score of kxray's own models{source}. The ceiling is the "
        "estimated score of the best model with unlimited rows."
    )
    if result.positive is not None:
        note += f" The positive class is '{result.positive}'."
    return ReportTable(["", "model", "reached", "ceiling"], rows, "Scores", note)


def _chart(result: SuboptimalityResult, metric: MetricName) -> IntervalChart:
    score = result.metrics[metric]
    points = {"this model": score.model, "kxray's models": score.reached, "ceiling": score.ceiling}
    known = [(label, estimate) for label, estimate in points.items() if estimate]
    return IntervalChart("The model beside the ceiling", metric_named(metric).label, known)


def _gains(result: SuboptimalityResult) -> ReportTable:
    rows: list[list[str | Cell]] = [
        [metric_named(name).label, _gain(s.recalibration_gain, name), _gain(s.columns_gain, name)]
        for name, s in result.metrics.items()
        if s.model
    ]
    header = ["", "recalibrating", "then using the inputs"]
    return ReportTable(header, rows, "Gains on held-out rows", "For a loss, the gain is its fall.")


def _unused(result: SuboptimalityResult) -> ReportTable:
    # Columns that work only together share one gain, and so one row.
    sets = {" with ".join(sorted((u.column, *u.together))): u for u in result.unused}
    metric = result.deciding_metric
    rows: list[list[str | Cell]] = [
        [columns, with_interval(each.gain), _gain(each.metric_gain, metric)]
        for columns, each in sets.items()
    ]
    header = ["column", "gain in nats", f"gain in {metric_named(metric).label}"]
    note = "What each adds to the predictions. Related columns can hold the same gain."
    return ReportTable(header, rows, "Columns to use better", note)


def _segments(result: SuboptimalityResult) -> ReportTable:
    metric = result.deciding_metric
    rows: list[list[str | Cell]] = [
        [each.rule, f"{each.rows:,}", _gain(each.gain, metric)] for each in result.segments
    ]
    note = (
        "The gain is over all rows, if kxray's predictions replace the model's in this segment "
        "only. Segments are found on half of the rows, and measured on the other half."
    )
    header = ["segment", "rows", f"gain in {metric_named(metric).label}"]
    return ReportTable(header, rows, "Where the model loses most", note)


def _information(result: SuboptimalityResult) -> ReportTable:
    parts = result.model_features
    figures = {
        "held by the predictions": result.model_information,
        "left in the inputs (SO)": result.so,
        "- in the model's own columns": parts and parts.own,
        "- in the other columns": parts and parts.others,
        "additive penalty": result.additive_penalty,
        "left in the errors (ASO = SO + penalty)": result.aso,
    }
    rows = [[label, with_interval(estimate)] for label, estimate in figures.items() if estimate]
    note = "The penalty is above 0 if the errors' mean or spread changes with the prediction."
    return ReportTable(["Information", "nats"], rows, "", note if result.additive_penalty else "")


def _generalized(result: SuboptimalityResult) -> ReportTable:
    blocks = {"model": result.model_generalized, "lost": result.lost, "residual": result.residual}
    shown = {name: _figures(block) for name, block in blocks.items() if block}
    rows = [[label, *(figures[label] for figures in shown.values())] for label in shown["lost"]]
    note = "These follow from the information by formula; they are not ordinary scores."
    return ReportTable(["", *shown], rows, "Generalized figures", note)


def _figures(block: Generalized) -> dict[str, str]:
    figures = {"R²": with_interval(block.r2), "log-lik.": with_interval(block.log_likelihood)}
    if block.rmse:
        figures["RMSE"] = with_interval(block.rmse, amount)
    if block.accuracy:
        figures["accuracy bound"] = with_interval(block.accuracy, number)
    return figures


def _cell(estimate: Estimate | None, metric: MetricName) -> Cell:
    if estimate is None:
        return Cell("n/a", "faint")
    return Cell(with_interval(estimate, metric_formatter(metric)))


def _gain(estimate: Estimate | None, metric: MetricName) -> Cell:
    if estimate is None or estimate.low <= 0:
        return Cell(_cell(estimate, metric).text, "faint")
    # A clear gain is never written as 0.000.
    write = amount if estimate.value < 0.002 else metric_formatter(metric)
    return Cell(with_interval(estimate, write), "good")
