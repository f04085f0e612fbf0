"""Wherever a message names --numeric as the way to keep a code, the command takes it."""

import numpy as np
import pandas as pd
import pytest

import kxray
from kxray.commands import COMMAND_NAMES, command_named


@pytest.mark.parametrize("name", [name for name in COMMAND_NAMES if name != "batch"])
def test_every_command_that_reads_a_table_takes_the_options_that_its_reader_names(name):
    assert {"numeric", "categorical"} <= {option.name for option in command_named(name).options}


def test_evaluate_keeps_a_code_on_request():
    y = np.r_[np.linspace(1, 50, 95), [-999] * 5]
    table = pd.DataFrame({"y": y, "p": np.linspace(1, 50, 100)})
    assert kxray.evaluate(table, target="y", prediction="p").run.input.rows_used == 95
    assert kxray.evaluate(table, target="y", prediction="p", numeric="y").run.input.rows_used == 100


def test_a_code_among_the_weights_is_named():
    x = np.linspace(1, 50, 100)
    table = pd.DataFrame({"y": x, "p": x + 1, "w": np.r_[x[:95], [-999] * 5]})
    with pytest.raises(kxray.InputError, match=r"'w' is -999 .* code for missing.* --numeric w"):
        kxray.evaluate(table, target="y", prediction="p", weight="w")


def test_rank_takes_a_code_for_a_gap():
    scores = np.linspace(0.6, 0.9, 12)
    table = pd.DataFrame({"data": [*"abcdefghijkl"], "one": scores, "two": [*scores[1:], -999]})
    with pytest.raises(kxray.InputError, match=r"no score for 'two' on 'l'.*-999.*--numeric"):
        kxray.rank(table)
    assert kxray.rank(table, numeric="two").datasets == 12


def test_a_mistyped_threshold_is_told_of_the_median():
    with pytest.raises(kxray.InputError, match="a number or median, not 'medain'"):
        kxray.evaluate("absent.csv", target="y", prediction="p", threshold="medain")
