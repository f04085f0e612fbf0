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
RUN = Job.run


def blocks(language, page=PAGE):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.MULTILINE | re.DOTALL)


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


@pytest.mark.parametrize("language", ["crontab", "yaml"])
def test_a_feeds_recipe_adds_a_healthy_delivery(language, monkeypatch):
    monkeypatch.setattr(Job, "run", RUN)
    (setup,) = blocks(language, (ROOT / "docs" / "monitoring.md").read_text(encoding="utf-8"))
    Path("incoming").mkdir()
    shutil.copy("sample_data/orders_healthy.csv", "incoming/tonight.csv")
    run_line("kxray baseline sample_data/orders.csv --period day --drop late -o feed.json")
    done = run_line(*re.findall(r"kxray check .*", setup))
    assert done.status == 0 and Path("tonight.html").exists()
    assert "2025-04-14" in Path("feed.json").read_text(encoding="utf-8")
    if language == "crontab":
        assert (done.stdout, done.stderr) == ("", "")
    else:
        assert yaml.safe_load(setup)["jobs"]["check"]["steps"]
