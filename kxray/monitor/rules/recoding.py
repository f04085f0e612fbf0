"""Candidate recodings of a column: a reversed scale, or two codes that were swapped."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from kxray.core import Floats
from kxray.monitor.findings import FindingCode
from kxray.monitor.record import ColumnProfile

_BINS_TRIED = 4  # few, for speed; the recoding found only affects how a finding is described


@dataclass(frozen=True)
class Recoding:
    """A permutation of a column's bins, with the code and text of the finding that reports it."""

    code: FindingCode
    detail: str
    order: list[int]

    def undo(self, counts: Floats) -> Floats:
        """The counts with the permutation reversed along the first axis. Blanks stay in place."""
        return np.concatenate([counts[self.order], counts[len(self.order) :]])


def recodings(profile: ColumnProfile, misfit: Floats) -> Iterator[Recoding]:
    """The recodings to try: reversal, then swaps among the bins that fit the baseline worst."""
    usual = list(range(profile.bins))
    if profile.edges:
        yield Recoding("reversed", "looks reversed", usual[::-1])
    worst = np.argsort(-misfit[: profile.bins], kind="stable")[:_BINS_TRIED].tolist()
    for first, second in combinations(worst, 2):
        order = usual.copy()
        order[first], order[second] = second, first
        pair = " and ".join(_bin_name(profile, at) for at in sorted((first, second)))
        yield Recoding("swapped_codes", f"seems to have {pair} swapped", order)


def _bin_name(profile: ColumnProfile, at: int) -> str:
    if profile.labels is not None:
        return f"'{profile.labels[at]}'"
    edges = profile.edges or ()
    if at in (0, len(edges)):
        return f"values under {edges[0]:g}" if at == 0 else f"values over {edges[-1]:g}"
    return f"values of {edges[at - 1]:g} to {edges[at]:g}"
