"""Which columns are free text, and how they are cut into terms."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

import kxray
from kxray.data import text
from kxray.models.text.terms import Terms
from sample_data.make_tickets import ITEMS, SMALL_TALK, draw_tickets
from tests.support.tables import described, loaded, warned

TICKETS = draw_tickets(300)
RNG = np.random.default_rng(0)


def phrases(words, rows=300):
    return [" ".join(RNG.choice(SMALL_TALK, words)) for _ in range(rows)]


@pytest.mark.parametrize("name, cells, kind", [
    ("c", phrases(6), "text"),
    ("c", ["".join(map(chr, RNG.integers(0x4E00, 0x5000, 12))) for _ in range(300)], "text"),
    ("c", phrases(12, 100) * 3, "text"),
    ("c", phrases(12, 10) * 30, "categorical"),
    ("c", phrases(3, 100) * 3, "categorical"),
    ("name", [f"{one} {other}" for one in ITEMS for other in SMALL_TALK[:30]], "identifier"),
    ("title", [f"{one} {other}" for one in ITEMS for other in SMALL_TALK[:30]], "text"),
    ("c", [f"{n} {n + 1} {n + 2} 7" for n in range(300)], "identifier"),
])  # fmt: skip
def test_kinds(name, cells, kind):
    assert described(pd.DataFrame({name: cells}))[name].kind == kind


@pytest.mark.parametrize("options, column, kind, role", [
    ({}, "message", "text", "input"),
    ({"features": "message"}, "message", "text", "input"),
    ({"categorical": "message"}, "message", "categorical", "input"),
    ({"drop": "message"}, "message", "text", "ignored"),
    ({"text": "price"}, "price", "text", "input"),
])  # fmt: skip
def test_options_have_the_last_word(options, column, kind, role):
    found = described(TICKETS, **options)[column]
    assert (found.kind, found.role) == (kind, role)


@pytest.mark.parametrize("options, cause", [
    ({"text": "refunded"}, "'refunded' is the target"),
    ({"text": "message", "categorical": "message"}, "both --categorical and --text"),
    ({"text": "mesage"}, "message"),
])  # fmt: skip
def test_conflicts_are_refused(options, cause):
    with pytest.raises(kxray.InputError, match=cause):
        kxray.inspect(TICKETS, target="refunded", **options)


def test_long_cells_are_cut_with_a_note():
    long = TICKETS.assign(message=TICKETS.message.mask(TICKETS.index < 3, "so " * 2000 + "late"))
    [note] = warned(found := loaded(long), "text")
    assert "5,000 characters in 3 of the rows" in note.message
    assert "late" not in Terms.fit(found.inputs.message.cat.categories).words.to_pylist()
    assert not warned(loaded(TICKETS), "text")


def test_a_column_of_very_many_words_is_cut_shorter(monkeypatch):
    monkeypatch.setattr(text, "_MOST_WORDS", 3000)
    [note] = warned(loaded(TICKETS[["message"]]), "text")
    assert "at 50 characters" in note.message and "--max-rows" in note.message


def test_words_and_pairs_are_counted_as_scikit_learn_counts_them():
    labels = pd.Index(TICKETS.message.str.replace(",", "").str.title())
    terms = Terms.fit(labels)
    counter = CountVectorizer(ngram_range=(1, 2), binary=True, min_df=5)
    expected = pd.DataFrame(counter.fit_transform(labels).toarray())
    expected.columns = counter.get_feature_names_out()
    names = [terms.spelled(at) for at in range(terms.presence.shape[1])]
    assert sorted(names) == list(expected)
    assert (terms.presence.toarray()[:-1] == expected[names].to_numpy()).all()


@settings(max_examples=40)
@given(st.lists(st.text(max_size=40), min_size=1, max_size=8, unique=True))
def test_any_characters_give_finite_counts(cells):
    terms = Terms.fit(pd.Index(cells, dtype="str"))
    assert terms.counts.shape[0] == len(cells) + 1 and terms.counts[[-1]].nnz == 0
    assert np.isfinite(terms.counts.data).all() and terms.ngrams.shape[0] == len(terms.words)
