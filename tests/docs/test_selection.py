"""The example of the page on selection."""

import json
import re

from tests.support.cli import ROOT
from tests.support.examples import run_line


def test_the_documented_pipe_finds_what_the_model_uses_out_of_range(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "selection.md").read_text(encoding="utf-8")
    script, pipe = (
        re.search(rf"```{kind}\n(.*?)\n```", page, re.DOTALL)[1] for kind in ("python", "bash")
    )
    (tmp_path / "score.py").write_text(script)
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    monkeypatch.chdir(tmp_path)
    done = run_line(f"{pipe} --json --effort quick --jobs 1")
    assert done.status == 0, done.stderr
    assert json.loads(done.stdout)["result"]["selected"] == ["monthly_charge"]
