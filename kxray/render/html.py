"""The report as one page, with no scripts and nothing to fetch."""

from itertools import count
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from kxray.core.version import __version__
from kxray.gates.status import WORDS
from kxray.render.text import printable
from kxray.views.page import Page


def render(page: Page) -> str:
    environment = Environment(
        loader=PackageLoader("kxray.render"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_harmless,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    numbers = count(1)

    def svg(chart: Any) -> Markup:
        from kxray.render.charts import draw

        return Markup(draw(chart, f"chart-{next(numbers)}"))

    environment.filters |= {"svg": svg, "kind": _kind, "setting": _setting}
    return environment.get_template("page.html").render(page=page, words=WORDS, version=__version__)


def _harmless(value: Any) -> Any:
    return printable(value) if type(value) is str else value


def _kind(thing: object) -> str:
    return type(thing).__name__


def _setting(value: Any) -> str:
    """Empty for an option that was not given."""
    if isinstance(value, tuple | list):
        return ", ".join(map(str, value))
    return "" if value is None or value is False else "yes" if value is True else str(value)
