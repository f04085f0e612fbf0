from datetime import datetime

import pytest

from kxray import InputError
from tests.support.tables import cells, loaded, saved, warned


@pytest.fixture
def column(tmp_path):
    """Saves words as the column `x` of a file with semicolons."""
    return lambda *words: saved(tmp_path, "x;other\n" + "".join(f"{w};same\n" for w in words))


@pytest.mark.parametrize("words, numbers", [
    (["1,5", "2,25"], [1.5, 2.25]),
    (["1.234,5", "1.234"], [1234.5, 1234]),
    (["1,234.5", "1,234"], [1234.5, 1234]),
    (["1,234,567", "12"], [1234567, 12]),
    (["12,34,567.5", "1"], [1234567.5, 1]),
    (["1\xa0234,5", "2"], [1234.5, 2]),
    (["0.125", "1.234"], [0.125, 1.234]),
    (["$5", "-$7.50", "($1,200.00)"], [5, -7.5, -1200]),
    (["12%", "50 %"], [0.12, 0.5]),
    (["00:00:30", "9:05", "NA", "1:00 PM"], [30, 32_700, None, 46_800]),
    (["−3", "4-", "+5", "1e3"], [-3, -4, 5, 1000]),
    (["1", "?", "NA", "n/a", "***", "#DIV/0!", " ", "2"], [1, *[None] * 6, 2]),
])  # fmt: skip
def test_numbers(column, words, numbers):
    assert cells(column(*words))["x"] == numbers


@pytest.mark.parametrize("word, moment", [
    ("2024-03-15", (2024, 3, 15)),
    ("2024-03-15T10:30:00Z", (2024, 3, 15, 10, 30)),
    ("2024-03-15 10:30:00+02:00", (2024, 3, 15, 10, 30)),
    ("15/03/2024 23:05", (2024, 3, 15, 23, 5)),
    ("3/15/24 12:05 AM", (2024, 3, 15, 0, 5)),
    ("02.03.2024", (2024, 3, 2)),
    ("15-Mar-24", (2024, 3, 15)),
    ("March 2nd, 2024", (2024, 3, 2)),
    ("Fri, 15 Mar 2024 10:30:00 GMT", (2024, 3, 15, 10, 30)),
    ("2024-03", (2024, 3, 1)),
])  # fmt: skip
def test_dates(column, word, moment):
    assert cells(column(word, "NA", word))["x"] == [datetime(*moment), None, datetime(*moment)]


@pytest.mark.parametrize("words", [
    ["NA", "DE", "None"],
    ["0123", "123", "0456"],
    ["12345678901234567890", "12345678901234567891"],
    ["1", "2", "3+", "3+", "1"],
    ["1-5", "6-10", "11-15"],
])  # fmt: skip
def test_labels_stay_as_they_are(column, words):
    assert cells(column(*words))["x"] == words


def test_spellings_of_a_label_are_merged_with_a_notice(column):
    path = column("Gold", "gold ", "Gold", "GOLD.", "tin")
    assert cells(path)["x"] == ["Gold"] * 4 + ["tin"]
    assert warned(loaded(path), "merged_labels")[0].columns == ("x",)
    assert cells(path, categorical=("x",))["x"] == ["Gold", "gold", "Gold", "GOLD.", "tin"]


def test_spellings_of_true_and_false_are_two_labels(column):
    path = column("true", "true", "YES", "1", "false", "false", "N", "0")
    assert cells(path)["x"] == ["true"] * 4 + ["false"] * 4


@pytest.mark.parametrize("words, message, options, values", [
    (["1.234", "2.500"], "'1.234' .line 2.*--decimal", {"decimal": ","}, [1234, 2500]),
    (["1.234", "2.500"], "--decimal", {"decimal": "."}, [1.234, 2.5]),
    (["01/02/2024", ""], "line 2.*--date-order", {"date_order": "dmy"},
     [datetime(2024, 2, 1), None]),
    ([*"1234", "tall"], "line 6 has 'tall'.*--na", {"na": ("tall",)}, [1, 2, 3, 4, None]),
    ([*"1234", "tall"], "--categorical", {"categorical": ("x",)}, [*"1234", "tall"]),
    ([*"1234", "tall"], "'x' holds numbers", {"numeric": ("x",)}, [1, 2, 3, 4, None]),
])  # fmt: skip
def test_what_is_ambiguous_is_refused_until_an_option_settles_it(
    column, words, message, options, values
):
    with pytest.raises(InputError, match=message):
        cells(column(*words))
    assert cells(column(*words), **options)["x"] == values


def test_another_column_can_settle_the_mark_and_the_order(tmp_path):
    text = "a;b;c;d\n1.234;0,5;01/02/2024;25/12/2024\n2.500;1,5;03/04/2024;26/12/2024\n"
    found = cells(saved(tmp_path, text))
    assert (found["a"], found["c"][0]) == ([1234, 2500], datetime(2024, 2, 1))


def test_a_doubt_in_a_column_that_is_not_used_stops_nothing(tmp_path):
    path = saved(tmp_path, "a;b\n1.234;1\n2.500;2\n")
    assert cells(path, drop=("a",)) == {"b": [1, 2]}


@pytest.mark.parametrize("words", [["-999", "1", "2"], ["-999.0", "1.0", "2.0"]])
def test_a_number_can_stand_for_a_blank(column, words):
    assert cells(column(*words), na=("-999",))["x"] == [None, 1, 2]


@pytest.mark.parametrize("words, code", [
    (["1.5", "inf", "2"], "infinite"),
    (["$5", "€6"], "ambiguous"),
    ([*map(str, range(30)), *"abcdefg"] * 2, "not_a_number"),
])  # fmt: skip
def test_a_reading_that_may_surprise_has_a_warning(column, words, code):
    assert warned(loaded(column(*words)), code)[0].columns == ("x",)


def test_bounds_among_numbers_are_read_as_their_numbers_and_said_to_be(column):
    file = column(*map(str, range(25)), "<1", "> 20", "≥30", "<=2.5", "65+", "<1")
    assert cells(file)["x"][25:] == [1, 20, 30, 2.5, 65, 1]
    assert "in 6 of the rows" in warned(loaded(file), "bounds")[0].message


def test_bounds_among_a_few_values_stay_labels(column):
    words = ["1", "2", "3", ">3"] * 5
    assert cells(column(*words))["x"] == words


def test_a_word_beside_bounds_is_still_refused(column):
    with pytest.raises(InputError, match="'many'"):
        loaded(column(*map(str, range(25)), "<1", "many"))
