"""--fail-on must not pass on a table that has the problem, whichever command is run."""

import numpy as np
import pandas as pd
import pytest

from tests.support.cli import kxray

X, NOISE, OTHER = np.random.default_rng(0).normal(size=(3, 200))
HONEST = pd.DataFrame({"x": X, "y": X + NOISE, "f": X + OTHER / 5, "z": OTHER > 0})
FAULTY = pd.concat([HONEST.assign(invoiced=2 * HONEST.y)] * 2).sample(frac=1, random_state=0)
QUICK = "-t y --effort quick"


def statuses(words, *codes, table=FAULTY):
    gates = ("--fail-on", ",".join(codes), "--json")
    done = kxray(*words.split(), "-", *gates, stdin=table.to_csv(index=False))
    return [each["status"] for each in done.report["requirements"]]


@pytest.mark.parametrize(
    ("words", "leak", "copies"),
    [
        (f"achievable {QUICK}", "fail", "fail"),
        (f"select {QUICK}", "fail", "fail"),
        (f"labels {QUICK}", "fail", "fail"),
        (f"suboptimality -p f {QUICK}", "fail", "fail"),
        ("inspect -t y", "fail", "fail"),
        (f"baseline {QUICK} -o {{}}", "fail", "fail"),
        ("explain -p f --effort quick", "undefined", "fail"),
        ("baseline -o {}", "undefined", "undefined"),
        ("labels -t y -p f", "undefined", "undefined"),
        ("evaluate -t y -p f", "undefined", "undefined"),
        ("compare -t y -p f -p x", "undefined", "undefined"),
        ("bias -t y -p f --by z", "undefined", "undefined"),
    ],
)
def test_a_planted_problem_never_passes(tmp_path, words, leak, copies):
    words = words.format(tmp_path / "base.json")
    assert statuses(words, "leak", "duplicate_rows") == [leak, copies]


def test_options_can_turn_a_search_off():
    codes = "outlier", "ordered_rows", "repeated_entities", "test_shift", "train_overlap"
    found = statuses(f"achievable {QUICK} --split random", *codes, table=HONEST)
    assert found == ["pass", *["undefined"] * 4]


@pytest.mark.parametrize(
    ("commands", "status"), [(["evaluate"], 4), (["evaluate", "suboptimality"], 0)]
)
@pytest.mark.parametrize(
    ("key", "options"), [("fail-on = 'leak'", ()), ("", ("--fail-on", "leak"))]
)
def test_a_batch_needs_one_job_that_looks(tmp_path, key, options, commands, status):
    HONEST.to_csv(tmp_path / "t.csv", index=False)
    shared = f"files = 't.csv'\ntarget = 'y'\nprediction = 'f'\neffort = 'quick'\n{key}\n"
    jobs = "".join(f"[[job]]\ncommand = '{command}'\n" for command in commands)
    (tmp_path / "jobs.toml").write_text(f"[defaults]\n{shared}{jobs}")
    assert kxray("batch", tmp_path / "jobs.toml", *options).status == status
