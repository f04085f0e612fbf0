import csv
import io
import math
import re
import sys
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from kxray.core import Notice
from kxray.core.errors import InputError
from kxray.core.estimate import Estimate
from kxray.reporting.document import (
    Bar,
    Cell,
    Document,
    IntervalChart,
    LineChart,
    Paragraph,
    RankDiagram,
    ReportTable,
    Series,
)
from kxray.reporting.gates.report import Judgement
from kxray.reporting.page import Page
from kxray.reporting.render import formats, html, junit, long_csv, markdown, terminal
from kxray.reporting.render.text import Terminal
from kxray.reporting.result import Requirement
from tests.support.cli import kxray
from tests.support.toy import RUN, Step, Toy, ToyOptions

NAMES = [
    "<script>alert(1)</script>",
    "price[usd]",
    "[/x]",
    "=1+1",
    "a|b",
    "a$_$b",
    "*stars* _and_ `ticks`",
    "[link](x) ![image](y)",
    "&amp; &#x41;",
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
    return ReportTable(["column", "figure"], [[name, "0.5"] for name in names])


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
    shown = terminal.render(page_of(name_table(NAMES)), Terminal())
    assert all(name in shown for name in NAMES)


def test_names_stay_text_in_markdown():
    page = page_of(name_table(NAMES), *map(Paragraph, NAMES))
    parsed = Parsed(MarkdownIt().enable("table").render(markdown.render(page)))
    assert parsed.tags == {"h2", "p", "table", "thead", "tbody", "tr", "th", "td"}
    assert all(parsed.texts.count(name) == 2 for name in NAMES)


@pytest.mark.parametrize(
    "word",
    [
        "@all",
        "@org/team",
        "#12",
        "a/b#1",
        "GH-7",
        ":smile:",
        ":+1:",
        "a_@b.org",
        "https://a.b/_c_",
        "www.a.b",
    ],
)
def test_what_a_forge_would_link_is_code_in_markdown(word):
    texts = [word, f"See '{word}'.", f"`{word}`|\\{word}*", f"<b>{word}</b>"]
    page = page_of(name_table(texts), *map(Paragraph, texts))
    shown = MarkdownIt().enable("table").render(markdown.render(page))
    assert word not in re.sub("<code>.*?</code>", "", shown)
    plain = Parsed(re.sub("</?code>", "", shown))
    assert all(plain.texts.count(text) == 2 for text in texts)


def test_gitlabs_references_and_quick_actions_are_escaped_and_figures_are_not():
    shown = markdown.render(page_of(Paragraph("/close !1 %v2 &3 ~bug $4 at 12:30:45, 5% != 6%")))
    assert r"\/close \!1 \%v2 \&3 \~bug \$4 at 12:30:45, 5% != 6%" in shown


@pytest.mark.parametrize(
    ("size", "unit"), [(sys.float_info.max, "×1e308"), (3e-300, "×1e-300"), (5e-324, "×1e-324")]
)
def test_a_chart_of_any_size_names_its_unit(size, unit):
    ends = [-size, size, math.nan, math.inf]
    page = page_of(
        IntervalChart("", "gap", [("a", Estimate(0, -size, size))], size),
        LineChart("", "across", "up", [Series("", ends, ends, band=([-size] * 4, [size] * 4))]),
    )
    assert {f"{axis} ({unit})" for axis in ("gap", "across", "up")} <= {
        *Parsed(html.render(page)).texts
    }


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
    table = ReportTable(["a", "b"], [["x", "0.5 [0.4, 0.6]"]], "D")
    text = html.render(page_of(Paragraph("A"), table, first, second, third, Paragraph("F")))
    assert re.findall(">([A-F])<", text) == list("ABCDEF")
    assert "0.5 <small>[0.4, 0.6]</small>" in text


@pytest.mark.parametrize("write", [lambda page: terminal.render(page, Terminal()), markdown.render])
def test_control_characters_are_spelled_out(write):
    run = replace(RUN, warnings=(Notice("leak", (), CONTROLS),))
    shown = write(page_of(name_table([CONTROLS]), headline=CONTROLS, run=run))
    assert shown.replace("\n", "").isprintable()
    assert shown.count("x1b") == 3


def test_a_narrow_encoding_keeps_the_columns_straight():
    rows = [["χ² ≥ 1", Bar(0.5, 1), "1"], ["年", Cell("−2", heat=1), "22"]]
    page = page_of(ReportTable(["a", "b", "c"], rows))
    table = terminal.render(page, Terminal(encoding="cp1252")).encode("cp1252").splitlines()[2:]
    assert len(set(map(len, table))) == 1
    assert b"#" * 10 + b":" * 10 in table[2]


@settings(max_examples=25)
@given(st.lists(st.text(max_size=150), min_size=1, max_size=3), st.integers(1, 12))
def test_any_table_fits_and_keeps_every_figure_whole(names, count):
    figures = [f"0.{n:03} [0.100, 0.900]" for n in range(count)]
    header = ["column", *(f"{names[0]} {n}" for n in range(count)), ""]
    table = ReportTable(header, [[name, *figures, Bar(0.3)] for name in names])
    shown = terminal.render(page_of(table), Terminal())
    assert max(map(cell_len, shown.splitlines())) <= 80
    assert all(shown.count(figure) == len(names) for figure in figures)


def test_long_names_that_differ_at_the_end_stay_apart():
    shown = terminal.render(
        page_of(name_table(["x" * 500 + "_one", "x" * 500 + "_two"])), Terminal()
    )
    assert re.findall("_one|_two", shown) == ["_one", "_two"]


def test_the_rank_diagram_joins_each_clique():
    diagram = RankDiagram([("a", 1.0), ("b", 2.0), ("c", 3.0)], 1.5, [(0, 1), (1, 2)])
    rows = [line.split() for line in terminal.render(page_of(diagram), Terminal()).splitlines()]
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


def test_a_csv_report_is_marked_for_excel_in_a_file_but_not_on_standard_output(tmp_path):
    words = "inspect", "-", "--format", "csv"
    table = "größe,x\n1,2\n3,5\n"
    kxray(*words, "-o", tmp_path / "r.csv", stdin=table)
    printed = kxray(*words, stdin=table).stdout
    assert printed.startswith("path,")
    assert (tmp_path / "r.csv").read_bytes() == printed.encode("utf-8-sig")


def test_junit_names_no_two_cases_alike():
    twice = (Judgement(Requirement("auc > 0.8", None, "pass"), ""),) * 2
    runs = [
        replace(RUN, input=replace(RUN.input, source=file), options=ToyOptions(prediction=(model,)))
        for file in ("a.csv", "b.csv")
        for model in ("old", "new")
    ]
    pages = [page_of(run=run, judgements=twice) for run in runs]
    batches = [page_of(run=run, parts=tuple(pages)) for run in runs[::2]]
    roots = [ElementTree.fromstring(junit.render(page)) for page in (*pages, *batches)]
    names = [case.get("name") for root in roots for case in root.iter("testcase")]
    assert len(set(names)) == len(names) == 24
    assert all(name.startswith("auc > 0.8") for name in names)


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


def test_a_large_batch_draws_the_charts_of_a_few_jobs_and_first_of_those_that_failed():
    charts = [IntervalChart(f"job{n}", "", [("a", Estimate(1, 0, 2))]) for n in range(14)]
    parts = tuple(page_of(chart, exit_status=3 * (chart is charts[-1])) for chart in charts)
    shown = html.render(page_of(parts=parts))
    assert re.findall(r"<figcaption>job(\d+)", shown) == [*map(str, range(11)), "13"]
    assert "Charts are drawn for 12 jobs" in shown
    assert "Charts are drawn" not in html.render(page_of(parts=parts[:1]))
