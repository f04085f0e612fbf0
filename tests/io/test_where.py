import operator

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kxray
from kxray import InputError
from tests.support.tables import loaded, saved

TEXT = """age,plan,since,zip,paid,unit price
20,basic,2024-01-05,01234,true,"1,5"
35,Plus,2024-02-10,1234,false,"2,5"
,o'neil,,01234,true,"3,5"
50,,2024-03-15,99999,false,60
"""


@pytest.mark.parametrize("expression, rows", [
    ("age >= 35", [1, 3]),
    ("age != 20", [1, 3]),
    ("not age == 20", [1, 2, 3]),
    ("35 < AGE", [3]),
    ("age is null or plan IS NULL", [2, 3]),
    ("age is not null and plan is not null", [0, 1]),
    ("plan in ('basic', \"plus\")", [0, 1]),
    ("plan not in ('basic')", [1, 2]),
    ("plan = 'o''neil'", [2]),
    ("age < 30 or age > 30 and paid == false", [0, 1, 3]),
    ("(age < 30 or age > 30) and paid == false", [1, 3]),
    ("since >= '2024-02-10'", [1, 3]),
    ("zip == '01234'", [0, 2]),
    ("`unit price` > 2.5", [2, 3]),
    ("age < `unit price`", [3]),
])  # fmt: skip
def test_rows_that_match(tmp_path, expression, rows):
    assert list(loaded(saved(tmp_path, TEXT), where=expression).inputs.index) == rows


def test_times_of_day_compare_as_times(tmp_path):
    path = saved(tmp_path, "at,n\n9:30,1\n10:15,2\n23:00,3\n")
    assert list(loaded(path, where="at >= '10:15'").inputs.index) == [1, 2]


@pytest.mark.parametrize("expression, message", [
    ("age.max() > 1", "cannot be understood"),
    ("age + 1 > 2", "cannot be understood"),
    ("age >", "at the end"),
    ("agee > 1", "Did you mean 'age'"),
    ("age == null", "is null"),
    ("plan > 3", "holds labels"),
    ("since > 5", "Write a date"),
    ("age > 99", "No row of the 4"),
    ("not " * 200 + "age > 1", "nests"),
], ids=range(9))  # fmt: skip
def test_what_cannot_be_meant_is_refused(tmp_path, expression, message):
    with pytest.raises(InputError, match=message):
        loaded(saved(tmp_path, TEXT), where=expression)


GRID = pd.DataFrame([(a, b) for a in (0, 1, 2, None) for b in (0, 1, 2, None)], columns=["a", "b"])
SIGNS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}


def comparison(name, sign, number):
    return f"{name} {sign} {number}", SIGNS[sign](GRID[name], number) & GRID[name].notna()


def combined(terms):
    return (
        st.builds(lambda x: (f"not ({x[0]})", ~x[1]), terms)
        | st.builds(lambda x, y: (f"({x[0]}) and ({y[0]})", x[1] & y[1]), terms, terms)
        | st.builds(lambda x, y: (f"({x[0]}) or ({y[0]})", x[1] | y[1]), terms, terms)
    )


comparisons = st.builds(comparison, *map(st.sampled_from, ("ab", list(SIGNS), range(3))))


@settings(max_examples=25)
@given(st.recursive(comparisons, combined, max_leaves=5).filter(lambda term: term[1].any()))
def test_any_expression_agrees_with_pandas(term):
    expression, mask = term
    assert list(loaded(GRID, where=expression).inputs.index) == list(np.flatnonzero(mask))


@pytest.mark.parametrize(
    ("condition", "rows"), [("<= 0.1", 2), ("== 0.7", 1), ("in (0.1, 1e99)", 2)]
)
def test_a_number_in_single_precision_equals_its_decimal(condition, rows):
    frame = pd.DataFrame({"x": [0.1, 0.1, 0.7, 0.3]}, dtype="float32")
    assert kxray.inspect(frame, where=f"x {condition}").run.input.rows_used == rows
