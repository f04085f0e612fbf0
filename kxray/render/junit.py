"""The report as JUnit XML: a suite a job, with a case for the job and for each requirement."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from kxray.core.safe_text import printable
from kxray.gates.status import EXIT_STATUS, FAILED, WORDS
from kxray.render import terminal
from kxray.render.text import Screen
from kxray.views.page import Page


def render(page: Page) -> str:
    root = Element("testsuites", name="kxray")
    root.extend(map(_suite, page.parts))
    if page.judgements or not page.parts:
        root.append(_suite(page))
    _count(root)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _suite(page: Page) -> Element:
    suite = Element("testsuite", name=printable(page.document.title))
    shown = terminal.render(page, Screen())
    if page.own_status or not page.judgements:
        name = page.run.command if page.run else "run"
        _case(suite, name, page.own_status, page.document.headline, shown)
    for judged in page.judgements:
        _case(suite, judged.requirement.expression, EXIT_STATUS[judged.status], judged.text)
    SubElement(suite, "system-out").text = shown
    _count(suite)
    return suite


def _case(suite: Element, name: str, status: int, message: str, details: str = "") -> None:
    case = SubElement(suite, "testcase", name=printable(name), classname=suite.attrib["name"])
    if status:
        # What could not be judged is an error: CI systems show a skipped case as passing.
        tag = "failure" if status == FAILED else "error"
        problem = SubElement(case, tag, type=WORDS[status], message=printable(message))
        problem.text = details or printable(message)


def _count(element: Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
        element.set(attribute, str(len(element.findall(f".//{tag}"))))
