"""The report of `crossval`."""

from dataclasses import replace

from kxray.analyses.crossval.summary import CrossvalResult
from kxray.views.document import Block, Cell, Document, IntervalChart, Table
from kxray.views.wording import counted, criterion_name, criterion_writer, p_value, with_interval


def view(result: CrossvalResult) -> Document:
    result = _with_short_names(result)
    name = criterion_name(result.loss, result.task)
    points = [(learner, errors.generalization_error) for learner, errors in result.learners.items()]
    blocks: list[Block] = [_errors(result), IntervalChart("Error on new rows", name, points)]
    if result.pairs:
        blocks.append(_pairs(result))
    return Document(f"Learners of {result.target} ({result.task})", _headline(result), blocks)


def _with_short_names(result: CrossvalResult) -> CrossvalResult:
    """Learners go by what follows their module, where that tells them apart."""
    short = {name: name.rpartition(":")[2] for name in result.learners}
    if len(set(short.values())) < len(short):
        return result
    return replace(
        result,
        learners={short[name]: errors for name, errors in result.learners.items()},
        pairs=tuple(replace(pair, a=short[pair.a], b=short[pair.b]) for pair in result.pairs),
    )


def _headline(result: CrossvalResult) -> str:
    write, learners = criterion_writer(result.loss), result.learners
    best, *others = sorted(learners, key=lambda name: learners[name].generalization_error.value)
    error = learners[best].generalization_error
    expected = (
        f"The {criterion_name(result.loss, result.task)} of {best}, trained on "
        f"{counted(result.training_rows, 'row')}, should be {write(error.value)} "
        f"({write(error.low)} to {write(error.high)}) on new rows."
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
    note = f"{result.splits} splits; Nadeau and Bengio's correction allows for their overlap."
    if result.test == "t_over_periods":
        note = f"{result.splits} tests on later rows. Intervals assume that errors do not drift."
    name = criterion_name(result.loss, result.task)
    header = ("learner", "training", "new rows", "optimism")
    return Table(header, rows, name[0].upper() + name[1:], note)


def _pairs(result: CrossvalResult) -> Table:
    rows = []
    for pair in result.pairs:
        better = Cell(pair.a if pair.difference.value < 0 else pair.b, "good")
        verdict = better if _differ(result, pair.p_holm) else Cell("unclear", "faint")
        difference = with_interval(pair.difference, criterion_writer(result.loss))
        rows.append((pair.a, pair.b, difference, p_value(pair.p_holm), verdict))
    periods = result.test == "t_over_periods"
    test = "Paired t-test over the periods" if periods else "Corrected resampled t-test"
    note = f"{test}, with Holm's correction." if len(rows) > 1 else f"{test}."
    return Table(("a", "b", "a less b", "p", "better"), rows, "Differences", note, "llrrl")
