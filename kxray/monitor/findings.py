"""A reason for `check` to fail, and the wording that table and feed baselines share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

FindingCode = Literal[
    "missing_column", "retyped_column", "emptied_column", "constant_column", "changed_unit",
    "out_of_range", "new_codes", "swapped_codes", "new_class", "missing_class", "lost_signal",
    "gained_signal", "reversed", "changed_relation", "broken_link", "row_count", "duplicate_rows",
    "stale", "missing_category", "shifted",
]  # fmt: skip

# Maps a conversion factor to two units: multiplying by it converts the first to the second.
_UNITS = {
    1.609: ("miles", "kilometres"),
    2.205: ("kilograms", "pounds"),
    2.54: ("inches", "centimetres"),
    3.281: ("metres", "feet"),
    60: ("minutes", "seconds"),
    100: ("whole units", "cents or percent"),
    1000: ("whole units", "thousandths"),
}
_SAME_FACTOR = 0.05  # the tolerance on the log scale; tripled for factors of 10 or more
LEAST_RESIZING = 1.5  # a judgement: healthy texts change length by less than this factor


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
    """A fault. `size` is from 0 to 1. `p_value` is Holm-adjusted, or None if nothing was tested.

    `echo_of` is the position of an earlier finding that probably caused this one.
    """

    code: FindingCode
    columns: tuple[str, ...]
    message: str
    size: float
    p_value: float | None
    trace: Trace | None = None
    echo_of: int | None = None


def named_in(findings: Sequence[Finding]) -> set[str]:
    return {name for finding in findings for name in finding.columns}


def likely_resizing(factor: float) -> str:
    """The cause to suggest for texts that are `factor` times as long as they were."""
    return "markup or a footer added?" if factor > 1 else "cut short, or another field?"


def likely_unit(factor: float) -> str:
    """The cause to suggest for numbers that are `factor` times what they were."""
    for known, units in _UNITS.items():
        if abs(abs(math.log(factor)) - math.log(known)) < _SAME_FACTOR * (1 if known < 10 else 3):
            old, new = units if factor > 1 else units[::-1]
            return f"a changed unit, such as {new} for {old}?"
    return "a changed unit?"
