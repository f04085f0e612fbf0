import pytest

from kxray.core.errors import InputError
from kxray.models.learners import boosting


def test_a_missing_openmp_library_is_told_with_the_command_that_installs_it(monkeypatch):
    def fail(name):
        raise OSError("libgomp.so.1: cannot open shared object file")

    monkeypatch.setattr(boosting, "import_module", fail)
    with pytest.raises(InputError, match=r"install libgomp1|brew install libomp"):
        boosting.lightgbm()
