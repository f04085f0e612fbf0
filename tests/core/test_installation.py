import numpy as np

from kxray.core.installation import _digest, installation


def test_the_libraries_are_those_that_are_loaded():
    assert installation()["numpy"] == np.__version__


def test_code_differs_by_its_text_but_not_by_its_place_or_line_ends(tmp_path):
    for name, code in {"a": b"x = 1\n", "b": b"x = 1\r\n", "c": b"x = 2\n"}.items():
        (tmp_path / name / "inner").mkdir(parents=True)
        (tmp_path / name / "inner" / "module.py").write_bytes(code)
    assert _digest(tmp_path / "a") == _digest(tmp_path / "b") != _digest(tmp_path / "c")
