"""Runs every example, and holds each report it makes to the schema and to every format."""

import csv
import io
import shutil
from xml.etree import ElementTree

import jsonschema
import pytest
from rich.cells import cell_len

from kxray import commands
from kxray.cli import execution
from kxray.gates.schema import report_schema
from kxray.render.formats import render
from kxray.render.text import Screen
from tests.support import reference
from tests.support.cli import ROOT
from tests.support.examples import expected_status, run_line, scripts

SCRIPTS = scripts()


@pytest.fixture
def reports(tmp_path, monkeypatch):
    """Moves to a folder with the sample data, and collects the reports made there."""
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    made, deliver = [], execution._deliver

    def collect(report, *how):
        made.append(report)
        deliver(report, *how)

    monkeypatch.setattr(execution, "_deliver", collect)
    return made


@pytest.mark.parametrize("place", SCRIPTS)
def test_examples_run_and_their_reports_hold(place, reports):
    for line in SCRIPTS[place]:
        done = run_line(line)
        assert done.status == expected_status(line), f"{line}\n{done.stderr}"
    for report in reports:
        hold_to_schema(report.to_dict())
        assert max(map(cell_len, render(report, "table", Screen()).splitlines())) <= 80
    if place in commands.NAMES:
        assert place in {report.result.run.command for report in reports}
        hold_to_formats(reports[-1])


def hold_to_schema(report):
    schema = report_schema(commands.find(report["command"]))
    jsonschema.Draft202012Validator.check_schema(schema)
    jsonschema.validate(report, closed(schema))


def closed(schema):
    """The published schema allows new keys; today's reports must have none that it lacks."""
    if isinstance(schema, list):
        return [closed(member) for member in schema]
    if not isinstance(schema, dict):
        return schema
    shut = {"additionalProperties": False} if "required" in schema else {}
    return {key: closed(member) for key, member in schema.items()} | shut


def hold_to_formats(report):
    def written(form):
        return render(report, form, Screen())

    assert written("markdown").startswith("## ")
    assert {len(row) for row in csv.reader(io.StringIO(written("csv")))} == {4}
    assert ElementTree.fromstring(written("junit")).get("failures") == "0"
    assert '<p class="headline">' in written("html")


def test_the_command_reference_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.reference(), "run: make docs"
