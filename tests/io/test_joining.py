import pandas as pd
import pytest

from kxray import InputError
from tests.support.tables import cells, loaded, saved, warned

MAIN = "key,age\n1,20\n2,30\n3,40\n"


@pytest.fixture
def joined(tmp_path):
    def arguments(other, main=MAIN, on=("key",)):
        other = saved(tmp_path, other, "other")
        return {"source": saved(tmp_path, main), "join": str(other), "on": on}

    return arguments


def test_rows_are_matched_by_key_across_formats(joined):
    other = pd.DataFrame({"KEY": [3.0, 1.0, 2.0], "score": [0.3, 0.1, 0.2]}).to_parquet()
    assert cells(**joined(other))["score"] == [0.1, 0.2, 0.3]


def test_a_key_of_two_columns(joined):
    other, main = "a,b,score\n1,11,5\n11,1,6\n", "a,b\n11,1\n1,11\n"
    assert cells(**joined(other, main, on=("a,b",)))["score"] == [6, 5]


def test_unmatched_rows_of_both_files_are_reported(joined):
    arguments = joined("key,score\n1,5\n3,6\n8,7\n9,8\n")
    ours, theirs = warned(loaded(**arguments), "unmatched_rows")
    assert cells(**arguments)["age"] == [20, 40]
    assert "'2' on line 3" in ours.message and theirs.message.startswith("2 unmatched")


def test_where_sees_the_joined_columns(joined):
    assert cells(**joined("key,score\n1,5\n2,6\n3,7\n"), where="score > 5")["age"] == [30, 40]


@pytest.mark.parametrize("other, main, message", [
    ("key,score\n1,5\n1,6\n", MAIN, "other' has a duplicate key: '1' on line 3"),
    ("key,score\n1,5\n2,6\n", MAIN + "2,50\n", "csv' has a duplicate key: '2' on line 5"),
    ("key,score\n001,5\n002,6\n", MAIN, "No key of"),
    ("key,age\n1,20\n2,31\n", MAIN, "'age', and they disagree on line 3"),
    ("id,score\n1,5\n2,6\n", MAIN, "no column 'key'"),
])  # fmt: skip
def test_what_is_not_one_to_one_is_refused(joined, other, main, message):
    with pytest.raises(InputError, match=message):
        loaded(**joined(other, main))


def test_an_unnamed_column_is_joined_unless_it_numbers_the_rows(joined):
    found = cells(**joined(",key,,score\n0,1,a,5\n1,2,b,6\n2,3,a,8\n"))
    assert found["column_3"] == ["a", "b", "a"] and "column_1" not in found


def test_an_unnamed_column_of_both_files_is_left_out_with_a_warning(joined):
    found = loaded(**joined(",key,score\na,1,5\nb,2,6\n", main=",key\nx,1\ny,2\n"))
    assert "Left out column 1" in warned(found, "layout")[0].message
