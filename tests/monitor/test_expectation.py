"""Scores without labels, against scikit-learn's on the labels that were hidden."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import metrics

import kxray


def drawn(seed, rows, centre=0.0):
    """Each model is overconfident, and the number's errors grow with x."""
    rng = np.random.default_rng(seed)
    x = rng.normal(centre, 1 - centre / 2, rows)
    odds = np.outer(x, [-1.5, 0, 1.5])
    table = pd.DataFrame(special.softmax(2 * odds, axis=1), columns=["p_a", "p_b", "p_c"])
    return table.assign(
        x=x,
        day=rng.integers(8, size=rows) if seed == 0 else 8,
        risk=special.expit(3 * x),
        event=np.where(rng.random(rows) < special.expit(1.5 * x), "yes", "no"),
        kind=np.array(list("abc"))[(odds + rng.gumbel(size=odds.shape)).argmax(axis=1)],
        guess=2 * x,
        amount=2 * x + np.exp(x / 2) * rng.normal(size=rows),
    )


MODELS = {
    "event": (
        {"prediction": "risk", "metric": "f1"},
        {
            "f1": lambda t: metrics.f1_score(t.event == "yes", t.risk >= 0.5),
            "auc": lambda t: metrics.roc_auc_score(t.event == "yes", t.risk),
            "log_loss": lambda t: metrics.log_loss(t.event == "yes", t.risk),
        },
    ),
    "kind": (
        {"proba": "p_*"},
        {"accuracy": lambda t: np.mean(t.filter(like="p_").idxmax(axis=1) == "p_" + t.kind)},
    ),
    "amount": (
        {"prediction": "guess"},
        {
            "mae": lambda t: metrics.mean_absolute_error(t.amount, t.guess),
            "rmse": lambda t: metrics.root_mean_squared_error(t.amount, t.guess),
        },
    ),
}


def recorded(folder, target):
    options = {"target": target, "features": "x", "period": "day", **MODELS[target][0]}
    return kxray.baseline(drawn(0, 6000), output=folder / "base.json", **options)


@pytest.mark.parametrize("target", MODELS)
def test_expected_scores_follow_a_new_mix_of_rows(tmp_path, target):
    before, night = recorded(tmp_path, target), drawn(1, 5000, centre=1.0)
    blind = kxray.check(night.drop(columns=target), baseline=before.file)
    seen = kxray.check(night, baseline=before.file)
    assert blind.realised is None and blind.expected == seen.expected
    for name, score in MODELS[target][1].items():
        expected, real = blind.expected[name], score(night)
        assert seen.realised[name].value == pytest.approx(real)
        assert expected.low < real < expected.high
        assert abs(expected.value - real) < max(abs(before.realised[name].value - real) / 2, 0.02)


def test_a_broken_assumption_shows_once_the_labels_come(tmp_path):
    before, night = recorded(tmp_path, "event"), drawn(1, 750)
    changed = night.assign(event=night.event.where(night.index % 2 == 0, "no"))
    assert "unexpected_score" in {
        w.code for w in kxray.check(changed, baseline=before.file).warnings
    }
    percent = kxray.check(night.assign(risk=100 * night.risk), baseline=before.file)
    assert percent.status == "fail" and set(percent.expected.values()) == {None}


def test_without_a_target_probabilities_are_taken_at_their_word(tmp_path):
    table, path = drawn(0, 1000)[["x", "risk"]], tmp_path / "base.json"
    kxray.baseline(table, prediction="risk", output=path)
    night = drawn(1, 1000)[["x", "risk"]]
    result = kxray.check(night, baseline=path)
    assert result.status == "pass" and result.warnings[0].code == "uncalibrated"
    assert "The model should reach an AUC of" in result.headline
    right = np.maximum(night.risk, 1 - night.risk).mean()
    assert result.expected["accuracy"].value == pytest.approx(right, abs=1e-5)
    assert kxray.check(night.assign(risk=1 - night.risk), baseline=path).status == "fail"
