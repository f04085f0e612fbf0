import numpy as np
import pandas as pd
import pytest

from kxray.core.errors import InputError
from kxray.core.options import Options
from kxray.data.dataset import load_dataset

ROWS = 1_200


@pytest.fixture
def path(tmp_path, streaming):
    """A file that counts as large, and is read in several blocks."""
    rng = np.random.default_rng(0)
    pd.DataFrame({
        "amount": rng.normal(size=ROWS).round(3),
        "region": rng.choice(["north", "North ", "south", None], ROWS),
        "day": rng.choice(["03/04/2024", "25/04/2024"], ROWS),
        "unsettled_day": rng.choice(["03/04/2024", "05/06/2024"], ROWS),
        "late_code": [*map(str, rng.integers(9, size=ROWS - 1)), "007"],
    }).to_csv(tmp_path / "t.csv", index=False)  # fmt: skip
    return tmp_path / "t.csv"


@pytest.mark.parametrize("cap", [None, 500])
def test_a_second_thread_changes_nothing(path, cap):
    one, two = (load_dataset(path, Options(jobs=jobs), cap=cap) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one.inputs, two.inputs)
    assert (one.summary, one.warnings) == (two.summary, two.warnings)
    assert two.inputs["amount"].equals(pd.read_csv(path)["amount"][two.inputs.index])


def test_damage_found_while_reading_ahead_names_its_line(path):
    lines = path.read_text().splitlines()
    lines[1_000] += ",surplus"
    path.write_text("\n".join(lines))
    with pytest.raises(InputError, match=r"Line 1001 .* has 6 cells"):
        load_dataset(path, Options(jobs=2))


@pytest.mark.parametrize("late", ["", "NA", " 2.5 ", '"2.5"', "nan", "1e3", "-", "12%"])
def test_numbers_parsed_in_later_blocks_are_those_of_a_file_read_at_once(path, late, monkeypatch):
    lines = path.read_text().splitlines()
    lines[1_000] = f"{late},{lines[1_000].partition(',')[2]}"
    path.write_text("\n".join(lines))
    in_blocks = load_dataset(path, Options(jobs=1))
    monkeypatch.undo()
    at_once = load_dataset(path, Options(jobs=1))
    pd.testing.assert_frame_equal(in_blocks.inputs, at_once.inputs)
    assert (in_blocks.summary, in_blocks.warnings) == (at_once.summary, at_once.warnings)
