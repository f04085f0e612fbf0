"""How a table was read where no option said, so that a later one can be read alike."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# A decimal mark or an order of day, month and year; digits or dates that are labels; numbers with
# flags or bounds; dashes that are zeros; Mar-12 as a month.
Convention = Literal[".", ",", "dmy", "mdy", "ymd", "labels", "marked", "dashes", "months"]


@dataclass(frozen=True)
class Precedent:
    sheet: str | None = None
    header: tuple[tuple[str, ...], ...] = ()  # its rows, if there were several
    columns: Mapping[str, tuple[Convention, ...]] = field(default_factory=dict)


NO_PRECEDENT = Precedent()
