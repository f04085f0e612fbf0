import numpy as np
import pandas as pd
import pytest
from scipy import stats

from kxray.models.encoders.table import encode
from kxray.selection.screens import interaction_z_scores
from kxray.selection.trials import is_duplicate


def test_an_interaction_score_is_standard_normal_for_main_effects_and_large_for_a_pattern():
    rng = np.random.default_rng(0)
    columns = list(rng.integers(4, size=(30, 3000)))
    residuals = rng.normal(size=3000) + 0.2 * columns[0] + 0.4 * ((columns[3] + columns[8]) % 2)
    z_scores = interaction_z_scores(stats.zscore(residuals)[None], columns)
    assert z_scores[3, 8] > 6
    z_scores[3, 8] = 0
    assert stats.kstest(z_scores[np.triu_indices(30, 1)], "norm").statistic < 0.08


@pytest.mark.parametrize(
    ("name", "other", "expected"),
    [
        ("x", "falling", True),
        ("x", "rounded", True),
        ("rounded", "x", False),
        ("x", "noisy", False),
        ("x", "holed", False),
        ("label", "relabelled", True),
        ("label", "x", False),
    ],
)
def test_a_duplicate_is_a_column_that_can_add_nothing(name, other, expected):
    rng = np.random.default_rng(0)
    x, codes = rng.normal(size=200), rng.integers(3, size=200)
    table = {
        "x": x,
        "falling": -np.exp(x),
        "rounded": x.round(),
        "noisy": x + 0.05 * rng.normal(size=200),
        "holed": np.where(codes, x, np.nan),
        "label": np.array(list("abc"))[codes],
        "relabelled": np.array(list("zxy"))[codes],
    }
    assert is_duplicate(encode(pd.DataFrame(table)), name, other) == expected
