"""A supervised encoder for text: a score for each output, from a blend of linear models."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize

from kxray.core import Floats, Ints
from kxray.data.outcomes import MOST_RESPONSES
from kxray.models.responses import Responses
from kxray.models.text.keywords import KeywordModel
from kxray.models.text.ridge import Tfidf, TfidfRidge, VectorRidge
from kxray.models.text.targets import TextTargets
from kxray.models.text.terms import Texts
from kxray.stats.normal_scores import rank_shares

TextModel = TfidfRidge | KeywordModel | VectorRidge


@dataclass(frozen=True)
class TextScorerConstants:
    """Constants tuned on the datasets of `python -m benchmarks.text --calibration`."""

    folds: int = 4  # for cross-fitting the training rows' scores
    # Ridge penalties, each with its solver's tolerance. The strong one suits a faint signal.
    strong_ridge: tuple[float, float] = (10.0, 0.1)
    weak_ridge: tuple[float, float] = (1.2, 0.04)
    faint_signal: float = 0.03  # the R² of the strong ridge under which the weak one is not tried
    vector_penalties: tuple[float, ...] = (1.0, 10.0)
    most_outputs_with_keywords: int = 6
    most_scores: int = 5_000_000  # rows times classes, which bounds the memory
    # The z statistic from which a text is taken to be informative. It is about √2 too large, since
    # each row also helps to score the others.
    informative_z: float = 4.0


TEXT_SCORER = TextScorerConstants()


@dataclass(frozen=True)
class TextScorer:
    models: tuple[TextModel, ...]  # each is the mean of its cross-fitted versions
    weights: Floats

    @classmethod
    def fit_transform(
        cls, column: Texts, responses: Responses, table_rows: int = 0
    ) -> tuple["TextScorer", Floats]:
        """The fitted scorer, and cross-fitted predictions [rows, outputs] for the training rows.

        If there are very many outputs, only those with the most variance are predicted. The limit
        depends on the number of rows. Pass the whole table's as `table_rows`, to get the same limit
        for every training set from that table.
        """
        values = _commonest_outputs(responses.values, table_rows or len(responses.values))
        folds = responses.folds % TEXT_SCORER.folds
        trains = folds[:, None] != np.arange(TEXT_SCORER.folds)
        targets = TextTargets.of(column.codes, values, responses.weights, trains)
        positions, roots = targets.texts.searchsorted(column.codes), np.sqrt(responses.weights)
        centred = roots[:, None] * (values - np.average(values, axis=0, weights=responses.weights))
        models, held_out = list[TextModel](), list[Floats]()

        def add(model: TextModel) -> None:
            models.append(model.averaged())
            held_out.append(model.scores(column, targets.texts)[positions, folds])

        def blend() -> tuple[Floats, float]:
            design = np.column_stack([(roots[:, None] * scores).ravel() for scores in held_out])
            return optimize.nnls(design, centred.ravel())

        tfidf = Tfidf.fit(column.terms, targets.texts)
        add(TfidfRidge.fit(tfidf, targets, *TEXT_SCORER.strong_ridge))
        if blend()[1] ** 2 < (1 - TEXT_SCORER.faint_signal) * np.square(centred).sum():
            add(TfidfRidge.fit(tfidf, targets, *TEXT_SCORER.weak_ridge))
        if values.shape[1] <= TEXT_SCORER.most_outputs_with_keywords:
            add(KeywordModel.fit(column.terms, targets))
        if column.vectors is not None:
            for penalty in TEXT_SCORER.vector_penalties:
                add(VectorRidge.fit(column.vectors, targets, penalty))
        weights = blend()[0].astype(np.float32)
        return cls(tuple(models), weights), np.tensordot(weights, held_out, 1)

    def transform(self, column: Texts) -> Floats:
        """Scores, as [rows, outputs], for rows that the scorer was not fitted on."""
        texts, positions = np.unique(column.codes, return_inverse=True)
        scores = [model.scores(column, texts)[:, 0] for model in self.models]
        return np.tensordot(self.weights, scores, 1)[positions]


def held_out_summary(
    column: Texts, responses: Floats, weights: Floats, folds: Ints | None = None
) -> Floats:
    """One number per row that summarizes a cross-fitted prediction of `responses` from its text.

    It stands in for the text in the data checks and screening. For one response it is the centred
    prediction. For several classes it is the likeliest class's code, plus a fraction below 1 that
    rises with that class's score. Without `folds`, the rows of each text are held out together.
    """
    if folds is None:
        folds = np.random.default_rng(0).permutation(column.codes.max() + 1)[column.codes]
    responses = _commonest_outputs(responses, len(responses))
    scores = TextScorer.fit_transform(column, Responses(responses, weights, folds))[1]
    if scores.shape[1] == 1:
        return scores[:, 0]
    scores += np.average(responses, axis=0, weights=weights)
    return np.asarray(scores.argmax(axis=1) + 0.99 * rank_shares(scores.max(axis=1)), "f4")


def is_informative(summary: Floats, responses: Floats, weights: Floats) -> bool:
    """Whether a text's `held_out_summary` is significantly associated with the responses."""
    centred = responses - np.average(responses, axis=0, weights=weights)
    if centred.shape[1] > 1:
        agreement = centred[np.arange(len(centred)), summary.astype(int)]
    else:
        agreement = summary * centred[:, 0]
    error = np.linalg.norm(weights * agreement)
    return bool(weights @ agreement > TEXT_SCORER.informative_z * error)


def _commonest_outputs(responses: Floats, rows: int) -> Floats:
    most = max(MOST_RESPONSES, TEXT_SCORER.most_scores // rows)
    if responses.shape[1] <= most:
        return responses
    return responses[:, np.sort(np.argsort(-responses.var(axis=0), kind="stable")[:most])]
