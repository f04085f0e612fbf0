import csv
import io
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from kxray.core.errors import InputError
from kxray.core.estimate import Estimate
from kxray.core.result import Notice, Requirement
from kxray.gates.report import Judgement
from kxray.render import formats, html, junit, long_csv, markdown, terminal
from kxray.render.text import Screen
from kxray.views.document import (
    Bar,
    Cell,
    Document,
    IntervalChart,
    LineChart,
    Paragraph,
    RankDiagram,
    Series,
    Table,
)
from kxray.views.page import Page
from tests.support.toy import RUN, Step, Toy

NAMES = [
    "<script>alert(1)</script>",
    "price[usd]",
    "[/x]",
    "=1+1",
    "a|b",
    "a$_$b",
    "*stars* _and_ `ticks`",
    "[link](x) ![image](y)",
    "&amp; :smile:",
    "back\\slash",
    "1. first",
    "# title",
    "- item",
    "年齢",
]
CONTROLS = "bell\x07 red\x1b[31m null\x00 flip\u202e lone\udcff"


def page_of(*blocks, headline="The finding.", **fields):
    return Page(Document("Title", headline, blocks), **{"exit_status": 0, "run": RUN} | fields)


def name_table(names):
    return Table(["column", "figure"], [[name, "0.5"] for name in names])


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_names_stay_text_in_a_terminal():
    shown = terminal.render(page_of(name_table(NAMES)), Screen())
    assert all(name in shown for name in NAMES)


def test_names_stay_text_in_markdown():
    page = page_of(name_table(NAMES), *map(Paragraph, NAMES))
    parsed = Parsed(MarkdownIt().enable("table").render(markdown.render(page)))
    assert parsed.tags == {"h2", "p", "table", "thead", "tbody", "tr", "th", "td"}
    assert all(parsed.texts.count(name) == 2 for name in NAMES)


def test_names_stay_text_in_a_page_that_stands_alone():
    line = Series("_" + NAMES[0], [1, 2], [0.1, 0.2], band=([0, 0.1], [0.2, 0.3]))
    page = page_of(
        name_table([*NAMES, CONTROLS]),
        IntervalChart(NAMES[0], NAMES[5], [(name, Estimate(1, 0, 2)) for name in NAMES], 0.5),
        LineChart("Lines", "x", CONTROLS, [line], x_labels=NAMES[:2]),
        RankDiagram([(NAMES[5], 1.2), ("b", 1.9), ("c", 2.9)], 1.0, [(0, 1)]),
    )
    text = html.render(page)
    parsed = Parsed(text)
    assert all(name in parsed.texts for name in NAMES)
    assert parsed.texts.count(NAMES[5]) == 3
    assert line.label in parsed.texts
    assert text.count("<svg") == 3
    assert not parsed.tags & {"script", "link", "img", "a"}
    assert not re.search(r"https?:|[\x00-\x09\x0b-\x1f\u202e]", text)
    ids = [value for name, value in parsed.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    assert text == html.render(page)


def test_a_page_leads_with_its_words_and_first_charts_and_loses_no_block():
    chart = IntervalChart("", "x", [("a", Estimate(1, 0, 2))])
    first, second, third = (replace(chart, title=title) for title in "BCE")
    table = Table(["a", "b"], [["x", "0.5 [0.4, 0.6]"]], "D")
    text = html.render(page_of(Paragraph("A"), table, first, second, third, Paragraph("F")))
    assert re.findall(">([A-F])<", text) == list("ABCDEF")
    assert "0.5 <small>[0.4, 0.6]</small>" in text


@pytest.mark.parametrize("write", [lambda page: terminal.render(page, Screen()), markdown.render])
def test_control_characters_are_spelled_out(write):
    run = replace(RUN, warnings=(Notice("leak", (), CONTROLS),))
    shown = write(page_of(name_table([CONTROLS]), headline=CONTROLS, run=run))
    assert shown.replace("\n", "").isprintable()
    assert shown.count("x1b") == 3


def test_a_narrow_encoding_keeps_the_columns_straight():
    rows = [["χ² ≥ 1", Bar(0.5, 1), "1"], ["年", Cell("−2", heat=1), "22"]]
    page = page_of(Table(["a", "b", "c"], rows))
    table = terminal.render(page, Screen(encoding="cp1252")).encode("cp1252").splitlines()[2:]
    assert len(set(map(len, table))) == 1
    assert b"#" * 10 + b":" * 10 in table[2]


@settings(max_examples=25)
@given(st.lists(st.text(max_size=150), min_size=1, max_size=3), st.integers(1, 12))
def test_any_table_fits_and_keeps_every_figure_whole(names, count):
    figures = [f"0.{n:03} [0.100, 0.900]" for n in range(count)]
    header = ["column", *(f"{names[0]} {n}" for n in range(count)), ""]
    table = Table(header, [[name, *figures, Bar(0.3)] for name in names])
    shown = terminal.render(page_of(table), Screen())
    assert max(map(cell_len, shown.splitlines())) <= 80
    assert all(shown.count(figure) == len(names) for figure in figures)


def test_long_names_that_differ_at_the_end_stay_apart():
    shown = terminal.render(page_of(name_table(["x" * 500 + "_one", "x" * 500 + "_two"])), Screen())
    assert re.findall("_one|_two", shown) == ["_one", "_two"]


def test_the_rank_diagram_joins_each_clique():
    diagram = RankDiagram([("a", 1.0), ("b", 2.0), ("c", 3.0)], 1.5, [(0, 1), (1, 2)])
    rows = [line.split() for line in terminal.render(page_of(diagram), Screen()).splitlines()]
    drawn = {
        row[0]: (row[2].index("●"), row[3]) for row in rows if row[:1] in (["a"], ["b"], ["c"])
    }
    assert drawn == {"a": (0, "|·"), "b": (18, "||"), "c": (35, "·|")}


def test_csv_is_long_and_safe_from_formulas():
    columns = ["=1+1", "+x", "-x", "@x", "\t=x"]
    result = Toy(steps=tuple(Step(name, Estimate(-1, -2, 0)) for name in columns), p_value=None)
    header, *rows = csv.reader(io.StringIO(long_csv.render(result.to_dict())))
    cells = {path: figures for path, *figures in rows}
    assert header == ["path", "value", "low", "high"]
    assert cells['groups["b.c"].rate'] == ["0.3", "0.2", "0.4"]
    assert cells["steps[0].gain"] == ["-1.0", "-2.0", "0.0"]
    assert cells["p_value"] == ["", "", ""]
    assert all(cells[f"steps[{n}].column"][0].startswith("'") for n in range(len(columns)))


def test_junit_has_a_case_a_requirement_and_skips_nothing():
    judgements = tuple(
        Judgement(Requirement(f"{NAMES[0]} {status}", None, status), CONTROLS)
        for status in ("pass", "fail", "undefined")
    )
    root = ElementTree.fromstring(junit.render(page_of(judgements=judgements)).encode())
    assert [root.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    outcomes = [[child.tag for child in case] for case in root.iter("testcase")]
    assert outcomes == [[], ["failure"], ["error"]]


def test_junit_fails_on_the_commands_own_verdict():
    root = ElementTree.fromstring(junit.render(page_of(exit_status=3, own_status=3)))
    assert root.find(".//failure").get("message") == "The finding."


@pytest.mark.parametrize(
    ("stated", "output", "form"),
    [
        (None, None, "table"),
        (None, "r.txt", "table"),
        (None, "R.HTML", "html"),
        (None, "r.xml", "junit"),
        (None, "r.md", "markdown"),
        ("csv", "r.json", "csv"),
    ],
)
def test_the_format_follows_the_name_unless_stated(stated, output, form):
    assert formats.choose(stated, False, output) == form


def test_formats_that_cannot_be_meant_are_refused():
    with pytest.raises(InputError, match="disagree"):
        formats.choose("html", True, None)
    with pytest.raises(InputError, match=r"does not write \.pdf"):
        formats.choose(None, False, "report.pdf")
