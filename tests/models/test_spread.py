"""A target whose inputs move its spread alone, against the information found by quadrature."""

import numpy as np
import pytest
from scipy import special, stats

import kxray
from kxray.drift.record import Baseline
from tests.support.nights import SOURCES


def true_information():
    """Of y = exp(0.6 c) · e. Signs say nothing, and log |y| is 0.6 c + log |e|."""
    logs, step = np.linspace(-20, 8, 2801, retstep=True)
    given = 2 * stats.norm.pdf(np.exp(logs)) * np.exp(logs) * step
    overall = np.convolve(given, stats.norm(0, 0.6).pdf(np.arange(-400, 401) * step) * step)
    return special.entr(overall).sum() - special.entr(given).sum()


@pytest.mark.parametrize("seed", [0, 100, 200])
def test_a_light_fit_finds_most_of_it_even_where_a_centre_fits_noise(seed, tmp_path):
    file = tmp_path / "base.json"
    kxray.baseline(SOURCES["spread"].night(seed, 2000), target="y", output=file, jobs=1)
    found = Baseline.model_validate_json(file.read_text()).curve[-1]
    assert found.information == pytest.approx(true_information(), abs=3 * found.standard_error)
