"""`report`: its sections, its decision, and its page."""

import numpy as np
import pandas as pd
import pytest

import kxray
from tests.support import cli
from tests.support.series import dated, seasonal

TABLE = pd.read_csv(cli.CHURN).drop(columns="model_trees")[:700]
MODEL = {"prediction": "model_linear"}
WORDS = "-t", "churn", "--effort", "quick", "--max-columns", 1, "--max-rows", 400


def figures(result):
    return result.to_dict()["result"]


@pytest.mark.parametrize("blanks", [0, 50])
def test_the_sections_are_the_single_commands_results(blanks):
    table = TABLE.assign(model_linear=TABLE.model_linear.mask(TABLE.index < blanks))
    own = {"target": "churn", "effort": "quick", "metric": "brier", "max_rows": 500}
    found = kxray.report(table, **own, **MODEL, max_columns=2, by="gender", goal="0.1")
    singles = {
        "achievable": kxray.achievable(table, **own, drop="model_linear", goal="0.1"),
        "select": kxray.select(table, **own, drop="model_linear", max_columns=2),
        "suboptimality": kxray.suboptimality(table, **own, **MODEL),
        "bias": kxray.bias(table, target="churn", max_rows=500, **MODEL, by="gender"),
    }
    assert figures(found)["sections"] == {name: figures(each) for name, each in singles.items()}


def linear(rows, noise=1.0):
    x, error = np.random.default_rng(0).normal(size=(2, rows))
    return pd.DataFrame({"x": x, "y": x + noise * error})


@pytest.mark.parametrize(
    ("table", "options", "effort", "words"),
    [
        (linear(4000), {}, "new_columns", "new columns"),
        (linear(4000), {"goal": "r2=0.4"}, "model", "in reach"),
        (linear(4000), {"goal": "r2=0.9"}, "new_columns", "out of reach"),
        (linear(900).eval("p = 2 * x"), {"prediction": "p"}, "model", "recalibrating"),
        (linear(4000).eval("later = 3 * y"), {}, "new_columns", "'later' was set aside"),
        (dated(linear(600).y.cumsum(), x=linear(600).x), {}, "check_data", "on later rows"),
        (dated(seasonal(200)), {"time": "when", "horizon": 2}, "unclear", "2 days ahead"),
    ],
)
def test_the_decision_names_the_next_effort(table, options, effort, words):
    found = kxray.report(table, target="y", effort="quick", **options)
    assert (found.next_effort, found.headline) == (effort, found.decision)
    assert words in found.decision


def test_a_section_that_cannot_be_computed_says_why_and_cannot_pass_a_gate():
    gate = "--require", "sections.bias.attributes.gender.disparate_impact > 0.8"
    done = cli.kxray("report", cli.CHURN, *WORDS, "--by", "gender", *gate, "--json")
    found = done.report["result"]
    assert (done.status, list(found["sections"])) == (4, ["achievable", "select"])
    assert "-p" in found["skipped"]["bias"]
    assert done.report["headline"].startswith("UNDEFINED sections.bias")


@pytest.mark.parametrize("words", ["--by nobody", "-p nothing", "--favourable no", "--goal fast"])
def test_a_mistake_in_the_options_is_refused(words):
    assert cli.kxray("report", cli.CHURN, *WORDS, *words.split()).status == 2


def test_a_terminal_gets_one_screen_and_a_page_every_section(tmp_path):
    model = "-p", "model_linear", "--drop", "model_trees", "--by", "gender"
    outputs = "-o", "-", "-o", tmp_path / "page.html", "-o", tmp_path / "page.md"
    done = cli.kxray("report", "-", *WORDS, *model, *outputs, stdin=cli.CHURN.read_text())
    page = (tmp_path / "page.html").read_text("utf-8")
    assert len(done.stdout.splitlines()) <= 40
    assert page.count("<h2") == (tmp_path / "page.md").read_text("utf-8").count("\n### ") == 6
    assert page.index("could make this wrong") < page.index("Learning curve")


def test_a_batch_follows_its_figures(tmp_path):
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    job = 'command = "report"\nfiles = ["t.csv"]\ntarget_where = "churn == yes"\nmax_columns = 1'
    (tmp_path / "b.toml").write_text(
        f'[defaults]\ntarget = "age"\neffort = "quick"\n[[job]]\n{job}'
    )
    found = [kxray.batch(tmp_path / "b.toml", history=tmp_path / "h.jsonl") for _ in range(2)][1]
    assert "sections.achievable.metrics.accuracy.reached" in [each.path for each in found.trends]
