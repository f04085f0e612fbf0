"""A column of text, which the learners see as what linear models of it say of the target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import optimize

from kxray.core import Floats, Ints
from kxray.data.text import in_use
from kxray.models.encoders.encoder import TrainingSide
from kxray.models.text.keywords import keyword_scores
from kxray.models.text.lessons import MOST_CLASSES, Lessons
from kxray.models.text.ridge import Tfidf, vector_scores
from kxray.models.text.terms import Terms
from kxray.stats.normal_scores import rank_shares

_FITS = 4  # each leaves out a part of the training rows, and scores it
# Chosen on the tables that `python -m benchmarks.text --calibration` reports on. A penalty, and
# how closely to solve with it. The firm one suits a faint signal, and is quick.
_FIRM, _LOOSE = (10.0, 0.1), (1.2, 0.04)
_FAINT = 0.03  # the share of the variance under which the loose one is not tried
_VECTOR_PENALTIES = (1.0, 10.0)
_MOST_WITH_KEYWORDS = 6  # outputs
_MOST_SCORES = 5_000_000  # rows times classes, which bounds the memory


@dataclass(frozen=True)
class Texts:
    terms: Terms
    codes: Ints  # each row's text
    vectors: Floats | None = None  # of each text, from a sentence encoder

    @classmethod
    def of(cls, column: pd.Series) -> "Texts":
        labels = in_use(column).cat
        codes = labels.codes.to_numpy().astype(np.int32) % (len(labels.categories) + 1)
        return cls(Terms.of(labels.categories.astype("str")), codes)

    def take(self, rows: Ints) -> "Texts":
        return replace(self, codes=self.codes[rows])

    def features(self, side: TrainingSide) -> Floats:
        """A score for each output. Rows outside the training side get the mean of the fits."""
        responses, parts = self._commonest(side.residuals), side.parts % _FITS
        own, seen = self.codes[side.rows], parts[:, None] != np.arange(_FITS)
        lessons = Lessons.of(own, responses, side.weights, seen)
        roots = np.sqrt(side.weights)[:, None]
        aim = (roots * (responses - np.average(responses, axis=0, weights=side.weights))).ravel()

        def by_row(scores: Floats) -> Floats:
            found = scores.mean(axis=1)[self.codes]
            found[side.rows] = scores[own, parts]
            return np.asarray(found)

        def blend(models: list[Floats]) -> tuple[Floats, float]:
            held_out = np.column_stack([(roots * each[side.rows]).ravel() for each in models])
            return optimize.nnls(held_out, aim)

        tfidf = Tfidf.of(self.terms, lessons)
        models = [by_row(tfidf.scores(*_FIRM))]
        if blend(models)[1] ** 2 < (1 - _FAINT) * (aim @ aim):
            models.append(by_row(tfidf.scores(*_LOOSE)))
        models += map(by_row, self._other_scores(lessons))
        return np.tensordot(blend(models)[0].astype(np.float32), models, 1)

    def summary(self, responses: Floats, weights: Floats, parts: Ints | None = None) -> Floats:
        """One held-out number a row. For several classes: the likeliest, plus how sure that is.

        Without `parts`, rows of one text are held out together.
        """
        if parts is None:
            parts = np.random.default_rng(0).permutation(self.codes.max() + 1)[self.codes]
        scores = self.features(TrainingSide(np.arange(len(parts)), responses, weights, parts))
        if scores.shape[1] == 1:
            return scores[:, 0]
        scores += np.average(self._commonest(responses), axis=0, weights=weights)
        return np.asarray(scores.argmax(axis=1) + 0.99 * rank_shares(scores.max(axis=1)), "f4")

    def _other_scores(self, lessons: Lessons) -> Iterator[Floats]:
        if lessons.means.shape[2] <= _MOST_WITH_KEYWORDS:
            yield keyword_scores(self.terms, lessons)
        if self.vectors is not None:
            yield from (vector_scores(self.vectors, lessons, each) for each in _VECTOR_PENALTIES)

    def _commonest(self, responses: Floats) -> Floats:
        most = max(MOST_CLASSES, _MOST_SCORES // len(self.codes))
        if responses.shape[1] <= most:
            return responses
        return responses[:, np.sort(np.argsort(-responses.var(axis=0), kind="stable")[:most])]
