"""Runs every example, and holds each report it makes to the schema and to every format."""

import csv
import io
import shutil
from functools import cache
from xml.etree import ElementTree

import jsonschema
import pytest
from rich.cells import cell_len

from kxray import commands
from kxray.commands.job import Job
from kxray.reporting.gates.schema import report_schema
from kxray.reporting.render.formats import render
from kxray.reporting.render.text import Terminal
from tests.support import reference
from tests.support.cli import ROOT
from tests.support.examples import examples, expected_status, run_line, scripts, written

SCRIPTS = scripts()


@pytest.fixture
def reports(tmp_path, monkeypatch):
    """Moves to a folder with the sample data, and collects the reports made there."""
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    made, run = [], Job.run

    def collect(job):
        made.append(report := run(job))
        return report

    monkeypatch.setattr(Job, "run", collect)
    return made


@pytest.mark.parametrize("place", SCRIPTS)
def test_examples_run_and_their_reports_hold(place, reports):
    for line in SCRIPTS[place]:
        done = run_line(line)
        assert done.status == expected_status(line), f"{line}\n{done.stderr}"
    for report in reports:
        validator(report.result.run.command).validate(report.to_dict())
        assert max(map(cell_len, render(report, "table", Terminal()).splitlines())) <= 80
    if place in commands.COMMAND_NAMES:
        passed = [r for r in reports if (r.result.run.command, r.exit_status) == (place, 0)]
        hold_to_formats(passed[-1])


def test_every_command_has_a_script():
    assert SCRIPTS.keys() >= set(commands.COMMAND_NAMES) - {"baseline"}


def test_each_page_writes_the_files_that_it_reads():
    made = {name for lines in SCRIPTS.values() for line in lines for name in written(line)}
    for place, lines in examples().items():
        missing = made.copy()
        for line in lines:
            missing -= set(written(line))
            assert not missing.intersection(line.split()), place


@cache
def validator(name):
    command = commands.command_named(name)
    schema = report_schema(name, command.summary, command.result_type)
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(closed(schema))


def closed(schema):
    """The published schema allows new keys; today's reports must have none that it lacks."""
    if isinstance(schema, list):
        return [closed(member) for member in schema]
    if not isinstance(schema, dict):
        return schema
    shut = {"additionalProperties": False} if "required" in schema else {}
    return {key: closed(member) for key, member in schema.items()} | shut


def hold_to_formats(report):
    def shown(form):
        return render(report, form, Terminal())

    assert shown("markdown").startswith("## ")
    assert {len(row) for row in csv.reader(io.StringIO(shown("csv")))} == {4}
    assert ElementTree.fromstring(shown("junit")).get("failures") == "0"
    assert '<p class="headline">' in shown("html")


def test_the_command_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.reference(), "run: make docs"
