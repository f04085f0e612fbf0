"""What the learners and the guards make of free text."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import kxray
from kxray.core import Options
from kxray.information.problem import prepare
from kxray.models.encoders.text import TextEncoder
from kxray.models.text import ridge
from kxray.models.text.targets import TextTargets
from sample_data.make_tickets import SMALL_TALK, TOPICS, draw_tickets
from tests.support import cli
from tests.support.tables import loaded, warned

TICKETS = draw_tickets(1200)
HONEST = TICKETS[["message", "price", "refunded"]]
QUICK = {"target": "refunded", "effort": "quick", "jobs": 1}


def chatter(rng, rows, words=12):
    return pd.Series([" ".join(rng.choice(SMALL_TALK, words)) for _ in range(rows)])


@pytest.fixture(scope="module")
def found():
    return kxray.achievable(HONEST, new="message", **QUICK)


def test_the_learners_come_near_the_true_law(found):
    best, auc = roc_auc_score(TICKETS.refunded, TICKETS.chance), found.metrics["auc"]
    assert auc.reached.value == approx(best, abs=0.02) and best < auc.ceiling.high
    assert found.gain.verdict == "helps" and found.strongest[0] == "message"
    assert found.top_is_open and not found.warnings


def test_the_words_shown_are_the_topics_with_their_own_rates(found):
    words = found.words["message"]
    assert len(words) >= 2 and {word.text for word in words} <= TOPICS.keys()
    for word in words:
        has_it, is_label = TICKETS.message.str.contains(word.text), TICKETS.refunded == word.label
        assert word.rows == has_it.sum() and word.mean > word.elsewhere
        assert (word.mean, word.elsewhere) == approx(
            (is_label[has_it].mean(), is_label[~has_it].mean())
        )


def test_the_order_of_the_rows_changes_nothing(found):
    again = kxray.achievable(HONEST.sample(frac=1, random_state=0), **QUICK)
    assert (again.metrics, again.words) == (found.metrics, found.words)


def test_the_ridges_equal_scikit_learns():
    texts, rng = TextEncoder.texts_of(TICKETS.message[:150]), np.random.default_rng(0)
    y, weights, own = rng.normal(size=(150, 1)), rng.uniform(0.5, 2, 150), texts.codes
    weights /= weights.mean()
    targets, centred = TextTargets.of(own, y, weights), y - np.average(y, axis=0, weights=weights)
    tfidf, counts = ridge.Tfidf.fit(texts.terms, targets.texts), texts.terms.counts.toarray()[own]
    runs = counts[:, : len(texts.terms.words)] @ texts.terms.ngrams.toarray()
    design = np.hstack([counts * tfidf.variances**0.5, runs * tfidf.ngram_variances**0.5])
    design = np.c_[
        design * tfidf.scales(texts.terms.counts[own]),
        np.full(150, ridge.TFIDF.intercept_variance**0.5),
    ]
    expected = KernelRidge(alpha=2).fit(design, centred, weights).predict(design)
    assert ridge.TfidfRidge.fit(tfidf, targets, 2, 1e-6).scores(texts, own)[:, 0] == approx(
        expected, abs=1e-3
    )
    vectors = rng.normal(size=(151, 8)).astype(np.float32)
    expected = Ridge(2).fit(vectors[own], centred, weights).predict(vectors[own])
    assert ridge.VectorRidge.fit(vectors, targets, 2).scores(
        replace(texts, vectors=vectors), own
    ).ravel() == approx(expected.ravel(), abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_unrelated_text_shows_nothing(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=800)
    table = pd.DataFrame({"note": chatter(rng, 800), "x": x, "y": x + rng.normal(size=800)})
    chosen = kxray.select(table, target="y", effort="quick")
    assert chosen.selected == ("x",) and chosen.words == {"note": ()}
    assert chosen.univariate[1].mutual_information.low == 0


@pytest.mark.parametrize(
    "template, words", [("{}", 16), ("Order {1}: {0}", 3), ("Dear {2}, {0}", 16)]
)
def test_repeated_texts_are_not_learned_by_heart(template, words):
    rng = np.random.default_rng(0)
    names = rng.choice(["Ann", "Bo", "Cy", "Di", "Ed"], 900)
    cells = map(template.format, chatter(rng, 150, words).repeat(6), range(900), names)
    y = rng.normal(size=150).repeat(6) + 0.1 * rng.normal(size=900)
    table = pd.DataFrame({"note": list(cells), "x": rng.normal(size=900), "y": y})
    found = kxray.achievable(table, target="y", effort="quick")
    assert found.metrics["r2"].reached.value < 0.05 and found.words == {"note": ()}
    assert warned(found, "repeated_text")[0].columns == ("note",)


def test_blanks_and_a_stock_answer_are_not_held_out_together():
    stock = HONEST.message.mask(HONEST.index % 3 == 0, "no comment was left by this customer")
    table = HONEST.assign(message=stock.mask(HONEST.index % 3 == 1))
    problem = prepare(loaded(table, target="refunded", text=("message",)), Options())
    assert np.bincount(problem.splitter.units).max() <= 24


def test_a_word_that_gives_the_target_away_is_a_leak():
    found = kxray.achievable(TICKETS[:500].drop(columns="chance"), **QUICK)
    [leak] = warned(found, "leak")
    assert leak.columns == ("agent_note",) and "'refund issued'" in leak.message
    assert found.without_leaks.metrics["auc"].reached.value < 0.9


def test_so_is_a_text_that_quotes_a_number():
    rng = np.random.default_rng(0)
    y = rng.uniform(100, 900, 400).round(2)
    table = pd.DataFrame({"note": chatter(rng, 400) + " sold for $" + y.astype(str), "y": y})
    assert "quotes" in warned(kxray.inspect(table, target="y"), "leak")[0].message
    assert not warned(kxray.inspect(table.assign(y=y[::-1]), target="y"), "leak")


def test_a_script_without_spaces_is_read():
    rng = np.random.default_rng(0)
    letters, y = rng.integers(0x4E00, 0x4F00, (500, 14)), rng.random(500) < 0.4
    letters[y, 6:8] = [*map(ord, "退款")]
    table = pd.DataFrame({"note": ["".join(map(chr, row)) for row in letters], "y": y})
    found = kxray.achievable(table, target="y", effort="quick", trust="note")
    assert found.metrics["auc"].reached.value > 0.99 and found.words["note"][0].text == "退款"


def test_runs_of_characters_reach_words_that_training_lacks():
    rng = np.random.default_rng(0)
    stems = ["".join(rng.choice(list("bcdfgh"), 7)) for _ in range(500)]
    y = rng.random(500) < 0.5
    table = pd.DataFrame({"word": stems + np.where(y, "itis", "ology").astype(object), "y": y})
    problem = prepare(loaded(table, target="y", text=("word",)), Options(effort="quick"))
    assert problem.fit().metrics["auc"].value > 0.99


def test_labels_of_several_words_gain_from_them():
    rng = np.random.default_rng(0)
    jobs = rng.choice(SMALL_TALK, (500, 2))
    y = (jobs < "m").sum(axis=1) + 0.2 * rng.normal(size=500)
    table = pd.DataFrame({"job": [f"{one} {other}" for one, other in jobs], "y": y})
    problem = prepare(loaded(table, target="y"), Options())
    assert problem.inputs.levels[0] > 64 and not problem.inputs.free_text
    assert np.corrcoef(problem.data.text_scores["job"], problem.target.values)[0, 1] > 0.7


def test_many_classes():
    rng = np.random.default_rng(0)
    y = pd.Series(rng.integers(20, size=900)).map("topic{}".format)
    table = pd.DataFrame({"note": chatter(rng, 900, 6) + " " + y, "y": y})
    problem = prepare(loaded(table, target="y"), Options(effort="quick"))
    assert problem.fit().metrics["accuracy"].value > 0.97


def test_text_is_one_column_of_every_audit():
    table = TICKETS[:800].drop(columns="agent_note")
    table["by_price"] = table.price.rank(pct=True) * 0.9
    honest = {"features": "message,price", **QUICK}
    assert kxray.select(table, **honest).selected == ("message", "price")
    assert {*kxray.explain(table, prediction="chance", **honest).selected} == {"message", "price"}
    for rows, train in ((table, None), (table[:400], table[400:])):
        audit = kxray.suboptimality(rows, prediction="by_price", train=train, **honest)
        assert "use_columns" in audit.next_steps and audit.unused[0].column == "message"
    errors = kxray.crossval(table, learner="linear,trees", **honest).learners.values()
    least = np.minimum(table.chance, 1 - table.chance).mean()
    assert [each.generalization_error.value for each in errors] == approx([least] * 2, abs=0.04)


def test_a_text_that_only_unlabelled_rows_have_is_harmless():
    table = TICKETS[:400].assign(
        message=lambda t: t.message[:60], refunded=lambda t: t.refunded[60:]
    )
    audit = kxray.suboptimality(table, prediction="chance", features="message,price", **QUICK)
    assert audit.unused == ()


def test_text_can_be_a_proxy():
    rng = np.random.default_rng(0)
    group = TICKETS.message.str.contains("broken|twice") ^ (rng.random(1200) < 0.1)
    table = TICKETS[["message", "chance"]].assign(group=group, other=chatter(rng, 1200))
    audit = kxray.bias(table, prediction="chance", by="group").attributes["group"]
    [proxy] = audit.proxies
    assert proxy.column == "message" and proxy.explained.value > 0.7 * audit.bias.value


def test_the_report_names_the_representation_and_words_stay_text(tmp_path):
    table = HONEST.assign(message=HONEST.message.str.replace("how to", "<"))
    table.to_csv(file := tmp_path / "t.csv", index=False)
    words = "achievable", file, "-t", "refunded", "--effort", "quick", "--format"
    page = cli.kxray(*words, "html").stdout
    assert "read as words, word pairs and runs" in page and ">&lt;</td>" in page


def test_a_short_text_that_repeats_is_learned_by_its_words_too():
    """New products are predicted from the words that they share with known ones."""
    rng = np.random.default_rng(0)
    words, effects = np.array(SMALL_TALK[:20]), rng.normal(size=20)
    pairs = np.array([(one, other) for one in range(10) for other in range(10, 20)])
    product = rng.integers(100, size=1500)
    signal = effects[pairs[product]].sum(axis=1)
    y = signal + signal.std() * rng.normal(size=1500)
    names = [" ".join(pair) for pair in words[pairs[product]]]
    table = pd.DataFrame({"description": names, "product": product, "y": y})
    found = kxray.achievable(table, target="y", group="product", effort="quick", jobs=1)
    assert found.metrics["r2"].reached.value == approx(0.5, abs=0.12)
