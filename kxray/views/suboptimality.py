"""What to do next with a model, and the figures behind that advice."""

from collections.abc import Iterator

from kxray.analyses.suboptimality.result import NextStep, SuboptimalityResult
from kxray.core.errors import listed
from kxray.core.estimate import Estimate
from kxray.core.vocabulary import Metric
from kxray.engine.generalized import Generalized
from kxray.stats.metrics import LOSSES
from kxray.views.document import Block, Cell, Document, IntervalChart, Paragraph, Table
from kxray.views.segments import segment_table
from kxray.views.wording import METRIC_NAMES, amount, number, with_interval, writer

_EXCESS: dict[Metric, str] = {"r2": "extra squared error", "accuracy": "accuracy lost"}


def view(result: SuboptimalityResult) -> Document:
    headline = " ".join(_advice(step, result) for step in result.next_steps)
    blocks: list[Block] = [*_remarks(result), _standings(result), _chart(result), _gains(result)]
    if result.unused:
        blocks.append(_unused(result))
    if result.segments:
        measure = _EXCESS.get(result.deciding_metric, "extra log loss")
        blocks.append(segment_table(result.segments, "Where the model loses most", measure))
    blocks += [_information(result), _generalized(result)]
    return Document(f"Suboptimality of {result.prediction}", headline, blocks)


def _advice(step: NextStep, result: SuboptimalityResult) -> str:
    metric = result.deciding_metric
    standing, name = result.metrics[metric], METRIC_NAMES[metric]
    change = f"{'lower' if metric in LOSSES else 'raise'} {name} by"
    first = step == result.next_steps[0]
    if step == "check_predictions":
        return (
            f"Check these predictions before trusting any figure: their {name} is beyond what the "
            "inputs seem to allow, as happens on a model's own training rows."
        )
    if step == "recalibrate":
        verb = {"label": "relabel", "score": "reorder the scores"}.get(result.prediction_kind, step)
        return (
            f"{verb.capitalize() if first else f'Also {verb}'}: a function of the predictions "
            f"alone would {change} {with_interval(standing.recalibration_gain)}."
        )
    if step == "use_columns":
        columns = listed((each.column for each in result.unused), most=3) or "the inputs"
        beyond = " beyond recalibrating" if "recalibrate" in result.next_steps else ""
        return (
            f"{'Use' if first else 'Then use'} {columns} better: that would {change} "
            f"{with_interval(standing.columns_gain)}{beyond}."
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


def _remarks(result: SuboptimalityResult) -> Iterator[Paragraph]:
    standing = result.metrics[result.deciding_metric]
    if "check_predictions" in result.next_steps:
        return
    if result.prediction_kind == "label":
        yield Paragraph(
            f"The ceiling less the model is {with_interval(standing.headroom)} in accuracy. Go by "
            "that: labels always lose some information, since they drop the model's confidence."
        )
    elif result.task == "regression" and result.so.low > 0 >= standing.columns_gain.low:
        yield Paragraph(
            "The inputs do hold more information, but about the size or shape of the errors rather "
            "than their direction. It would sharpen prediction intervals, not R²."
        )


def _standings(result: SuboptimalityResult) -> Table:
    rows = [
        [
            METRIC_NAMES[metric],
            _cell(standing.model, metric),
            writer(metric)(standing.reached.value),
            _cell(standing.ceiling, metric),
        ]
        for metric, standing in result.metrics.items()
    ]
    note = (
        "Reached: by kxray's learners on held-out rows, from the inputs alone. Ceiling: estimated "
        "for the best model with unlimited rows."
    )
    if result.positive is not None:
        note += f" The positive class is '{result.positive}'."
    return Table(["", "model", "reached", "ceiling"], rows, "In ordinary units", note)


def _chart(result: SuboptimalityResult) -> IntervalChart:
    standing = result.metrics[result.deciding_metric]
    points = {"model": standing.model, "reached": standing.reached, "ceiling": standing.ceiling}
    return IntervalChart(
        "The model beside the ceiling",
        METRIC_NAMES[result.deciding_metric],
        [(label, found) for label, found in points.items() if found],
    )


def _gains(result: SuboptimalityResult) -> Table:
    rows: list[list[str | Cell]] = [
        [
            METRIC_NAMES[metric],
            _gain(standing.recalibration_gain, metric),
            _gain(standing.columns_gain, metric),
        ]
        for metric, standing in result.metrics.items()
    ]
    header = ["", "recalibrating", "then using the inputs"]
    return Table(header, rows, "Gains on held-out rows", "Above 0 is better, for losses too.")


def _unused(result: SuboptimalityResult) -> Table:
    # Columns that work only together share one gain, and so one row.
    gains = {" with ".join(sorted((u.column, *u.together))): u.gain for u in result.unused}
    rows = [[columns, with_interval(gain)] for columns, gain in gains.items()]
    note = "What each adds to the predictions. Related columns can hold the same gain."
    return Table(["column", "gain, nats"], rows, "Columns to use better", note)


def _information(result: SuboptimalityResult) -> Table:
    parts = result.model_features
    figures = {
        "held by the predictions": result.model_information,
        "left in the inputs (SO)": result.so,
        "- in the model's own columns": parts and parts.own,
        "- in the other columns": parts and parts.others,
        "tying errors to predictions (additive penalty)": result.additive_penalty,
        "left in the errors (ASO)": result.aso,
    }
    rows = [[label, with_interval(found)] for label, found in figures.items() if found]
    return Table(["information", "nats"], rows, "In information")


def _generalized(result: SuboptimalityResult) -> Table:
    blocks = {"model": result.model_generalized, "lost": result.lost, "residual": result.residual}
    shown = {name: _figures(block) for name, block in blocks.items() if block}
    rows = [[label, *(figures[label] for figures in shown.values())] for label in shown["lost"]]
    note = "These follow from the information by formula. They are not the ordinary scores above."
    return Table(["", *shown], rows, "Generalized figures", note)


def _figures(block: Generalized) -> dict[str, str]:
    figures = {"R²": with_interval(block.r2), "log-lik.": with_interval(block.log_likelihood)}
    if block.rmse:
        figures["RMSE"] = with_interval(block.rmse, amount)
    if block.accuracy:
        figures["accuracy bound"] = with_interval(block.accuracy, number)
    return figures


def _cell(estimate: Estimate | None, metric: Metric) -> Cell:
    return Cell(with_interval(estimate, writer(metric))) if estimate else Cell("n/a", "faint")


def _gain(estimate: Estimate | None, metric: Metric) -> Cell:
    return Cell(_cell(estimate, metric).text, "good" if estimate and estimate.low > 0 else "faint")
