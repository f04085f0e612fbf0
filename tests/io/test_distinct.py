import numpy as np
import pytest

from kxray.io.cells.column import ParsedColumn


@pytest.mark.parametrize("values, distinct", [
    ([], 0),
    ([np.nan, -np.nan], 0),
    ([0.0, -0.0], 1),
    ([-0.0, 1.0, np.nan], 2),
    ([np.inf, -np.inf, np.inf, 5e-324, 0.0], 4),
    ([1.0, np.nextafter(1.0, 2.0)], 2),
])  # fmt: skip
def test_blanks_do_not_count_and_zero_has_no_sign(values, distinct):
    assert ParsedColumn("x", np.array(values, dtype=float)).distinct == distinct


@pytest.mark.parametrize("rows", [1, 1_000])
@pytest.mark.parametrize("draw", [
    lambda rng, rows: rng.normal(size=rows),
    lambda rng, rows: rng.normal(size=rows).round(2),
    lambda rng, rows: rng.permutation(rows).astype(float),
    lambda rng, rows: rng.integers(-rows, rows, rows).astype("datetime64[us]"),
], ids=["measurements", "rounded", "counter", "moments"])  # fmt: skip
def test_the_count_is_that_of_a_set_and_leaves_the_values_alone(draw, rows):
    values = draw(np.random.default_rng(rows), rows)
    before = values.tobytes()
    assert ParsedColumn("x", values).distinct == len(set(values.tolist()))
    assert values.tobytes() == before


def test_a_blank_among_moments_does_not_count():
    moments = np.array(["1970-01-01", "NaT", "2020-02-29", "2020-02-29"], dtype="datetime64[us]")
    assert ParsedColumn("x", moments).distinct == 2
