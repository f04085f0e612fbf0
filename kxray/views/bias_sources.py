"""The part of a bias audit that points at inputs: proxies, and the bias-source heat table."""

from collections.abc import Iterator, Mapping

from kxray.analyses.bias.result import Attribute, SourceDetail
from kxray.views.document import Block, Cell, Paragraph, Table
from kxray.views.wording import with_interval

_MOST_PROXIES = 5
_MOST_INPUTS = 8
_GROUPS_A_TABLE = 6
# The hottest cell sets the scale, but a matrix of tiny differences should not glow.
_LEAST_FULL_HEAT = 0.1


def proxy_table(name: str, attribute: Attribute) -> Iterator[Block]:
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
    title = f"Proxies for {name}{_of(len(rows), len(attribute.proxies))}"
    yield Table(header, rows, title, note)


def heat_tables(name: str, attribute: Attribute) -> Iterator[Table]:
    matrix, groups = attribute.bias_source_detail, list(attribute.groups)
    if not matrix:
        return
    inputs = sorted(matrix, key=lambda column: _interest(matrix[column]), reverse=True)
    full_heat = max(_interest(matrix[inputs[0]])[0], _LEAST_FULL_HEAT)
    shown = inputs[:_MOST_INPUTS]
    title = f"Bias source by {name}, nats{_of(len(shown), len(inputs))}"
    note = (
        "How much more (+) or less (-) the predictions track an input within a group than in "
        "random groups of its size. Cells in (brackets) are within noise; n/a is too few rows."
    )
    for start in range(0, len(groups), _GROUPS_A_TABLE):
        some = groups[start : start + _GROUPS_A_TABLE]
        rows: list[list[str | Cell]] = [
            [column, *(_cell(matrix[column][group], full_heat) for group in some)]
            for column in shown
        ]
        yield Table(["input", *some], rows, title, note if some[-1] == groups[-1] else "")


def _interest(row: Mapping[str, SourceDetail | None]) -> tuple[float, float]:
    """An input's largest cell beyond noise, then its largest of all."""
    sizes = [(abs(cell.signed.value), cell.beyond_noise) for cell in row.values() if cell]
    beyond = max((size for size, beyond_noise in sizes if beyond_noise), default=0)
    return beyond, max((size for size, _ in sizes), default=0)


def _cell(cell: SourceDetail | None, full_heat: float) -> Cell:
    if cell is None:
        return Cell("n/a", "faint")
    text = f"{cell.signed.value:+z.3f}"
    if not cell.beyond_noise:
        return Cell(f"({text})", "faint")
    return Cell(text, heat=abs(cell.signed.value) / full_heat)


def _of(shown: int, whole: int) -> str:
    return f" (the first {shown} of {whole:,})" if shown < whole else ""
