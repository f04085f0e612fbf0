"""A bias audit in an auditor's terms. It says what was measured and passes no verdict."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from kxray.commands.bias import sentences, summary
from kxray.commands.bias.result import (
    FOUR_FIFTHS,
    SMALL_GROUP,
    Attribute,
    BiasResult,
    Group,
    SourceDetail,
)
from kxray.commands.bias.summary import group_label, largest_cells
from kxray.core import Estimate
from kxray.reporting.document import (
    Block,
    Cell,
    Document,
    IntervalChart,
    Paragraph,
    ReportTable,
    Tone,
)
from kxray.reporting.wording import amount, p_value, percent, with_interval

Figures = Mapping[str, Callable[[Group], Estimate | None]]

_ERROR_RATES: Figures = {
    "false positive rate": lambda group: group.false_positive_rate,
    "false negative rate": lambda group: group.false_negative_rate,
    "precision": lambda group: group.precision,
}
_OUTCOMES: Figures = {
    "base rate": lambda group: group.base_rate,
    "error rate": lambda group: group.error_rate,
    "calibration gap": lambda group: group.calibration_gap,
}
_ERRORS: Figures = {
    "mean error": lambda group: group.mean_error,
    "mean absolute error": lambda group: group.mean_absolute_error,
}
_TONES: dict[str | None, Tone] = {"below": "bad", "unclear": "faint"}
_FIGURES_PER_TABLE = 3
_MOST_PROXIES = 5
_MOST_INPUTS = 8
_GROUPS_PER_TABLE = 6
# Nats. The largest cell gets the full colour, unless it is smaller than this.
_LEAST_FULL_HEAT = 0.1


def view(result: BiasResult) -> Document:
    headline = " ".join([*sentences.findings(result), *result._sentences_on_rows()])
    counted_note = Paragraph(_what_was_counted(result) + _favourable_hint(result))
    names = sentences.by_gravity(result)
    blocks: list[Block] = [counted_note]
    for name in names:
        blocks += _sections(name, result.attributes[name], result)
    summaries = [summary.groups_table(name, result) for name in names]
    brief: list[Block] = [
        summaries[0],
        summary.information_table(result),
        *summaries[1:],
        counted_note,
    ]
    title = f"Bias of {result.prediction}"
    return Document(title, headline, [*blocks, _caveat(result)], [*brief, _caveat(result)])


def page_section(result: BiasResult) -> Iterator[Block]:
    """Yields the audit's sentences, tables and charts for the page that `kxray report` writes."""
    yield Paragraph(" ".join(sentences.findings(result)))
    for name in sentences.by_gravity(result):
        yield summary.groups_table(name, result, most_groups=None)
        yield from islice(_charts(name, result.attributes[name], result), 1)
    yield Paragraph(f"{_what_was_counted(result)} {_caveat(result).text}", "faint")


def _caveat(result: BiasResult) -> Paragraph:
    return Paragraph(
        f"Brackets are {result.run.options.confidence:.0%} intervals. These are differences "
        "measured in this table. They do not show their cause, and they are no legal verdict.",
        "faint",
    )


def _favourable_hint(result: BiasResult) -> str:
    hint = " If people want another decision, name it with --favourable."
    return hint * sentences.is_favourable_assumed(result)


def _what_was_counted(result: BiasResult) -> str:
    if result.favourable is None:
        return f"No decision is favourable, so the groups are compared on '{result.prediction}'."
    text = f"The favourable decision is '{result.favourable}'"
    if result.run.options.threshold == "median":
        text += f". A {result.prediction_kind} above the median, {result.threshold:g}, is "
        text += f"'{result.positive}'"
    elif result.threshold is not None:
        text += f". A {result.prediction_kind} of {result.threshold:g} or more is "
        text += f"'{result.positive}'"
    return f"{text}."


def _sections(name: str, attribute: Attribute, result: BiasResult) -> Iterator[Block]:
    yield _selection_table(name, attribute, result)
    yield from _charts(name, attribute, result)
    about = f", for '{result.positive}'" if result.positive else ""
    yield from _tables(attribute, _class_rates(attribute), _share, f"Decisions by {name}, %")
    yield from _tables(attribute, _ERROR_RATES, _share, f"Errors by {name}{about}, %")
    yield from _tables(attribute, _OUTCOMES, _share, f"Outcomes by {name}{about}, %")
    yield from _tables(attribute, _ERRORS, amount, f"Errors by {name}: truth less prediction")
    yield _information_table(name, attribute)
    yield from _proxy_table(name, attribute)
    yield from _heat_tables(name, attribute)


def _selection_table(name: str, attribute: Attribute, result: BiasResult) -> ReportTable:
    groups, notes = attribute.groups, []
    header = ["group", "rows"]
    rows: list[list[str | Cell]] = [[group_label(n, g), f"{g.rows:,}"] for n, g in groups.items()]
    if result.favourable is not None:
        header += ["favourable", "rate, %", "impact ratio", "vs 4/5"]
        for row, (label, group) in zip(rows, groups.items(), strict=True):
            row += [f"{group.selected:,}", _cell(group.selection_rate, _share)]
            row += _impact(group, label, attribute)
        notes.append("The ratios' intervals hold for all groups at once.")
    elif result.prediction_kind != "label" and any(g.mean_prediction for g in groups.values()):
        header.append("mean prediction")
        for row, group in zip(rows, groups.values(), strict=True):
            row.append(_cell(group.mean_prediction, amount))
    notes.append(f"Rows whose group is unknown: {attribute.unknown:,}.")
    if attribute.band_edges:
        notes.append(f"Cut at {', '.join(attribute.band_edges)}; --bands sets other edges.")
    if any(group.small for group in groups.values()):
        notes.append(f"* Fewer than {SMALL_GROUP} independent rows.")
    return ReportTable(header, rows, f"Groups of {name}", " ".join(notes))


def _impact(group: Group, label: str, attribute: Attribute) -> list[str | Cell]:
    verdict = Cell(group.four_fifths or "", _TONES.get(group.four_fifths, "plain"))
    if label == attribute.reference:
        # Its rate is the highest seen, but the true one may be well below another group's.
        return ["1, reference", verdict if group.four_fifths == "unclear" else ""]
    return [_cell(group.impact_ratio, "{:.2f}".format), verdict]


def _class_rates(attribute: Attribute) -> Figures:
    def rate_of(label: str) -> Callable[[Group], Estimate | None]:
        return lambda group: (group.class_rates or {})[label]

    labels = next(iter(attribute.groups.values())).class_rates or {}
    return {label: rate_of(label) for label in labels}


def _tables(
    attribute: Attribute, figures: Figures, write: Callable[[float], str], title: str
) -> Iterator[ReportTable]:
    """Yields tables with a row for each group and a column for each statistic in `figures`.

    Each table has only a few columns, to fit a terminal. A statistic that no group has is omitted.
    """
    groups = attribute.groups
    shown = [name for name, figure in figures.items() if any(map(figure, groups.values()))]
    for start in range(0, len(shown), _FIGURES_PER_TABLE):
        names = shown[start : start + _FIGURES_PER_TABLE]
        rows: list[list[str | Cell]] = [
            [group_label(label, group), *(_cell(figures[name](group), write) for name in names)]
            for label, group in groups.items()
        ]
        gap = figures is _OUTCOMES and "calibration gap" in names
        note = "A gap above 0 means that the probabilities promise more than happens."
        yield ReportTable(["group", *names], rows, title, note if gap else "")


def _charts(name: str, attribute: Attribute, result: BiasResult) -> Iterator[IntervalChart]:
    charted: Figures = {
        "selection rate": lambda group: group.selection_rate,
        "mean prediction": lambda group: None if result.favourable else group.mean_prediction,
        "false positive rate": _ERROR_RATES["false positive rate"],
        "false negative rate": _ERROR_RATES["false negative rate"],
        "mean error": _ERRORS["mean error"],
    }
    lines = {"mean error": 0.0}
    if attribute.reference and (base := attribute.groups[attribute.reference].selection_rate):
        lines["selection rate"] = FOUR_FIFTHS * base.value
    for axis, figure in charted.items():
        points = [(group_label(n, g), at) for n, g in attribute.groups.items() if (at := figure(g))]
        if points:
            marked = " (line: four fifths of the reference)" if axis == "selection rate" else ""
            title = f"{axis.capitalize()} by {name}"
            yield IntervalChart(title, axis + marked, points, lines.get(axis))


def _information_table(name: str, attribute: Attribute) -> ReportTable:
    rows = [["in all", with_interval(attribute.bias), p_value(attribute.p_value)]]
    if (given := attribute.conditional_p_value) is not None:
        rows.append(["given the truth", with_interval(attribute.conditional_bias), p_value(given)])
    note = "This stays small for a small group however it is treated, so read the rates too."
    return ReportTable(
        ["", "nats", "p, by shuffling"], rows, f"What predictions reveal of {name}", note
    )


def _cell(estimate: Estimate | None, write: Callable[[float], str]) -> Cell:
    return Cell(with_interval(estimate, write), "plain" if estimate else "faint")


def _share(share: float) -> str:
    return percent(share).removesuffix("%")


def _proxy_table(name: str, attribute: Attribute) -> Iterator[Block]:
    if not attribute.bias_source:
        return
    if not attribute.proxies:
        yield Paragraph(f"No input is related to {name} beyond chance, so none is a proxy for it.")
        return
    rows: list[list[str | Cell]] = [
        [
            proxy.column,
            Cell(with_interval(proxy.explained), "plain" if proxy.explained.low > 0 else "faint"),
            with_interval(proxy.attribute_information),
        ]
        for proxy in attribute.proxies[:_MOST_PROXIES]
    ]
    note = (
        "Among rows alike in an input, the predictions reveal this much less of the attribute. "
        "A proxy accounts for a difference; it need not cause it, or be used by the model."
    )
    header = ["input", "accounts for, nats", "reveals of the attribute"]
    title = f"Proxies for {name}{_shown_of(len(rows), len(attribute.proxies))}"
    yield ReportTable(header, rows, title, note)


def _heat_tables(name: str, attribute: Attribute) -> Iterator[ReportTable]:
    matrix, groups = attribute.bias_source_detail, list(attribute.groups)
    if not matrix:
        return
    inputs = sorted(matrix, key=lambda column: largest_cells(matrix[column]), reverse=True)
    full_heat = max(largest_cells(matrix[inputs[0]])[0], _LEAST_FULL_HEAT)
    shown = inputs[:_MOST_INPUTS]
    title = f"Bias source by {name}, nats{_shown_of(len(shown), len(inputs))}"
    note = (
        "How much more (+) or less (-) the predictions track an input within a group than in "
        "random groups of its size. Cells in (brackets) are within noise; n/a is too few rows."
    )
    for start in range(0, len(groups), _GROUPS_PER_TABLE):
        some = groups[start : start + _GROUPS_PER_TABLE]
        rows: list[list[str | Cell]] = [
            [column, *(_heat_cell(matrix[column][group], full_heat) for group in some)]
            for column in shown
        ]
        yield ReportTable(["input", *some], rows, title, note if some[-1] == groups[-1] else "")


def _heat_cell(cell: SourceDetail | None, full_heat: float) -> Cell:
    if cell is None:
        return Cell("n/a", "faint")
    text = f"{cell.signed.value:+z.3f}"
    if not cell.beyond_noise:
        return Cell(f"({text})", "faint")
    return Cell(text, heat=abs(cell.signed.value) / full_heat)


def _shown_of(shown: int, whole: int) -> str:
    return f" (the first {shown} of {whole:,})" if shown < whole else ""
