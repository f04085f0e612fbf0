"""Inputs that nearly determine the target, and so are probably computed from it."""

import glob
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from math import lgamma
from typing import Literal

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, Ints, Notice, listed
from kxray.core.shell import shell_word
from kxray.data.dataset import Dataset
from kxray.design.identities import exact_identity
from kxray.design.neighbours import TargetSample, best_pair
from kxray.information.words import keywords
from kxray.models.encoded import EncodedDataset


@dataclass(frozen=True)
class LeakConstants:
    """Thresholds for leaks, set by judgement.

    Each `*_ratio` is the largest von Neumann ratio (see `neighbours`) that counts as a leak.
    """

    single_ratio: float  # for two even classes, 0.1 is a copy with one label in forty changed
    # For a column with few values, which may be a copy of the classes or a legitimate design
    # factor.
    discrete_ratio: float
    # Stricter, since legitimate pairs and texts often predict as well as a single leak.
    pair_ratio: float
    min_nats: float = 9.0  # of evidence (odds of 8,000 to 1), before Bonferroni's correction
    purity: float = 0.99  # the share of a subset of rows that must be of one class
    max_class_share: float = 0.7  # of the table, above which a pure subset is no surprise
    blank_recall: float = 0.2  # the share of that class which blanks must cover
    # The same for a word; higher, since a legitimate word can mark a smaller part of a class.
    word_recall: float = 0.5
    max_bands: int = 20
    min_band_rows: int = 10  # outside the largest band
    max_combinations: int = 4  # pairs or sums, which are sought one after another
    # Bands that lie this many local spacings apart are taken for a factor's effects, and no leak.
    gap_spacings: float = 3.0
    quoted_share: float = 0.3  # the share of texts that must quote their own target, beyond chance


_LIMITS = {
    "classification": LeakConstants(single_ratio=0.1, discrete_ratio=0.16, pair_ratio=0.02),
    "regression": LeakConstants(single_ratio=0.01, discrete_ratio=0.002, pair_ratio=0.002),
}


LeakKind = Literal["each", "bands", "blanks", "together", "text", "total"]
# What is said of one column, and of several.
_VERBS: dict[LeakKind, tuple[str, str]] = {
    "each": ("almost determines", "each almost determine"),
    "bands": ("is a binned copy of", "are binned copies of"),
    "blanks": ("reveals, by where it is blank,", "reveal, by where they are blank,"),
    "together": ("", "together almost determine"),
    "text": ("reveals", ""),
    "total": ("grows with --duration, and so reveals", "grow with --duration, and so reveal"),
}


@dataclass(frozen=True)
class Leak:
    kind: LeakKind
    target: str
    columns: tuple[str, ...]
    trusted_partners: tuple[str, ...] = ()  # columns of --trust, which a combination also needs
    text_evidence: str = ""  # a clause for the warning, on how a text reveals the target
    is_set_aside: bool = False
    source: str = ""  # for derived columns, the related table or its column that they come from

    @property
    def names(self) -> tuple[str, ...]:
        """The names to show in messages: the `source` of derived columns, or else `columns`."""
        return (self.source,) if self.source else self.columns

    def without(self, names: Collection[str]) -> "Leak | None":
        """The leak with these columns cleared of suspicion, or None if no column is left."""
        columns = tuple(name for name in self.columns if name not in names)
        partners = tuple(n for n in self.columns if n in names and self.kind == "together")
        return replace(self, columns=columns, trusted_partners=partners) if columns else None

    def notice(self) -> Notice:
        if self.source:
            pattern = glob.escape(self.source).replace(",", "?") + "*"  # a comma would make a list
            message = (
                f"'{self.source}' almost determines '{self.target}', so the columns that are "
                "derived from it are set aside. If its values are known at the time of "
                f"predicting, pass --trust {shell_word(pattern)}."
            )
            return Notice("leak", self.columns, message)
        involved = sorted((*self.columns, *self.trusted_partners))
        evidence = f"{listed(involved)} {_VERBS[self.kind][len(involved) > 1]} '{self.target}'"
        evidence += f": {self.text_evidence}" * bool(self.text_evidence)
        subject, pronoun = ("they are", "them") if self.columns[1:] else ("it is", "it")
        advice = f". Unless {subject} known at the time of predicting, --drop {pronoun}."
        if self.is_set_aside:
            which = f"{listed(self.columns)} is" if self.trusted_partners else subject
            advice = (
                f", so {which} set aside. If {subject} known at the time of predicting, name "
                f"{pronoun} in --trust."
            )
            if self.kind == "together" and self.columns[1:]:
                advice += " If only one is computed from the target, --drop that one."
        return Notice("leak", self.columns, evidence + advice)


def find_leaks(
    dataset: Dataset, encoded: EncodedDataset, in_combination: bool = True
) -> Iterator[Leak]:
    """Yields the inputs that almost determine the target, alone or in combination."""
    tests, inputs, target = _LeakTests(encoded), encoded.inputs, encoded.target.name
    sample, limits = tests.sample, tests.limits
    if totals := sorted(set(dataset.totals).intersection(inputs.names)):
        yield Leak("total", target, tuple(totals))
    if sample.total_entropy < tests.min_nats:
        return
    matrix = np.asfortranarray(inputs.matrix[sample.rows])
    ratios = sample.column_ratios(matrix, inputs.levels)
    few = encoded.target.class_count or limits.max_bands
    discrete = {column.name for column in dataset.summary.columns if column.distinct <= few}
    most = [limits.discrete_ratio if n in discrete else limits.single_ratio for n in inputs.names]
    blanks = tests.leaking_by_blanks(dataset)
    by_blanks = np.array([name in blanks for name in inputs.names])
    single = ~by_blanks & (ratios <= most)
    bands = ~by_blanks & ~single & tests.are_bands(matrix)
    by_kind: dict[LeakKind, Bools] = {"each": single, "bands": bands, "blanks": by_blanks}
    for kind, flagged in by_kind.items():
        if names := sorted(inputs.names[at] for at in np.flatnonzero(flagged)):
            yield Leak(kind, target, tuple(names))
    for name in sorted(inputs.free_text.keys() - blanks):
        if evidence := tests.text_evidence(name):
            yield Leak("text", target, (name,), text_evidence=evidence)
    ranked = np.argsort(ratios, kind="stable")
    unflagged = ranked[~(single | bands | by_blanks)[ranked]]
    has_evidence_for_pairs = sample.total_entropy >= 2 * tests.min_nats
    for _ in range(limits.max_combinations * (in_combination and has_evidence_for_pairs)):
        ratio, pair = best_pair(sample, matrix, inputs.levels, unflagged)
        numbers = unflagged[inputs.levels[unflagged] == 0]
        together = pair if ratio <= limits.pair_ratio else exact_identity(sample, matrix, numbers)
        if not together:
            return
        yield Leak("together", target, tuple(sorted(inputs.names[at] for at in together)))
        unflagged = unflagged[~np.isin(unflagged, together)]


class _LeakTests:
    """Tests of whether a column leaks the target by binning it, by its blanks or by its words.

    All the tests use the same sample of rows.
    """

    def __init__(self, encoded: EncodedDataset) -> None:
        self.encoded, self.sample = encoded, TargetSample.of(encoded)
        self.limits = _LIMITS[encoded.target.task]
        self.min_nats = self.limits.min_nats + np.log(len(encoded.inputs.names))
        self.classes, all_classes = self.sample.outcomes, encoded.target.outcomes
        if not self.sample.is_categorical:  # two classes: the mode, and any other number
            values, counts = np.unique(self.classes, return_counts=True)
            self.classes = all_classes = (self.classes != values[counts.argmax()]).astype(int)
        self.class_shares = np.bincount(all_classes) / len(all_classes)

    def text_evidence(self, name: str) -> str:
        """A clause that says how this text reveals the target, or "" if it does not."""
        sample, limits = self.sample, self.limits
        words = {word: rows[sample.rows] for word, rows in keywords(self.encoded, name)}
        revealing = [
            word
            for word, rows in words.items()
            if self._is_one_class(rows, limits.word_recall)
            or sample.von_neumann_ratio(rows.astype(float), unordered=True) <= limits.discrete_ratio
        ]
        if revealing:
            return f"rows with {listed(revealing, most=3)} almost always have the same outcome"
        if not sample.is_categorical and _quoted_share(self.encoded, name) >= limits.quoted_share:
            return "it often quotes the target's value"
        scores = self.encoded.text_scores[name][sample.rows]
        if sample.von_neumann_ratio(scores) <= limits.pair_ratio:
            example = f", such as {listed(list(words)[:3])}," if words else ""
            return f"its words{example} almost determine it"
        return ""

    def are_bands(self, matrix: Floats) -> Bools:
        """For each column of `matrix`, whether it is a binned copy of the numeric target.

        It is if it has few values, and each covers one interval of the target that no other
        overlaps. All are False for a categorical target.
        """
        are_bands = np.zeros(matrix.shape[1], dtype=bool)
        if self.sample.is_categorical:
            return are_bands
        by_target, limits = np.argsort(self.sample.outcomes, kind="stable"), self.limits
        for at, column in enumerate(matrix.T):
            values = np.nan_to_num(column[by_target], nan=np.inf)
            starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
            if 2 <= len(starts) <= limits.max_bands and len(set(values[starts])) == len(starts):
                sizes = np.diff(starts, append=len(values))
                # −log of the probability that a random order has a single run of each value.
                nats = lgamma(len(values) + 1) - sum(map(lgamma, [*(sizes + 1), len(sizes) + 1]))
                has_rows = len(values) - sizes.max() >= limits.min_band_rows
                is_cut = not _are_apart(self.sample.outcomes[by_target], starts[1:], limits)
                are_bands[at] = has_rows and is_cut and nats >= self.min_nats
        return are_bands

    def leaking_by_blanks(self, dataset: Dataset) -> set[str]:
        """The columns that are blank, or filled, for only one class, as a cancellation date is."""
        positions, recall = self.encoded.order[self.sample.rows], self.limits.blank_recall
        incomplete = {column.name for column in dataset.summary.columns if column.missing}
        return {
            name
            for name in incomplete.intersection(self.encoded.inputs.names)
            for blank in [dataset.inputs[name].isna().to_numpy()[positions]]
            if self._is_one_class(blank, recall) or self._is_one_class(~blank, recall)
        }

    def _is_one_class(self, rows: Bools, min_recall: float) -> bool:
        """Whether the mask `rows` picks out one class, too precisely to be chance.

        Nearly all the selected rows must be of that class, and they must include at least the share
        `min_recall` of its rows. A class that makes up most of the table does not count.
        """
        counts, totals = np.bincount(self.classes[rows], minlength=1), np.bincount(self.classes)
        code = counts.argmax()
        return bool(
            counts[code] >= max(self.limits.purity * counts.sum(), min_recall * totals[code], 1)
            and self.class_shares[code] <= self.limits.max_class_share
            and counts[code] * np.log(len(rows) / totals[code]) >= 2 * self.min_nats
        )


def _are_apart(ordered: Floats | Ints, cuts: Ints, limits: LeakConstants) -> bool:
    """Whether the sorted target, `ordered`, has unusually wide gaps at the positions `cuts`.

    These are where a column changes its value. Wide gaps speak against a leak: a factor with strong
    effects, such as a dose, separates the target into clusters, and merely binning it does not.
    """
    distinct = np.unique(ordered)
    spacings, positions = np.diff(distinct), distinct.searchsorted(ordered[cuts]) - 1
    if len(cuts) < 3 or (positions < 0).any():
        return False
    nearby = (np.median(spacings[max(at - 5, 0) : at + 6]) for at in positions)
    return bool(np.median(spacings[positions] / list(nearby)) > limits.gap_spacings)


def _quoted_share(encoded: EncodedDataset, name: str) -> float:
    """The share of rows whose text in column `name` quotes the integer part of their target.

    The share expected by chance, found by pairing each text with another row's target, is
    subtracted.
    """
    texts = encoded.inputs.texts[name]
    integers = np.abs(encoded.target.outcomes).clip(0, 1e15).astype(np.int64).astype(str)
    words = pd.Index(texts.terms.words.to_pandas()).get_indexer(pd.Index(integers))

    def share(sought: Ints) -> float:
        known = np.flatnonzero(sought >= 0)
        counts = texts.terms.counts[texts.codes[known], sought[known]] if len(known) else known
        return np.count_nonzero(counts) / len(sought)

    return share(words) - share(np.roll(words, 1))
