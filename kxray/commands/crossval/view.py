"""The report of `crossval`."""

from dataclasses import replace

from kxray.commands.crossval.result import CrossvalResult
from kxray.core import Estimate
from kxray.metrics.table import Criterion, criterion
from kxray.reporting.document import Block, Cell, Document, IntervalChart, ReportTable
from kxray.reporting.precautions import precaution_sentences
from kxray.reporting.wording import (
    counted,
    criterion_formatter,
    criterion_name,
    p_value,
    with_interval,
)


def view(result: CrossvalResult) -> Document:
    result = _with_short_names(result)
    name, title = criterion_name(_deciding(result), result.task), "Error on new rows"
    blocks: list[Block] = [_errors(result)]
    if result.deciding_metric:
        blocks, title = [_metrics(result), *blocks], "Score on new rows"
    blocks.append(IntervalChart(title, name, list(_figures(result).items())))
    if result.pairs:
        blocks.append(_pairs(result))
    headline = " ".join([_headline(result), *precaution_sentences(result._findings)])
    return Document(f"Learners of {result.target} ({result.task})", headline, blocks)


def _with_short_names(result: CrossvalResult) -> CrossvalResult:
    """Drop the module prefix from the learners' names, provided that they remain distinct."""
    short = {name: name.rpartition(":")[2] for name in result.learners}
    if len(set(short.values())) < len(short):
        return result
    return replace(
        result,
        learners={short[name]: errors for name, errors in result.learners.items()},
        pairs=tuple(replace(pair, a=short[pair.a], b=short[pair.b]) for pair in result.pairs),
    )


def _deciding(result: CrossvalResult) -> Criterion:
    return result.deciding_metric or result.loss


def _figures(result: CrossvalResult) -> dict[str, Estimate]:
    metric = result.deciding_metric
    return {
        name: errors.metrics[metric] if metric else errors.generalization_error
        for name, errors in result.learners.items()
    }


def _metrics(result: CrossvalResult) -> ReportTable:
    rows = [
        (
            criterion_name(name, result.task),
            *(
                with_interval(e.metrics[name], criterion_formatter(name))
                for e in result.learners.values()
            ),
        )
        for name in result.run.options.metric
    ]
    note = "Built-in learners are fitted for the first metric. Your own are used as they are."
    return ReportTable(("", *result.learners), rows, "On new rows", note)


def _headline(result: CrossvalResult) -> str:
    metric, figures = criterion(_deciding(result), result.task), _figures(result)
    best, *others = sorted(figures, key=lambda name: -metric.sign * figures[name].value)
    write, error = criterion_formatter(metric.name), figures[best]
    expected = (
        f"The {metric.label} of {best}, trained on "
        f"{counted(result.training_rows, 'row')}, should be {write(error.value)} "
        f"({write(error.low)} to {write(error.high)}) on new rows."
    )
    if not others:
        return expected
    p_values = {frozenset((pair.a, pair.b)): pair.p_holm for pair in result.pairs}
    close = [name for name in others if not _differ(result, p_values[frozenset((best, name))])]
    if close:
        return f"{expected} Its lead over {' and '.join(close)} is not significant."
    return f"{expected} It is significantly better than {' and '.join(others)}."


def _differ(result: CrossvalResult, p: float) -> bool:
    return bool(p < 1 - result.run.options.confidence)


def _errors(result: CrossvalResult) -> ReportTable:
    write = criterion_formatter(result.loss)
    rows = [
        (
            name,
            write(errors.training_error.value),
            with_interval(errors.generalization_error, write),
            with_interval(errors.optimism, write),
        )
        for name, errors in result.learners.items()
    ]
    note = f"Intervals allow for the overlap of the {result.splits} splits (Nadeau and Bengio)."
    if result.test == "t_over_periods":
        note = f"Intervals assume that errors do not drift over the {result.splits} later tests."
    note = f"Optimism is the error on new rows minus that in training. {note}"
    name = criterion_name(result.loss, result.task)
    header = ("learner", "training", "new rows", "optimism")
    return ReportTable(header, rows, name[0].upper() + name[1:], note)


def _pairs(result: CrossvalResult) -> ReportTable:
    rows, metric = [], criterion(_deciding(result), result.task)
    for pair in result.pairs:
        gap = pair.difference.map(lambda loss: -metric.sign * loss)
        better = Cell(pair.a if pair.difference.value < 0 else pair.b, "good")
        verdict = better if _differ(result, pair.p_holm) else Cell("unclear", "faint")
        difference = with_interval(gap, criterion_formatter(metric.name))
        rows.append((pair.a, pair.b, difference, p_value(pair.p_holm), verdict))
    periods = result.test == "t_over_periods"
    test = "Paired t-test over the periods" if periods else "Corrected resampled t-test"
    note = f"{test}, with Holm's correction." if len(rows) > 1 else f"{test}."
    return ReportTable(
        ("a", "b", "a minus b", "p", "better"),
        rows,
        f"Differences in {metric.label}",
        note,
        "llrrl",
    )
