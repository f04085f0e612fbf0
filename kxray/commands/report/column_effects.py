"""How the target's mean varies along single columns, and the patterns that suggest a leak."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from kxray.core import Bools, Estimate, Floats, Ints
from kxray.data.dataset import Dataset
from kxray.data.outcomes import Target
from kxray.io.cells.labels import number_to_label
from kxray.io.personal.record import current_record
from kxray.stats.binning import dense_codes, rank_bins
from kxray.stats.rates import average, rate
from kxray.stats.sampling import Sampling


@dataclass(frozen=True)
class EffectRules:
    """Thresholds for binning a column in its chart and for flagging a leak, set by judgement."""

    ranges: int = 6  # into which a number or a date is cut
    most_labels: int = 8  # rarer labels are pooled. A number with this few values has labels
    least_rows: int = 10  # for a label to be drawn by itself
    # Blanks are pointed out if they account for this share of what the column explains.
    least_share_from_blanks: float = 1 / 3
    # A label is pointed out if at least `least_purity` of its rows have one outcome, if the other
    # rows have another outcome `least_contrast` times as often as that allows, and if a binomial
    # test rejects chance at `p_value`, after Bonferroni's correction for the number of labels.
    least_purity: float = 0.98
    least_contrast: float = 5.0
    p_value: float = 0.001


EFFECTS = EffectRules()


@dataclass(frozen=True)
class Level:
    """The target's mean in the rows that have one label, one range of values, or a blank."""

    name: str
    mean: Estimate


@dataclass(frozen=True)
class BlankEffect:
    """The target's mean where a column is blank and where it is filled."""

    rows: int  # that are blank
    when_blank: float
    when_filled: float
    is_most: bool  # whether blanks account for most of the variance that the column explains


@dataclass(frozen=True)
class PureLabel:
    """A value of an input column, `label`, whose rows nearly all have the same target `outcome`.

    `share` is the proportion of that outcome in those rows, and `elsewhere` in all other rows.
    """

    label: str
    rows: int
    outcome: str
    share: float
    elsewhere: float


@dataclass(frozen=True)
class ColumnEffect:
    """The target's mean at each level of one column, and `overall`, not adjusted for other columns.

    For a categorical target, the mean is the proportion of rows in `shown_class`.
    """

    column: str
    shown_class: str | None
    overall: float
    levels: tuple[Level, ...]
    blanks: BlankEffect | None
    pure_labels: tuple[PureLabel, ...]  # the one with most rows first


def column_effects(
    dataset: Dataset, names: Sequence[str], confidence: float
) -> tuple[ColumnEffect, ...]:
    """For each named input, the target's mean at each of its levels, over all rows of `dataset`."""
    assert dataset.target
    sampling = Sampling(len(dataset.inputs), dataset.weights, dataset.groups, confidence)
    # The values of free text and of personal data are not shown, but their blanks are.
    hidden = current_record().personal | {n for n, kind in dataset.kinds.items() if kind == "text"}
    return tuple(
        _effect(dataset.inputs[name], dataset.target, sampling, name in hidden) for name in names
    )


def _effect(column: pd.Series, target: Target, sampling: Sampling, is_hidden: bool) -> ColumnEffect:
    is_blank, has_labels = column.isna().to_numpy(), _has_labels(column)
    codes, names = _by_label(column) if has_labels else _by_range(column)
    codes, names = np.where(is_blank, len(names), codes), [*names, "(blank)"]
    values, shown_class = _plotted_values(target, codes, sampling)

    def mean(rows: Bools) -> Estimate | None:
        if shown_class is not None:
            return rate(values > 0, sampling, among=rows)
        return average(values[rows], sampling.take(rows)) if rows.any() else None

    means = () if is_hidden else ((name, mean(codes == at)) for at, name in enumerate(names))
    pure = _pure_labels(column, target, sampling) if has_labels and not is_hidden else ()
    return ColumnEffect(
        column=str(column.name),
        shown_class=shown_class,
        overall=sampling.mean(values).value,
        levels=tuple(Level(name, estimate) for name, estimate in means if estimate),
        blanks=_blank_effect(
            int(is_blank.sum()),
            mean(is_blank),
            mean(~is_blank),
            _between_variance(values, 1 * is_blank, sampling)
            / (_between_variance(values, codes, sampling) or 1),
        ),
        pure_labels=tuple(sorted(pure, key=lambda each: -each.rows)),
    )


def _has_labels(column: pd.Series) -> bool:
    is_few_numbers = column.dtype.kind == "f" and column.nunique() <= EFFECTS.most_labels
    return isinstance(column.dtype, pd.CategoricalDtype) or is_few_numbers


def _as_label(value: str | float) -> str:
    return value if isinstance(value, str) else number_to_label(value)


def _by_label(column: pd.Series) -> tuple[Ints, list[str]]:
    """A code for each row and a name for each code, with the rarer labels pooled in the last."""
    counts = column.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    kept = sorted(counts[counts >= EFFECTS.least_rows].index[: EFFECTS.most_labels])
    codes = pd.Index(kept, dtype=object).get_indexer(pd.Index(column.astype(object)))
    return np.where(codes < 0, len(kept), codes), [*map(_as_label, kept), "(all others)"]


def _by_range(column: pd.Series) -> tuple[Ints, list[str]]:
    """A code for each row and a name for each code, in ranges of about equal frequency."""
    bins = rank_bins(column.rank(method="dense").to_numpy(), EFFECTS.ranges)
    ends = column.groupby(bins.codes).agg(["min", "max"]).to_numpy()[: bins.ordered]
    for digits in range(3, 13):  # as few as tell the ranges apart
        texts = [[_range_end(end, digits) for end in pair] for pair in ends]
        if len({low for low, _ in texts}) == len(texts):
            break
    return bins.codes, [" to ".join(dict.fromkeys(pair)) for pair in texts]


def _range_end(value: float | np.datetime64, digits: int) -> str:
    if not isinstance(value, float | np.floating):
        return f"{pd.Timestamp(value):{'%Y-%m-%d' if digits == 3 else '%Y-%m-%d %H:%M'}}"
    if not 10**digits <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.0f}"  # a year has no comma


def _plotted_values(target: Target, codes: Ints, sampling: Sampling) -> tuple[Floats, str | None]:
    """The target as numbers, and for classes the class that they indicate.

    That is the positive class or, of more than two, the one whose share varies most over `codes`.
    """
    if not target.class_count:
        return target.outcomes.astype(float), None
    shown = target.positive
    if shown is None:
        shown = max(
            range(target.class_count),
            key=lambda at: _between_variance(1.0 * (target.outcomes == at), codes, sampling),
        )
    return 1.0 * (target.outcomes == shown), target.labels[shown]


def _between_variance(values: Floats, codes: Ints, sampling: Sampling) -> float:
    """The weighted variance of the group means, in units of the largest squared value."""
    shares = sampling.shares
    sums = np.bincount(codes, shares * (values - shares @ values)) / (np.abs(values).max() or 1)
    return float(np.sum(sums**2 / np.bincount(codes, shares).clip(1e-300)))


def _blank_effect(
    rows: int, blank: Estimate | None, filled: Estimate | None, share_explained: float
) -> BlankEffect | None:
    """The target's means where a column is blank and filled, if they differ notably, or else None.

    Their intervals must not overlap, and `share_explained` must be at least a third. That is the
    part of the variance explained by the column that is due to whether it is blank.
    """
    if not (blank and filled) or share_explained < EFFECTS.least_share_from_blanks:
        return None
    if blank.low <= filled.high and filled.low <= blank.high:
        return None
    return BlankEffect(rows, blank.value, filled.value, is_most=share_explained > 0.5)


def _pure_labels(column: pd.Series, target: Target, sampling: Sampling) -> Iterator[PureLabel]:
    """The labels whose rows nearly all have the same class, or the same number."""
    codes, labels = pd.factorize(column, sort=True)
    outcomes, sizes = dense_codes(target.outcomes), np.bincount(codes + 1)[1:]
    pairs = pd.DataFrame({"label": codes, "outcome": outcomes})[codes >= 0].value_counts()
    for code, outcome, count in pairs[pairs >= EFFECTS.least_rows].reset_index().to_numpy():
        if count < EFFECTS.least_purity * sizes[code]:
            continue
        has_label, has_outcome = codes == code, outcomes == outcome
        here, there = (rate(has_outcome, sampling, among=side) for side in (has_label, ~has_label))
        if not (here and there):
            continue
        units = round(sampling.take(has_label).effective_units)
        p_value = special.bdtrc(int(here.value * units) - 1, units, there.value) * len(labels)
        is_contrast = 1 - there.value >= EFFECTS.least_contrast * (1 - EFFECTS.least_purity)
        if here.value >= EFFECTS.least_purity and is_contrast and p_value < EFFECTS.p_value:
            value = target.outcomes[has_outcome][0]
            name = target.labels[value] if target.class_count else number_to_label(value)
            yield PureLabel(
                _as_label(labels.tolist()[code]), int(sizes[code]), name, here.value, there.value
            )
