"""Time series as statistical offices publish them: with facts, several tables or no delimiter."""

import csv
from itertools import zip_longest

import openpyxl
import pandas as pd
import pytest

from kxray import InputError
from tests.support.tables import cells, loaded, saved, warned

MONTHS = pd.date_range("2020-01-01", periods=14, freq="MS")
GOLD, TIN = [n + 0.5 for n in range(14)], [90 - 3 * n for n in range(14)]
ROWS = "".join(f"{m:%Y-%m},{a},{b}\n" for m, a, b in zip(MONTHS, GOLD, TIN, strict=True))
MONTHLY = "Month,Gold,Tin\n" + ROWS
YEARLY = "Year,Gold,Tin\n2019,1.5,2\n2020,2.5,7\n2021,3.5,4\n"
MINES = "Mine,Depth,Staff,Output\n" + "".join(f"M{n % 4},{n}.5,{n},9.{n}\n" for n in range(70))


@pytest.fixture(params=["text", "sheet"])
def stored(request, tmp_path):
    def as_sheet(text):
        book = openpyxl.Workbook()
        for row in csv.reader(text.splitlines()):
            book.active.append(row)
        book.save(path := tmp_path / "book.xlsx")
        return path

    return as_sheet if request.param == "sheet" else lambda text: saved(tmp_path, text)


@pytest.mark.parametrize("above, below, time", [
    ("Label,Gold,Tin\nNumber,001759970,001759971\nUpdated,15/01/2024,\nPériode,,\n", "", "Période"),
    ("Title,Gold,Tin\nCode,G1,T1\nPrefix,,\nUnit,t,t\nReleased,22-05-2024,22-05-2024\nNotes,,\n",
     "", "Title"),
    (",Gold,Tin\nUnit,t,t\nMonth,3,3\nNo. Obs,14,14\nSeries ID,A23K,A24C\n", "", "column_1"),
    ("Description,Of gold,Of tin\nMultiplier:,1,1\nTime Period,Gold,Tin\n", "", "Time Period"),
    ("Date,Gold,Tin\nSeries,70123456,70123457\n", "", "Date"),
    ("Price,Gold,Tin\nTicker,ORE,ORE\nDate,,\n", "", "Date"),
    ("Date,Gold,Tin\n", "Last update,2024-05-14,2024-05-14\n", "Date"),
    ("Date,Gold,Tin\n", "__________\nOffice of Mines\ncreated: 2020-02-11\n", "Date"),
    ("Date,Gold,Tin\n", "======,======,======\nOffice of Mines,,\n", "Date"),
], ids=range(9))  # fmt: skip
def test_facts_about_a_series_are_not_data(stored, above, below, time):
    found = loaded(stored(above + ROWS + below))
    assert found.inputs.to_dict("list") == {time: list(MONTHS), "Gold": GOLD, "Tin": TIN}
    assert "Skipped" in warned(found, "layout")[0].message


@pytest.mark.parametrize("first", [",4.5,70", "NA,4.5,70", "Before 2020,4.5,70", "unknown,4.5,70"])
def test_a_first_row_without_a_time_may_be_data(tmp_path, first):
    path = saved(tmp_path, f"Month,Gold,Tin\n{first}\n{ROWS}")
    assert cells(path, drop=("Month",))["Gold"] == [4.5, *GOLD]


@pytest.mark.parametrize("lower", [["x", "y"], [2019, 2020]])
@pytest.mark.parametrize("index", [["shop"], ["shop", "till"]])
def test_the_header_of_pandas_with_named_levels(tmp_path, lower, index):
    columns = pd.MultiIndex.from_product([["a", "b"], lower], names=["metal", "grade"])
    keys = pd.DataFrame({"shop": list("pq") * 7, "till": list("rstuvwx") * 2})[index]
    frame = pd.DataFrame([[gold] * 4 for gold in GOLD], keys.set_index(index).index, columns)
    found = cells(saved(tmp_path, frame.to_csv()))
    assert found == keys.to_dict("list") | {f"{top} {low}": GOLD for top, low in columns}


@pytest.mark.parametrize("first, between, second", [
    (MONTHLY, "\n Yearly figures\n", YEARLY),
    (MONTHLY, "Table 2,,\n", YEARLY),
    (YEARLY, "\n", MINES),
    (MINES, "\nSource: the ledger\n\n", "Mine,2019,2020\nM1,5,6.5\nM2,7,8.5\n"),
], ids=range(4))  # fmt: skip
def test_stacked_tables_are_refused_until_one_is_chosen(stored, first, between, second):
    path, skipped = stored(first + between + second), (first + between).count("\n")
    with pytest.raises(InputError, match=f"several tables.*--skip-rows 0 .*--skip-rows {skipped} "):
        cells(path)
    for text, skip_rows in ((first, 0), (second, skipped)):
        found = loaded(path, skip_rows=skip_rows).inputs
        assert len(found) == text.count("\n") - 1
        assert found.iloc[-1, -1] == float(text.rpartition(",")[2])


def test_a_second_table_may_start_in_any_block(tmp_path, streaming):
    path = saved(tmp_path, MONTHLY + ROWS * 80 + "\n" + YEARLY + "2022,1,1\n" * 2_000)
    with pytest.raises(InputError, match="several tables"):
        cells(path)
    found = loaded(path, skip_rows=0)
    assert len(found.inputs) == 81 * 14 and "Left out" in warned(found, "layout")[0].message


@pytest.mark.parametrize("text", [
    MONTHLY + "\n" + ROWS,
    "Station,Kew\nLatitude,51.5\nLongitude,-0.3\nHeight,6\n\n" + MONTHLY + ROWS,
    MONTHLY + ROWS + "\nCode,Meaning\n1,Provisional figure\n2,Revised figure\n3,Rounded\n",
], ids=range(3))  # fmt: skip
def test_a_gap_settings_or_a_legend_are_no_second_table(tmp_path, text):
    assert cells(saved(tmp_path, text))["Gold"] == GOLD * 2


def side_by_side(left, right):
    pairs = zip_longest(left.splitlines(), right.splitlines(), fillvalue=",,")
    return "".join(f"{one},,{other}\n" for one, other in pairs)


def test_tables_side_by_side(stored):
    with pytest.raises(InputError, match=r"side by side.*column 5, and has a 'Gold'"):
        cells(stored(side_by_side(MONTHLY, YEARLY)))
    path = stored(side_by_side(MONTHLY, YEARLY.replace("Gold,Tin", "Lead,Zinc")))
    with pytest.raises(InputError, match=r"side by side.*ends on another"):
        cells(path)
    assert cells(path, header=True)["Zinc"] == [2, 7, 4, *[None] * 11]


def test_an_empty_column_may_divide_the_figures_of_one_table(tmp_path):
    path = saved(tmp_path, side_by_side(MONTHLY, "Lead,Zinc,Iron\n" + "1.5,2,3\n2.5,4,5\n" * 3))
    assert len((found := loaded(path)).inputs) == 14 and not found.warnings


ALIGNED = "".join(f" {gold:6.2f} {tin:5d}  \n" for gold, tin in zip(GOLD, TIN, strict=True))


@pytest.mark.parametrize("text", [
    "# Prices, by month\n#\n# Gold   Tin\n" + ALIGNED,
    "Office of Mines, Truro\n   Gold   Tin\n" + ALIGNED,
    "   Gold   Tin\n" + ALIGNED.replace(".", ","),
    pd.DataFrame({"Gold": GOLD, "Tin": TIN}).to_csv(sep=" ", index=False),
], ids=range(4))  # fmt: skip
def test_columns_that_spaces_separate(tmp_path, text):
    assert cells(saved(tmp_path, text)) == {"Gold": GOLD, "Tin": TIN}


@pytest.mark.parametrize("text", [
    "   Gold   Tin\n" + ALIGNED + "           12\n" + ALIGNED,
    "Name      Age\n" + "Ann Lee    31\nBob        44\n" * 5,
    ALIGNED,
], ids=range(3))  # fmt: skip
def test_spaces_are_named_if_they_leave_the_cells_in_doubt(tmp_path, text):
    with pytest.raises(InputError, match="separated by spaces"):
        cells(saved(tmp_path, text))


@pytest.mark.parametrize("text", [
    "Full name\n" + "Ann Lee\nBob Ray\n" * 3,
    "Net amount\n" + "1 234.5\n2 345.5\n" * 3,
    "Start time\n" + "2024-01-01 10:00\n2024-01-02 11:00\n" * 3,
    "phone\n" + "020 7946 0958\n020 7946 0111\n" * 3,
], ids=range(4))  # fmt: skip
def test_one_column_may_hold_spaces(tmp_path, text):
    assert list(cells(saved(tmp_path, text))) == text.splitlines()[:1]


@pytest.mark.parametrize("text, gold", [
    ("Month,Gold,Tin\npending,4.5,70\nTBD,5.5,71\n" + ROWS, [4.5, 5.5, *GOLD]),
    ("Month,Gold,Tin\nSeries,432,\n" + ROWS, GOLD),
    ("Month,Gold,Tin\nSeries,001759970,\n" + ROWS.replace("2020-", "Juni 20"), GOLD),
    (MONTHLY + "Total: Account,98.5,987\nTotal: Search,98.5,987\n", GOLD),
    ("Month|Gold|Tin\n-----+----+---\n" + ROWS.replace(",", "|") + "(14 rows)\n", GOLD),
    ("#Month Gold Tin\n#date  t    t\n" + ROWS.replace(",", "   "), GOLD),
], ids=range(6))  # fmt: skip
def test_data_is_told_from_facts_totals_and_rules(tmp_path, text, gold):
    assert cells(saved(tmp_path, text), drop=("Month",))["Gold"] == gold


def test_years_may_head_a_narrow_table_under_its_settings(tmp_path):
    settings = "Dataset:,Ores,,\nUpdated:,30/01/2024,,\nUnit,,Tonnes,\n,,,\n"
    rows = "".join(f"M{n},{gold},1.5,2.5\n" for n, gold in enumerate(GOLD))
    assert cells(saved(tmp_path, f"{settings}Mine,2020,2021,2022\n{rows}"))["2020"] == GOLD


@pytest.mark.parametrize("text", [
    MONTHLY + "-----,-----,-----\n" + YEARLY,
    "Metal,Total\n" + "".join(f"{metal},9\n" for metal in "abcde") + "\n" + MONTHLY,
    "name,team\n" + "Ann,red\nBob,blue\n" * 5 + "\nteam,coach\nred,Cy\nblue,Di\n",
], ids=range(3))  # fmt: skip
def test_a_second_table_after_a_rule_a_summary_or_words(tmp_path, text):
    with pytest.raises(InputError, match="several tables"):
        cells(saved(tmp_path, text))


def test_a_word_after_an_empty_line_does_not_start_a_table(tmp_path):
    text = "group,score\n" + "a,1.5\n" * 9 + "\nb,absent\n" + "b,2.5\n" * 9
    assert len(cells(saved(tmp_path, text), na=("absent",))["score"]) == 19
