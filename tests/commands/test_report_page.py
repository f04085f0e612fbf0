"""What the page of `report` says to a manager: one metric, plain words, and why columns matter."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import kxray
from kxray.commands.report.column_effects import column_effects
from kxray.commands.report.risks import leak_patterns
from kxray.core import Options
from kxray.core.vocabulary import WARNING_CODES
from kxray.data.dataset import load_dataset
from tests.support.series import dated, seasonal

QUICK = {"target": "y", "effort": "quick"}


def classes(rows=1200, seed=0):
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=(2, rows))
    return pd.DataFrame({"x": x, "z": rng.choice(["a", "b"], rows), "y": 1 * (x + noise > 0.5)})


def effects_of(table, *names, **options):
    return column_effects(load_dataset(table, Options(target="y", **options)), names, 0.95)


@pytest.mark.parametrize(
    ("options", "quoted", "other"),
    [
        ({}, "AUC", "accuracy"),
        ({"metric": "accuracy"}, "accuracy", "AUC"),
        ({"metric": "accuracy", "goal": "auc=0.99"}, "AUC", "accuracy"),
    ],
)
def test_a_decision_quotes_one_metric(options, quoted, other):
    found = kxray.report(classes(), **QUICK, **options)
    ceiling = found.sections["achievable"]
    assert quoted in found.decision and other not in found.decision + ceiling.headline
    assert ceiling.deciding_metric == ceiling.headline_metric == quoted.lower()


def test_many_classes_are_told_in_accuracy_only_if_it_shows_the_signal():
    rng = np.random.default_rng(0)
    x = rng.random(1500)
    clear = pd.DataFrame({"x": x, "y": np.array(list("abc"))[(3 * x).astype(int)]})
    is_rare = rng.random(1500) < 0.4 * x
    hidden = clear.assign(y=np.where(is_rare, rng.choice(["b", "c"], 1500), "a"))
    metrics = [kxray.achievable(t, **QUICK, trust="x").headline_metric for t in (clear, hidden)]
    assert metrics == ["accuracy", "log_loss"]


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (classes().eval("later = y"), {"new": "z", "rows": 5000, "goal": "auc=0.99"}),
        (classes().eval("p = 1 / (1 + 2 ** -x)"), {"prediction": "p", "by": "z"}),
        (classes(60).assign(y=np.arange(60) % 2), {"by": "z", "max_columns": 1}),
        (dated(seasonal(200)), {"time": "when", "horizon": 2}),
    ],
)
def test_only_the_notes_name_options_codes_or_nats(table, options):
    page = kxray.report(table, **QUICK, **options)._repr_html_()
    text = re.sub("<style.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL)
    text = re.split("Notes for the analyst| command +report", text)[0]
    codes = [code for code in WARNING_CODES if "_" in code]
    assert not re.findall("|".join([r"\bnats\b", r"(?<!\w)--?[a-z]", "`", *codes]), text)


def test_the_levels_are_the_means_of_a_group_by():
    table = classes().assign(w=lambda t: 1 + t.index % 3)
    table.loc[:99, "z"] = None
    by_label, by_range = effects_of(table, "z", "x", weight="w")
    sums = table.eval("wy = w * y").fillna("(blank)").groupby("z")[["wy", "w"]].sum()
    assert {each.name: each.mean.value for each in by_label.levels} == approx(
        dict(sums.wy / sums.w)
    )
    shares = [each.mean.value for each in by_range.levels]
    assert len(shares) == 6 and shares == sorted(shares)


def test_a_column_that_predicts_by_being_blank_is_pointed_out():
    table = classes()
    table["reason"] = table.z.where((table.y == 1) | (table.index % 4 == 0))
    table["x"] = table.x.mask(table.index % 5 == 0)
    (sentence,) = leak_patterns("y", effects_of(table, "reason", "x"))
    assert "'reason' predicts mostly by being blank" in sentence
    assert f"in 0.0% of the {table.reason.isna().sum()} rows" in sentence


@pytest.mark.parametrize("scale", [1, np.arange(1200)])
def test_a_label_with_one_outcome_is_pointed_out(scale):
    table = classes()
    table.loc[table.index[table.y == 0][:60], "z"] = "closed"
    (sentence,) = leak_patterns("y", effects_of(table.assign(y=table.y * scale), "z", "x"))
    assert "Where 'z' is 'closed', 'y' is '0' in all 60 rows" in sentence


@pytest.mark.parametrize("share", [0.01, 0.1, 0.5])
def test_noise_shows_no_pattern_of_a_leak(share):
    rng = np.random.default_rng(0)
    labels = {f"c{count}": rng.integers(count, size=3000).astype(str) for count in (3, 30, 200)}
    table = pd.DataFrame(labels).mask(rng.random((3000, 3)) < 0.2).radd("label ")
    table["y"] = 1 * (rng.random(3000) < share)
    assert not list(leak_patterns("y", effects_of(table, *labels)))


def test_the_classes_of_a_private_target_stay_masked():
    table = classes()
    table.loc[table.index[table.y == 0][:200], "z"] = "closed"
    table["y"] = table.y.map({0: "cholera", 1: "measles"})
    found = kxray.report(table, **QUICK, private="y")
    assert "is 'closed'" in str(found) and not re.search("cholera|measles", found._repr_html_())


def test_the_page_draws_a_column_unless_it_is_private():
    table = classes().assign(x=lambda t: t.x + 777)
    public, private = (kxray.report(table, **QUICK, private=n)._repr_html_() for n in ("z", "x"))
    assert " to 777." in public and " to 777." not in private
