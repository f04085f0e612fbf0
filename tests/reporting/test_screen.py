import pytest

from kxray.reporting.document import Document, Paragraph, ReportTable
from kxray.reporting.page import Page
from kxray.reporting.render import terminal
from kxray.reporting.render.screen import SCREEN_LINES
from kxray.reporting.render.text import Terminal
from tests.support.cli import CHURN, kxray


def table(title, rows):
    return ReportTable(["name", "n"], [[f"{title}{row}", "1"] for row in range(rows)], title)


def shown(*blocks, one_screen=True):
    page = Page(Document("Title", "The finding.", blocks), exit_status=0)
    return terminal.render(page, Terminal(one_screen=one_screen))


def test_a_report_that_fits_is_shown_whole():
    blocks = table("a", 5), table("b", 5)
    assert shown(*blocks) == shown(*blocks, one_screen=False)


@pytest.mark.parametrize("sizes", [(500,), (30, 30), (38, 3, 3), (5,) * 12, (44,), (3, 100)])
def test_a_long_report_fits_a_screen_and_keeps_its_sentences(sizes):
    blocks = [table(f"t{at}_", rows) for at, rows in enumerate(sizes)]
    text = shown(*blocks, Paragraph("The last sentence."))
    assert len(text.splitlines()) <= SCREEN_LINES
    assert all(words in text for words in ("t0_0", "The last sentence.", "--details"))


def test_a_table_that_is_cut_short_counts_the_rows_left_out():
    lines = shown(table("row", 500)).splitlines()
    listed = sum(line.endswith(" 1") for line in lines)
    assert f"And {500 - listed} more rows." in lines


def test_the_first_table_is_shown_however_long_the_sentences_are():
    assert "row5" in shown(Paragraph("word " * 2000), table("row", 20))


def test_details_and_a_text_file_hold_every_table(tmp_path):
    words = ("bias", CHURN, "-t", "churn", "-p", "model_trees", "--by", "gender")
    brief, whole = kxray(*words).stdout, kxray(*words, "--details").stdout
    kxray(*words, "-o", tmp_path / "report.txt")
    assert len(brief.splitlines()) <= SCREEN_LINES < len(whole.splitlines())
    assert (tmp_path / "report.txt").read_text(encoding="utf-8") == whole
