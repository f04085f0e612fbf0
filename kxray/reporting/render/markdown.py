"""The report as GitHub-flavoured Markdown, for a job summary or a comment."""

import re
from collections.abc import Iterator

from kxray.core.safe_text import printable
from kxray.reporting.document import (
    Bar,
    Block,
    Cell,
    Heading,
    Paragraph,
    RankDiagram,
    ReportTable,
    WarningList,
)
from kxray.reporting.gates.status import STATUS_NAMES
from kxray.reporting.page import Page

_BAR_WIDTH = 12
_MARKS = {"pass": "✅ pass", "fail": "❌ **fail**", "undefined": "❓ **undefined**"}
# GitHub finds these after it has dropped any backslash, so only a code span keeps them text.
_LINKED = r"""
    @\w                       # a mention, or a mail address
  | (?:\#|\b(?i:gh)-)[0-9]    # an issue
  | :(?![0-9]{2}:)[\w+-]+:    # an emoji, which the minutes of a time are not
  | :// | \b(?i:www)\.        # an address
"""
_IN_WORD = r"""[^\s`|\\'"<>()\[\],;]"""
# Brackets alone are plain text, and so is an underscore inside a word.
_MARKUP = re.compile(
    rf"""
    (?<!{_IN_WORD}) (?={_IN_WORD}*? (?:{_LINKED})) (?P<linked> {_IN_WORD}+ (?<!\.))
  | [\\`*|~$\#] | (?<![^\W_])_ | _(?![^\W_]) | (?<=\])[(:]
  | [!%&^](?=[\w"]) | &(?=\#)  # GitLab's references, as in !12 or %v2, and HTML's entities
    """,
    re.VERBOSE,
)
# GitLab runs a line that starts with a slash, such as /close.
_LINE_START = re.compile(r"^([0-9]*)([.)](?= |$)|(?<![0-9])(?:[-+=](?![0-9.])|/))")


def render(page: Page) -> str:
    return "\n\n".join(filter(None, _page(page, "##"))) + "\n"


def escape(text: str) -> str:
    escaped = _MARKUP.sub(_escape_match, printable(text).strip())
    return escaped.replace("<", "&lt;").replace(">", "&gt;")


def _escape_match(markup: re.Match[str]) -> str:
    return f"`{markup[0]}`" if markup["linked"] else f"\\{markup[0]}"


def _paragraph(text: str) -> str:
    return _LINE_START.sub(r"\1\\\2", escape(text))


def _page(page: Page, level: str) -> Iterator[str]:
    status = f" ({STATUS_NAMES[page.exit_status]})" if page.is_gate else ""
    yield f"{level} {escape(page.document.title)}{status}"
    yield _paragraph(page.document.headline)
    yield "\n".join(f"- {_MARKS[j.status]}: {escape(j.text)}" for j in page.judgements)
    for block in (*page.document.blocks, page.warnings):
        yield from _block(block, level + "#")
    if page.subject:
        yield f"Read from {escape(page.subject)}."
    for part in page.parts:
        yield from _page(part, level + "#")


def _block(block: Block, level: str) -> Iterator[str]:
    if isinstance(block, Heading):
        yield f"{level} {escape(block.text)}"
    elif isinstance(block, WarningList):
        yield "\n".join(f"- ⚠️ {escape(text)}" for text in block.texts)
    elif isinstance(block, Paragraph):
        yield _paragraph(block.text)
    elif isinstance(block, ReportTable):
        yield block.title and f"**{escape(block.title)}**"
        rules = ["---:" if right else ":---" for right in block.set_right]
        lines = [map(_cell, block.header), rules, *(map(_cell, row) for row in block.rows)]
        yield "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        yield _paragraph(block.note)
    elif isinstance(block, RankDiagram) and block.cliques:
        yield f"**Cannot be told apart** (critical difference {block.critical_difference:.2f})"
        names = [name for name, _ in block.ranks]
        yield "\n".join(f"- {_paragraph(', '.join(names[a : b + 1]))}" for a, b in block.cliques)


def _cell(cell: str | Cell | Bar) -> str:
    if isinstance(cell, Bar):
        solid, hatched = cell.lengths(_BAR_WIDTH)
        return "█" * solid + "░" * hatched
    if isinstance(cell, str):
        return escape(cell)
    text = escape(cell.text)
    return f"**{text}**" if text and (cell.tone == "bad" or cell.shade >= 0.5) else text
