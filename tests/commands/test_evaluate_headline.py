import pytest

import kxray
from tests.support.cli import CHURN

MEASURES = ("AUC", "wrong on", "cost", "F1")


@pytest.mark.parametrize(
    ("options", "measure"),
    [
        ({}, "AUC"),
        ({"threshold": 0.3}, "wrong on"),
        ({"cost_fn": 5}, "cost"),
        ({"metric": "f1"}, "F1"),
    ],
)
def test_the_headline_keeps_to_one_measure(options, measure):
    found = kxray.evaluate(CHURN, target="churn", prediction="model_trees", **options)
    assert [each for each in MEASURES if each in found.headline] == [measure]


def test_a_threshold_that_saves_nothing_is_not_advised():
    options = {"prediction": "model_trees", "cost_fn": 5, "threshold": 0.21}
    assert "no saving" in kxray.evaluate(CHURN, target="churn", **options).headline
