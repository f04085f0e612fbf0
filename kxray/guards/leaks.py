"""Inputs that give the target away. They are named, and left in: some tables are just easy."""

from collections.abc import Iterator
from dataclasses import replace
from math import lgamma
from typing import NamedTuple

import numpy as np

from kxray.core import Bools, Floats, Ints, Notice, listed
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes, Numbers
from kxray.guards.probe import Probe, best_pair
from kxray.guards.text import quotes_target
from kxray.information.words import keywords
from kxray.models.problem import Problem


class _Limits(NamedTuple):
    """The most that a leak leaves unexplained."""

    alone: float
    coarse: float  # for a column with few values
    together: float  # honest pairs often do as well as a leak alone


# For two even classes, 0.1 is a copy with one label in forty changed. Beside classes, a coarse
# column looks like a copy; beside numbers, it looks like the setting of an experiment.
_FOR_CLASSES = _Limits(alone=0.1, coarse=0.16, together=0.02)
_FOR_NUMBERS = _Limits(alone=0.01, coarse=0.002, together=0.002)
_BEYOND_CHANCE = 9.0  # nats, or odds of 8,000 to 1, on top of what trying many columns costs
_PURE, _TELLING_SHARE, _MAJORITY = 0.99, 0.2, 0.7  # judgements
_TELLING_WORD = 0.5  # of a class. Honest words can be pure in less, as phone numbers are in spam
_MOST_BANDS, _FEWEST_IN_BAND = 20, 10


def leaks(dataset: Dataset, problem: Problem) -> Iterator[Notice]:
    probe, inputs, target = Probe.of(problem), problem.inputs, problem.target.name
    needed = _BEYOND_CHANCE + np.log(len(inputs.names))
    if probe.evidence < needed:
        return
    matrix = np.asfortranarray(inputs.matrix[probe.rows])
    unexplained = probe.alone(matrix, inputs.levels)
    limits = _FOR_CLASSES if probe.labels else _FOR_NUMBERS
    most = np.where(_are_coarse(dataset, problem), limits.coarse, limits.alone)
    blanks = _telling_blanks(dataset, problem, probe, needed)
    by_blanks = np.array([name in blanks for name in inputs.names])
    alone = ~by_blanks & (unexplained <= most)
    bands = ~by_blanks & ~alone & _are_bands(probe, matrix, needed)
    for flagged, one, several in (
        (alone, "all but determines", "each all but determine"),
        (bands, "is a recoding, into bands, of", "are recodings, into bands, of"),
        (by_blanks, "gives away, by where it is blank,", "give away, by where they are blank,"),
    ):
        if names := sorted(inputs.names[at] for at in np.flatnonzero(flagged)):
            yield _notice(names, f"{listed(names)} {several if names[1:] else one} '{target}'")
    for name in sorted(inputs.free_text.keys() - blanks):
        if sign := _in_text(problem, probe, name, limits, needed):
            yield _notice([name], f"'{name}' gives '{target}' away: {sign}")
    ranked = np.argsort(unexplained, kind="stable")
    left = ranked[~(alone | bands | by_blanks)[ranked]]
    least, pair = best_pair(probe, matrix, inputs.levels, left)
    if least <= limits.together and probe.evidence >= 2 * needed:
        names = sorted(inputs.names[at] for at in pair)
        yield _notice(names, f"{listed(names)} together all but determine '{target}'")


def as_changes(problem: Problem) -> Problem:
    """A forecast's numbers as changes over its horizon, since any two trends match each other."""
    assert problem.past
    if isinstance(problem.target, Classes):
        return problem
    inputs, matrix = problem.inputs, problem.inputs.matrix.copy()
    for at, name in enumerate(inputs.names):
        if name in inputs.parts and not inputs.levels[at]:
            matrix[:, at] = inputs.parts[name][:, 0]
    changes = Numbers(problem.target.name, problem.target.values - problem.past.naive)
    if not np.ptp(changes.values):
        return problem
    return replace(problem.left_to_learn, inputs=replace(inputs, matrix=matrix), target=changes)


def _in_text(problem: Problem, probe: Probe, name: str, limits: _Limits, needed: float) -> str:
    """How a text does so, if it does. Honest ones often come as near as a leaking column."""
    outcomes, shares = _outcomes(problem, probe)
    found = list(keywords(problem, name))
    giveaways = [
        word
        for word, rows in found
        for side in [rows[probe.rows]]
        if _is_one_outcome(side, outcomes, shares, needed, _TELLING_WORD)
        or probe.unexplained(side.astype(float), unordered=True) <= limits.coarse
    ]
    if giveaways:
        return f"rows with {listed(giveaways, most=3)} all but always have one outcome"
    if quotes_target(problem, name):
        return "it often quotes the very number"
    if probe.unexplained(problem.text_scores[name][probe.rows]) <= limits.together:
        example = f", such as {listed([word for word, _ in found[:3]])}," if found else ""
        return f"its words{example} all but determine it"
    return ""


def _notice(names: list[str], finding: str) -> Notice:
    subject, pronoun = ("they are", "them") if names[1:] else ("it is", "it")
    advice = f"Unless {subject} known at the time of predicting, --drop {pronoun}."
    return Notice("leak", tuple(names), f"{finding}. {advice}")


def _are_coarse(dataset: Dataset, problem: Problem) -> Bools:
    target = problem.target
    few = len(target.labels) if isinstance(target, Classes) else _MOST_BANDS
    distinct = {column.name: column.distinct for column in dataset.summary.columns}
    return np.array([distinct.get(name, few + 1) <= few for name in problem.inputs.names])


def _are_bands(probe: Probe, matrix: Floats, needed: float) -> Bools:
    """For each column, whether each of its few values owns one stretch of a numeric target."""
    found = np.zeros(matrix.shape[1], dtype=bool)
    if probe.labels:
        return found
    by_target = np.argsort(probe.outcomes, kind="stable")
    for at, column in enumerate(matrix.T):
        values = np.nan_to_num(column[by_target], nan=np.inf)
        starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
        if 2 <= len(starts) <= _MOST_BANDS and len(set(values[starts])) == len(starts):
            sizes = np.diff(starts, append=len(values))
            found[at] = sizes.sum() - sizes.max() >= _FEWEST_IN_BAND and _surprise(sizes) >= needed
    return found


def _surprise(sizes: Ints) -> float:
    """Minus the log of the chance that values this frequent each fall into one stretch."""
    return lgamma(sizes.sum() + 1) - sum(map(lgamma, sizes + 1)) - lgamma(len(sizes) + 1)


def _telling_blanks(dataset: Dataset, problem: Problem, probe: Probe, needed: float) -> set[str]:
    """Columns such as a cancellation date, which are filled in, or blank, for one outcome only."""
    outcomes, shares = _outcomes(problem, probe)
    positions = problem.order[probe.rows]
    holed = {c.name for c in dataset.summary.columns if c.missing}
    return {
        name
        for name in holed.intersection(problem.inputs.names)
        for blank in [dataset.inputs[name].isna().to_numpy()[positions]]
        if any(_is_one_outcome(side, outcomes, shares, needed) for side in (blank, ~blank))
    }


def _outcomes(problem: Problem, probe: Probe) -> tuple[Ints, Floats]:
    """The probe's classes, and their shares of the table. Numbers are "the commonest" or not."""
    if isinstance(problem.target, Classes):
        codes = problem.target.codes
        return codes[probe.rows], np.bincount(codes) / len(codes)
    values, counts = np.unique(probe.outcomes, return_counts=True)
    is_other = (probe.outcomes != values[counts.argmax()]).astype(int)
    return is_other, np.bincount(is_other) / len(is_other)


def _is_one_outcome(
    side: Bools, outcomes: Ints, shares: Floats, needed: float, part: float = _TELLING_SHARE
) -> bool:
    """Whether these rows are nearly all of one class, and are a good part of it."""
    if not side.any():
        return False
    counts, totals = np.bincount(outcomes[side]), np.bincount(outcomes)
    code = counts.argmax()
    return bool(
        counts[code] >= _PURE * counts.sum()
        and counts[code] >= part * totals[code]
        and shares[code] <= _MAJORITY
        and counts[code] * np.log(len(outcomes) / totals[code]) >= 2 * needed
    )
