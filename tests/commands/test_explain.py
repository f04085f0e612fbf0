import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special

import kxray


@pytest.fixture(scope="module")
def rows():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4))).add_prefix("x")


def explain(table, **options):
    return kxray.explain(table, **{"prediction": "f", "effort": "quick", "jobs": 1} | options)


def test_a_number_is_measured_at_the_resolution_and_reproduced_uncut(rows):
    found = explain(rows.assign(f=np.tanh(rows.x2)), resolution=4)
    assert (found.selected, found.resolution) == (("x2",), 4)
    assert found.steps[0].mutual_information.value == approx(math.log(4), abs=0.15)
    assert found.fidelity["r2"].value > 0.99


def test_an_input_that_the_file_lacks_shows_as_low_fidelity(rows):
    found = explain(rows.assign(f=rows.x0 + rows.x1), drop="x1")
    assert found.selected == ("x0",) and found.fidelity["r2"].value == approx(0.5, abs=0.08)


def test_labels(rows):
    found = explain(rows.assign(f=np.where(rows.x3 > 0, "keep", "call")))
    assert (found.selected, found.task, found.resolution) == (("x3",), "classification", 2)
    assert found.fidelity["accuracy"].value > 0.98


def test_probabilities_show_a_column_that_only_changes_the_confidence(rows):
    logits = np.c_[rows.x0, -rows.x0, rows.x0.abs() - 9] * np.exp(rows[["x1"]].to_numpy())
    logits[:, 2] = np.where(rows.x0 > 1, logits[:, 0] + np.exp(rows.x1), -9)
    table = rows.join(pd.DataFrame(special.softmax(logits, axis=1), columns=["p_a", "p_b", "p_c"]))
    found = explain(table, prediction=(), proba="p_*", resolution=6)
    assert (set(found.selected), found.resolution) == ({"x0", "x1"}, 6)


def test_a_slice_has_its_own_explanation(rows):
    table = rows.assign(f=np.where(rows.x0 > 0, rows.x1, rows.x2))
    assert explain(table, where="x0 < 0", resolution=8).selected == ("x2",)


def test_the_truth_is_kept_out_and_may_be_blank_or_of_one_class(rows):
    truth = np.where(rows.x0 > 0, "yes", None)
    table = rows.assign(f=special.expit(rows.x0), truth=truth)
    found = explain(table, target="truth", max_columns=0)
    assert {each.column for each in found.univariate} == set(rows)
    assert found.run.input.rows_used == len(rows)


def test_a_prediction_that_tracks_nothing_has_no_fidelity(rows):
    found = explain(rows.rename(columns={"x3": "f"}))
    assert found.selected == () and found.fidelity["r2"].value == approx(0, abs=0.01)


def test_a_constant_prediction_is_refused(rows):
    with pytest.raises(kxray.InputError, match="the same in every row"):
        explain(rows.assign(f=0.3))
