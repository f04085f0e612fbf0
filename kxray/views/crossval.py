"""The report of `crossval`."""

from kxray.analyses.crossval.result import CrossvalResult
from kxray.views.document import Block, Cell, Document, IntervalChart, Table
from kxray.views.losses import criterion_name, criterion_writer
from kxray.views.wording import counted, p_value, with_interval


def view(result: CrossvalResult) -> Document:
    name = criterion_name(result.loss, result.task)
    points = [(learner, errors.generalization_error) for learner, errors in result.learners.items()]
    blocks: list[Block] = [_errors(result), IntervalChart("Error on new rows", name, points)]
    if result.pairs:
        blocks.append(_pairs(result))
    title = (
        f"Learners of {result.target} ({result.task}, {counted(result.run.input.rows_used, 'row')})"
    )
    return Document(title, _headline(result), blocks)


def _headline(result: CrossvalResult) -> str:
    write, learners = criterion_writer(result.loss), result.learners
    best, *others = sorted(learners, key=lambda name: learners[name].generalization_error.value)
    error = learners[best].generalization_error
    expected = (
        f"Trained on {counted(result.training_rows, 'row')}, {best}'s "
        f"{criterion_name(result.loss, result.task)} on new rows should be {write(error.value)} "
        f"({write(error.low)} to {write(error.high)})."
    )
    if not others:
        return expected
    p_values = {frozenset((pair.a, pair.b)): pair.p_holm for pair in result.pairs}
    close = [name for name in others if not _differ(result, p_values[frozenset((best, name))])]
    if close:
        return f"{expected} These rows cannot tell it from {' or '.join(close)}."
    return f"{expected} It beats {' and '.join(others)} by more than chance."


def _differ(result: CrossvalResult, p: float) -> bool:
    return bool(p < 1 - result.run.settings["confidence"])


def _errors(result: CrossvalResult) -> Table:
    write = criterion_writer(result.loss)
    rows = [
        (
            name,
            write(errors.training_error.value),
            with_interval(errors.generalization_error, write),
            with_interval(errors.optimism, write),
        )
        for name, errors in result.learners.items()
    ]
    if result.test == "t_over_periods":
        note = (
            f"{result.splits} tests on later rows. The intervals assume that errors do not drift."
        )
    else:
        note = f"{result.splits} splits; Nadeau and Bengio's correction allows for their overlap."
    name = criterion_name(result.loss, result.task)
    return Table(
        ("learner", "training", "new rows", "optimism"), rows, name[0].upper() + name[1:], note
    )


def _pairs(result: CrossvalResult) -> Table:
    rows = [
        (
            pair.a,
            pair.b,
            with_interval(pair.difference, criterion_writer(result.loss)),
            p_value(pair.p_holm),
            Cell(pair.a if pair.difference.value < 0 else pair.b, "good")
            if _differ(result, pair.p_holm)
            else Cell("unclear", "faint"),
        )
        for pair in result.pairs
    ]
    periods = result.test == "t_over_periods"
    test = "Paired t-test over the periods" if periods else "Corrected resampled t-test"
    note = f"{test}, with Holm's correction." if len(rows) > 1 else f"{test}."
    return Table(("a", "b", "a less b", "p", "better"), rows, note=note, align="llrrl")
