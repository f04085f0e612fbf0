"""Labels that differ only in case are merged if they are words, and stay apart if codes."""

import json

import numpy as np
import pandas as pd
import pytest

import kxray
from kxray.core import InputError, Options
from kxray.data.second_table import read_second_table
from tests.support.tables import cells, loaded, warned

GENES = ["AA", "Aa", "aa"]


@pytest.mark.parametrize("labels, distinct", [
    (GENES, 3), (["AaBb", "AABB", "aabb"], 3), (["AAA", "Aaa"], 2), (["a", "A", "b", "B"], 4),
    (["mW", "MW"], 2), (["mPa", "MPa"], 2), (["x7Qj", "x7qJ"], 2),
    ([*GENES, "AA.", "Unknown", "unknown"], 4),
    (["London", "london", "LONDON", "Leeds"], 2), (["Yes", "yes", "NO", "no", "Maybe"], 3),
    (["M", "m", "F", "f"], 2), (["Y", "y", "N", "n"], 2), (["PhD", "phd", "PHD", "BSc"], 2),
    (["P01", "p01", "P02"], 2), (["McDonald", "Mcdonald", "Lee"], 2),
])  # fmt: skip
def test_codes_stay_apart_and_words_merge(labels, distinct):
    frame = pd.DataFrame({"x": labels * 4})
    assert len(set(cells(frame)["x"])) == len(loaded(frame, target="x").target.labels) == distinct
    assert warned(loaded(frame), "merged_labels")[0].columns == ("x",)


def test_a_group_is_never_split_by_its_case():
    frame = pd.DataFrame({"who": ["p1", "P1", "p2", "P2"], "x": range(4)})
    assert list(loaded(frame, group="who").groups) == [0, 0, 1, 1]


@pytest.mark.parametrize("where, rows", [
    ("gene == 'aa'", 2), ("gene != 'aa'", 4), ("gene in ('AA', 'Aa')", 4), ("state == 'ny'", 3),
    ("gene == other", 2),
])  # fmt: skip
def test_where_minds_the_case_only_of_labels_that_are_kept_apart(where, rows):
    frame = pd.DataFrame({"gene": GENES * 2, "state": ["NY", "TX"] * 3, "other": "aa"})
    assert len(loaded(frame, where=where).inputs) == rows


def test_where_refuses_a_case_that_turns_out_to_matter_in_a_later_batch(tmp_path, streaming):
    frame = pd.DataFrame({"gene": np.repeat(GENES, 2000), "x": np.arange(6000) / 7})
    frame.to_csv(path := tmp_path / "t.csv", index=False)
    assert len(loaded(path, where="gene == 'AA'").inputs) == 2000
    with pytest.raises(InputError, match="--categorical 'gene'"):
        loaded(path, where="gene == 'aa'")
    assert len(loaded(path, where="gene == 'aa'", categorical=("gene",)).inputs) == 2000


def test_a_second_table_keeps_them_apart():
    like = loaded(pd.DataFrame({"gene": GENES * 2}))
    read = read_second_table(pd.DataFrame({"gene": ["aa", "Aa"]}), like, Options(), "--test")
    assert list(read.inputs["gene"]) == ["aa", "Aa"]


@pytest.mark.parametrize("stored_as_merged", [False, True])
def test_check_reads_them_as_its_baseline_did(tmp_path, stored_as_merged):
    rng, path = np.random.default_rng(0), tmp_path / "base.json"
    first, later = (
        pd.DataFrame({
            "gene": rng.choice([*GENES, "B"], 1500, p=[0.4, 0.2, 0.2, 0.2]), "x": rng.random(1500)
        })
        for _ in "ab"
    )  # fmt: skip
    kxray.baseline(first.replace(GENES, "AA") if stored_as_merged else first, output=path)
    assert ("reading" in json.loads(path.read_text())) != stored_as_merged
    assert kxray.check(later, baseline=path).status == "pass"
