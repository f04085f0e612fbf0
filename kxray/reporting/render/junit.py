"""The report as JUnit XML: a suite a job, with a case for the job and for each requirement."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from kxray.core.safe_text import printable
from kxray.reporting.gates.status import EXIT_STATUS, FAILED, STATUS_NAMES
from kxray.reporting.page import Page
from kxray.reporting.render import terminal
from kxray.reporting.render.text import Terminal

# The options that tell runs of one command on one file apart.
_IDENTIFYING_OPTIONS = (
    "sheet",
    "query",
    "target",
    "prediction",
    "proba",
    "by",
    "baseline",
    "where",
)


def render(page: Page) -> str:
    root = Element("testsuites", name="kxray")
    root.extend(_suite(part, f"{page.subject}: {part.document.title}") for part in page.parts)
    if page.judgements or not page.parts:
        root.append(_suite(page, _run_name(page)))
    _number_repeats(root)
    _set_counts(root)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _run_name(page: Page) -> str:
    """The test suite's name: the command, its source and any `_IDENTIFYING_OPTIONS` given.

    The name is the same each time the command is run, so that CI can track a test's history.
    """
    assert page.run is not None
    settings = page.run.options.settings()
    options = (
        f"--{name} {value if isinstance(value, str) else ','.join(value)}"
        for name in _IDENTIFYING_OPTIONS
        if (value := settings.get(name))
    )
    return " ".join((page.run.command, page.run.input.source, *options))


def _suite(page: Page, run_name: str) -> Element:
    suite = Element("testsuite", name=printable(run_name))
    shown = terminal.render(page, Terminal())
    if page.own_status or not page.judgements:
        name = page.run.command if page.run else "run"
        _case(suite, name, page.own_status, page.document.headline, shown)
    for judgement in page.judgements:
        _case(
            suite, judgement.requirement.expression, EXIT_STATUS[judgement.status], judgement.text
        )
    SubElement(suite, "system-out").text = shown
    _set_counts(suite)
    return suite


def _case(suite: Element, name: str, status: int, message: str, details: str = "") -> None:
    suite_name = suite.attrib["name"]
    case = SubElement(
        suite, "testcase", name=f"{printable(name)} [{suite_name}]", classname=suite_name
    )
    if status:
        # What could not be judged is an error: CI systems show a skipped case as passing.
        tag = "failure" if status == FAILED else "error"
        problem = SubElement(case, tag, type=STATUS_NAMES[status], message=printable(message))
        problem.text = details or printable(message)


def _number_repeats(root: Element) -> None:
    """Appends " (2)", " (3)" and so on to repeated test case names, in place.

    GitLab shows only one of the test cases that share a name.
    """
    seen = Counter[str]()
    for case in root.iter("testcase"):
        seen[name := case.attrib["name"]] += 1
        if seen[name] > 1:
            case.set("name", f"{name} ({seen[name]})")


def _set_counts(element: Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        element.set(attribute, str(len(element.findall(f".//{tag}"))))
