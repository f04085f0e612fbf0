"""DataFrames of a result's figures, for `to_frame`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from kxray.reporting.gates.paths import format_path, is_estimate, leaves
from kxray.reporting.result import plain


def _flattened(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A record's columns and values. An estimate gives NAME, NAME_low and NAME_high."""
    if is_estimate(record):
        names = [prefix, f"{prefix}_low", f"{prefix}_high"] if prefix else record
        yield from zip(names, record.values(), strict=True)
    elif isinstance(record, dict):
        for key, member in record.items():
            omits_key = key in ("metrics", "loss") and isinstance(member, dict)
            yield from _flattened(
                member, prefix if omits_key else f"{prefix}_{key}" if prefix else key
            )
    else:
        yield prefix or "value", record


def frame_by_key(records: Mapping[str, Any], name: str) -> pd.DataFrame:
    """A row for each record, indexed by its key. `name` names the index."""
    rows = [dict(_flattened(record)) for record in plain(records).values()]
    return pd.DataFrame(rows, pd.Index(list(records), name=name))


def frame_of(records: Sequence[Any], *index: str) -> pd.DataFrame:
    """A row for each record, indexed by the fields that `index` names."""
    frame = pd.DataFrame([dict(_flattened(record)) for record in plain(records)])
    return frame.set_index(list(index)) if records and index else frame


def frame_by_path(figures: Mapping[str, Any]) -> pd.DataFrame:
    """A row for each figure of a result in its JSON form, by the path that --require takes."""
    return frame_by_key({format_path(path): leaf for path, leaf in leaves(figures)}, "path")
