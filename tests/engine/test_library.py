import subprocess
import sys

import pytest

from kxray.core.errors import InputError
from kxray.engine.learners import library


def test_a_missing_openmp_library_is_told_with_the_command_that_installs_it(monkeypatch):
    def fail(name):
        raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.setattr(library, "import_module", fail)
    with pytest.raises(InputError, match=r"install libgomp1|brew install libomp"):
        library.lightgbm.__wrapped__()


def test_the_users_own_import_is_whole_after_the_engines():
    script = """
import sys
from kxray.engine.learners.library import lightgbm
assert lightgbm().Booster and "sklearn" not in sys.modules
from lightgbm import LGBMRegressor
print(LGBMRegressor(verbose=-1, n_jobs=1).fit([[0], [1]], [1, 3]).predict([[0]])[0])
"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) == 2
