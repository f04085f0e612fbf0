"""A reason for `check` to fail."""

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
    """A statistic's value in this delivery, and in the latest `periods` of the history.

    Most comparable deliveries lie from `low` to `high`. The control `limits` are wider.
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
    """A fault. `size` is from 0 to 1. `p_value` allows for multiple tests, or is None.

    `echo_of` is the position of an earlier finding that probably caused this one. `rows` are the
    first offending rows, if the rule is about rows, numbered from 1 among the file's data rows.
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
    return {name for finding in findings for name in finding.columns}
