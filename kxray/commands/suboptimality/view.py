"""What to do next with a model, and the figures behind that advice."""

from collections.abc import Iterator, Sequence

from kxray.commands.suboptimality.result import ModelScore, NextStep, SuboptimalityResult, Unused
from kxray.core import Estimate, listed
from kxray.information.generalized import Generalized
from kxray.metrics.table import MetricName, metric_named
from kxray.reporting import series
from kxray.reporting.document import Block, Cell, Document, IntervalChart, Paragraph, ReportTable
from kxray.reporting.free_text import ceiling_caveat
from kxray.reporting.precautions import precaution_sentences
from kxray.reporting.related_tables import table_reports
from kxray.reporting.wording import amount, metric_formatter, number, score_phrase, with_interval

_MOST_NAMED = 3


def view(result: SuboptimalityResult) -> Document:
    blocks: list[Block] = [*_remarks(result), _scores(result), *ceiling_caveat(result.run)]
    if horizon := result.horizon:
        naive = series.naive_table(horizon, result.metrics)
        charts = series.track_charts(horizon, str(result.run.options.target), result.prediction)
        blocks = [series.series_summary(horizon), *blocks, naive, *charts]
    blocks += [_chart(result), _gains(result), *_places_to_improve(result)]
    if not result.horizon:
        blocks += [_information(result), _generalized(result)]
    return Document(f"Suboptimality of {result.prediction}", " ".join(_sentences(result)), blocks)


def essentials(result: SuboptimalityResult) -> Iterator[Block]:
    yield from _remarks(result)
    yield _scores(result)
    yield _chart(result)
    yield from _places_to_improve(result)


def _places_to_improve(result: SuboptimalityResult) -> Iterator[Block]:
    for tables in table_reports(result.related, result.alone, result.deciding_metric):
        yield from tables.blocks("What each related table adds to the model")
    if result.unused:
        yield _unused(result)
    if result.segments:
        yield _segments(result)


def short_summary(result: SuboptimalityResult) -> str:
    """The model's score beside the ceiling, in one short sentence."""
    metric = _headline_metric(result)
    score, write = result.metrics[metric], metric_formatter(metric)
    if score.model is None or "check_predictions" in result.next_steps:
        return _advice(result.next_steps[0], metric, result)
    weakest = f" It loses most where {result.segments[0].rule}." if result.segments else ""
    return (
        f"'{result.prediction}' has {score_phrase(metric, score.model.value)}, against a ceiling "
        f"of about {write(score.ceiling.value)}.{weakest}"
    )


def _sentences(result: SuboptimalityResult) -> Iterator[str]:
    metric = _headline_metric(result)
    yield from (_advice(step, metric, result) for step in result.next_steps)
    yield from missed_tables(result)
    yield from precaution_sentences(result._findings)
    score, write = result.metrics[metric], metric_formatter(metric)
    if (suited := result.suited_metric) and "check_predictions" not in result.next_steps:
        yield (
            f"But these predictions look like a {'median' if suited == 'mae' else 'quantile'}: if "
            f"they are meant to be one, ignore that advice and pass --metric {suited}."
        )
    if score.model is None or "check_predictions" in result.next_steps:
        return
    ceiling = score.ceiling
    gap = f": a gap of {with_interval(score.headroom)}" if metric == "accuracy" else ""
    yield (
        f"The model's {metric_named(metric).label} is {write(score.model.value)}, and the ceiling "
        f"about {write(ceiling.value)} ({write(ceiling.low)} to {write(ceiling.high)}){gap}."
    )
    if horizon := result.horizon:
        baseline = write(horizon.baseline_scores[metric].value)
        naive_name = series.naive_forecast_name(horizon)
        yield f"That is {horizon.span} ahead, where {naive_name} has {baseline}."
    order = result._findings.order
    if "use_columns" in result.next_steps and order and not order.splits_rows:
        yield "But the rows look ordered in time, so the gain may not be real: see the warning."


def missed_tables(result: SuboptimalityResult) -> Iterator[str]:
    """A sentence that says which related tables hold what the model missed."""
    for tables in table_reports(result.related, result.alone, _headline_metric(result)):
        if "check_predictions" not in result.next_steps:
            clauses = " ".join(tables.sentences(with_total=False))
            yield from [f"Beyond the model, {clauses}"] if clauses else []


def _headline_metric(result: SuboptimalityResult) -> MetricName:
    """The metric for the headline. By default, RMSE replaces an R² below 0 or above 0.95."""
    model = result.metrics[result.deciding_metric].model
    unreadable = result.deciding_metric == "r2" and model and not 0 <= model.value <= 0.95
    return "rmse" if unreadable and not result.run.options.metric else result.deciding_metric


def _advice(step: NextStep, metric: MetricName, result: SuboptimalityResult) -> str:
    score, name = result.metrics[metric], metric_named(metric).label
    change = f"{'raise' if metric_named(metric).higher_is_better else 'lower'} {name} by"
    first = step == result.next_steps[0]
    if step == "check_predictions":
        return (
            f"Check these predictions before trusting any figure: their {name} is beyond what the "
            "inputs seem to allow, as happens on a model's own training rows"
            f"{', or with data from inside the horizon' * bool(result.horizon)}."
        )
    if step == "recalibrate" and score.threshold is not None:
        return (
            f"{'Move' if first else 'Also move'} the threshold to about {score.threshold:.3g}: "
            f"that would {change} {_gain(score.recalibration_gain, metric).text}."
        )
    if step == "recalibrate":
        verb = {"label": "relabel", "score": "reorder the scores"}.get(result.prediction_kind, step)
        return (
            f"{verb.capitalize() if first else f'Also {verb}'}: a function of the predictions "
            f"alone would {change} {_gain(score.recalibration_gain, metric).text}."
        )
    if step == "use_columns":
        columns, target = listed(_most_useful(result.unused)), result.run.options.target
        if result.horizon:
            columns = columns.replace(f"'{target}'", f"the past of '{target}'")
        beyond = " beyond recalibrating" if "recalibrate" in result.next_steps else ""
        return (
            f"{'Use' if first else 'Then use'} the inputs better{columns and ', above all '}"
            f"{columns}: that would {change} {_gain(score.columns_gain, metric).text}{beyond}. "
            f"{_how(score, metric)}"
        )
    if step == "add_train":
        assert score.headroom
        return (
            f"Add --train before you stop. These rows show no sure way to improve {name}, but a "
            f"model that learns from more might gain up to {amount(score.headroom.high)}."
        )
    if step == "gather_rows":
        return (
            f"Gather more rows. These show no sure way to improve {name}, but they are too few to "
            "rule one out."
        )
    return (
        f"Stop tuning: only new columns are likely to help. Neither recalibrating nor these inputs "
        f"improved {name} enough to matter."
    )


def _how(score: ModelScore, metric: MetricName) -> str:
    if score.retraining_gain and score.retraining_gain.low > 0:
        return f"Retraining alone gained {_gain(score.retraining_gain, metric).text}."
    return "That took a second model on the inputs and the predictions; retraining alone did not."


def _most_useful(unused: Sequence[Unused]) -> list[str]:
    """The columns that most improve the metric or, if none does significantly, the first unused."""
    scoring = [each for each in unused if each.metric_gain.low > 0]
    ranked = sorted(scoring, key=lambda each: -each.metric_gain.value) or unused
    return [each.column for each in ranked[:_MOST_NAMED]]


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
            f"Go by the gap in {label}. Labels drop the model's confidence, so even the best "
            "classifier's lose some information."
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
    source = f", having learned from {result.training_rows:,} rows" if result.training_rows else ""
    note = (
        f"Reached: by kxray's learners on held-out rows, from the inputs alone{source}. Ceiling: "
        "estimated for the best model with unlimited rows."
    )
    if result.positive is not None:
        note += f" The positive class is '{result.positive}'."
    return ReportTable(["", "model", "reached", "ceiling"], rows, "In ordinary units", note)


def _chart(result: SuboptimalityResult) -> IntervalChart:
    score = result.metrics[result.deciding_metric]
    points = {"model": score.model, "reached": score.reached, "ceiling": score.ceiling}
    known = [(label, estimate) for label, estimate in points.items() if estimate]
    axis = metric_named(result.deciding_metric).label
    return IntervalChart("The model beside the ceiling", axis, known)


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
        "The gain over all rows, if kxray's predictions replace the model's in the segment alone. "
        "Found on half the rows; confirmed and measured on the other half."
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
    note = "The penalty counts errors whose mean or size changes with the prediction."
    return ReportTable(["", "nats"], rows, "Information", note if result.additive_penalty else "")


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
    # A sure gain is never written as 0.000.
    write = amount if estimate.value < 0.002 else metric_formatter(metric)
    return Cell(with_interval(estimate, write), "good")
