"""Rules for columns that are missing or have changed type."""

from collections.abc import Iterator
from difflib import get_close_matches

import pandas as pd

from kxray.core import Kind
from kxray.data.dataset import RawTable
from kxray.monitor.checked_table import CheckedTable
from kxray.monitor.findings import Finding
from kxray.monitor.profiles import bin_codes
from kxray.monitor.record import ColumnProfile
from kxray.monitor.table import as_kind

_CONTENTS = {"f": "numbers", "M": "dates"}
_EXPECTED = {"numeric": "numbers", "datetime": "dates", "categorical": "labels"}


def missing_columns(checked: CheckedTable) -> Iterator[Finding]:
    frame, known = checked.table.frame, {*checked.base.profiles, *checked.base.ignored}
    unknown = {name.casefold(): name for name in frame.columns if name not in known}
    needed = [*(profile.name for profile in checked.inputs), *checked.design_columns.values()]
    for name in dict.fromkeys(needed):
        if name not in frame:
            nearest = get_close_matches(name.casefold(), unknown, n=1)
            hint = f" Is it now called '{unknown[nearest[0]]}'?" if nearest else ""
            yield Finding("missing_column", (name,), f"'{name}' is missing.{hint}", 1.0, None)


def retyped_columns(checked: CheckedTable) -> Iterator[Finding]:
    for profile in checked.profiles:
        if profile.name in checked.table.frame and _is_retyped(profile, checked.table):
            yield retyped(profile.name, profile.kind, checked.table)


def retyped(name: str, kind: Kind, table: RawTable) -> Finding:
    """The finding that a column is no longer of this `kind`, with an example of its cells."""
    was, now = _EXPECTED[kind], _CONTENTS.get(table.frame[name].dtype.kind, "text")
    message = f"'{name}' held {was} and now holds {now}, such as '{_example(table, name)}'."
    return Finding("retyped_column", (name,), message, 1.0, None)


def _is_retyped(profile: ColumnProfile, table: RawTable) -> bool:
    column = as_kind(table, profile.name, profile.kind)
    if column is None:
        return True
    # Codes such as 1 and 2 read as numbers, and are labels still if the baseline knows them.
    if not profile.labels or table.frame[profile.name].dtype.kind not in _CONTENTS:
        return False
    were_words = pd.to_numeric(pd.Series(profile.labels), errors="coerce").isna().all()
    all_unknown = (bin_codes(profile, column) >= profile.bins).all()
    return bool(were_words and all_unknown and column.notna().any())


def _example(table: RawTable, name: str) -> str:
    """A cell to quote in a message: the first that is not a number, or else the first of all."""
    cells = table.text[name].dropna()
    words = cells[pd.to_numeric(cells, errors="coerce").isna()]
    return str((words if len(words) else cells).iloc[0])[:40]
