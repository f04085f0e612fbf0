"""The Python API's page: its examples run, and it lists exactly the public names."""

import re
import runpy

import pytest

import kxray
from tests.support.cli import ROOT

PAGE, ACHIEVABLE = ((ROOT / "docs" / n).read_text("utf-8") for n in ("python.md", "achievable.md"))


@pytest.mark.parametrize("code", re.findall(r"```python\n(.*?)```", PAGE + ACHIEVABLE, re.DOTALL))
def test_the_examples_run(code, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    (script := tmp_path / "example.py").write_text(code, encoding="utf-8")
    assert isinstance(runpy.run_path(script)["found"], kxray.Result)


def test_the_page_lists_the_public_names():
    section = PAGE.partition("## What is public")[2].partition("##")[0]
    cells = re.findall(r"^\| (`.*?`) \|", section, re.MULTILINE)
    assert sorted(re.findall(r"\w+", " ".join(cells))) == sorted(kxray.__all__)
    assert all(getattr(kxray, name) for name in kxray.__all__)
