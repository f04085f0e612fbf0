"""The report as one page, with no scripts and nothing to fetch."""

import re
from dataclasses import replace
from itertools import count, takewhile
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kxray.core.safe_text import printable
from kxray.core.version import __version__
from kxray.reporting.document import Block, Chart, Paragraph
from kxray.reporting.gates.status import STATUS_NAMES
from kxray.reporting.page import Page

_LEADING_CHARTS = 2
_MOST_CHARTED_JOBS = 12  # a chart takes longer to draw than a small job to run
_WITH_INTERVAL = re.compile(r"(\S+) (\[\S+, \S+\]|\([-+]\S+\))")


def render(page: Page, template: str = "page.html") -> str:
    environment = Environment(
        loader=PackageLoader("kxray.reporting.render"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable_if_text,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    numbers = count(1)

    def svg(chart: Chart) -> Markup:
        from kxray.reporting.render.charts import draw

        return Markup(draw(chart, f"chart-{next(numbers)}"))

    environment.filters |= {
        "svg": svg,
        "arranged": _blocks_in_order,
        "kind": _type_name,
        "setting": _format_setting,
        "split_interval": _split_interval,
    }
    return environment.get_template(template).render(
        page=_with_few_charts(page), words=STATUS_NAMES, version=__version__
    )


def _with_few_charts(page: Page) -> Page:
    """The page, with charts kept for at most `_MOST_CHARTED_JOBS` of a batch's jobs.

    Jobs that did not pass have priority. If any charts are removed, a note says so.
    """
    charted = [part for part in page.parts if _without_charts(part) is not part]
    if len(charted) <= _MOST_CHARTED_JOBS:
        return page
    charted.sort(key=lambda part: not part.exit_status)
    kept = set(map(id, charted[:_MOST_CHARTED_JOBS]))
    parts = tuple(part if id(part) in kept else _without_charts(part) for part in page.parts)
    note = Paragraph(
        f"Charts are drawn for {_MOST_CHARTED_JOBS} jobs, first those that did not pass. Run any "
        "other job by itself to see its charts."
    )
    document = replace(page.document, blocks=[*page.document.blocks, note])
    return replace(page, document=document, parts=parts)


def _without_charts(page: Page) -> Page:
    blocks = [block for block in page.document.blocks if not isinstance(block, Chart)]
    if len(blocks) == len(page.document.blocks):
        return page
    return replace(page, document=replace(page.document, blocks=blocks))


def _blocks_in_order(page: Page) -> list[Block]:
    """The document's paragraphs, tables and charts, in the order in which the page shows them.

    The first `_LEADING_CHARTS` charts move up to follow the opening paragraphs. Nothing moves in a
    batch, a document with sections, or the report of a command that itself did not pass.
    """
    blocks = list(page.document.blocks)
    if page.document.has_sections:
        return blocks
    opening = len(list(takewhile(lambda block: isinstance(block, Paragraph), blocks)))
    charts = [index for index, block in enumerate(blocks) if isinstance(block, Chart)]
    leading = [
        *range(opening),
        *([] if page.parts or page.own_status else charts[:_LEADING_CHARTS]),
    ]
    rest = [index for index in range(len(blocks)) if index not in leading]
    return [blocks[index] for index in (*leading, *rest)]


def _split_interval(text: str) -> tuple[str, str]:
    """Splits "0.9 [0.8, 1.0]" or "0.9 (+0.1)" into the number and the bracketed part.

    The page styles the two differently. Any other text is returned as (text, "").
    """
    match = _WITH_INTERVAL.fullmatch(text)
    return (match[1], match[2]) if match else (text, "")


def _printable_if_text(value: Any) -> Any:
    return printable(value) if type(value) is str else value


def _type_name(block: object) -> str:
    return type(block).__name__


def _format_setting(value: Any) -> str:
    """An option's value as text, which is empty if the option was not given."""
    if isinstance(value, tuple | list):
        return ", ".join(map(str, value))
    return "" if value is None or value is False else "yes" if value is True else str(value)
