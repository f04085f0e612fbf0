"""An encoder that is fitted on one table encodes any other by the same mapping."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.feature_extraction.text import CountVectorizer

from kxray.models.encoders.table import TableEncoder, encode
from kxray.models.encoders.target_means import TargetEncoder
from kxray.models.features import FeatureEncoder
from kxray.models.plan import LIGHT
from kxray.models.responses import Responses
from kxray.models.task import LearningTask
from kxray.models.text import scorer
from kxray.resampling.splitter import Splitter

WORDS = ["red", "green", "blue", "large", "small", "round", "flat", "heavy"]
KINDS = {"note": "text"}


def table_of(rows, seed):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "amount": np.where(rng.random(rows) < 0.1, np.nan, 1e9 + rng.normal(size=rows)),
            "huge": 1e200 * rng.normal(size=rows),
            "plan": pd.Categorical(rng.choice(["a", "b", "c", None], rows)),
            "since": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(99, size=rows), "D"),
            "note": pd.Categorical([" ".join(rng.choice(WORDS, 5)) for _ in range(rows)]),
        }
    )


def as_rows(inputs):
    texts = inputs.texts["note"]
    return np.hstack([inputs.model_matrix().values, texts.terms.counts[texts.codes].toarray()])


@pytest.mark.parametrize("seed", range(5))
def test_a_rows_encoding_does_not_depend_on_the_rows_that_come_with_it(seed):
    encoder, other = TableEncoder.fit(table_of(200, seed), KINDS), table_of(100, seed + 9)
    rows = np.random.default_rng(seed).permutation(100)[: 1 + 7 * seed]
    whole, part = (as_rows(encoder.transform(each)) for each in (other, other.iloc[rows]))
    assert np.array_equal(whole[rows], part, equal_nan=True)


def test_new_texts_are_counted_as_scikit_learn_counts_them():
    encoder, new = TableEncoder.fit(table_of(200, 0), KINDS), ["red red blue", "unheard red", None]
    texts = encoder.transform(pd.DataFrame({"note": pd.Categorical(new)})).texts["note"]
    words = texts.terms.words.to_pylist()
    pairs = [f"{words[first]} {words[second]}" for first, second in texts.terms.pairs]
    peer = CountVectorizer(vocabulary=words + pairs, ngram_range=(1, 2))
    counts = peer.transform([text or "" for text in new]).toarray()
    expected = np.where(counts, 1 + np.log(np.maximum(counts, 1)), 0)
    assert texts.terms.counts[texts.codes].toarray() == approx(expected)


def test_an_unseen_label_is_the_rarest_and_has_a_target_mean_of_zero():
    encoder = TableEncoder.fit(pd.DataFrame({"three": list("aaabbc"), "two": list("xxxxyy")}))
    new = encoder.transform(pd.DataFrame({"three": ["c", "z", "a"], "two": ["y", "z", "x"]}))
    assert np.array_equal(new.matrix, [[2, 1], [3, np.nan], [0, 0]], equal_nan=True)
    codes = np.arange(90) % 3
    responses = Responses(codes[:, None] - 1.0, np.ones(90), np.arange(90) % 4)
    means = TargetEncoder.fit_transform(codes, responses)[0].transform(np.array([0, 2, 3, 9, -1]))
    assert means[:, 0] == approx([-1, 1, 0, 0, 0], abs=0.01)


def test_a_blank_that_the_learners_never_saw_is_a_central_value_and_a_wild_one_is_bounded():
    encoder = TableEncoder.fit(pd.DataFrame({"full": [20.0, 30, 40], "holed": [1, np.nan, 3]}))
    new = encoder.transform(pd.DataFrame({"full": [np.nan, 1e300], "holed": [np.nan, -1e300]}))
    assert np.array_equal(new.matrix, [[30, np.nan], [60, -1]], equal_nan=True)


def test_every_training_set_of_a_table_gets_the_same_number_of_text_scores(monkeypatch):
    """The learners are tuned on one set and refitted on others, and know features by position."""
    monkeypatch.setattr(scorer, "TEXT_SCORER", replace(scorer.TEXT_SCORER, most_scores=300 * 105))
    inputs = encode(table_of(300, 0)[["note"]], KINDS).model_matrix()
    codes, splitter = np.arange(300) % 120, Splitter.of(np.zeros(300))
    task = LearningTask(inputs, codes, 120, np.ones(300), splitter, LIGHT, seed=0)
    encoders = (FeatureEncoder.fit_transform(task, np.arange(rows))[0] for rows in (150, 280))
    assert [encoder.transform(inputs).shape[1] for encoder in encoders] == [1 + 105] * 2
