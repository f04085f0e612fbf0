"""A target whose inputs move its spread alone, against the information found by quadrature."""

import numpy as np
import pytest
from scipy import special, stats

from kxray.core import Options
from kxray.information.problem import prepare
from tests.support.nights import SOURCES
from tests.support.tables import loaded


def true_information():
    """Of y = exp(0.6 c) · e. Signs say nothing, and log |y| is 0.6 c + log |e|."""
    logs, step = np.linspace(-20, 8, 2801, retstep=True)
    given = 2 * stats.norm.pdf(np.exp(logs)) * np.exp(logs) * step
    overall = np.convolve(given, stats.norm(0, 0.6).pdf(np.arange(-400, 401) * step) * step)
    return special.entr(overall).sum() - special.entr(given).sum()


@pytest.mark.parametrize("seed", [0, 100, 200])
def test_a_light_fit_finds_most_of_it_even_where_a_centre_fits_noise(seed):
    problem = prepare(loaded(SOURCES["spread"].night(seed, 2000), target="y"), Options())
    information = problem.fit(light=True).information
    error = problem.sampling.standard_error(information)
    assert information.value == pytest.approx(true_information(), abs=3 * error)
