"""The compact tables of a bias audit, for one screen and for the page of `report`."""

from collections.abc import Callable, Mapping

from kxray.commands.bias import sentences
from kxray.commands.bias.result import SMALL_GROUP, Attribute, BiasResult, Group, SourceDetail
from kxray.core import Estimate
from kxray.reporting.document import Cell, ReportTable
from kxray.reporting.wording import amount, counted, number, p_value, percent, with_interval

_MOST_SOURCES, _MOST_GROUPS = 2, 8


def groups_table(
    name: str, result: BiasResult, most_groups: int | None = _MOST_GROUPS
) -> ReportTable:
    """Each group's main figures. Of many groups, it shows the reference and the lowest ratios."""
    attribute, notes = result.attributes[name], []
    labels = list(attribute.groups)
    if most_groups and len(labels) > most_groups:
        labels.sort(key=lambda label: (label != attribute.reference, _priority(attribute, label)))
        notes.append(f"And {counted(len(labels) - most_groups, 'more group')}.")
    groups = {label: attribute.groups[label] for label in labels[:most_groups]}
    columns: dict[str, list[str | Cell]] = {"rows": [f"{g.rows:,}" for g in groups.values()]}

    def add(header: str, figure: Callable[[Group], Estimate | None], is_share: bool = True) -> None:
        values, write = (
            [figure(group) for group in groups.values()],
            percent if is_share else amount,
        )
        if any(values):
            columns[header] = [write(each.value) if each else "n/a" for each in values]

    if result.favourable is not None:
        add("favourable", lambda group: group.selection_rate)
        columns["ratio"] = [_ratio_cell(label, attribute) for label in groups]
    elif result.prediction_kind != "label":
        add("mean prediction", lambda group: group.mean_prediction, is_share=False)
    add("false positives", lambda group: group.false_positive_rate)
    add("false negatives", lambda group: group.false_negative_rate)
    if result.positive is None:
        add("errors", lambda group: group.error_rate)
    add("mean error", lambda group: group.mean_error, is_share=False)
    add("mean absolute error", lambda group: group.mean_absolute_error, is_share=False)
    if "false positives" in columns:
        notes.append(f"A false positive is a row that is wrongly predicted as '{result.positive}'.")
    if any(group.small for group in groups.values()):
        notes.append(f"* Fewer than {SMALL_GROUP} independent rows.")
    names = [group_label(label, group) for label, group in groups.items()]
    rows = list(zip(names, *columns.values(), strict=True))
    return ReportTable([name, *columns], rows, note=" ".join(notes))


def _priority(attribute: Attribute, label: str) -> float:
    """A sort key for which groups to show, lowest first: the upper bound of the impact ratio.

    A group without a ratio gets 1 + 1 / rows, so that among those the largest comes first.
    """
    group = attribute.groups[label]
    return group.impact_ratio.high if group.impact_ratio else 1 + 1 / group.rows


def _ratio_cell(label: str, attribute: Attribute) -> Cell:
    group = attribute.groups[label]
    if label == attribute.reference:
        return Cell("reference")
    ratio = with_interval(group.impact_ratio, "{:.2f}".format)
    return Cell(ratio, "bad" if group.four_fifths == "below" else "plain")


def information_table(result: BiasResult) -> ReportTable:
    rows = [
        [name, with_interval(each.bias), p_value(each.p_value), _largest_sources(each)]
        for name in sentences.by_gravity(result)
        for each in [result.attributes[name]]
    ]
    note = (
        "The bias is the information that the predictions hold about the attribute: 0 is none. A "
        "source is an input on which they depend more in one group than in the others. Its figure "
        "is that difference, so the sources do not add up to the bias."
    )
    return ReportTable(["", "bias, nats", "p", "largest sources"], rows, note=note, align="lrrl")


def _largest_sources(attribute: Attribute) -> str:
    sizes = {name: largest_cells(row)[0] for name, row in attribute.bias_source_detail.items()}
    names = sorted(filter(sizes.__getitem__, sizes), key=lambda name: -sizes[name])
    shown = ", ".join(f"{name} ({number(sizes[name])})" for name in names[:_MOST_SOURCES])
    return shown or ("none beyond chance" if sizes else "no inputs")


def group_label(name: str, group: Group) -> str:
    return f"{name} *" if group.small else name


def largest_cells(row: Mapping[str, SourceDetail | None]) -> tuple[float, float]:
    """One input's largest absolute `signed` value among significant groups, and among all groups.

    `row` maps each group to the input's `SourceDetail`. Both are in nats, and 0 if there is none.
    """
    sizes = [(abs(cell.signed.value), cell.beyond_noise) for cell in row.values() if cell]
    beyond = max((size for size, beyond_noise in sizes if beyond_noise), default=0)
    return beyond, max((size for size, _ in sizes), default=0)
