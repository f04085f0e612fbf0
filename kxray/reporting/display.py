"""How a result shows itself in a console or a notebook.

Renderers are loaded on use, and inside `catch_warnings`, since SciPy and matplotlib add warning
filters as they are imported.
"""

from dataclasses import replace
from typing import TYPE_CHECKING
from warnings import catch_warnings

from kxray.core.safe_text import printable

if TYPE_CHECKING:
    from kxray.reporting.result import Result

_MOST_WARNINGS = 5


def headline(result: "Result") -> str:
    with catch_warnings():
        return printable(result._document().headline)


def as_summary(result: "Result") -> str:
    warnings = [f"Warning: {printable(w.message)} ({w.code})" for w in result.warnings]
    if warnings[_MOST_WARNINGS + 1 :]:
        warnings[_MOST_WARNINGS:] = [f"And {len(warnings) - _MOST_WARNINGS} more in .warnings"]
    return "\n".join([f"{type(result).__name__}: {result.headline}", *warnings])


def as_text(result: "Result") -> str:
    """The report as the command prints it with --details, but with the headline unwrapped."""
    with catch_warnings():
        from kxray.reporting.gates.report import JudgedResult
        from kxray.reporting.page import compose
        from kxray.reporting.render import terminal
        from kxray.reporting.render.text import Terminal

        page = compose(JudgedResult(result))
        rest = replace(page, document=replace(page.document, headline=""))
        return f"{result.headline}\n\n{terminal.render(rest, Terminal())}".rstrip()


def as_html(result: "Result") -> str:
    with catch_warnings():
        from kxray.reporting.gates.report import JudgedResult
        from kxray.reporting.page import compose
        from kxray.reporting.render import html

        return html.render(compose(JudgedResult(result)), "cell.html")
