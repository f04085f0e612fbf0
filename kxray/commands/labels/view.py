"""The report of `labels`."""

from collections.abc import Iterator, Mapping

from kxray.commands.labels.result import Conflicts, Label, LabelsResult, Suspect
from kxray.core import Estimate
from kxray.label_noise.evidence import Evidence, readable_number
from kxray.metrics.table import MetricName, metric_named
from kxray.reporting.document import Block, Cell, Document, Paragraph, ReportTable
from kxray.reporting.precautions import precaution_sentences
from kxray.reporting.wording import (
    counted,
    metric_formatter,
    metric_prose_formatter,
    score_phrase,
    share,
    with_interval,
)

ASSUMPTIONS = (
    "This assumes that mistakes strike at random. An uncertain outcome can look like a wrong "
    "label, so check a row before you change it. A systematic mistake looks like signal, and is "
    "not counted."
)
_TERMINAL_SUSPECTS, _TERMINAL_CONFLICTS = 10, 3
_RELATIONS = {
    "is": "{column} is {value}",
    "is_high": "{column} is high ({value})",
    "is_low": "{column} is low ({value})",
    "has_word": "{column} has '{value}'",
    "is_blank": "{column} is blank",
}


def view(result: LabelsResult) -> Document:
    headline = " ".join(_sentences(result))
    blocks, brief = list(_blocks(result, is_brief=False)), list(_blocks(result, is_brief=True))
    return Document(f"Wrong labels: {result.target}", headline, blocks, brief)


def rate_phrase(rate: Estimate) -> str:
    """The rate in words, as in "about 9.1% (6.0% to 12.4%)"."""
    return f"about {share(rate.value)} ({share(rate.low)} to {share(rate.high)})"


def _sentences(result: LabelsResult) -> Iterator[str]:
    rate, target = result.rate, f"'{result.target}'"
    if rate is None:
        yield f"kxray cannot tell which labels are wrong: {result._why_cannot_tell}."
    elif result.verdict == "wrong_labels":
        judge = f" to '{result.prediction}'" if result.prediction else ""
        yield f"A{rate_phrase(rate)[1:]} of the labels in {target} look wrong{judge}."
        yield _flagged_sentence(result)
        yield from _cost_sentence(result)
    elif result.verdict == "unclear":
        yield (
            f"It is unclear whether {target} has wrong labels. Their estimated share is "
            f"{rate_phrase(rate)}."
        )
        yield _flagged_sentence(result)
    else:
        if result.flagged:
            yield _flagged_sentence(result)
        else:
            yield f"There is no clear sign of wrong labels in {target}, and no row is flagged."
        yield (
            f"The share of random mistakes is estimated at between 0% and {share(rate.high)}. "
            "Systematic mistakes would not show."
        )
    if result._findings:
        yield from precaution_sentences(result._findings)


def _flagged_sentence(result: LabelsResult) -> str:
    if not result.flagged:
        return "No single label is more likely wrong than right."
    verb = "is" if result.flagged == 1 else "are"
    return (
        f"{result.flagged:,} of the {result.judged:,} rows {verb} flagged as more likely wrong "
        "than right."
    )


def _cost_sentence(result: LabelsResult) -> Iterator[str]:
    metric = result.deciding_metric
    if corrected := result.corrected.get(metric):
        model = f"'{result.prediction}'" if result.prediction else "a model"
        now = metric_prose_formatter(metric)(result.reached[metric].value)
        then = score_phrase(metric, corrected.value)
        yield f"Against correct labels, {model} should reach {then}, where it now scores {now}."


def _blocks(result: LabelsResult, is_brief: bool) -> Iterator[Block]:
    if result.suspects:
        yield _suspects(result, is_brief)
    if result.verdict in ("wrong_labels", "unclear"):
        yield scores_table(result.reached, result.corrected)
    if result.conflicts.sets:
        yield _conflicts(result.conflicts, is_brief)
    if result.rate:
        yield Paragraph(_assumptions(result), "faint")
    if path := result.run.options.save:
        order = "most doubtful first" if result.rate else "with its `doubt` left blank"
        yield Paragraph(f"Every row is in {path}, {order}.")
    elif result.suspects:
        yield Paragraph("--save FILE writes every row, for a spreadsheet.", "faint")


def _suspects(result: LabelsResult, is_brief: bool) -> ReportTable:
    shown = result.suspects[:_TERMINAL_SUSPECTS] if is_brief else result.suspects
    if not is_brief:  # the page lists unflagged rows only to fill a short list
        shown = shown[: max(result.flagged, 2 * _TERMINAL_SUSPECTS)]
    names = list(dict.fromkeys(name for suspect in shown for name in suspect.identifier))
    has_evidence = any(suspect.against for suspect in shown)
    rows: list[list[str | Cell]] = [
        [
            str(suspect.row),
            *(suspect.identifier.get(name, "") for name in names),
            _written(suspect.label),
            _written(suspect.suggested),
            Cell(_doubt(suspect.doubt), "bad" if suspect.flagged else "plain"),
            *[_against(suspect, is_brief)] * has_evidence,
        ]
        for suspect in shown
    ]
    header = ["row", *names, "label", "suggested", "doubt"]
    header += ["what speaks against the label"] * has_evidence
    note = "Doubt is the probability that the label is wrong. Rows count from the first data row."
    if has_evidence:
        note += " High and low are relative to other rows with the given label."
    if has_evidence and not is_brief:
        note += (
            " Brackets give what is usual with the given label, and then with the suggested one: "
            "a number's median, or how many rows have the value."
        )
    title = "The most doubtful rows" if result.flagged else "The most surprising rows"
    return ReportTable(header, rows, title, note, "r" + "l" * (len(names) + 2) + "rl")


def _against(suspect: Suspect, is_brief: bool) -> str:
    def described(evidence: Evidence) -> str:
        fact = _RELATIONS[evidence.relation].format(column=evidence.column, value=evidence.value)
        usual = f" [{evidence.usual_with_label} | {evidence.usual_with_suggested}]"
        return fact if is_brief else fact + usual

    return "; ".join(map(described, suspect.against[: 2 if is_brief else None]))


def _doubt(doubt: float) -> str:
    return ">99%" if doubt > 0.995 else "<1%" if doubt < 0.005 else f"{doubt:.0%}"


def scores_table(
    reached: Mapping[MetricName, Estimate], corrected: Mapping[MetricName, Estimate]
) -> ReportTable:
    rows = [
        [
            metric_named(metric).label,
            *(
                with_interval(each[metric], metric_formatter(metric))
                for each in (reached, corrected)
            ),
        ]
        for metric in reached
        if metric in corrected
    ]
    return ReportTable(["Held-out score against", "the given labels", "correct labels"], rows)


def _conflicts(conflicts: Conflicts, is_brief: bool) -> ReportTable:
    shown = conflicts.first[:_TERMINAL_CONFLICTS] if is_brief else conflicts.first
    rows = [
        [
            ", ".join(map(str, each.rows))
            + f" and {each.size - len(each.rows):,} more" * (each.size > len(each.rows)),
            ", ".join(map(_written, each.labels)),
        ]
        for each in shown
    ]
    title = (
        f"Conflicts: {counted(conflicts.sets, 'set')} of rows with identical inputs and different "
        f"labels, {conflicts.rows:,} rows in all"
    )
    note = "Either one of the labels is wrong, or the rows differ in a way that no input records."
    return ReportTable(["rows", "labels"], rows, title, note, "ll")


def _assumptions(result: LabelsResult) -> str:
    if not result.prediction:
        return ASSUMPTIONS
    return (
        f"{ASSUMPTIONS} The model behind '{result.prediction}' must not have trained on these "
        "rows, and its own confident errors look like wrong labels too."
    )


def _written(label: Label) -> str:
    if label is None:
        return "(private)"
    return label if isinstance(label, str) else readable_number(label)
