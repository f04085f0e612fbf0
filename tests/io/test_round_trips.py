"""Generated tables, written by the csv module in every dialect, must come back as they were."""

import csv
import io
import re
from datetime import date, datetime
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kxray.io.formats.delimited import BlockSizes
from tests.support.tables import cells, saved

LABELS = ["red", "NA", "None", "a,b", "x;y", 'say "hi"', "two\nlines", "é€ü", "p|q", "it's", "#1"]
DATE_LAYOUTS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y"]


def is_no_code(number):
    """Whether a number is unlike -999, 888 and the other codes that are read as blank."""
    return not re.search("99|66|77|88|3276", str(number))


# Each kind starts with cells that settle how it is to be read.
KINDS = {
    "amount": (
        [1234.5, 0.25],
        st.integers(-(10**9), 10**9).map(lambda cents: cents / 100).filter(is_no_code),
    ),
    "count": ([7, 3], st.integers(-999, 999).filter(is_no_code)),
    "label": (["red", "blue"], st.sampled_from(LABELS)),
    "code": (["007", "7"], st.sampled_from(["007", "7", "070", "12"])),
    "day": (
        [datetime(2024, 1, 31), datetime(2023, 12, 25)],
        st.dates(date(1950, 1, 1), date(2060, 1, 1)).map(lambda d: datetime(*d.timetuple()[:3])),
    ),
}


@st.composite
def tables(draw):
    rows = draw(st.integers(2, 8))
    kinds = ["count", *draw(st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=4))]
    table = {}
    for letter, kind in zip("abcde", kinds, strict=False):
        first, values = KINDS[kind]
        # The first column has no blanks, since a row of nothing but blanks is no row.
        values = st.none() | values if table else values
        table[f"{kind} {letter}"] = first + draw(st.lists(values, min_size=rows, max_size=rows))
    return table


dialects = st.fixed_dictionaries({
    "delimiter": st.sampled_from(",;\t|"),
    "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
    "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    "marks": st.sampled_from([",.", ".,", " ,", "'."]),
    "money": st.sampled_from(["{:.2f}", "{:,.2f}", "${:,.2f}", "{:,.2f} €"]),
    "dates": st.sampled_from(DATE_LAYOUTS),
    "blank": st.sampled_from(["", "?", "NA", "n/a", "***"]),
    "padding": st.sampled_from(["", " "]),
    "above": st.sampled_from(["", "Sales report\n\n", "# made today\n# by hand\n", "sep={}\n"]),
    "below": st.sampled_from(["", "\n\n", "\nSource: the ledger\n"]),
})  # fmt: skip


def spelled(name, value, dialect):
    kind = name.split()[0]
    if value is None:
        return "" if kind in ("label", "code") else dialect["blank"]
    if kind == "amount":
        return dialect["money"].format(value).translate(str.maketrans(",.", dialect["marks"]))
    return value.strftime(dialect["dates"]) if kind == "day" else str(value)


def written(table, dialect):
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=dialect["delimiter"], quoting=dialect["quoting"], lineterminator="\n"
    )
    columns = [[name, *(spelled(name, v, dialect) for v in table[name])] for name in table]
    writer.writerows([c + dialect["padding"] for c in row] for row in zip(*columns, strict=True))
    whole = dialect["above"].format(dialect["delimiter"]) + text.getvalue() + dialect["below"]
    return whole.replace("\n", dialect["line_end"]).encode(dialect["encoding"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("dialects")


@settings(max_examples=120)
@given(tables(), dialects)
def test_a_table_survives_every_dialect(folder, table, dialect):
    assert cells(saved(folder, written(table, dialect))) == table


@settings(max_examples=50)
@given(tables(), dialects, st.integers(40, 200))
def test_where_blocks_end_does_not_matter(folder, table, dialect, block):
    with patch("kxray.io.formats.delimited.BLOCK_SIZES", BlockSizes(characters=block, min_rows=0)):
        assert cells(saved(folder, written(table, dialect))) == table


@settings(max_examples=40)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=10))
def test_floats_come_back_to_the_last_digit(folder, numbers):
    numbers = [0.5, 0.25, *numbers]
    assert cells(saved(folder, "x\n" + "\n".join(map(repr, numbers)))) == {"x": numbers}
