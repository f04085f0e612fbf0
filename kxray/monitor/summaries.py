"""Computes the summary statistics that a baseline stores of a table, or of each delivery."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kxray.core import Floats, Ints
from kxray.data.outcomes import Classes, Numbers, Target
from kxray.monitor.feed.periods import Periods
from kxray.monitor.profiles import FEWEST_ROWS, as_numbers, label_codes
from kxray.monitor.record import (
    LARGEST,
    PERIODS_WITH_REGULAR_COUNTS,
    ColumnProfile,
    ColumnStatistics,
    Delivery,
    Span,
)
from kxray.monitor.relations import BinnedTable
from kxray.stats.binning import rank_bins
from kxray.stats.hashing import row_hashes
from kxray.stats.homogeneity import corrected_information
from kxray.stats.information import generalized_r2


@dataclass(frozen=True)
class DeliveryStatisticConstants:
    """Constants set by judgement."""

    winsorized_share: float = 0.025  # at each end
    fewest_distinct_rows: int = 10  # ten counts are all even by chance with probability 0.001
    fewest_text_rows: int = 100  # labelled rows, to measure a text's R²
    most_text_rows: int = 2000
    text_score_bins: int = 6


STATISTICS = DeliveryStatisticConstants()


def table_summary(table: BinnedTable) -> Delivery:
    """The statistics of a whole table, as one delivery without a date."""
    whole = Periods("label", ("",), np.zeros(1), np.zeros(len(table.frame), int))
    (summary,) = DeliverySummariser(table, whole, np.zeros((1, 0))).deliveries()
    columns = {n: s.model_copy(update={"total": None}) for n, s in summary.columns.items()}
    return summary.model_copy(update={"columns": columns})


@dataclass(frozen=True)
class DeliverySummariser:
    """Computes the summary statistics of each delivery, which is the table's rows of one period.

    `agreements` has a row for each delivery and a column for each monitored pair of columns (a
    `Link`). It holds the strength of that pair's association in that delivery.
    """

    table: BinnedTable
    periods: Periods
    agreements: Floats

    def deliveries(self) -> Iterator[Delivery]:
        for at, rows in enumerate(self.periods.rows()):
            if not len(rows):  # this happens if all of a period's weights are 0
                continue
            time = float(self.periods.times[at])
            delivery = Delivery(period=self.periods.names[at], time=time, rows=len(rows))
            if len(rows) < FEWEST_ROWS:
                yield delivery
                continue
            present = (self.table.profiles[name] for name in self.table.codes)
            columns = {profile.name: self._summary(profile, rows, time) for profile in present}
            if at >= len(self.periods.names) - PERIODS_WITH_REGULAR_COUNTS:
                columns |= {n: self._with_regular(columns[n], n, rows) for n in self._regular_codes}
            details = {
                "repeated": _repeated(self._hashes[rows]),
                "multiplicity": _multiplicity(self._hashes[rows]),
                "columns": columns,
                "links": tuple(
                    None if np.isnan(x) else round(x, 3) for x in self.agreements[at].tolist()
                ),
            }
            yield delivery.model_copy(update=details)

    @cached_property
    def _hashes(self) -> np.ndarray:
        """Each row's hash, without identifiers (a reload may change them) or the target."""
        names = (
            n
            for n in self.table.codes
            if n != self.table.target and self.table.profiles[n].kind != "identifier"
        )
        return row_hashes((self.table.frame[name] for name in names), len(self.table.frame))

    @cached_property
    def _values(self) -> dict[str, Floats]:
        """Each column as floats, with NaN for a blank. Labels and identifiers become codes."""
        values = {}
        for name in self.table.codes:
            column = self.table.frame[name]
            if self.table.profiles[name].edges is not None:
                values[name] = as_numbers(column).clip(-LARGEST / 4, LARGEST / 4)
            else:
                values[name] = np.where(column.isna(), np.nan, pd.factorize(column)[0])
        return values

    @cached_property
    def _regular_codes(self) -> dict[str, Ints]:
        labels = {name: self.table.profiles[name].regular_labels for name in self.table.codes}
        return {n: label_codes(x, self.table.frame[n]) for n, x in labels.items() if x}

    def _with_regular(self, summary: ColumnStatistics, name: str, rows: Ints) -> ColumnStatistics:
        size = len(self.table.profiles[name].regular_labels)
        counts = np.bincount(self._regular_codes[name][rows], minlength=size)[:size]
        return summary.model_copy(update={"regular_counts": tuple(counts.tolist())})

    def _summary(self, profile: ColumnProfile, rows: Ints, time: float) -> ColumnStatistics:
        codes, values = self.table.codes[profile.name][rows], self._values[profile.name][rows]
        counts = tuple(np.bincount(codes, minlength=profile.bins + 2).tolist())
        if len(known := values[~np.isnan(values)]) < FEWEST_ROWS:
            return ColumnStatistics(counts=counts)
        if profile.personal:
            commonest = _modal_share(known, len(known))
            return ColumnStatistics(counts=counts, repeated=_repeated(known), commonest=commonest)
        if profile.kind == "datetime":
            days: dict[str, Any] = _mean_and_spread(known - time) if self.periods.is_dated else {}
            return ColumnStatistics(counts=counts, **days)
        if not profile.has_bins:
            repeated = _repeated(known) if profile.kind == "identifier" else None
            return ColumnStatistics(counts=counts, repeated=repeated)
        commonest, sizes = _modal_share(known, len(known)), dict[str, Any]()
        if profile.kind == "text":
            sizes = _mean_and_spread(known) | _magnitude(known)
        elif profile.span:
            sizes = _mean_and_spread(known) | _magnitude(known) | _range(known, profile.span)
            rare = known[~np.isin(known, profile.common_values)]
            sizes["commonest_rare"] = _modal_share(rare, len(known))
            sizes["total"] = float(f"{known.sum().clip(-LARGEST, LARGEST):.12g}")
        r2 = self._r2(profile, rows)
        return ColumnStatistics(counts=counts, commonest=commonest, r2=r2, **sizes)

    def _r2(self, profile: ColumnProfile, rows: Ints) -> float | None:
        """The generalized R² of the binned target on one binned column, in these rows.

        It is None if there is no target, if the column is the target, or if too few rows have a
        known target.
        """
        target = self.table.target
        if target is None or target == profile.name or target not in self.table.codes:
            return None
        across, codes = self.table.profiles[target].bins + 2, self.table.codes[profile.name][rows]
        if profile.kind == "text":
            rows, codes = self._text_score_bins(profile.name, rows)
        cells = codes.astype(int) * across + self.table.codes[target][rows]
        counts = np.bincount(cells, None, (int(codes.max(initial=0)) + 1) * across)
        labelled = counts.reshape(-1, across)[:, :-1].astype(float)
        if labelled.sum() < FEWEST_ROWS:
            return None
        return round(generalized_r2(corrected_information(labelled)), 4)

    def _text_score_bins(self, name: str, rows: Ints) -> tuple[Ints, Ints]:
        """The positions of a sample of `rows`, and a bin for each that stands for its text.

        The bins are quantile bins of a cross-fitted prediction of the target from the text column
        `name`. Only rows with a known target are sampled. If they are too few, both arrays are
        empty.
        """
        from kxray.models.encoders.text import TextEncoder
        from kxray.models.text.scorer import held_out_summary

        target, outcomes = self.table.profiles[str(self.table.target)], self.table.outcome()
        rows = rows[outcomes[rows] >= 0]
        if len(rows) < STATISTICS.fewest_text_rows:
            return rows[:0], rows[:0]
        rows = rows[np.argsort(self._hashes[rows], kind="stable")[: STATISTICS.most_text_rows]]
        binned_target: Target = Numbers(name, outcomes[rows].astype(float))
        if target.labels:
            binned_target = Classes(name, outcomes[rows], target.labels)
        texts = TextEncoder.texts_of(self.table.frame[name].iloc[rows])
        scores = held_out_summary(texts, binned_target.responses(), np.ones(len(rows)))
        return rows, rank_bins(scores, max(target.bins, STATISTICS.text_score_bins)).codes


def _repeated(keys: np.ndarray) -> float:
    """The share of entries whose value occurs more than once, which is 1 after a double load."""
    return round(float(pd.Index(keys).duplicated(keep=False).mean()), 4)


def _multiplicity(hashes: np.ndarray) -> int | None:
    """The greatest common divisor of the distinct rows' counts, which is 2 after a double load."""
    counts = np.unique(hashes, return_counts=True)[1]
    divisor = int(np.gcd.reduce(counts))
    return divisor if divisor == 1 or len(counts) >= STATISTICS.fewest_distinct_rows else None


def _range(known: Floats, span: Span) -> dict[str, float]:
    low, high = float(known.min()), float(known.max())
    return {
        "minimum": -_rounded_up(-low, high - low) + 0.0,
        "maximum": _rounded_up(high, high - low),
        "outside": round(float(np.mean((known < span.low) | (known > span.high))), 4),
        "stray": _modal_share(outlying_values(known, span), len(known)),
    }


def _rounded_up(extreme: float, width: float) -> float:
    """`extreme` rounded up at the second significant digit of |extreme| or `width`, the smaller.

    For example, 1234 becomes 1300 if `width` is 5000, and 1240 if it is 500. A `width` of 0 is
    ignored.
    """
    if (size := min(abs(extreme), width or math.inf)) < 1 / LARGEST:
        return extreme
    step = 10.0 ** (math.floor(math.log10(size)) - 1)
    return float(f"{math.ceil(extreme / step - 1e-9) * step:.15g}")


def _modal_share(values: Floats, among: int) -> float:
    """The count of the commonest value divided by `among`, rounded to four decimals.

    It is 1 only if the count equals `among`, and is otherwise at most 0.9999.
    """
    count = int(np.unique(values, return_counts=True)[1].max(initial=0))
    return min(round(count / among, 4), 0.9999) if count < among else 1.0


def outlying_values(values: Floats, span: Span) -> Floats:
    """The values far outside the usual range, as a missing-value code such as -999 is.

    They lie beyond it by more than its width, or are negative although the range starts at 0.
    """
    width = span.high - span.low
    low = span.low - width if span.low else -min(width, 50) / 100
    return np.asarray(values[(values < low) | (values > span.high + width)])


def _mean_and_spread(known: Floats) -> dict[str, float]:
    """The mean ("level") and the mean absolute deviation ("spread") of the winsorized values."""
    share = STATISTICS.winsorized_share
    winsorized = known.clip(*np.quantile(known, [share, 1 - share]))
    level = float(winsorized.mean())
    spread = float(np.abs(winsorized - level).mean()) if np.ptp(winsorized) else 0.0
    return {"level": float(f"{level:.9g}"), "spread": float(f"{spread:.4g}")}


def _magnitude(known: Floats) -> dict[str, float]:
    sizes = np.abs(known[known != 0])
    return {"magnitude": round(float(np.log(sizes).mean()), 4)} if len(sizes) >= FEWEST_ROWS else {}
