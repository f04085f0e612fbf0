"""Rows that --join leaves unmatched count in a gate as blank predictions do."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from tests.support.cli import kxray

ROWS = 1500
GATES = {
    "evaluate": ("-t y -p p", "metrics.auc >= 0"),
    "compare": ("-t y -p p -p q", "pairs[0].difference >= -1"),
    "bias": ("-p p --by sex --favourable 1", "attributes.sex.disparate_impact >= 0"),
    "explain": ("-t y -p p --effort quick --drop q", "resolution >= 0"),
    "suboptimality": ("-t y -p p --effort quick --drop q", "so >= -1"),
}


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=ROWS)
    p = 1 / (1 + np.exp(-x))
    columns = {
        "id": np.arange(ROWS),
        "x": x,
        "sex": rng.choice(["f", "m"], ROWS),
        "p": p,
        "q": p**2,
    }
    part = np.where(np.arange(ROWS) < 135, "test", "train")
    return pd.DataFrame(columns | {"y": 1 * (rng.random(ROWS) < p), "part": part})


def gate(tmp_path, command, table, matched, *words, joined=("p", "q")):
    table.drop(columns=[*joined]).to_csv(main := tmp_path / "main.csv", index=False)
    table[["id", *joined]][:matched].to_csv(other := tmp_path / "other.csv", index=False)
    options, rule = GATES[command]
    join = "--join", other, "--on", "id"
    return kxray(command, main, *options.split(), *join, "--require", rule, "--json", *words)


@pytest.mark.parametrize("command", GATES)
def test_a_gate_on_a_tenth_of_the_rows_is_undefined_and_its_advice_works(tmp_path, table, command):
    done = gate(tmp_path, command, table, 135)
    assert done.status == 4
    assert "1,365 of the 1,500 rows have no match" in done.stderr
    advice = shlex.split(re.search(r"pass (--where '.*?')", done.stderr)[1])
    assert gate(tmp_path, command, table, 135, *advice).status == 0


def test_rows_that_would_not_have_been_scored_do_not_count(tmp_path, table):
    assert gate(tmp_path, "evaluate", table, 135, "--where", "part == 'test'").status == 0
    assert gate(tmp_path, "evaluate", table, 135, "--where", "id < 300").status == 4
    assert gate(tmp_path, "evaluate", table.assign(y=table.y[:135]), 135).status == 0
    assert gate(tmp_path, "evaluate", table, 135, joined=["y"]).status == 0


def test_a_few_unmatched_rows_pass_whatever_the_sample(tmp_path, table):
    assert gate(tmp_path, "evaluate", table, ROWS - 30, "--max-rows", 200).status == 0
