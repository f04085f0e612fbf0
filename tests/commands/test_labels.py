"""`labels`: its list, its saved rows, its gates, and the advice that `report` draws from it."""

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import average_precision_score, precision_score, recall_score

import kxray
from sample_data.make_parts import draw_parts
from sample_data.make_tickets import SMALL_TALK
from tests.support import cli

QUICK = {"effort": "quick", "jobs": 1}


def parts(rows):
    table = draw_parts(rows)
    return table.drop(columns="true_grade"), table.grade != table.true_grade


def with_model(rows=600, rate=0.1):
    """Two classes that `x` all but determines, and `p`, the probability of the given label."""
    rng = np.random.default_rng(0)
    x, is_wrong = rng.normal(size=rows).round(6), rng.random(rows) < rate
    y = np.where((x > 0) != is_wrong, "yes", "no")
    p = rate + (1 - 2 * rate) * special.expit(20 * x)
    return pd.DataFrame({"x": x, "other": rng.normal(size=rows), "y": y, "p": p}), is_wrong


@pytest.mark.parametrize("option", ["max_rows", "time", "group", "weight"])
def test_every_row_is_judged_however_the_rows_are_split(option):
    (table, is_wrong), row = parts(900), np.arange(900)
    value = {"max_rows": 600, "time": row, "group": row % 45, "weight": 1 + row % 2}[option]
    found = kxray.labels(table.set_axis(row + 5000), target="grade", **{option: value}, **QUICK)
    rows = found.to_frame()
    assert (found.judged, found.flagged) == (900, rows.flagged.sum())
    assert (list(rows.index), list(rows.row)) == (list(row + 5000), list(row + 1))
    for part in (slice(300), slice(300, None)):
        assert average_precision_score(is_wrong[part], rows.doubt.to_numpy()[part]) > 0.8
    assert precision_score(is_wrong, rows.flagged) > 0.85
    assert recall_score(is_wrong, rows.flagged) > 0.5
    assert found.rate.low <= is_wrong.mean() <= found.rate.high


def test_a_wrong_unit_is_found_even_though_it_spoils_the_first_fit():
    rng = np.random.default_rng(0)
    x, is_wrong = rng.normal(size=500), rng.random(500) < 0.08
    y = (50 + 3 * x + rng.normal(size=500)) * np.where(is_wrong, 1000, 1)
    found = kxray.labels(pd.DataFrame({"x": x, "y": y}), target="y", **QUICK)
    assert list(found.to_frame().flagged) == list(is_wrong)
    assert found.reached["r2"].value < 0.05
    assert found.corrected["r2"].value == pytest.approx(9 / 10, abs=0.04)
    assert 0.4 < found.corrected["rmse"].low < 1 < found.corrected["rmse"].high


def test_a_suspect_names_its_row_and_the_input_that_speaks_against_it():
    table, is_wrong = with_model()
    table.insert(0, "case_id", [f"C{7 * row}" for row in range(len(table))])
    found = kxray.labels(table, target="y", prediction="p", drop="case_id")
    doubts = [suspect.doubt for suspect in found.suspects]
    assert doubts == sorted(doubts, reverse=True)
    for suspect in found.suspects[:20]:
        cells = table.iloc[suspect.row - 1]
        assert is_wrong[suspect.row - 1] and suspect.identifier == {"case_id": cells.case_id}
        assert (suspect.label, suspect.suggested) == (cells.y, "yes" if cells.x > 0 else "no")
        first = suspect.against[0]
        assert (first.column, first.relation) == ("x", "is_high" if cells.x > 0 else "is_low")
        # The median of a half-normal is 0.674.
        usual = float(first.usual_with_suggested), -float(first.usual_with_label)
        assert usual == pytest.approx([0.674 * np.sign(cells.x)] * 2, abs=0.15)


def test_a_word_speaks_against_the_label_of_a_text():
    (table, _), rng = with_model(), np.random.default_rng(0)
    words = np.where(table.x > 0, "refund", "delighted")
    table["x"] = [" ".join([*rng.choice(SMALL_TALK, 6), word]) for word in words]
    for suspect in kxray.labels(table, target="y", prediction="p").suspects[:10]:
        first = suspect.against[0]
        assert (first.relation, first.value) == ("has_word", words[suspect.row - 1])


def test_the_saved_file_has_every_row_and_its_conflicts(tmp_path):
    table, _ = with_model()
    table.loc[500] = table.loc[3]
    table.loc[[3, 500, 7], "y"] = "yes", "no", None
    table.loc[9, "p"] = None
    table.to_csv(source := tmp_path / "t.csv", index=False)
    before, words = source.read_bytes(), ("labels", source, "-t", "y", "-p", "p", "--save")
    found = cli.kxray(*words, tmp_path / "rows.csv", "--json").report["result"]
    saved = pd.read_csv(tmp_path / "rows.csv").set_index("row")
    assert list(saved) == ["label", "suggested", "doubt", "flagged", "conflict"]
    assert sorted(saved.index) == list(range(1, 601)) and list(saved.index[-2:]) == [8, 10]
    assert saved.doubt[:-2].is_monotonic_decreasing and saved.doubt[-2:].isna().all()
    assert (saved.flagged == (saved.doubt > 0.5)).all() and saved.flagged.sum() == found["flagged"]
    assert saved.label.drop(8).to_dict() == table.y.dropna().rename(lambda row: row + 1).to_dict()
    assert sorted(saved.conflict.dropna().index) == [4, 501]
    assert found["conflicts"]["first"] == [{"size": 2, "rows": [4, 501], "labels": ["yes", "no"]}]
    assert (cli.kxray(*words, source).status, source.read_bytes()) == (2, before)


def test_the_order_of_the_rows_changes_no_doubt():
    table, _ = with_model()
    first, second = (
        kxray.labels(each, target="y", proba=np.c_[1 - each.p, each.p], drop="p").to_frame().doubt
        for each in (table, table.sample(frac=1, random_state=0))
    )
    pd.testing.assert_series_equal(first, second.sort_index())


def test_a_few_errors_at_a_probability_of_zero_do_not_prove_wrong_labels():
    rng = np.random.default_rng(0)
    chance = special.expit(2 * rng.normal(size=2000) - 1)
    votes = rng.binomial(10, chance) / 10
    found = kxray.labels(pd.DataFrame({"p": votes}), rng.random(2000) < chance, prediction="p")
    assert (found.verdict, found.flagged) == ("no_evidence", 0)


@pytest.mark.parametrize("change", [lambda t: t[:80], lambda t: t.assign(p=t.p[::-1].to_numpy())])
def test_where_it_cannot_tell_nothing_is_listed_and_no_gate_passes(change):
    text = change(with_model()[0]).to_csv(index=False)
    gate = "--require", "flagged == 0"
    done = cli.kxray("labels", "-", "-t", "y", "-p", "p", *gate, "--json", stdin=text)
    found = done.report["result"]
    assert (done.status, found["verdict"], found["rate"]) == (4, "cannot_tell", None)
    assert (found["suspects"], found["corrected"]) == ([], {})


def test_a_gate_fails_on_the_rate_and_a_batch_follows_it(tmp_path):
    with_model()[0].to_csv(source := tmp_path / "t.csv", index=False)
    assert cli.kxray("labels", source, "-t", "y", "-p", "p", "--require", "rate < 0.02").status == 3
    job = '[[job]]\ncommand = "labels"\nfiles = ["t.csv"]\ntarget = "y"\nprediction = "p"'
    (tmp_path / "b.toml").write_text(job)
    found = [kxray.batch(tmp_path / "b.toml", history=tmp_path / "h.jsonl") for _ in range(2)][1]
    assert "rate" in [each.path for each in found.trends]


def test_a_private_number_is_saved_but_never_shown():
    rng = np.random.default_rng(0)
    expected = rng.uniform(30_000, 90_000, 300)
    table = pd.DataFrame({"p": expected, "pay": (expected + rng.normal(0, 900, 300)).round()})
    table.loc[5, "pay"] = 987_654
    found = kxray.labels(table, target="pay", prediction="p", private="pay")
    assert (found.suspects[0].row, found.to_frame().label[5]) == (6, 987_654)
    assert "987" not in str(found) and "987654" not in str(found.to_dict())


def test_predicted_labels_are_refused():
    table, _ = with_model()
    with pytest.raises(kxray.InputError, match="probabilities"):
        kxray.labels(table.assign(p=table.y), target="y", prediction="p")


@pytest.mark.parametrize(
    ("goal", "effort", "words"),
    [
        ("accuracy=0.92", "labels", "meets the goal"),
        ("accuracy=0.999", "labels", "still falls short"),
        ("accuracy=0.7", "model", "in reach"),
    ],
)
def test_report_advises_relabelling_unless_the_goal_is_met(goal, effort, words):
    table = with_model(800, rate=0.15)[0][["x", "y"]]
    found = kxray.report(table, target="y", goal=goal, **QUICK)
    assert found.next_effort == effort and words in found.decision
    assert found.labels.rate.low <= 0.15 <= found.labels.rate.high
