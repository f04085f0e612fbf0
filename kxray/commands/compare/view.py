"""The report of `compare`."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kxray.commands.compare.result import CompareResult, ModelPair, RocSpace, Test
from kxray.core import Estimate
from kxray.metrics.scorecard import Scorecard
from kxray.metrics.table import Criterion, criterion
from kxray.reporting import wording
from kxray.reporting.document import Block, Cell, Document, IntervalChart, Paragraph, ReportTable
from kxray.reporting.two_tables import on_test_table, shift_paragraph
from kxray.reporting.wording import (
    criterion_formatter,
    criterion_name,
    p_value,
    share,
    with_interval,
)
from kxray.segments.search import Segment
from kxray.stats.decisions import CostRange

_TESTS: dict[Test, str] = {
    "mcnemar_exact": "McNemar's exact test",
    "delong": "DeLong's test",
    "paired_t": "Paired t-test",
    "clustered_delong": "DeLong's test, clustered by group",
    "clustered_t": "Paired t-test, clustered by group",
}
_USUAL_METRICS: tuple[Criterion, ...] = (
    "cost",
    "accuracy",
    "auc",
    "log_loss",
    "rmse",
    "absolute",
    "r2",
)
_MISRANKING = (
    " A row's misranking is the share of the other class's rows that the model puts on the wrong "
    "side of it. Over all rows, its mean is 1 − AUC."
)
_MOST_PAIRS_SHOWN = 15
_MOST_RANGES_SHOWN = 8
_MOST_HULLS_DRAWN = 6
_FAR_MORE_ROWS_FACTOR = 10


def view(result: CompareResult) -> Document:
    pairs = result.pairs
    if len(pairs) > _MOST_PAIRS_SHOWN:
        pairs = tuple(pair for pair in pairs if result.best in (pair.a, pair.b))
    name = criterion_name(result.metric, result.task)
    leads = [(" over ".join(_leader_first(pair)), _lead(pair)) for pair in pairs]
    blocks: list[Block] = [
        _models(result),
        _pairs(result, pairs),
        IntervalChart("How far ahead", f"lead in {name}", leads, reference=0),
        *_segments(result),
        *_mcnemar(result),
    ]
    if result.roc:
        hulls = sorted(result.roc.hulls.items(), key=lambda item: item[0] != result.best)
        series = [wording.roc_series(model, hull) for model, hull in hulls[:_MOST_HULLS_DRAWN]]
        blocks += [_cheapest(result, result.roc), wording.roc_chart("ROC hulls", series)]
    headline = [_headline(result)]
    if result.test_table:
        headline += on_test_table(result.test_table)
        blocks.append(shift_paragraph(result.test_table.shift))
    headline += result._sentences_on_rows()
    return Document(f"{len(result.models)} models of {result.target}", " ".join(headline), blocks)


def _leader_first(pair: ModelPair) -> tuple[str, str]:
    return (pair.a, pair.b) if pair.difference.value <= 0 else (pair.b, pair.a)


def _lead(pair: ModelPair) -> Estimate:
    """The worse model's loss minus the better model's, with its interval. The value is ≥ 0."""
    return pair.difference.map(lambda gap: -gap if pair.difference.value <= 0 else gap)


def _gap(result: CompareResult, figure: float) -> str:
    in_points = wording.is_share(result.metric)
    return share(figure).removesuffix("%") if in_points else wording.amount(figure)


def _headline(result: CompareResult) -> str:
    rivals = [pair for pair in result.pairs if result.best in (pair.a, pair.b)]
    # Report an inconclusive pair first, lest the best model appear to beat every rival.
    pair = min(rivals, key=lambda p: (p.verdict != "inconclusive", abs(p.difference.value)))
    (ahead, behind), lead = _leader_first(pair), _lead(pair)
    unit = " points" if wording.is_share(result.metric) else ""
    name = criterion_name(result.metric, result.task)
    span = f"({_gap(result, lead.low)} to {_gap(result, lead.high)})"
    if lead.value and pair.verdict in ("equivalent", "inconclusive"):
        size = f"The observed lead of {ahead} is {_gap(result, lead.value)}{unit} in {name} {span}."
    elif lead.value:
        is_nearest = lead.value <= min(abs(each.difference.value) for each in rivals)
        rival = f"its nearest rival, {behind}," if rivals[1:] and is_nearest else behind
        size = f"{ahead} leads {rival} by {_gap(result, lead.value)}{unit} in {name} {span}."
    else:
        size = f"The observed difference in {name} is 0 {span}."
    if pair.verdict == "equivalent":
        margin = f"{_gap(result, result.margin or 0)}{unit}"
        return f"{ahead} and {behind} are equivalent within the margin of {margin}. {size}"
    if pair.verdict != "inconclusive":
        return f"{size} The difference is significant."
    unclear = f"These rows cannot tell {ahead} and {behind} apart in {name}. {size}"
    if pair.rows_needed is None:
        return f"{unclear} To test whether they are equivalent, give --margin."
    settle = f"{unclear} About {pair.rows_needed:,} rows would settle it."
    far_off = pair.rows_needed > _FAR_MORE_ROWS_FACTOR * result.run.input.rows_used
    if far_off and result.margin is None:
        return f"{settle} If so small a difference does not matter, give --margin."
    return settle


def _models(result: CompareResult) -> ReportTable:
    cards, metric = result.models, result.metric
    deciding_name = criterion_name(metric, result.task)

    def loss(card: Scorecard) -> float:
        figure = card.figures.get(metric)
        return -criterion(metric, result.task).sign * figure.value if figure else math.inf

    further = list(result.run.options.metric[1:])
    usual = (
        name
        for name in _USUAL_METRICS
        if criterion_name(name, result.task) != deciding_name
        and any(card.figures.get(name) for card in cards.values())
    )
    beside = list(dict.fromkeys([*further, *usual]))[: max(len(further), 3)]
    rows = [
        (
            model,
            with_interval(card.figures.get(metric), criterion_formatter(metric)),
            *(
                criterion_formatter(n)(f.value) if (f := card.figures.get(n)) else ""
                for n in beside
            ),
        )
        for model, card in sorted(cards.items(), key=lambda item: loss(item[1]))
    ]
    note = f"'{result.positive}' is the positive class." if result.positive else ""
    header = ("model", deciding_name, *(criterion_name(n, result.task) for n in beside))
    return ReportTable(header, rows, "Scores", note)


def _pairs(result: CompareResult, pairs: tuple[ModelPair, ...]) -> ReportTable:
    def verdict(pair: ModelPair) -> Cell:
        if pair.verdict == "inconclusive":
            return Cell("unclear", "faint")
        return Cell("equivalent") if pair.verdict == "equivalent" else Cell("better", "good")

    gap = partial(_gap, result)
    rows = [
        (*_leader_first(p), with_interval(_lead(p), gap), p_value(p.p_holm), verdict(p))
        for p in pairs
    ]
    count = len(result.pairs)
    note = _TESTS[result.test]
    note += f", with Holm's correction over {count} pairs." if count > 1 else "."
    if any(pair.verdict == "equivalent" and _lead(pair).low > 0 for pair in pairs):
        note += " A significant lead counts as equivalent if it is within --margin."
    if len(pairs) < count:
        note += " --json has all the pairs."
    return ReportTable(("ahead", "of", "by", "p", "verdict"), rows, "Differences", note, "llrrl")


def _mcnemar(result: CompareResult) -> Iterator[ReportTable]:
    pair = result.pairs[0]
    if len(result.pairs) > 1 or (table := pair.mcnemar) is None:
        return
    rows = [
        (f"{pair.a} right", f"{table.both_right:,}", f"{table.only_a_right:,}"),
        (f"{pair.a} wrong", f"{table.only_b_right:,}", f"{table.both_wrong:,}"),
    ]
    note = f"McNemar's χ² {table.chi2:,.2f}, exact p {p_value(table.p_exact)}."
    if result.run.options.group or result.clustered_by or result.run.options.weight:
        note = "Plain counts of rows, without groups or weights."
    elif result.test != "mcnemar_exact":
        name = criterion_name(result.metric, result.task)
        note += f" That tests accuracy; the verdict above is on {name}."
    yield ReportTable(("", f"{pair.b} right", f"{pair.b} wrong"), rows, "Decisions", note)


def _segments(result: CompareResult) -> Iterator[Block]:
    loss = result.segment_loss
    if loss is None:
        return
    name = wording.loss_name(loss, result.task)
    for pair in result.pairs:
        for winner, loser, sign in ((pair.a, pair.b, -1), (pair.b, pair.a, 1)):
            won = [
                _as_saving(s, sign) for s in pair.segments or () if sign * s.difference.value > 0
            ]
            if won:
                table = wording.segment_table(won, f"Where {winner} beats {loser}", f"{name} saved")
                yield replace(table, note=table.note + _MISRANKING * (loss == "misranking"))
    if not any(pair.segments for pair in result.pairs):
        yield Paragraph(
            "No segment was found in which a model's lead is significantly larger.", "faint"
        )
    elif (result.segment_rows or 0) < result.run.input.rows_used:
        yield Paragraph(f"Segments count a sample of {result.segment_rows:,} rows.", "faint")


def _as_saving(segment: Segment, sign: int) -> Segment:
    difference = segment.difference.map(lambda gap: sign * gap)
    return replace(segment, difference=difference, elsewhere=sign * segment.elsewhere)


def _cheapest(result: CompareResult, roc: RocSpace) -> Block:
    def ratios(span: CostRange) -> str:
        if span.high is None:
            return f"above {_ratio(span.low)}" if span.low else "any"
        return f"{f'{_ratio(span.low)} to' if span.low else 'below'} {_ratio(span.high)}"

    def winner(span: CostRange) -> str:
        flagged = "every" if span.high is None else "no"
        return " or ".join(span.models) or f"none: flag {flagged} row"

    def width(span: CostRange) -> float:
        """The range's width on the probability-cost scale (0 to 1), as in a cost curve."""
        odds = roc.prevalence / (1 - roc.prevalence)
        return 1 / (1 + span.low * odds) - (0 if span.high is None else 1 / (1 + span.high * odds))

    widest = sorted(roc.cheapest, key=width)[-_MOST_RANGES_SHOWN:]
    note = (
        "The ratio is the cost of a false negative over that of a false positive. Each model is at "
        f"its best threshold, with {share(roc.prevalence)} '{result.positive}'. The ranges are "
        "not tested."
    )
    if len(widest) < len(roc.cheapest):
        note += f" These are the widest of {len(roc.cheapest)} ranges."
    rows = [(ratios(span), winner(span)) for span in roc.cheapest if span in widest]
    return ReportTable(("cost ratio", "cheapest"), rows, "The cheapest model by cost", note, "ll")


def _ratio(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"
