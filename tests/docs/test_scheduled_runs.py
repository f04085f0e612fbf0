"""Runs the kxray line of each setup for CI and cron, on the config beside them."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

from kxray.commands.job import Job
from tests.support.cli import ROOT
from tests.support.examples import run_line

PAGE = (ROOT / "docs" / "gates.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def reports():
    return {}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, reports):
    """Every setup runs the same config, so each of its jobs is worked out once."""

    def run_once(job, run=Job.run):
        if job.command.name == "batch" or job.command.name not in reports:
            reports[job.command.name] = run(job)
        return reports[job.command.name]

    monkeypatch.setattr(Job, "run", run_once)
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    Path("nightly.toml").write_text(*blocks("toml"))


def run(setup):
    [line] = re.findall(r"kxray batch .*", setup)
    done = run_line(line)
    assert done.status == 0, done.stderr
    return done


def test_github_keeps_the_files_that_the_run_makes():
    setup = blocks("yaml")[0]
    run(setup)
    steps = yaml.safe_load(setup)["jobs"]["gates"]["steps"]
    kept = {step["with"]["path"] for step in steps if "path" in step.get("with", {})}
    kept |= set(re.findall(r"run: cat (\S+)", setup))
    assert [name for name in kept if not Path(name).exists()] == []


def test_gitlab_keeps_the_files_that_the_run_makes():
    setup = blocks("yaml")[1]
    run(setup)
    job = yaml.safe_load(setup)["gates"]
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
