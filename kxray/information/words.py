"""The words that carry a text column's signal."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kxray.core import Bools
from kxray.data.outcomes import Classes
from kxray.models.problem import Problem
from kxray.models.text.lessons import Lessons, responses_of, tells

_SHOWN = 10
_FALSE_WORDS = 0.01  # the most columns of unrelated text that may show one


@dataclass(frozen=True)
class Word:
    """A word or a pair, and the target's `mean` in the `rows` that have it and `elsewhere`.

    For classes the means are shares of `label`, the class that the word points to.
    """

    text: str
    rows: int
    mean: float
    elsewhere: float
    label: str | None = None


def telling_words(problem: Problem) -> dict[str, tuple[Word, ...]] | None:
    """By column of free text, or None without any. Each adds to those before it."""
    if problem.past:  # the target's mean beside a word would show a trend, not the word
        return None
    return {
        name: tuple(_described(problem, *found) for found in keywords(problem, name))
        for name in sorted(problem.inputs.free_text)
    } or None


def keywords(problem: Problem, name: str) -> Iterator[tuple[str, Bools]]:
    """Each with the rows that have it. Copies and templates count once."""
    from kxray.models.text.keywords import find_keywords

    texts, splitter = problem.inputs.texts[name], problem.splitter
    rows = np.arange(len(problem.order))
    rows = rows if splitter.copies is None else rows[~pd.Index(splitter.copies).duplicated()]
    responses, terms = responses_of(problem.target.take(rows)), texts.terms
    lessons = Lessons.of(texts.codes[rows], responses, problem.row_weights[rows])
    tries = max(terms.presence.shape[1], 1) * responses.shape[1]
    [(found, _, _)] = find_keywords(terms, lessons, math.sqrt(2 * math.log(tries / _FALSE_WORDS)))
    for term in found[:_SHOWN]:
        yield terms.spelled(term), terms.presence[:, [term]].toarray()[texts.codes, 0] > 0


def text_tells(problem: Problem) -> bool:
    """Whether held-out rows show that any free text says something of the target."""
    return any(
        tells(problem.text_scores[name], responses_of(problem.target), problem.row_weights)
        for name in problem.inputs.free_text
    )


def _described(problem: Problem, text: str, has_it: Bools) -> Word:
    target, weights, label = problem.target, problem.row_weights, None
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
