"""The page of `report`, and the one screen of it that a terminal shows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kxray.commands.achievable import view as achievable
from kxray.commands.achievable.result import AchievableResult
from kxray.commands.bias import view as bias
from kxray.commands.labels import view as labels
from kxray.commands.report.result import ReportResult
from kxray.commands.select import view as selection
from kxray.commands.select.result import SelectResult
from kxray.commands.suboptimality import view as suboptimality
from kxray.core import Notice, listed
from kxray.metrics.table import MetricName, metric_named
from kxray.reporting.document import (
    Bar,
    Block,
    Document,
    Heading,
    Paragraph,
    ReportTable,
    WarningList,
)
from kxray.reporting.wording import counted, metric_formatter, strongest_hint

# The warnings that can overturn the decision. The others are notes.
_RISKS = (
    "leak", "time_at_risk", "saturated", "repeated_entities", "ordered_rows", "own_past",
    "beats_ceiling", "train_overlap", "test_shift", "looks_like_quantile", "outlier", "few_rows",
)  # fmt: skip
_MOST_COLUMNS, _MOST_BRIEF_RISKS = 10, 2


def view(result: ReportResult) -> Document:
    risks = [w for code in _RISKS for w in result.warnings if w.code == code]
    notes = [w for w in result.warnings if w not in risks and w.code != "skipped"]
    blocks = [Heading("What could make this wrong"), *_risks(result, risks), *_sections(result)]
    blocks += [Heading("Notes"), WarningList(notes)] if notes else []
    brief = list(_brief(result, risks, notes))
    return Document(f"Can '{result.target}' be predicted?", result.decision, blocks, brief)


def _risks(result: ReportResult, risks: Sequence[Notice]) -> Iterator[Block]:
    ceiling = result.sections.get("achievable")
    if risks:
        yield WarningList(risks)
    elif ceiling:
        others = "" if ceiling.horizon else ", repeated entities or rows in time order"
        yield Paragraph(f"kxray saw no sign of a leak{others}.")
    if ceiling and ceiling.strongest:
        yield strongest_hint(ceiling.strongest)


def _sections(result: ReportResult) -> Iterator[Block]:
    def opening(name: str, title: str) -> Iterator[Block]:
        if name in result.sections or name in result.skipped:
            yield Heading(title)
        if name in result.skipped:
            yield Paragraph(f"Not computed. {result.skipped[name]}", "bad")

    yield from opening("achievable", "What is reachable")
    if ceiling := result.sections.get("achievable"):
        yield from achievable.essentials(ceiling)
    if result.labels and result.next_effort == "labels":
        yield Heading("What wrong labels cost")
        yield labels.scores_table(result.labels.reached, result.labels.corrected)
        yield Paragraph(labels.ASSUMPTIONS)
    yield from opening("select", "The columns that matter")
    if search := result.sections.get("select"):
        yield Paragraph(selection.on_columns(search))
        yield from [_columns(search, ceiling)] if search.selected else []
        yield from selection.essentials(search)
    yield from opening("suboptimality", "What the model leaves")
    if model := result.sections.get("suboptimality"):
        yield from (Paragraph(model.headline), *suboptimality.essentials(model))
    yield from opening("bias", "Whether it treats groups alike")
    if groups := result.sections.get("bias"):
        yield from (Paragraph(groups.headline), *bias.essentials(groups))


def _scores(ceiling: AchievableResult, *metrics: MetricName) -> ReportTable:
    shown = {metric: ceiling.metrics[metric] for metric in metrics}
    return achievable.scores_table(replace(ceiling, metrics=shown))


def _columns(search: SelectResult, ceiling: AchievableResult | None) -> ReportTable:
    steps = search.steps[: len(search.selected)]
    metric: MetricName = ceiling.deciding_metric if ceiling else next(iter(steps[0].metrics))
    whole = steps[-1].mutual_information.value or 1
    rows: list[list[str | Bar]] = [
        [
            f"{place}. {step.column}",
            metric_formatter(metric)(step.metrics[metric].value),
            Bar(step.gain.value / whole),
        ]
        for place, step in enumerate(steps[:_MOST_COLUMNS], 1)
    ]
    note = "Each column adds to those above it, and its bar is its part of what they all tell."
    if more := len(steps) - len(rows):
        note += f" `kxray select` lists {more:,} more."
    return ReportTable(
        ["column", f"{metric_named(metric).label} so far", ""], rows, "In order", note
    )


def _brief(
    result: ReportResult, risks: Sequence[Notice], notes: Sequence[Notice]
) -> Iterator[Block]:
    if risks:
        yield WarningList(risks[:_MOST_BRIEF_RISKS])
    if ceiling := result.sections.get("achievable"):
        yield replace(_scores(ceiling, ceiling.headline_metric, ceiling.deciding_metric), note="")
    if search := result.sections.get("select"):
        doubt = " Each must be known at the time of predicting." * bool(
            ceiling and ceiling.strongest
        )
        names = f"{listed(search.selected, most=6)}.{doubt}" if search.selected else "none shown."
        yield Paragraph(
            selection.on_columns(search) if search.horizon else f"Columns that matter: {names}"
        )
    if model := result.sections.get("suboptimality"):
        yield Paragraph(f"Model: {suboptimality.short_summary(model)}")
    if groups := result.sections.get("bias"):
        yield Paragraph(f"Bias: {groups.headline}")
    for name, reason in result.skipped.items():
        yield Paragraph(f"No {name} section. {reason}", "bad")
    rest = [*risks[_MOST_BRIEF_RISKS:], *notes]
    codes = ", ".join(dict.fromkeys(notice.code for notice in rest))
    more = f", and {counted(len(rest), 'more warning')} ({codes})" * bool(rest)
    yield Paragraph(f"The whole page (-o report.html) has the charts{more}.", "faint")
