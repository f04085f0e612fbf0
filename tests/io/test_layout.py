import pytest

from kxray import InputError
from kxray.io.limits import LONGEST_CELL, MOST_COLUMNS
from tests.support.tables import cells, loaded, saved, warned

TABLE = {"size": [1.5, 2.5, 4.25, 8], "plan": ["a", "b", "a", "b"]}
ROWS = "1.5,a\n2.5,b\n4.25,a\n8,b\n"
CLEAN = "size,plan\n" + ROWS
GOOD = "".join(f"{row},{row % 7}\n" for row in range(40))


@pytest.mark.parametrize("text", [
    CLEAN.rstrip(),
    "\n\n" + CLEAN + ",\n,\n\n",
    CLEAN.replace("4.25", "\n,\n  \n4.25"),
    CLEAN.replace(",", " ,  "),
    CLEAN.replace("\n", ",\n"),
    "size,plan\n" + ROWS.replace("\n", ",\n"),
    ",size,,plan\n,1.5,,a\n,2.5,,b\n,4.25,,a\n,8,,b\n",
    "# size,plan\n" + ROWS,
    "sep=;\n" + CLEAN.replace(",", ";"),
    CLEAN + "\x1a",
])  # fmt: skip
def test_filler_changes_nothing(tmp_path, text):
    assert cells(saved(tmp_path, text)) == TABLE


@pytest.mark.parametrize("text, skipped", [
    ("Report for March\n" + CLEAN, "line 1 above"),
    ("Report for March,\n,\n" + CLEAN, "line 1 above"),
    ("# one, two, three\n# four\n" + CLEAN, "lines 1 to 2 above"),
    ("size,plan\n----,----\n" + ROWS, "line 2 above"),
    (CLEAN + "\nSource: the ledger\n", "line 7 below"),
    (CLEAN + "(4 rows)\n", "line 6 below"),
])  # fmt: skip
def test_lines_around_the_table_are_skipped_and_named(tmp_path, text, skipped):
    assert cells(path := saved(tmp_path, text)) == TABLE
    assert skipped in warned(loaded(path), "layout")[0].message


def test_a_row_of_totals_is_not_data(tmp_path):
    path = saved(tmp_path, "shop,sold\nnorth,3\nsouth,4\neast,9\nTotal,16\n")
    assert cells(path)["sold"] == [3, 4, 9]
    assert "Total" in warned(loaded(path), "layout")[0].message


def test_a_row_of_units_is_not_data(tmp_path):
    path = saved(tmp_path, "mass,height\nkg,cm\n70.5,180\n61,165\n80,170\n")
    assert cells(path) == {"mass": [70.5, 61, 80], "height": [180, 165, 170]}


@pytest.mark.parametrize("header", [
    "place,1990,2000,2010", "place,2024-01,2024-02,2024-03", "place,400.5,401,402.5", "#,a,b,c",
])  # fmt: skip
def test_names_that_look_like_something_else(tmp_path, header):
    path = saved(tmp_path, header + "\nrare,1,2,3\n" + "Oslo,1.5,2,7\nRome,3,4.5,8\n" * 8)
    assert list(cells(path)) == header.split(",")


def test_a_rare_label_does_not_make_a_first_row_the_header(tmp_path):
    with pytest.raises(InputError, match="--no-header"):
        cells(saved(tmp_path, "Bern,5.5,1\n" + "Oslo,1.5,2\nRome,3,4.5\n" * 8))


def test_row_numbers_without_a_name_do_not_shift_the_columns(tmp_path):
    rows = "".join(f"{number},{row}\n" for number, row in enumerate(ROWS.split(), 1))
    assert cells(saved(tmp_path, "size,plan\n" + rows), drop=("column_1",)) == TABLE


def test_a_missing_header_is_refused_until_an_option_settles_it(tmp_path):
    path = saved(tmp_path, ROWS)
    with pytest.raises(InputError, match="--no-header"):
        cells(path)
    assert cells(path, no_header=True) == {"column_1": TABLE["size"], "column_2": TABLE["plan"]}
    assert list(cells(path, header=True)) == ["1.5", "a"]


def test_skip_rows_and_delimiter_have_the_last_word(tmp_path):
    path = saved(tmp_path, "old~names\n" + CLEAN.replace(",", "~"))
    assert cells(path, skip_rows=1, delimiter="~") == TABLE


def test_an_encoding_can_be_named(tmp_path):
    path = saved(tmp_path, "city,n\nŁódź,1\nKraków,2\n", encoding="cp1250")
    assert cells(path, encoding="cp1250")["city"] == ["Łódź", "Kraków"]
    with pytest.raises(InputError, match="--encoding"):
        cells(path, encoding="utf-8")
    for unknown in ("utf-9", "hex", ""):
        with pytest.raises(InputError, match=r"--encoding .* is unknown"):
            cells(path, encoding=unknown)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("first", ["€", "é", "§", "“a”"])
def test_the_first_character_does_not_decide_the_encoding(tmp_path, encoding, first):
    path = saved(tmp_path, f"{first},b\n1,é\n2,ü\n", encoding=encoding)
    assert cells(path) == {first: [1, 2], "b": ["é", "ü"]}


@pytest.mark.parametrize("text, message", [
    ("a,b\n" + GOOD + "1,2,3\n" + GOOD, "Line 42 .* 3 cells"),
    ("a,b\n" + GOOD + "1\n" + GOOD, "Line 42 .* 1 cell "),
    ("a,b\n" + GOOD + "17", "Line 42 .* 1 cell "),
    ("a,b\n" + GOOD + '1,"2\n' + GOOD, "Line 42 .* unclosed quote"),
    ("a,b\n" + GOOD + '1,"2\n' + GOOD + '3,"4"\n', "Line 42 .* unclosed quote"),
    ("a,b\n" + GOOD + "a,b\n" + GOOD, "line 42 .* copy of the header"),
    ("a,b\n" + GOOD.replace("\n", ",5\n"), "header on line 1 has 2 cells"),
    ("a,b, a\n1,2,3\n4,5,6\n", "Columns 1 and 3 .* duplicate name"),
    ("a,b\n", "no rows"),
    ("", "is empty"),
    ("\n \n", "is empty"),
    (bytes(range(256)) * 8, "--encoding"),
], ids=range(12))  # fmt: skip
def test_damage_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        cells(saved(tmp_path, text))


def test_lines_are_counted_past_titles_and_quoted_line_ends(tmp_path):
    text = 'Title\n\nnote,size\n"two\nlines",1\n\n' + "x,2\ny,3\n" * 3 + "z,tall\n"
    with pytest.raises(InputError, match="line 13 has 'tall'"):
        cells(saved(tmp_path, text))


def test_input_past_the_limits_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Line 42 .* cell of over"):
        cells(saved(tmp_path, f"a,b\n{GOOD}1,{'x' * (LONGEST_CELL + 1)}\n"))
    names = ",".join(f"c{number}" for number in range(MOST_COLUMNS + 1))
    with pytest.raises(InputError, match="100,001 columns"):
        cells(saved(tmp_path, names + "\n"))
