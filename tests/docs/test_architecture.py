"""Applies the architecture page's examples to a copy of the source, and uses what they add."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.support.cli import ROOT
from tests.support.deliveries import history, parcels

BLOCK = re.compile(r"```(python|diff)\n# (kxray/\S+)\n(.*?)```", re.DOTALL)
SCRIPT = """
import json
from dataclasses import replace
import kxray
from kxray.cli.main import run
from kxray.models.learners.table import LEARNERS

def score(target, metric, **options):
    options |= {"effort": "quick", "trust": "*"}
    found = kxray.achievable("t.csv", target=target, metric=metric, **options)
    return found.metrics[metric].reached.value

figures = {"versions": score("age", "r2", features="version", categorical="version")}
glance = ["glance", "t.csv", "-t", "y", "--features", "x,version", "-o", "out.md"]
glance += ["--require", "information > 1"]
figures["glances"] = [run([*glance, "--as-given"]), run(glance)]
gate = ["evaluate", "t.csv", "-t", "y", "--require", "metrics.within_tenth > 0.99", "-o", "out.md"]
figures["gates"] = [run([*gate, "--metric", "within_tenth", "-p", model]) for model in "ab"]
pair = kxray.compare("t.csv", target="y", prediction=["a", "b"], metric="within_tenth")
figures["best"] = pair.best
forest = replace(LEARNERS["forest"], tier=0)
LEARNERS.clear()
LEARNERS["forest"] = forest
figures["forest"] = [score("y", "r2", features="x"), score("high", "accuracy", features="x")]
figures["reached"] = score("y", "within_tenth", features="x")
kxray.baseline("history.csv", period="sent", output="feed.json")
figures["rule"] = [f.message for f in kxray.check("sunk.csv", baseline="feed.json").findings]
print(json.dumps(figures))
"""


def side(diff, marks):
    return "".join(line[1:] for line in diff.splitlines(keepends=True) if line[0] in marks)


def table():
    rng = np.random.default_rng(0)
    x, releases = rng.uniform(10, 20, 200), rng.permutation(200)
    versions = [f"v{release // 20}.{release % 20}" for release in releases]
    b = x * rng.uniform(0.7, 1.3, 200)
    columns = {"x": x, "y": x, "a": 1.05 * x, "b": b, "high": x > 15}
    return pd.DataFrame(columns | {"version": versions, "age": releases + rng.random(200)})


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extended")
    shutil.copytree(ROOT / "kxray", folder / "kxray")
    for form, name, text in BLOCK.findall((ROOT / "docs/architecture.md").read_text("utf-8")):
        if form == "diff":
            source = (folder / name).read_text("utf-8")
            assert source.count(side(text, " -")) == 1, name
            text = source.replace(side(text, " -"), side(text, " +"))
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    table().to_csv(folder / "t.csv", index=False)
    history().to_csv(folder / "history.csv", index=False)
    sunk = parcels(8).assign(grams=lambda t: t.grams.mask(t.index % 2 == 0, 150 + t.index / 2))
    sunk.to_csv(folder / "sunk.csv", index=False)
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=folder)
    return json.loads(printed)


def test_the_page_adds_a_metric_a_learner_a_kind_of_column_a_rule_and_a_command(extended):
    assert extended["gates"] == [0, 3]
    assert extended["best"] == "a" and extended["reached"] > 0.95
    assert min(extended["forest"]) > 0.95
    assert extended["versions"] > 0.95
    assert any("lowest bin" in message for message in extended["rule"])
    assert extended["glances"] == [0, 3]
