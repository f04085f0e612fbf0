"""The report of `evaluate`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import ROUND_FLOOR, Context, Decimal

from kxray.commands.evaluate.result import ClassScores, EvaluateResult, Roc
from kxray.core import Estimate
from kxray.io.cells.labels import number_to_label
from kxray.metrics.table import Criterion, MetricName
from kxray.reporting import wording
from kxray.reporting.document import (
    Block,
    Cell,
    Document,
    LineChart,
    Paragraph,
    ReportTable,
    Series,
)
from kxray.reporting.two_tables import on_test_table, shift_paragraph
from kxray.reporting.wording import (
    counted,
    criterion_formatter,
    share,
    stable_amount,
    with_interval,
)
from kxray.stats.decisions import RocPoint
from kxray.stats.rates import ReliabilityCurve

_MOST_CLASSES_IN_A_MATRIX = 6
_MOST_CLASSES_LISTED = 10
_SAME_AS = {"mae": "absolute", "brier": "squared", "log_loss": "log"}


def view(result: EvaluateResult) -> Document:
    scores: list[Block] = [_scores(result)]
    if result.confusion and result.classes:
        table = _confusion(result.confusion, result.classes)
        if result.run.options.weight:
            table = replace(table, note=f"Rates are weighted; counts are not. {table.note}".strip())
        scores.append(table)
    costs: list[Block] = []
    if result.roc:
        costs += [_thresholds(result, result.roc), _roc_chart(result, result.roc)]
    if result.decisions:
        costs.append(_decisions(result))
    is_about_cost = "cost" in result.baseline and not result.headline_metric
    blocks = [*costs, *scores] if is_about_cost else [*scores, *costs]
    if result.calibration:
        blocks += _calibration(result, result.calibration)
    if result.test:
        blocks.append(shift_paragraph(result.test.shift))
    if path := result.run.options.decisions:
        blocks.append(Paragraph(f"Each row's decision and its expected cost are in {path}."))
    return Document(f"{result.model} against {result.target}", " ".join(_headline(result)), blocks)


def _headline(result: EvaluateResult) -> Iterator[str]:
    """Yields the report's opening sentences: the model's score, followed by any caveats.

    The score is given in the user's --metric and costs, or with neither in a default metric.
    """
    if (metric := result.headline_metric) and result.baseline_metrics:
        yield _score_sentence(result, metric, result.baseline_metrics[metric], "without inputs")
    elif "cost" not in result.baseline:
        yield from _usual_headline(result)
    if "cost" in result.baseline:
        yield from _cost_headline(result)
    if (auc := result.metrics.get("auc")) and auc.high < 0.5 and result.positive:
        yield "It ranks worse than chance, so it may be scoring the other class (see --positive)."
    if result.test:
        yield from on_test_table(result.test)
    yield from result._sentences_on_rows()


def _score_sentence(result: EvaluateResult, metric: MetricName, baseline: float, how: str) -> str:
    score, write = result.metrics[metric], wording.metric_prose_formatter(metric)
    return (
        f"{result.model} has {wording.score_phrase(metric, score.value)} ({write(score.low)} to "
        f"{write(score.high)}), against {write(baseline)} {how}."
    )


def _usual_headline(result: EvaluateResult) -> Iterator[str]:
    if result.task == "regression":
        yield (
            f"{result.model} is off by {stable_amount(result.loss['absolute'].value)} on average, "
            f"against {stable_amount(result.baseline['absolute'])} for the best constant."
        )
        if (bias := result.mean_error) and not bias.low <= 0 <= bias.high:
            side = "low" if bias.value > 0 else "high"
            yield f"Its mean prediction is {stable_amount(abs(bias.value))} too {side}."
        return
    wrong = result.loss.get("zero_one")
    are_decisions_given = result.prediction_kind == "label" or (
        result.run.options.threshold is not None
    )
    if "auc" in result.metrics and not (wrong and are_decisions_given):
        yield _score_sentence(result, "auc", 0.5, "for guessing")
    elif wrong:
        yield (
            f"{result.model} is wrong on {share(wrong.value)} of rows ({share(wrong.low)} to "
            f"{share(wrong.high)}), against {share(result.baseline['zero_one'])} for always "
            "choosing the commonest class."
        )


def _cost_headline(result: EvaluateResult) -> Iterator[str]:
    constant = f"against {stable_amount(result.baseline['cost'])} for the best constant decision"
    if now := result.loss.get("cost"):
        rule = f", from {result.threshold:g} up," if result.threshold is not None else ""
        cost_now = f"cost {stable_amount(now.value)} a row"
        yield f"The decisions of {result.model}{rule} {cost_now}, {constant}."
    if result.roc and result.prediction_kind != "label":
        best, rule = result.roc.best, _rule(result.roc)
        cost = best.held_out_cost.value if best.held_out_cost else best.cost
        outcome = "should cost" if best.held_out_cost else "would have cost"
        outcome += f" {stable_amount(cost)} a row"
        if not now:
            yield f"The cheapest use of {result.model}, {rule}, {outcome}, {constant}."
        elif cost < now.value:
            yield f"The cheapest rule, {rule}, {outcome}."
        else:
            yield "These rows show no saving from another threshold."
    elif chosen := result.decisions:
        yield (
            "Choosing the decision of lowest expected cost in each row would cost "
            f"{stable_amount(chosen.cost.value)}."
        )


def _scores(result: EvaluateResult) -> ReportTable:
    requested = result.baseline_metrics or {}
    figures: dict[Criterion, Estimate] = {name: result.metrics[name] for name in requested}
    restated = {_SAME_AS.get(name) for name in requested}
    figures.update((n, e) for n, e in result.loss.items() if n not in restated)
    figures.update((n, e) for n, e in result.metrics.items() if n not in ("accuracy", "log_loss"))
    constants = {str(name): value for name, value in result.baseline.items()} | dict(requested)
    rows = [
        (
            wording.criterion_name(name, result.task),
            with_interval(figure, criterion_formatter(name)),
            criterion_formatter(name)(constants[name]) if name in constants else "",
        )
        for name, figure in figures.items()
    ]
    if result.mean_error:
        rows.append(("truth minus prediction", with_interval(result.mean_error, stable_amount), ""))
    note = _prediction_kind_note(result)
    if result.run.options.prevalence:
        note += " Only the costs are taken at --prevalence."
    return ReportTable(("", result.model, "best constant"), rows, "Scores", note)


def _prediction_kind_note(result: EvaluateResult) -> str:
    kind, positive = result.prediction_kind, result.positive
    if kind == "number":
        return "The target is read as numbers."
    if positive is None:
        return "Read as labels." if kind == "label" else "The most likely class is the decision."
    if kind == "label":
        return (
            f"'{positive}' is the positive class. For predicted labels, the AUC equals the "
            "balanced accuracy."
        )
    if result.threshold is None:
        return f"Read as scores of '{positive}'; --threshold would turn them into decisions."
    if result.run.options.threshold == "median":
        where = f"above the median, {result.threshold:g}"
    else:
        where = f"from {result.threshold:g} up"
    return f"Read as the {kind} of '{positive}'. That class is predicted {where}."


def _confusion(
    counts: Mapping[str, Mapping[str, int]], classes: Mapping[str, ClassScores]
) -> ReportTable:
    def rates(label: str) -> tuple[str, ...]:
        ends = classes[label].recall, classes[label].precision
        return tuple(share(rate.value) if rate else "undefined" for rate in ends)

    chosen = list(next(iter(counts.values())))
    if len(chosen) <= _MOST_CLASSES_IN_A_MATRIX:
        rows: list[tuple[str | Cell, ...]] = [
            (
                label,
                *(Cell(f"{n:,}", heat=n / classes[label].rows) for n in row.values()),
                *rates(label),
            )
            for label, row in counts.items()
        ]
        return ReportTable(
            ("truth", *chosen, "recall", "precision"), rows, "Rows by truth and decision"
        )

    def mistaken_for(label: str) -> str:
        count, other = max((n, other) for other, n in counts[label].items() if other != label)
        return f"{other} ({count:,})" if count else ""

    by_errors = sorted(classes, key=lambda label: counts[label][label] - classes[label].rows)
    shown = by_errors[:_MOST_CLASSES_LISTED]
    header = ("truth", "rows", "recall", "precision", "most mistaken for")
    rows = [(each, f"{classes[each].rows:,}", *rates(each), mistaken_for(each)) for each in shown]
    note = f"--json has the confusion matrix of all {len(classes)} classes."
    return ReportTable(header, rows, "Classes with the most errors", note, "lrrrl")


def _decisions(result: EvaluateResult) -> ReportTable:
    assert result.decisions
    chosen = result.decisions
    rows = [
        ("the most likely class", with_interval(chosen.most_likely_cost, stable_amount)),
        ("the lowest expected cost", with_interval(chosen.cost, stable_amount)),
        ("saving", with_interval(chosen.saving, stable_amount)),
    ]
    note = (
        "The second rule trusts the model's probabilities, and is not fitted to these rows. "
        f"The two differ in {counted(chosen.changed, 'row')}. "
        f"If the probabilities were exact, the second would cost {stable_amount(chosen.risk)}."
    )
    return ReportTable(("choosing", "cost per row"), rows, "Deciding by expected cost", note)


def _thresholds(result: EvaluateResult, roc: Roc) -> ReportTable:
    best = roc.best

    def row(name: str, point: RocPoint) -> tuple[str, ...]:
        extra = roc.prevalence * roc.cost_fn * (best.tpr - point.tpr)
        extra += (1 - roc.prevalence) * roc.cost_fp * (point.fpr - best.fpr)
        return name, share(point.tpr), share(point.fpr), stable_amount(best.cost + extra)

    labels = result.prediction_kind == "label"
    rows = []
    if roc.current:
        now = "as labelled" if labels else f"now: from {roc.current.threshold:g} up"
        rows.append(row(now, roc.current))
    if not (labels and roc.current and roc.current.threshold == best.threshold):
        cheapest = f"cheapest: {_rule(roc).removeprefix('flagging ')}"
        rows.append(row(cheapest, RocPoint(best.threshold, best.fpr, best.tpr)))
    note = (
        f"A false positive costs {roc.cost_fp:g}, a false negative {roc.cost_fn:g}, and "
        f"{share(roc.prevalence)} of rows are '{result.positive}'."
    )
    if best.held_out_cost and not labels:
        held_out = with_interval(best.held_out_cost, stable_amount)
        note += f" In cross-validation, the cheapest threshold costs {held_out}."
    header = ("threshold", "recall", "false positive rate", "cost per row")
    return ReportTable(header, rows, "Thresholds", note)


def _rule(roc: Roc) -> str:
    best = roc.best
    if best.fpr == best.tpr and best.tpr in (0, 1):
        return f"flagging {'every' if best.tpr else 'no'} row"
    below = max(point.threshold for point in roc.points if point.threshold < best.threshold)
    return f"flagging from {_rounded_down(best.threshold, (best.threshold - below) / 100)} up"


def _rounded_down(threshold: float, slack: float) -> str:
    """The threshold as text, rounded down by at most `slack` to as few digits as possible.

    The rounding keeps at least four significant digits.
    """
    exact = Decimal(repr(threshold))
    shorter = (Context(digits, ROUND_FLOOR).plus(exact) for digits in range(4, 18))
    return number_to_label(next(float(near) for near in shorter if exact - near <= slack))


def _roc_chart(result: EvaluateResult, roc: Roc) -> LineChart:
    best = roc.best
    series = [
        wording.roc_series(result.model, roc.points),
        replace(wording.roc_series("convex hull", roc.hull), style="dashed"),
    ]
    across, up = roc.prevalence * roc.cost_fn, (1 - roc.prevalence) * roc.cost_fp
    if across > 0 and up > 0:
        # The line of equal cost through the best point, from edge to edge of the square.
        back = min(best.fpr / across, best.tpr / up)
        forth = min((1 - best.fpr) / across, (1 - best.tpr) / up)
        x = [best.fpr - back * across, best.fpr + forth * across]
        y = [best.tpr - back * up, best.tpr + forth * up]
        series.append(Series("equal cost", x, y))
    series.append(Series("cheapest", [best.fpr], [best.tpr], style="points"))
    return wording.roc_chart("ROC curve", series)


def _calibration(result: EvaluateResult, reliability: ReliabilityCurve) -> list[Block]:
    worst = max(reliability.bins, key=lambda bin: abs(bin.predicted - bin.observed.value))
    test = f"mean gap {wording.number(reliability.error)}, p {wording.p_value(reliability.p_value)}"
    event = f"'{result.positive}'" if result.positive else "its choice"
    if reliability.p_value < 1 - result.run.options.confidence:
        verdict = Paragraph(
            f"The probabilities are miscalibrated ({test}): where the model gives {event} "
            f"{share(worst.predicted)}, it comes true {share(worst.observed.value)} of the time. "
            "Recalibrate them before you compute expected costs.",
            "bad",
        )
    else:
        verdict = Paragraph(f"These rows show no miscalibration ({test}).")
    observed = [bin.observed for bin in reliability.bins]
    curve = Series.banded(result.model, [bin.predicted for bin in reliability.bins], observed)
    ideal = Series("calibrated", [0, 1], [0, 1], style="dashed")
    axis = f"probability of {event}"
    chart = LineChart("Calibration", axis, "share that came true", [curve, ideal], unit_square=True)
    return [verdict, chart]
