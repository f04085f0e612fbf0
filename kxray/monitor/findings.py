"""A finding, which is a reason for `check` to fail a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

FindingCode = Literal[
    "missing_column", "retyped_column", "emptied_column", "constant_column", "changed_unit",
    "out_of_range", "new_codes", "swapped_codes", "new_class", "missing_class", "lost_signal",
    "gained_signal", "reversed", "changed_relation", "broken_link", "row_count", "duplicate_rows",
    "stale", "missing_category", "shifted", "changed_total", "future_period",
    "broken_rule", "duplicate_key", "unknown_reference", "missing_keys", "changed_key",
]  # fmt: skip
MOST_LISTED_ROWS = 20


@dataclass(frozen=True)
class Trace:
    """The data for drawing the control chart of one statistic, such as a column's mean.

    `value` is the statistic in the checked table, and `history` has its value in each of the past
    `periods`. `low` to `high` is its usual range: the expected value, plus or minus the usual
    deviation from it. `limits` are the lower and upper control limits.
    """

    label: str
    is_share: bool
    value: float
    low: float
    high: float
    limits: tuple[float, float]
    periods: tuple[str, ...]
    history: tuple[float, ...]


@dataclass(frozen=True)
class Finding:
    """A fault that `check` has found in `columns`, or in the whole table if none is named.

    `size` is the fault's severity from 0 to 1, which is compared with --tolerance. `p_value` is
    corrected for multiple tests, and is None if no significance test was made. `echo_of` is the
    index, in the list of findings, of an earlier one that probably caused this one. If single rows
    are at fault, `rows` has the first few row numbers, counted from 1 without the header.
    """

    code: FindingCode
    columns: tuple[str, ...]
    message: str
    size: float
    p_value: float | None
    trace: Trace | None = None
    echo_of: int | None = None
    rows: tuple[int, ...] | None = None


def named_in(findings: Sequence[Finding]) -> set[str]:
    """The names of all the columns that these findings are about."""
    return {name for finding in findings for name in finding.columns}
