"""Selects the words of a text column that predict the target."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kxray.core import Bools
from kxray.data.outcomes import Classes
from kxray.io.personal.record import current_record
from kxray.models.encoded import EncodedDataset
from kxray.models.text.keywords import find_keywords
from kxray.models.text.targets import TextTargets

_MOST_WORDS_SHOWN = 10
_FALSE_POSITIVE_RATE = 0.01  # the family-wise error rate of a column's words


@dataclass(frozen=True)
class Word:
    """A word or pair of words that predicts the target, with the number of `rows` that have it.

    `mean` is the target's mean in those rows, and `elsewhere` is its mean in all others. For
    classes, both are shares of `label`, the class that the word points to.
    """

    text: str
    rows: int
    mean: float
    elsewhere: float
    label: str | None = None


def informative_words(data: EncodedDataset) -> dict[str, tuple[Word, ...]] | None:
    """For each column of free text, the words that forward selection takes; None if no text."""
    return {
        name: tuple(_described(data, *keyword) for keyword in keywords(data, name))
        for name in sorted(data.inputs.free_text)
    } or None


def keywords(data: EncodedDataset, name: str) -> Iterator[tuple[str, Bools]]:
    """Yields (word, mask of the rows that have it) for the predictive words of text column `name`.

    The words are chosen by forward selection, in which duplicate rows, and texts from one template,
    count once.
    """
    texts, splitter = data.inputs.texts[name], data.splitter
    rows = np.arange(len(data.order))
    rows = rows if splitter.copies is None else rows[~pd.Index(splitter.copies).duplicated()]
    responses, terms = data.target.take(rows).responses(), texts.terms
    targets = TextTargets.of(texts.codes[rows], responses, data.row_weights[rows])
    comparisons = max(terms.presence.shape[1], 1) * responses.shape[1]
    threshold = math.sqrt(2 * math.log(comparisons / _FALSE_POSITIVE_RATE))
    [(selected, _, _)] = find_keywords(terms, targets, threshold)
    for term in selected[:_MOST_WORDS_SHOWN]:
        current_record().note_word(name, word := terms.spelled(term))
        yield word, terms.presence[:, [term]].toarray()[texts.codes, 0] > 0


def _described(data: EncodedDataset, text: str, has_it: Bools) -> Word:
    target, weights, label = data.target, data.row_weights, None
    if isinstance(target, Classes):
        here, there = (
            np.bincount(target.codes, weights * side, len(target.labels)) / (weights @ side + 1e-12)
            for side in (has_it, ~has_it)
        )
        code = int((here - there).argmax())
        mean, elsewhere, label = here[code], there[code], target.labels[code]
    else:
        mean, elsewhere = (
            (weights * side) @ target.values / (weights @ side + 1e-12)
            for side in (has_it, ~has_it)
        )
    return Word(text, int(has_it.sum()), float(mean), float(elsewhere), label)
