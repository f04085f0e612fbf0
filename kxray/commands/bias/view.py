"""A bias audit in an auditor's terms. It says what was measured and passes no verdict."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from kxray.commands.bias.result import (
    FOUR_FIFTHS,
    SMALL_GROUP,
    Attribute,
    BiasResult,
    Group,
    SourceDetail,
)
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
from kxray.reporting.wording import amount, counted, p_value, percent, with_interval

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
    level = 1 - result.run.options.confidence
    findings = [
        _finding(name, attribute, result, level) for name, attribute in result.attributes.items()
    ]
    is_guess = result.favourable is not None and result.run.options.favourable is None
    if is_guess and not any(_shortfall(n, a, result) for n, a in result.attributes.items()):
        findings.append(
            f"This takes '{result.favourable}' as the decision that people want; name it with "
            "--favourable."
        )
    findings += result._sentences_on_rows()
    blocks: list[Block] = [Paragraph(_what_was_counted(result))]
    for name, attribute in result.attributes.items():
        blocks += _sections(name, attribute, result)
    return Document(f"Bias of {result.prediction}", " ".join(findings), [*blocks, _caveat(result)])


def essentials(result: BiasResult) -> Iterator[Block]:
    yield Paragraph(_what_was_counted(result))
    for name, attribute in result.attributes.items():
        yield _selection_table(name, attribute, result)
        yield from islice(_charts(name, attribute, result), 1)
    yield _caveat(result)


def _caveat(result: BiasResult) -> Paragraph:
    return Paragraph(
        f"Brackets are {result.run.options.confidence:.0%} intervals. These are differences "
        "measured in this table. They do not show their cause, and they are no legal verdict.",
        "faint",
    )


def _finding(name: str, attribute: Attribute, result: BiasResult, level: float) -> str:
    differ = attribute.p_holm <= level
    finding = _shortfall(name, attribute, result)
    if finding is None and differ:
        finding = f"The predictions differ by {name} more than chance explains"
        finding += _four_fifths(attribute, result) or _range_of_means(attribute)
    elif finding is None:
        finding = f"The predictions show no difference by {name} beyond chance"
        finding += _four_fifths(attribute, result)
    given = attribute.conditional_p_value
    if given is None or given * len(result.attributes) > level:
        return f"{finding}."
    ending = " they differ too" if differ else ", though, they do differ"
    return f"{finding}. Among rows with the same truth{ending}."


def _shortfall(name: str, attribute: Attribute, result: BiasResult) -> str | None:
    below = {n: group for n, group in attribute.groups.items() if group.four_fifths == "below"}
    if not below:
        return None
    worst = min(below, key=lambda group: _value(below[group].impact_ratio))
    others = f" ({len(below)} groups are under it)" if len(below) > 1 else ""
    # Which group is worse off depends on this, so the finding starts by stating any guess.
    is_assumed = result.run.options.favourable is None
    opening = f"If '{result.favourable}' is what people want: by" if is_assumed else "By"
    return (
        f"{opening} {name}, '{worst}' gets '{result.favourable}' at "
        f"{_value(below[worst].impact_ratio):.0%} of the rate of '{attribute.reference}', "
        f"under four fifths beyond chance{others}"
    )


def _four_fifths(attribute: Attribute, result: BiasResult) -> str:
    verdicts = [group.four_fifths for group in attribute.groups.values()]
    if not any(verdicts):
        return ""
    if unclear := sum(verdict in ("unclear", None) for verdict in verdicts):
        return f"; the rows do not settle the four-fifths rule for {counted(unclear, 'group')}"
    return (
        f"; every group gets '{result.favourable}' at over four fifths of the rate of "
        f"'{attribute.reference}'"
    )


def _range_of_means(attribute: Attribute) -> str:
    means = sorted(
        (group.mean_prediction.value, label)
        for label, group in attribute.groups.items()
        if group.mean_prediction and not group.small
    )
    if len(means) < 2:
        return ""
    lowest, highest = (f"{amount(mean)} for '{label}'" for mean, label in (means[0], means[-1]))
    return f"; their mean runs from {lowest} to {highest}"


def _what_was_counted(result: BiasResult) -> str:
    if result.favourable is None:
        return f"Groups are compared on {result.prediction} as it stands: no decision is favoured."
    text = f"Selection rates count the decision '{result.favourable}'"
    if result.run.options.favourable is None:
        text += ", the positive class; if people want another, name it with --favourable"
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
    rows: list[list[str | Cell]] = [[_label(n, g), f"{g.rows:,}"] for n, g in groups.items()]
    if result.favourable is not None:
        header += ["selected", "rate, %", "impact ratio", "vs 4/5"]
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
    """The figures that any group has, a few to a table so that it fits a terminal."""
    groups = attribute.groups
    shown = [name for name, figure in figures.items() if any(map(figure, groups.values()))]
    for start in range(0, len(shown), _FIGURES_PER_TABLE):
        names = shown[start : start + _FIGURES_PER_TABLE]
        rows: list[list[str | Cell]] = [
            [_label(label, group), *(_cell(figures[name](group), write) for name in names)]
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
        points = [(_label(n, g), at) for n, g in attribute.groups.items() if (at := figure(g))]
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


def _label(name: str, group: Group) -> str:
    return f"{name} *" if group.small else name


def _cell(estimate: Estimate | None, write: Callable[[float], str]) -> Cell:
    return Cell(with_interval(estimate, write), "plain" if estimate else "faint")


def _share(share: float) -> str:
    return percent(share).removesuffix("%")


def _value(estimate: Estimate | None) -> float:
    return estimate.value if estimate else 0.0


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
    inputs = sorted(matrix, key=lambda column: _largest_cells(matrix[column]), reverse=True)
    full_heat = max(_largest_cells(matrix[inputs[0]])[0], _LEAST_FULL_HEAT)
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


def _largest_cells(row: Mapping[str, SourceDetail | None]) -> tuple[float, float]:
    """An input's largest cell beyond noise, then its largest of all."""
    sizes = [(abs(cell.signed.value), cell.beyond_noise) for cell in row.values() if cell]
    beyond = max((size for size, beyond_noise in sizes if beyond_noise), default=0)
    return beyond, max((size for size, _ in sizes), default=0)


def _heat_cell(cell: SourceDetail | None, full_heat: float) -> Cell:
    if cell is None:
        return Cell("n/a", "faint")
    text = f"{cell.signed.value:+z.3f}"
    if not cell.beyond_noise:
        return Cell(f"({text})", "faint")
    return Cell(text, heat=abs(cell.signed.value) / full_heat)


def _shown_of(shown: int, whole: int) -> str:
    return f" (the first {shown} of {whole:,})" if shown < whole else ""
