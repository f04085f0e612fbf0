"""Columns that have gone, changed type or appeared."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

import pandas as pd

from kxray.core import Kind, Options
from kxray.data.dataset import RawTable
from kxray.monitor.findings import Finding
from kxray.monitor.profiles import bin_codes
from kxray.monitor.record import Baseline, ColumnProfile
from kxray.monitor.table import as_kind, input_names

_CONTENTS = {"f": "numbers", "M": "dates"}
_EXPECTED = {"numeric": "numbers", "datetime": "dates", "categorical": "labels"}


def missing_columns(names: Sequence[str], base: Baseline, table: RawTable) -> Iterator[Finding]:
    known = {*base.profiles, *base.ignored}
    unknown = {name.casefold(): name for name in table.frame.columns if name not in known}
    for name in names:
        if name not in table.frame:
            nearest = get_close_matches(name.casefold(), unknown, n=1)
            hint = f" Is it now called '{unknown[nearest[0]]}'?" if nearest else ""
            yield Finding("missing_column", (name,), f"'{name}' is missing.{hint}", 1.0, None)


def retyped_columns(profiles: Sequence[ColumnProfile], table: RawTable) -> Iterator[Finding]:
    for profile in profiles:
        if profile.name in table.frame and _is_retyped(profile, table):
            yield retyped(profile.name, profile.kind, table)


def retyped(name: str, kind: Kind, table: RawTable) -> Finding:
    was, now = _EXPECTED[kind], _CONTENTS.get(table.frame[name].dtype.kind, "text")
    message = f"'{name}' held {was} and now holds {now}, such as '{_example(table, name)}'."
    return Finding("retyped_column", (name,), message, 1.0, None)


def new_inputs(base: Baseline, table: RawTable, options: Options) -> dict[str, Kind]:
    """Columns that would be inputs now, and were absent, empty or constant in the baseline."""
    known = {*base.ignored, *(n for n, p in base.profiles.items() if p.kind != "constant")}
    kinds = {c.name: c.kind for c in table.summary.columns if c.kind in ("numeric", "categorical")}
    return {name: kinds[name] for name in input_names(list(kinds), options) if name not in known}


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
    """A cell that is not a number, if there is one."""
    cells = table.text[name].dropna()
    words = cells[pd.to_numeric(cells, errors="coerce").isna()]
    return str((words if len(words) else cells).iloc[0])[:40]
