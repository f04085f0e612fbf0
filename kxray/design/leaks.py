"""Inputs that give the target away. They are named, and left in: some tables are just easy."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import lgamma
from typing import NamedTuple

import numpy as np

from kxray.core import Bools, Floats, Ints, Notice, listed
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Classes
from kxray.design.probe import Probe, best_pair
from kxray.design.text import quotes_target
from kxray.information.words import keywords
from kxray.models.encoded import EncodedDataset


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


@dataclass(frozen=True)
class Leak:
    columns: tuple[str, ...]
    evidence: str  # a sentence, without its full stop

    def notice(self) -> Notice:
        subject, pronoun = ("they are", "them") if self.columns[1:] else ("it is", "it")
        advice = f"Unless {subject} known at the time of predicting, --drop {pronoun}."
        return Notice("leak", self.columns, f"{self.evidence}. {advice}")


def find_leaks(dataset: Dataset, encoded: EncodedDataset) -> Iterator[Leak]:
    probe, inputs, target = Probe.of(encoded), encoded.inputs, encoded.target.name
    needed = _BEYOND_CHANCE + np.log(len(inputs.names))
    if probe.evidence < needed:
        return
    matrix = np.asfortranarray(inputs.matrix[probe.rows])
    unexplained = probe.alone(matrix, inputs.levels)
    limits = _FOR_CLASSES if probe.labels else _FOR_NUMBERS
    most = np.where(_are_coarse(dataset, encoded), limits.coarse, limits.alone)
    blanks = _telling_blanks(dataset, encoded, probe, needed)
    by_blanks = np.array([name in blanks for name in inputs.names])
    alone = ~by_blanks & (unexplained <= most)
    bands = ~by_blanks & ~alone & _are_bands(probe, matrix, needed)
    for flagged, one, several in (
        (alone, "all but determines", "each all but determine"),
        (bands, "is a recoding, into bands, of", "are recodings, into bands, of"),
        (by_blanks, "gives away, by where it is blank,", "give away, by where they are blank,"),
    ):
        if names := sorted(inputs.names[at] for at in np.flatnonzero(flagged)):
            yield Leak(tuple(names), f"{listed(names)} {several if names[1:] else one} '{target}'")
    for name in sorted(inputs.free_text.keys() - blanks):
        if sign := _in_text(encoded, probe, name, limits, needed):
            yield Leak((name,), f"'{name}' gives '{target}' away: {sign}")
    ranked = np.argsort(unexplained, kind="stable")
    left = ranked[~(alone | bands | by_blanks)[ranked]]
    least, pair = best_pair(probe, matrix, inputs.levels, left)
    if least <= limits.together and probe.evidence >= 2 * needed:
        names = sorted(inputs.names[at] for at in pair)
        yield Leak(tuple(names), f"{listed(names)} together all but determine '{target}'")


def _in_text(
    encoded: EncodedDataset, probe: Probe, name: str, limits: _Limits, needed: float
) -> str:
    """How a text does so, if it does. Honest ones often come as near as a leaking column."""
    outcomes, shares = _outcomes(encoded, probe)
    found = list(keywords(encoded, name))
    giveaways = [
        word
        for word, rows in found
        for side in [rows[probe.rows]]
        if _is_one_outcome(side, outcomes, shares, needed, _TELLING_WORD)
        or probe.unexplained(side.astype(float), unordered=True) <= limits.coarse
    ]
    if giveaways:
        return f"rows with {listed(giveaways, most=3)} all but always have one outcome"
    if quotes_target(encoded, name):
        return "it often quotes the very number"
    if probe.unexplained(encoded.text_scores[name][probe.rows]) <= limits.together:
        example = f", such as {listed([word for word, _ in found[:3]])}," if found else ""
        return f"its words{example} all but determine it"
    return ""


def _are_coarse(dataset: Dataset, encoded: EncodedDataset) -> Bools:
    few = encoded.target.class_count or _MOST_BANDS
    distinct = {column.name: column.distinct for column in dataset.summary.columns}
    return np.array([distinct.get(name, few + 1) <= few for name in encoded.inputs.names])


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


def _telling_blanks(
    dataset: Dataset, encoded: EncodedDataset, probe: Probe, needed: float
) -> set[str]:
    """Columns such as a cancellation date, which are filled in, or blank, for one outcome only."""
    outcomes, shares = _outcomes(encoded, probe)
    positions = encoded.order[probe.rows]
    holed = {c.name for c in dataset.summary.columns if c.missing}
    return {
        name
        for name in holed.intersection(encoded.inputs.names)
        for blank in [dataset.inputs[name].isna().to_numpy()[positions]]
        if any(_is_one_outcome(side, outcomes, shares, needed) for side in (blank, ~blank))
    }


def _outcomes(encoded: EncodedDataset, probe: Probe) -> tuple[Ints, Floats]:
    """The probe's classes, and their shares of the table. Numbers are "the commonest" or not."""
    if isinstance(encoded.target, Classes):
        codes = encoded.target.codes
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
