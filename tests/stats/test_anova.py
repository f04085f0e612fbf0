import numpy as np
from pytest import approx
from scipy import stats

from kxray.stats.anova import StratifiedAnova


def test_the_chi_square_follows_from_scipys_analysis_of_variance():
    rng = np.random.default_rng(0)
    codes = rng.integers(5, size=600)
    values = rng.normal(size=600) + 0.2 * codes
    between = 4 * stats.f_oneway(*(values[codes == code] for code in range(5))).statistic
    chi_square = 600 * between / (between + 595)
    assert StratifiedAnova(values[None]).chi_square(codes) == (approx(chi_square), 4)
