"""Runs the kxray line of each recipe for CI and cron, on the config beside them."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from tests.support.cli import ROOT
from tests.support.examples import run_line

PAGE = (ROOT / "docs" / "gates.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    Path("nightly.toml").write_text(*blocks("toml"))


def run(recipe):
    [line] = re.findall(r"kxray batch .*", recipe)
    done = run_line(line)
    assert done.status == 0, done.stderr
    return done


def test_github_keeps_the_files_that_the_run_makes():
    recipe = blocks("yaml")[0]
    run(recipe)
    steps = yaml.safe_load(recipe)["jobs"]["gates"]["steps"]
    kept = {step["with"]["path"] for step in steps if "path" in step.get("with", {})}
    kept |= set(re.findall(r"run: cat (\S+)", recipe))
    assert [name for name in kept if not Path(name).exists()] == []


def test_gitlab_keeps_the_files_that_the_run_makes():
    recipe = blocks("yaml")[1]
    run(recipe)
    job = yaml.safe_load(recipe)["gates"]
    kept = [
        *job["cache"]["paths"],
        *job["artifacts"]["paths"],
        job["artifacts"]["reports"]["junit"],
    ]
    assert [name for name in kept if not Path(name).exists()] == []


def test_cron_has_nothing_to_mail_after_a_pass():
    done = run(*blocks("crontab"))
    assert (done.stdout, done.stderr) == ("", "")
    assert Path("report.html").exists()
