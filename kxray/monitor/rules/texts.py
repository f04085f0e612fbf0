"""Rules for free text, which watch its lengths and how well its words predict the target."""

from dataclasses import dataclass

import numpy as np

from kxray.monitor.findings import Finding
from kxray.monitor.rules.values import r2_chart
from kxray.monitor.watched_column import COLUMNS, WatchedColumn


@dataclass(frozen=True)
class TextRuleConstants:
    """The smallest changes that count. They are judgements, which benchmarks/text.py checks."""

    length_factor: float = 1.5
    one_length_share: float = 0.15
    long_share: float = 0.1  # the share of texts that used to be longer than any is now
    r2: float = 0.05
    r2_retained: float = 0.25  # a text has lost its signal if it has at most this share left


TEXTS = TextRuleConstants()


def cut_short(column: WatchedColumn) -> Finding | None:
    """A finding if there are no long texts any more, as after truncation."""
    first_empty = int(np.flatnonzero(column.shares[-1]).max()) + 1
    if first_empty >= column.profile.bins or first_empty not in column.missing_bins:
        return None
    length = (column.profile.edges or ())[first_empty - 1]
    shares = column.shares[:, first_empty:].sum(axis=1)
    longer = column.share(f"over {length:,g} characters", shares, least=TEXTS.long_share)
    if longer.side >= 0:
        return None
    detail = (
        f"has no text over {length:,g} characters ({longer.usual_text} of rows). Check whether the "
        "texts were cut short."
    )
    size = max(longer.centre, column.distance(column.shares[-1]))
    return column.finding("shifted", detail, size, longer)


def one_length(column: WatchedColumn) -> Finding | None:
    """A finding if unusually many texts have exactly the same length."""
    least = max(TEXTS.one_length_share, COLUMNS.expected_rows / column.filled[-1])
    mode = column.share(
        "its commonest length", column.series("commonest"), least=least, lenient=True
    )
    if mode.side <= 0:
        return None
    detail = f"has texts of one and the same length in {mode.share_text}."
    return column.finding("shifted", detail, mode.change, mode)


def changed_length(column: WatchedColumn) -> Finding | None:
    """A finding if the geometric mean of the texts' lengths is outside its limits."""
    length = column.magnitude("typical length of", TEXTS.length_factor)
    if not (length and length.side):
        return None
    factor = length.value / length.centre
    detail = f"is typically {length.value_text} characters long ({length.usual_text})."
    return column.finding("shifted", detail, 1 - min(factor, 1 / factor), length)


def lost_signal(column: WatchedColumn) -> Finding | None:
    """A finding if the target's R² on this text column has fallen to 25% of the usual or less."""
    r2 = r2_chart(column, TEXTS.r2)
    if r2.side >= 0 or r2.value > TEXTS.r2_retained * r2.centre:
        return None
    target = column.comparison.base.target_name
    detail = f"explains {r2.value_text} of '{target}' ({r2.usual_text}). Check the join."
    return column.finding("lost_signal", detail, 1 - r2.value / r2.centre, r2)
