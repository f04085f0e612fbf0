"""How a table was read where no option said, as a baseline stores it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from kxray.io.table_format import Convention


@dataclass(frozen=True)
class Precedent:
    sheet: str | None = None
    header: tuple[tuple[str, ...], ...] = ()  # its rows, if there were several
    columns: Mapping[str, tuple[Convention, ...]] = field(default_factory=dict)


NO_PRECEDENT = Precedent()
