"""What is kept of each delivery: counts and averages, and no row."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints
from kxray.data.outcomes import Classes, Numbers, Target
from kxray.drift.feed.periods import Periods
from kxray.drift.profiles import FEWEST_ROWS, as_numbers
from kxray.drift.record import LARGEST, Delivery, Profile, Span, Summary
from kxray.drift.relations import Binned
from kxray.stats.binning import rank_bins
from kxray.stats.hashing import row_hashes
from kxray.stats.homogeneity import corrected_information
from kxray.stats.information import generalized_r2

_EXTREME = 0.025  # this share at each end is pulled in, so that a few values cannot move the level
_FEWEST_READ, _MOST_READ, _SCORE_BINS = 100, 2000, 6  # for a text's signal


@dataclass(frozen=True)
class Summariser:
    """`agreements` is [deliveries, links]."""

    table: Binned
    periods: Periods
    agreements: Floats

    def deliveries(self) -> Iterator[Delivery]:
        for at, rows in enumerate(self.periods.rows()):
            if not len(rows):  # as where all its weights are 0
                continue
            time = float(self.periods.times[at])
            bare = Delivery(period=self.periods.names[at], time=time, rows=len(rows))
            if len(rows) < FEWEST_ROWS:
                yield bare
                continue
            present = (self.table.profiles[name] for name in self.table.codes)
            details = {
                "repeated": _repeated(self._hashes[rows]),
                "columns": {p.name: self._summary(p, rows, time) for p in present},
                "links": tuple(
                    None if np.isnan(x) else round(x, 3) for x in self.agreements[at].tolist()
                ),
            }
            yield bare.model_copy(update=details)

    @cached_property
    def _hashes(self) -> np.ndarray:
        """Without identifiers, which a second load may draw afresh, or labels, which come late."""
        names = (
            n
            for n in self.table.codes
            if n != self.table.target and self.table.profiles[n].kind != "identifier"
        )
        return row_hashes((self.table.frame[name] for name in names), len(self.table.frame))

    @cached_property
    def _values(self) -> dict[str, Floats]:
        """Numbers and dates as they are, and a code for anything else. NaN for a blank."""
        values = {}
        for name in self.table.codes:
            column = self.table.frame[name]
            if self.table.profiles[name].edges is not None:
                values[name] = as_numbers(column).clip(-LARGEST / 4, LARGEST / 4)
            else:
                values[name] = np.where(column.isna(), np.nan, pd.factorize(column)[0])
        return values

    def _summary(self, profile: Profile, rows: Ints, time: float) -> Summary:
        codes, values = self.table.codes[profile.name][rows], self._values[profile.name][rows]
        counts = tuple(np.bincount(codes, minlength=profile.bins + 2).tolist())
        if len(known := values[~np.isnan(values)]) < FEWEST_ROWS:
            return Summary(counts=counts)
        if profile.kind == "datetime":
            return Summary(counts=counts, **(_level(known - time) if self.periods.is_dated else {}))
        if not profile.has_bins:
            repeated = _repeated(known) if profile.kind == "identifier" else None
            return Summary(counts=counts, repeated=repeated)
        commonest, sizes = _commonest(known, len(known)), {}
        if profile.kind == "text":
            sizes = _level(known) | _magnitude(known)
        elif profile.span:
            stray = _commonest(strays(known, profile.span), len(known))
            sizes = _level(known) | _magnitude(known) | {"stray": stray}
        return Summary(counts=counts, commonest=commonest, r2=self._r2(profile, rows), **sizes)

    def _r2(self, profile: Profile, rows: Ints) -> float | None:
        target = self.table.target
        if target is None or target == profile.name or target not in self.table.codes:
            return None
        across, codes = self.table.profiles[target].bins + 2, self.table.codes[profile.name][rows]
        if profile.kind == "text":
            rows, codes = self._by_words(profile.name, rows)
        cells = codes.astype(int) * across + self.table.codes[target][rows]
        counts = np.bincount(cells, None, (int(codes.max(initial=0)) + 1) * across)
        labelled = counts.reshape(-1, across)[:, :-1].astype(float)
        return (
            round(generalized_r2(corrected_information(labelled)), 4)
            if labelled.sum() >= FEWEST_ROWS
            else None
        )

    def _by_words(self, name: str, rows: Ints) -> tuple[Ints, Ints]:
        """Some labelled rows, and bins of what the words of the others say of their target."""
        from kxray.models.encoders.text import TextEncoder
        from kxray.models.text.scorer import held_out_summary

        target, outcomes = self.table.profiles[str(self.table.target)], self.table.outcome()
        rows = rows[outcomes[rows] >= 0]
        if len(rows) < _FEWEST_READ:
            return rows[:0], rows[:0]
        rows = rows[np.argsort(self._hashes[rows], kind="stable")[:_MOST_READ]]
        known: Target = Numbers(name, outcomes[rows].astype(float))
        if target.labels:
            known = Classes(name, outcomes[rows], target.labels)
        texts = TextEncoder.texts_of(self.table.frame[name].iloc[rows])
        scores = held_out_summary(texts, known.responses(), np.ones(len(rows)))
        return rows, rank_bins(scores, max(target.bins, _SCORE_BINS)).codes


def _repeated(keys: np.ndarray) -> float:
    """The share that have a twin. That is all of them in a double load, however many did before."""
    return round(float(pd.Index(keys).duplicated(keep=False).mean()), 4)


def _commonest(values: Floats, among: int) -> float:
    return round(float(np.unique(values, return_counts=True)[1].max(initial=0)) / among, 4)


def strays(values: Floats, span: Span) -> Floats:
    """Those a whole span beyond it, or below 0 where none was negative, as -999 would be."""
    width = span.high - span.low
    low = span.low - width if span.low else -min(width, 50) / 100
    return np.asarray(values[(values < low) | (values > span.high + width)])


def _level(known: Floats) -> dict[str, float]:
    tame = known.clip(*np.quantile(known, [_EXTREME, 1 - _EXTREME]))
    level = float(tame.mean())
    spread = float(np.abs(tame - level).mean()) if np.ptp(tame) else 0.0
    return {"level": float(f"{level:.9g}"), "spread": float(f"{spread:.4g}")}


def _magnitude(known: Floats) -> dict[str, float]:
    sizes = np.abs(known[known != 0])
    return {"magnitude": round(float(np.log(sizes).mean()), 4)} if len(sizes) >= FEWEST_ROWS else {}
