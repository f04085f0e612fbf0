import json
import re
from xml.etree import ElementTree

import pytest

from kxray import commands
from kxray.commands.job import Job
from kxray.core.version import __version__
from tests.support.cli import CHURN, kxray

EVALUATE = ("evaluate", CHURN, "-t", "churn", "-p", "model_trees")
WARNED = (*EVALUATE, "--max-rows", 500)


@pytest.fixture
def no_work(monkeypatch):
    monkeypatch.setattr(Job, "run", lambda job: pytest.fail("the long work began"))


def test_version():
    assert kxray("--version").stdout == f"kxray {__version__}\n"


def test_help_lists_an_options_choices():
    assert "--effort quick|normal|thorough" in kxray("select", "--help").stdout
    assert "--loss zero_one|" in kxray("crossval", "--help").stdout


@pytest.mark.parametrize("name", commands.COMMAND_NAMES)
def test_help_has_groups_and_an_example(name):
    done = kxray(name, "--help")
    assert done.status == 0
    assert "\nReport and gates:\n" in done.stdout
    assert f"kxray {name} " in done.stdout.partition("\nExamples:\n")[2]


@pytest.mark.parametrize(
    ("words", "offered"),
    [("ach", "achievable"), ("select x --max-c", "--max-columns"), ("select --effort q", "quick")],
)
def test_completion(words, offered, monkeypatch):
    monkeypatch.setenv("_KXRAY_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"kxray {words}")
    monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
    assert kxray().stdout.split() == [offered]


@pytest.mark.usefixtures("no_work")
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("evalute", CHURN), "Did you mean 'evaluate'"),
        (("evaluate", "-t", "y"), "Missing argument"),
        ((*EVALUATE, "other.csv"), "extra argument"),
        (("evaluate", CHURN), "needs --target"),
        (("schema", "evalute"), "Did you mean 'evaluate'"),
        ((*EVALUATE, "--sed", 1), "--seed"),
        ((*EVALUATE, "--seed", "x"), "--seed must be a whole number"),
        ((*EVALUATE, "--confidence", "nan"), "finite"),
        ((*EVALUATE, "--format", "pdf"), "--format must be one of"),
        ((*EVALUATE, "--where", "age > 1", "--where", "age < 9"), "Join the conditions"),
        ((*EVALUATE, "--require", "metrics.acu > 0"), "Did you mean 'metrics.auc'"),
        ((*EVALUATE, "-t", "age"), "Give it once"),
        ((*EVALUATE, "--require", ""), "PATH OP VALUE"),
        ((*EVALUATE, "-o", CHURN, "--json"), "is an input"),
        ((*EVALUATE, "-o", "a.md", "-o", "b.md", "--json"), "With several -o"),
        ((*EVALUATE, "-o", "a.md", "-o", "./a.md"), "would be overwritten"),
        ((*EVALUATE, "-o", CHURN.parent / "missing" / "r.json"), "does not exist"),
    ],
)
def test_bad_usage_is_refused_before_the_work(words, message):
    done = kxray(*words)
    assert (done.status, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.usefixtures("no_work")
def test_a_file_named_by_an_option_is_an_input_too(tmp_path):
    (other := tmp_path / "other.csv").write_text("customer_id\n")
    done = kxray(*EVALUATE, "--join", other, "--on", "customer_id", "-o", other)
    assert "is an input" in done.stderr


def test_a_file_name_that_is_not_utf8_can_be_read(tmp_path):
    (table := tmp_path / "caf\udce9.csv").write_text("x\n1\n2\n")
    assert kxray("inspect", table, "--json").report["input"]["rows"] == 2


def test_a_failed_gate_still_writes_its_report_and_says_why(tmp_path):
    rules = ("--require", "metrics.auc > 0.5", "--require", "metrics.auc > 0.99")
    done = kxray(*EVALUATE, *rules, "-o", tmp_path / "r.xml")
    assert (done.status, done.stdout) == (3, "")
    assert re.findall(r"^(PASS|FAIL) metrics", done.stderr, re.MULTILINE) == ["PASS", "FAIL"]
    assert ElementTree.parse(tmp_path / "r.xml").getroot().get("failures") == "1"
    assert kxray(*EVALUATE, *rules, "--json", "--quiet").stderr.startswith("FAIL metrics")


def test_one_run_writes_several_formats(tmp_path):
    done = kxray(*EVALUATE, "-o", tmp_path / "r.json", "-o", "-", "-o", tmp_path / "r.md")
    assert json.loads((tmp_path / "r.json").read_text())["command"] == "evaluate"
    assert (tmp_path / "r.md").read_text().startswith("## ")
    assert done.stdout == kxray(*EVALUATE).stdout


def test_warnings_go_to_standard_error_unless_quiet():
    assert "(sampled)" in kxray(*WARNED, "--json").stderr
    quiet = kxray(*WARNED, "--json", "--quiet")
    assert quiet.stderr == ""
    assert "sampled" in [warning["code"] for warning in quiet.report["warnings"]]


def test_a_table_suits_a_cp1252_stream():
    done = kxray(*EVALUATE, encoding="cp1252")
    assert done.status == 0
    assert "-----" in done.stdout


def test_a_fault_is_one_line_and_status_1(monkeypatch):
    monkeypatch.setattr(Job, "run", lambda job: 1 / 0)
    done = kxray(*EVALUATE, debug=False)
    assert (done.status, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "ZeroDivisionError" in done.stderr


def test_the_csv_of_inspect_says_how_each_column_was_read():
    assert (
        "\ninput.columns[0].kind,identifier,," in kxray("inspect", CHURN, "--format", "csv").stdout
    )


def test_schema_can_be_written_to_a_file(tmp_path):
    assert kxray("schema", "rank", "-o", tmp_path / "s.json").status == 0
    schema = json.loads((tmp_path / "s.json").read_text())
    assert "average_ranks" in schema["properties"]["result"]["required"]
