import shlex

from kxray.analyses.inspect import InspectResult
from kxray.core.errors import listed
from kxray.core.result import ColumnSummary
from kxray.views.document import Block, Cell, Document, Paragraph, Table
from kxray.views.wording import counted

_LONGEST_EXAMPLES = 26


def view(result: InspectResult) -> Document:
    rows = [_row(column, result) for column in result.run.input.columns]
    header = ("column", "kind", "role", "blanks", "distinct", "examples")
    blocks: list[Block] = [Table(header, rows, align="lllrrl")]
    blocks.append(Paragraph(" ".join(result.decisions)))
    if result.target is None:
        blocks.append(Paragraph("Add -t COLUMN to look for leaks as well.", "faint"))
    if leaks := _leaks(result):
        command = f"kxray achievable FILE -t {shlex.quote(result.target or '')}"
        blocks.append(Paragraph(f"`{command}` tells what is reachable without {listed(leaks)}."))
    return Document("How the table was read", _headline(result), blocks)


def _headline(result: InspectResult) -> str:
    table = result.run.input
    inputs = sum(column.role == "input" for column in table.columns)
    used = f" ({table.rows_used:,} used)" if table.rows_used < table.rows else ""
    sentences = [
        f"The table has {counted(table.rows, 'row')}{used} and "
        f"{counted(len(table.columns), 'column')}, {inputs:,} of them usable as inputs."
    ]
    if result.target is not None:
        positive = f", with '{result.positive}' as the positive class" if result.positive else ""
        sentences.append(f"Predicting '{result.target}' is {result.task}{positive}.")
    if result.unsettled:
        sentences.append(f"Analyses will refuse {listed(result.unsettled)}: see the warnings.")
    if leaks := _leaks(result):
        sentences.append(f"It may leak through {listed(leaks)}.")
    elif result.target is not None and not _was_refused(result):
        sentences.append("No leak was found.")
    return " ".join(sentences)


def _leaks(result: InspectResult) -> list[str]:
    return [name for w in result.warnings if w.code == "leak" for name in w.columns]


def _was_refused(result: InspectResult) -> bool:
    return any(w.code in ("unusable", "few_rows") for w in result.warnings)


def _row(column: ColumnSummary, result: InspectResult) -> list[str | Cell]:
    counts = (f"{column.missing:,}", f"{column.distinct:,}")
    texts = (column.name, column.kind, column.role, *counts, _examples(column, result))
    is_suspect = column.name in result.unsettled or column.name in _leaks(result)
    if is_suspect or column.role == "ignored":
        return [Cell(text, "bad" if is_suspect else "faint") for text in texts]
    return list(texts)


def _examples(column: ColumnSummary, result: InspectResult) -> str:
    examples = result.examples[column.name]
    if column.kind in ("numeric", "datetime") and column.distinct > len(examples):
        ends = (examples[0], examples[-1])
        return " to ".join(end[:10] if column.kind == "datetime" else end for end in ends)
    text = ", ".join(examples)
    return text if len(text) <= _LONGEST_EXAMPLES else text[: _LONGEST_EXAMPLES - 3] + "..."
