import subprocess
import sys

import pytest

from kxray.core.errors import InputError
from kxray.models.learners import boosting


def test_a_missing_openmp_library_is_told_with_the_command_that_installs_it(monkeypatch):
    def fail(name):
        raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.setattr(boosting, "import_module", fail)
    with pytest.raises(InputError, match=r"install libgomp1|brew install libomp"):
        boosting.lightgbm()


def test_the_bare_copy_spares_scikit_learn_and_leaves_a_later_import_whole():
    code = """
import sys
from kxray.models.learners.boosting import bare_lightgbm
assert bare_lightgbm().Booster and not {"sklearn", "lightgbm"} & sys.modules.keys()
import lightgbm, sklearn.base
assert issubclass(lightgbm.LGBMRegressor, sklearn.base.BaseEstimator)
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
