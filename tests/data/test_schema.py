"""A second table is read as the first one was, whichever rows and columns it has."""

import numpy as np
import pandas as pd
import pytest

from kxray.core import InputError, Options
from kxray.data.dataset import load_dataset
from tests.support.tables import as_lists, saved

DAYS = pd.date_range("2024-01-01", periods=60)
MANY = [str(3 * number) for number in range(60)]
DAY_FIRST, MONTH_FIRST = DAYS.strftime("%d/%m/%Y"), DAYS.strftime("%m/%d/%Y")
COMMAS, POINTS = [f"{n},25" for n in range(60)], [f"{n}.25" for n in range(60)]
MARCH_2 = pd.Timestamp("2024-03-02")


def written(folder, frame):
    return saved(folder, frame.to_csv(index=False, sep=";"))


def awkward_table(rows=120):
    """Columns whose few rows, read alone, would be taken for something else."""
    rng = np.random.default_rng(0)
    days = pd.Series(rng.choice(DAYS, rows))
    choices = {
        "code": ["007", "17", "23", "A4", "7"],
        "version": ["1.10", "1.1", "2.0.1"],
        "zip": ["01234", "98765", "NA", ""],
        "plan": ["Basic", "Basic", "basic", "Plus", "NA"],
        "member": ["TRUE", "true", "0", "False", "n/a"],
        "commas": ["1.234", "1,234", "2,5", "17", "NA"],
        "points": ["1.234", "2.5", "17", "?"],
        "bounded": [*MANY, *["<1"] * 9],
        "flagged": [*MANY, *["7 p"] * 9, ":"],
        "accounts": ["(5)", "-", "12"],
        "lap": ["59:30", "12:10", "1:02:10"],
        "clock": ["12:10", "09:30", "1:15 pm"],
        "due": ["01/02/24", "13/02/24", "05/06/31", "05/06/99"],
        "sparse": ["", "", "", "", "1"],
    }
    return pd.DataFrame({
        **{name: rng.choice(words, rows) for name, words in choices.items()},
        "day_first": days.dt.strftime("%d/%m/%Y"),
        "month_first": days.dt.strftime("%m/%d/%Y"),
        "year_first": days.dt.strftime("%y-%m-%d"),
        "note": [f"the parcel came {n} days late" for n in range(rows)],
    })  # fmt: skip


def test_any_rows_and_columns_in_any_order_give_the_same_cells(tmp_path):
    rng, table = np.random.default_rng(1), awkward_table()
    whole = load_dataset(written(tmp_path, table), Options())
    assert list(whole.inputs.columns) == list(table.columns)
    schema = whole.schema
    for size in [1, 2, 3, 10] * 4 + [len(table)]:
        rows = rng.permutation(len(table))[:size]
        names = list(rng.permutation(table.columns)[: rng.integers(6, table.shape[1] + 1)])
        part = load_dataset(written(tmp_path, table.iloc[rows][names]), Options(), schema=schema)
        expected = whole.inputs.iloc[rows][names]
        assert as_lists(part.inputs) == as_lists(expected)
        assert list(map(str, part.inputs.dtypes)) == list(map(str, expected.dtypes))
        assert part.kinds == {name: whole.kinds[name] for name in names}


@pytest.fixture
def reread(tmp_path):
    """The cells of a second column. A list is written to a file, and a series is kept typed."""

    def source(cells):
        frame = pd.DataFrame({"x": cells}).assign(n=lambda t: t.index % 3)
        return frame if isinstance(cells, pd.Series) else written(tmp_path, frame)

    def read(first, second, **options):
        schema = load_dataset(source(first), Options(**options)).schema
        return as_lists(load_dataset(source(second), Options(**options), schema=schema).inputs)["x"]

    return read


@pytest.mark.parametrize("first, second, expected", [
    (["007", "17", "A4"], ["007", "17", "7", "99"], ["007", "17", "7", "99"]),
    (["7", "17", "A4"], ["007", "17.0"], ["007", "17"]),
    (["17", "A4"], pd.Series([17.0, 2.5, None]), ["17", "2.5", None]),
    (["007", "017"], pd.Series([7, 8]), ["007", "8"]),
    (["yes", "no"], ["TRUE", "0", "maybe"], ["yes", "no", "maybe"]),
    (["True", "False"], pd.Series([1, 0]), ["True", "False"]),
    (["F", "M"], ["0", "f"], ["0", "F"]),
    (["1.1", "2.0.1"], ["1.10"], ["1.10"]),
    (["a", "b"], ["NEW", "new", "new"], ["NEW", "new", "new"]),
    (["a", "b"], pd.Series([np.nan]), [None]),
    (DAY_FIRST, ["02/03/2024", "2024-03-02"], [MARCH_2] * 2),
    (MONTH_FIRST, ["03/02/2024", "2 March 2024"], [MARCH_2] * 2),
    (DAY_FIRST, pd.Series([MARCH_2]), [MARCH_2]),
    (DAY_FIRST, pd.Series([np.nan]), [None]),
    (DAY_FIRST, ["02/03/45"], [pd.Timestamp("2045-03-02")]),
    (pd.Series(DAYS), ["31/01/2024"], [pd.Timestamp("2024-01-31")]),
    (COMMAS, ["1.234", "1,234"], [1234, 1.234]),
    (POINTS, ["1.234", "1,234"], [1.234, 1234]),
    (COMMAS, ["1.5", "007"], [1.5, 7]),
    (COMMAS, pd.Series([1.234]), [1.234]),
])  # fmt: skip
def test_cells_of_another_export(reread, first, second, expected):
    assert reread(first, second) == expected


@pytest.mark.parametrize("first, second, message", [
    (DAY_FIRST, ["03/02/2024", "03/13/2024"], "'x', '03/13/2024' .line 3. cannot have the day fir"),
    (pd.Series(DAYS), ["02/03/2024", "31/01/2024"], "'x', '02/03/2024' .* --date-order"),
    (DAY_FIRST, pd.Series([45000]), "'x' holds dates in the first table, .* '45000'"),
    (POINTS, ["1", "high"], "'x' holds numbers in the first table, .* 'high'.* --na 'high'"),
    (POINTS, pd.Series([MARCH_2]), "'x' holds numbers in the first table, .* '2024-03-02'"),
    (COMMAS, ["1.5", "1.234"], "'x', '1.234' .* '1.5' here .* with decimal commas"),
    (pd.Series([0.5, 1.5]), ["1,234"], "'x', '1,234' .* --decimal"),
])  # fmt: skip
def test_a_contradiction_is_refused_with_its_fix(reread, first, second, message):
    with pytest.raises(InputError, match=message):
        reread(first, second)


def test_the_fixes_work(reread):
    assert reread(pd.Series(DAYS), ["02/03/2024"], date_order="dmy") == [MARCH_2]
    assert reread(pd.Series([0.5, 1.5]), ["1,234"], decimal=",") == [1.234]
    assert reread(POINTS, ["1", "high"], na=("high",)) == [1, None]
    assert reread(POINTS, ["1", "high"], numeric=("x",)) == [1, None]
    assert reread(POINTS, ["1.25", "high"], categorical=("x",)) == ["1.25", "high"]
