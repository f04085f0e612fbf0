"""A result's main figures as a DataFrame."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pandas as pd

from kxray.core import Result
from kxray.core.result import plain
from kxray.gates.paths import is_estimate, leaves, spell

Figures = dict[str, Any]


def main_table(result: Result) -> pd.DataFrame:
    figures = plain(result) | {"input": plain(result.run.input)}
    return _TABLES.get(result.run.command, _every_figure)(figures)


def _flat(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A record that is one estimate has the columns value, low and high."""
    if is_estimate(record):
        names = [prefix, f"{prefix}_low", f"{prefix}_high"] if prefix else record
        yield from zip(names, record.values(), strict=True)
    elif isinstance(record, dict):
        for key, member in record.items():
            is_plain = key in ("metrics", "loss") and isinstance(member, dict)
            yield from _flat(member, prefix if is_plain else f"{prefix}_{key}" if prefix else key)
    else:
        yield prefix or "value", record


def _keyed(records: Mapping[str, Any], name: str) -> pd.DataFrame:
    rows = [dict(_flat(record)) for record in records.values()]
    return pd.DataFrame(rows, pd.Index(list(records), name=name))


def _listed(records: list[Figures], *index: str) -> pd.DataFrame:
    frame = pd.DataFrame([dict(_flat(record)) for record in records])
    return frame.set_index(list(index)) if records and index else frame


def _selection(figures: Figures) -> pd.DataFrame:
    return _listed(figures["steps"] if "stop" in figures else figures["univariate"], "column")


def _groups(figures: Figures) -> pd.DataFrame:
    tables = [_keyed(own["groups"], "group") for own in figures["attributes"].values()]
    return pd.concat(tables, keys=list(figures["attributes"]), names=["attribute"])


def _every_figure(figures: Figures) -> pd.DataFrame:
    """By the paths that --require takes."""
    return _keyed(
        {spell(path): leaf for path, leaf in leaves(figures) if path[0] != "input"}, "path"
    )


_TABLES: dict[str, Callable[[Figures], pd.DataFrame]] = {
    "inspect": lambda own: _listed(own["input"]["columns"], "name"),
    "achievable": lambda own: _keyed(own["metrics"], "metric"),
    "select": _selection,
    "explain": _selection,
    "scenario": lambda own: pd.DataFrame(own["rows"], columns=own["columns"]),
    "suboptimality": lambda own: _keyed(own["metrics"], "metric"),
    "bias": _groups,
    "evaluate": lambda own: _keyed(own["metrics"] | own["loss"], "metric"),
    "crossval": lambda own: _keyed(own["learners"], "learner"),
    "compare": lambda own: _listed(own["pairs"], "a", "b"),
    "rank": lambda own: pd.DataFrame({n: own[f"{n}s"] for n in ("average_rank", "median_score")}),
    "baseline": lambda own: _listed(own["columns"], "column"),
    "check": lambda own: _listed(own["findings"]),
    "batch": lambda own: _listed([job | {"report": None} for job in own["jobs"]]).drop(
        columns="report"
    ),
}
