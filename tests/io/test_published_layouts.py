"""What offices, survey tools and banks put around a table."""

import pandas as pd
import pytest

from kxray import InputError
from tests.support.tables import cells, loaded, saved, warned

PLACES = ["Isle of Man", "Chad", "Costa Rica", "Peru", "New Zealand", "Mali"]
TABLE = {
    "place": PLACES * 2,
    "year": [2000 + at // 6 for at in range(12)],
    "rate": [at / 4 for at in range(12)],
}
CLEAN = pd.DataFrame(TABLE).to_csv(index=False)
NOTES = {
    "plain": [f"Remark {n} on how the figures were gathered." for n in range(90)],
    "quoted": ['"---"', *(f'"Remark {n}: counts, rates, ranks."' for n in range(90))],
    "commas": ["Notes:", *(f"Remark {n} is long{', and goes on' * (n % 4)}" for n in range(90))],
    "padded": [f"Remark {n} on how the figures were gathered.,," for n in range(90)],
}


@pytest.mark.parametrize("kind", NOTES)
@pytest.mark.parametrize("side", ["above", "below"])
@pytest.mark.parametrize("delimiter", ",\t")
def test_notes_may_be_longer_than_the_table(tmp_path, kind, side, delimiter):
    notes = "\n".join(NOTES[kind]).replace(",,", delimiter * 2) + "\n"
    table = CLEAN.replace(",", delimiter)
    assert (
        cells(path := saved(tmp_path, notes + table if side == "above" else table + notes)) == TABLE
    )
    assert side in warned(loaded(path), "layout")[0].message


def test_settings_above_the_table_are_not_its_header(tmp_path):
    settings = "Station,Kew\n" + "".join(f"Gauge {n},{n / 2}\n" for n in range(25))
    assert cells(saved(tmp_path, settings + CLEAN)) == TABLE


@pytest.mark.parametrize("footnotes", [
    "1) Provisional,,\n2) Revised,,\n",
    "* Estimated,,\nStatistics Office,,\n",
    "¹ Without Sark,,\n",
    "Notes,,\n1,Figures for 2001 are provisional,\n2,Rounded,\n",
    ",,\na,Estimated,\nb,Revised,\n",
    ",,\n,Source: the census,\n,Last updated:,2024-03-01\n",
    "Total,,16.5\nFigures may not add up because of rounding,,\n",
])  # fmt: skip
def test_footnotes(tmp_path, footnotes):
    assert cells(saved(tmp_path, CLEAN + footnotes)) == TABLE


@pytest.mark.parametrize("last", ["El Salvador,,", "Chad,,", ",2002,", "Trinidad and Tobago,,1.5"])
def test_a_sparse_last_row_is_data(tmp_path, last):
    assert len(cells(saved(tmp_path, f"{CLEAN}{last}\n"))["year"]) == 13


def answers(*columns):
    rows = zip(*([cycle[at % len(cycle)] for at in range(40)] for cycle in columns), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


AGES, YES_NO, KEYS = range(20, 37), ["Yes", "No"], range(100, 140, 3)


@pytest.mark.parametrize("header, rows, names", [
    ("Who,Drive?,Age\n,Response,Response", (KEYS, YES_NO, AGES), "Who,Drive?,Age"),
    ("Drive?,Cycle?\nResponse,Response", (YES_NO, "abc"), "Drive?,Cycle?"),
    ('Q1,Q2\nDo you drive?,Your age\n"{""ImportId"":""1""}","{""ImportId"":""2""}"',
     (YES_NO, AGES), "Q1,Q2"),
    ("Q1,Q2\nDo you drive?,Why not?", (YES_NO, "abc"), "Q1,Q2"),
    ("place,men,women\n,Persons,",
     ([f"P{n // 2}" for n in range(40)], AGES, KEYS), "place,men,women"),
    ("plan,mass\n,(kg)", (YES_NO, AGES), "plan,mass"),
    ("Who,Own?,,,,,Age\n,A,B,C,D,E,Response", (KEYS, *([x, ""] for x in "ABCDE"), AGES),
     "Who,Own? A,Own? B,Own? C,Own? D,Own? E,Age"),
    ("Who,Own?,\n,A,B", (KEYS, ["A", ""], ["", "B", "B"]), "Who,Own? A,Own? B"),
    ("Open,Sales,,Costs,\n,2019,2020,2019,2020", (YES_NO, AGES, KEYS, AGES, KEYS),
     "Open,Sales 2019,Sales 2020,Costs 2019,Costs 2020"),
    (",pay,pay\n,mean,sum\nplan,,", (YES_NO, AGES, KEYS), "plan,pay mean,pay sum"),
    (",Sales,,\nplan,Q1,Q2,Q3", (YES_NO, AGES, KEYS, AGES), "plan,Q1,Q2,Q3"),
    ("Who,,,,Age", (KEYS, YES_NO, "abc", "de", AGES), "Who,column_2,column_3,column_4,Age"),
    ("place,2021,2020,2019", (YES_NO, AGES, KEYS, AGES), "place,2021,2020,2019"),
])  # fmt: skip
def test_headers_of_several_rows_or_with_blanks(tmp_path, header, rows, names):
    found = cells(saved(tmp_path, f"{header}\n{answers(*rows)}"))
    assert list(found) == names.split(",")
    assert {len(column) for column in found.values()} == {40}


@pytest.mark.parametrize("first", [",No,", "Chad,,", ",,20"])
def test_a_first_row_with_blanks_is_data(tmp_path, first):
    text = f"place,open,age\n{first}\n{answers(PLACES, YES_NO, AGES)}"
    assert len(cells(saved(tmp_path, text))["age"]) == 41


@pytest.mark.parametrize("every", [2, 4, 13])
@pytest.mark.parametrize("lacking", [1, 2])
def test_blank_cells_may_be_left_off_the_end(tmp_path, every, lacking):
    frame = pd.DataFrame({"shop": PLACES * 5, "out": range(5, 95, 3), "in": 1.5, "fee": 2.5})
    frame.iloc[frame.index % every > 0, -lacking:] = None
    full = frame.to_csv(index=False)
    short = saved(tmp_path, "".join(line.rstrip(",") + "\n" for line in full.splitlines()))
    assert cells(short) == cells(saved(tmp_path, full, "full.csv"))
    assert "line" in warned(loaded(short), "layout")[0].message


@pytest.mark.parametrize(
    "damage", ["Chad,2002\n", "Costa\nRica,2002,1.5\n" + CLEAN[16:] + "New\nZealand,2,3\n"]
)
def test_a_lone_short_line_or_a_broken_row_is_still_damage(tmp_path, damage):
    with pytest.raises(InputError, match="Line 14"):
        cells(saved(tmp_path, CLEAN + damage + CLEAN[16:]))


@pytest.mark.parametrize("encoding, word", [
    ("cp949", "날짜"), ("cp932", "東京"), ("gbk", "北京"),
    ("cp1251", "Москва"), ("cp1250", "Kraków"),
])  # fmt: skip
def test_a_guessed_encoding_is_named_with_its_option(tmp_path, encoding, word):
    path = saved(tmp_path, CLEAN.replace("Chad", word), encoding=encoding)
    try:
        message = warned(loaded(path), "encoding")[0].message
    except InputError as refusal:
        message = str(refusal)
    assert "--encoding" in message and "1252" in message
    assert cells(path, encoding=encoding)["place"][1] == word
    assert not warned(loaded(path, encoding=encoding), "encoding")


@pytest.mark.parametrize("encoding, words", [
    ("cp1251", "Омск Тула"), ("koi8-r", "Омск Тула"), ("cp1253", "Κρήτη Ρόδος"),
    ("cp1255", "חיפה אילת"), ("cp1256", "عمان بيروت"), ("gbk", "成都 西安"),
    ("cp932", "さいたま つくば"), ("cp949", "인천 광주"),
])  # fmt: skip
def test_another_script_is_refused_until_its_encoding_is_named(tmp_path, encoding, words):
    places = words.split() * 100
    text = "place,n\n" + "".join(f"{place},{n / 7:.3f}\n" for n, place in enumerate(places))
    path = saved(tmp_path, text, encoding=encoding)
    with pytest.raises(InputError, match="--encoding"):
        cells(path)
    assert cells(path, encoding=encoding)["place"] == places


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
@pytest.mark.parametrize("words", ["Sí No", "Não Sim", "Été Hiver", "Århus Tromsø", "±a 5µg"])
def test_western_text_is_read_without_an_option(tmp_path, encoding, words):
    answers = words.split() * 100
    text = "answer,n\n" + "".join(f"{answer},{n / 7:.3f}\n" for n, answer in enumerate(answers))
    assert cells(saved(tmp_path, text, encoding=encoding))["answer"] == answers


def test_utf8_that_is_rich_in_symbols_is_still_utf8(tmp_path):
    text = "price,n\n" + "".join(f"{'€' * (n % 40 == 0)}x,{n / 7:.3f}\n" for n in range(600))
    assert set(cells(saved(tmp_path, text))["price"]) == {"x", "€x"}


def test_a_header_is_no_title_for_being_wider_than_most_rows(tmp_path):
    rows = "".join(
        f"{place},open{',late' * (at % 5 == 0)}\n" for at, place in enumerate(PLACES * 3)
    )
    assert cells(saved(tmp_path, "place,state,note\n" + rows))["note"].count("late") == 4


def test_sorted_labels_that_look_like_words_above_numbers_are_data(tmp_path):
    rows = "<6,<1\n" * 30 + "6-8,1-2\n" * 70
    assert len(cells(saved(tmp_path, "sleep,naps\n" + rows))["sleep"]) == 100


def test_decimal_commas_do_not_outvote_the_delimiter_in_a_long_file(tmp_path):
    rows = "".join(f"a{n % 3};b;c;{n},5\n" for n in range(300))
    assert cells(saved(tmp_path, "k;l;m;x\n" + rows))["x"][:2] == [0.5, 1.5]


@pytest.mark.parametrize("last", [
    "Democratic Republic of the Congo,,\nNiger,,\n",
    "bus or taxi drivers,not known,not known\n" * 3,
])  # fmt: skip
def test_rows_that_sorting_put_last_are_no_notes(tmp_path, last):
    found = loaded(saved(tmp_path, CLEAN + last), features=("place",))
    assert len(found.inputs) == 12 + last.count("\n")
