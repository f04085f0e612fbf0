"""What only a real process shows: signals, pipes, terminals and imports."""

import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from kxray.cli import streams
from kxray.core.progress import announce
from tests.support.cli import CHURN, DIABETES

KXRAY = (sys.executable, "-m", "kxray")
EVALUATE = (*KXRAY, "evaluate", CHURN, "-t", "churn", "-p", "model_trees")


def imported(*words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "kxray", *words],
        capture_output=True,
        text=True,
        check=True,
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def on_a_terminal(*words):
    """The process, and the other end of its terminal."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        words,
        stdout=theirs,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm", "COLUMNS": "80"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)
    return process, ours


def read_to_the_end(terminal):
    shown = b""
    with suppress(OSError):  # Linux ends a terminal with an error
        while chunk := os.read(terminal, 4096):
            shown += chunk
    os.close(terminal)
    return shown.decode()


def test_help_loads_no_heavy_library():
    assert not imported("--help") & {"numpy", "pandas", "pydantic", "rich"}
    assert not imported("report", "--help") & {"numpy", "pandas"}


def test_a_plain_run_loads_no_optional_library_and_draws_nothing():
    options = ("-t", "progression", "--effort", "quick", "--max-rows", "100")
    loaded = imported("achievable", DIABETES, *options)
    assert not loaded & {"distributed", "matplotlib", "onnxruntime"}


def test_a_terminal_gets_progress_and_each_warning_once():
    process, terminal = on_a_terminal(*EVALUATE, "--max-rows", "500")
    shown = read_to_the_end(terminal)
    assert process.wait() == 0
    assert "\rReading" in shown
    assert shown.count("(sampled)") == 1


def test_ctrl_c_ends_fits_quietly_and_writes_nothing(tmp_path):
    options = ("-t", "churn", "--effort", "thorough", "--jobs", "2", "-o", tmp_path / "r.json")
    process, terminal = on_a_terminal(*KXRAY, "achievable", CHURN, *options)
    shown = b""
    while b" 1/" not in shown:
        shown += os.read(terminal, 4096)
    process.send_signal(signal.SIGINT)
    rest = read_to_the_end(terminal)
    assert process.wait() == 130
    assert "\n" not in rest
    assert rest.endswith("\r\x1b[K")
    assert not list(tmp_path.iterdir())


def test_ctrl_c_during_the_first_imports_is_quiet():
    program = """
import runpy, signal, sys

def interrupt(event, arguments):
    if event == "import" and arguments[0] in ("kxray.core", "kxray.commands"):
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt)
runpy.run_module("kxray")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


def test_sigterm_ends_quietly_and_removes_the_copy_of_a_pipe(tmp_path):
    with subprocess.Popen(
        (*KXRAY, "inspect", "-"),
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as process:
        while process.poll() is None and not list(tmp_path.glob("kxray-*/table")):
            time.sleep(0.01)
        process.terminate()
        assert (process.wait(), process.stderr.read()) == (143, b"")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("words", [(*KXRAY, "--help"), (*KXRAY, "schema", "batch")])
def test_a_full_standard_output_is_one_line_and_status_2(words):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No space left" in done.stderr


def test_a_closed_pipe_is_quiet_and_the_gate_still_decides():
    reader, writer = os.pipe()
    os.close(reader)
    words = (*EVALUATE, "--require", "metrics.auc > 0.99")
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert done.returncode == 3
    assert [line.split()[0] for line in done.stderr.splitlines()] == ["FAIL"]


def test_closed_standard_streams_leave_the_status_to_the_gate():
    words = (*EVALUATE, "--require", "metrics.auc > 0.99")
    assert subprocess.run(words, preexec_fn=lambda: os.closerange(0, 3)).returncode == 3


def test_a_closed_pipe_for_both_streams_leaves_the_status_to_the_gate():
    reader, writer = os.pipe()
    os.close(reader)
    words = (*EVALUATE, "--require", "metrics.auc > 0.99")
    done = subprocess.run(words, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 3


def test_the_clock_runs_through_a_stage_that_reports_nothing():
    code = (
        "import time; from kxray.cli.streams import progress\nwith progress(False): time.sleep(1.5)"
    )
    process, terminal = on_a_terminal(sys.executable, "-c", code)
    shown = read_to_the_end(terminal)
    assert process.wait() == 0
    assert "\rReading ...  0:0" in shown and shown.endswith("\r\x1b[K")


@pytest.mark.parametrize("quiet", [False, True])
def test_a_log_gets_whole_lines_of_progress_unless_quiet(quiet, monkeypatch, capsys):
    monkeypatch.setattr(streams, "_FIRST_LOGGED_AFTER", 0.01)
    monkeypatch.setattr(streams, "_LOGGED_EVERY", 0.01)
    expected, logged = "Fitting models (2 of 5 done).\n", ""
    with streams.progress(quiet):
        announce("fitting models", 2, 5)
        for _ in range(5 if quiet else 1000):
            time.sleep(0.01)
            if (logged := logged + capsys.readouterr().err).count(expected) > 1:
                break
    assert logged == "" if quiet else logged.count(expected) > 1
    assert "\r" not in logged


def test_a_short_run_logs_no_progress(capsys):
    with streams.progress(False):
        announce("fitting models", 2, 5)
    assert capsys.readouterr().err == ""
