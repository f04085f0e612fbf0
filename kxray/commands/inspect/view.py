from kxray.commands.inspect.result import InspectResult
from kxray.core import ColumnSummary, listed
from kxray.core.shell import shell_word
from kxray.reporting.document import Block, Cell, Document, Paragraph, ReportTable, Tone
from kxray.reporting.masking.text import MASK
from kxray.reporting.wording import counted, strongest_hint

_HEADER = ("column", "kind", "role", "blanks", "distinct", "examples")
_WIDTH, _GAP, _NARROWEST_EXAMPLES = 80, 2, 16


def view(result: InspectResult) -> Document:
    blocks: list[Block] = [_table(result), Paragraph(" ".join(result.decisions))]
    if result.target is None:
        blocks.append(Paragraph("Add -t COLUMN to look for leaks as well.", "faint"))
    elif leaks := result._leaking_columns:
        command = f"kxray achievable FILE -t {shell_word(result.target, bare_if_plain=True)}"
        blocks.append(Paragraph(f"`{command}` estimates the best score without {listed(leaks)}."))
    elif result.strongest:
        blocks.append(strongest_hint(result.strongest))
    return Document("How the table was read", _headline(result), blocks)


def _headline(result: InspectResult) -> str:
    table = result.run.input
    inputs = sum(column.role == "input" for column in table.columns)
    used = f" ({table.rows_used:,} used)" if table.rows_used < table.rows else ""
    sentences = [
        f"The table has {counted(table.rows, 'row')}{used} and "
        f"{counted(len(table.columns), 'column')}, with {counted(inputs, 'usable input')}."
    ]
    if result.target is not None:
        positive = f", with '{result.positive}' as the positive class" if result.positive else ""
        sentences.append(f"Predicting '{result.target}' is {result.task}{positive}.")
    if result.unsettled:
        sentences.append(f"Analyses will refuse {listed(result.unsettled)}: see the warnings.")
    if leaks := result._leaking_columns:
        sentences.append(f"It may leak through {listed(leaks)}, which analyses set aside.")
    elif result.strongest is not None:
        sentences.append("No input was found to leak the target.")
    return " ".join(sentences)


def _table(result: InspectResult) -> ReportTable:
    columns, suspects = result.run.input.columns, {*result.unsettled, *result._leaking_columns}
    facts = [(c.name, c.kind, c.role, f"{c.missing:,}", f"{c.distinct:,}") for c in columns]
    width = sum(max(map(len, texts)) + _GAP for texts in zip(_HEADER[:-1], *facts, strict=True))
    room = max(_WIDTH - width, _NARROWEST_EXAMPLES)
    rows: list[list[str | Cell]] = []
    for column, cells in zip(columns, facts, strict=True):
        texts = (*cells, _examples(column, result.examples[column.name], room))
        if column.name in suspects or column.role == "ignored":
            tone: Tone = "bad" if column.name in suspects else "faint"
            rows.append([Cell(text, tone) for text in texts])
        else:
            rows.append(list(texts))
    return ReportTable(_HEADER, rows, align="lllrrl")


def _examples(column: ColumnSummary, examples: tuple[str, ...], room: int) -> str:
    """The text of a column's examples: "low to high", or as many labels as fit in `room`."""
    if column.kind in ("numeric", "datetime") and column.distinct > len(examples):
        low, high = examples[0], examples[-1]
        # Of dates the day is shown, or failing room the month.
        is_whole = column.kind == "numeric" or MASK.match(low)
        length = None if is_whole else 10 if room >= 24 else 7
        return f"{low[:length]} to {high[:length]}"
    for count in range(len(examples), 0, -1):
        text = ", ".join((*examples[:count], "...")[: column.distinct])
        if len(text) <= room:
            return text
    first = examples[0] if examples else ""
    return first if len(first) <= room else first[: room - 3] + "..."
