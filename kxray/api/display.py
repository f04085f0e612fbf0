"""How a result shows itself in a console or a notebook."""

from dataclasses import replace

from kxray.api.functions import leaving_no_trace
from kxray.core import Result
from kxray.core.safe_text import printable

_MOST_WARNINGS = 5


def headline(result: Result) -> str:
    with leaving_no_trace():
        from kxray.views.page import document_of

        return printable(document_of(result).headline)


def as_summary(result: Result) -> str:
    warnings = [f"Warning: {printable(w.message)} ({w.code})" for w in result.warnings]
    if warnings[_MOST_WARNINGS + 1 :]:
        warnings[_MOST_WARNINGS:] = [f"And {len(warnings) - _MOST_WARNINGS} more in .warnings"]
    return "\n".join([f"{type(result).__name__}: {result.headline}", *warnings])


def as_text(result: Result) -> str:
    """As the command prints it, but for the headline, which a console wraps by itself."""
    with leaving_no_trace():
        from kxray.gates.report import Report
        from kxray.render import terminal
        from kxray.render.text import Screen
        from kxray.views.page import compose

        page = compose(Report(result))
        rest = replace(page, document=replace(page.document, headline=""))
        return f"{result.headline}\n\n{terminal.render(rest, Screen())}".rstrip()


def as_html(result: Result) -> str:
    with leaving_no_trace():
        from kxray.gates.report import Report
        from kxray.render import html
        from kxray.views.page import compose

        return html.render(compose(Report(result)), "cell.html")
