import math

import pytest

from kxray.core.estimate import Estimate


@pytest.mark.parametrize("figures", [(1, 2, 3), (4, 2, 3), (2, 3, 1), (0, 1e-200, 2e-200)])
def test_an_interval_that_misses_its_value_is_an_error(figures):
    with pytest.raises(ArithmeticError, match="does not hold"):
        Estimate(*figures)


def test_rounding_is_forgiven_and_blanks_are_not():
    assert Estimate(0.1 + 0.2, 0, 0.3).high == 0.1 + 0.2
    with pytest.raises(ArithmeticError, match="finite"):
        Estimate(math.nan, 0, 1)


def test_a_falling_map_swaps_the_ends():
    assert Estimate(2, 1, 4).map(lambda figure: 4 / figure) == Estimate(2, 1, 4)
