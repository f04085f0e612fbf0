"""Turns a log of events into a prediction task: what each key did after each cutoff."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from kxray.commands.outcomes.options import COMMAND, OutcomesOptions
from kxray.commands.outcomes.result import CutoffSummary, OutcomesResult
from kxray.commands.saving import formula_warnings
from kxray.core import Floats, InputError, InputSummary, Notice, Role, listed
from kxray.data.dataset import Source
from kxray.data.roles import OUTCOME_COLUMNS, OUTCOME_END, OUTCOME_SUM
from kxray.io.names import find_column, match_columns
from kxray.io.rows import OpenSource
from kxray.related.coverage import TimeScale, covered_cutoffs
from kxray.related.database import Connection, Database
from kxray.related.links import has_event_time_name
from kxray.related.sources import LinkedSource
from kxray.related.store import Store
from kxray.related.totals import exact_sum, exact_sum_unit
from kxray.reporting.result import Run

_MOST_CELLS = 20_000_000
_LOG = "log"  # the log's name in the store


def run(source: Source, options: OutcomesOptions) -> OutcomesResult:
    """Make a prediction task from a log with a row for each event.

    `on` names the key and `when` the times. For each cutoff and each key seen before it, the task
    has the number of `events` in the window of length `within` that starts at the cutoff, and the
    totals of the columns in `sum`. `to_frame()` gives the task.
    """
    opened = OpenSource(source, replace(options, on=()))
    keys = match_columns(options.on, opened.names, "--on")
    summed = match_columns(options.sum, opened.names, "--sum")
    when = options.when and find_column(options.when, opened.names, "--when")
    log = LinkedSource.of(
        opened, [*dict.fromkeys([*keys, *summed, when])] if when else opened.names
    )
    when = when or _only_time_column(log, keys)
    time_format = log.time_format(when, "--when")
    names = (*keys, *OUTCOME_COLUMNS, *(OUTCOME_SUM + name for name in summed))
    _check_columns(log, names, summed)
    store = Store(log, {_LOG: log})
    with Database(options).connected() as connection:
        store.load(connection, _LOG, keys, summed, (when, time_format))
        scale = TimeScale.of(store.times[_LOG], str(options.within))
        within = scale.length(str(options.within), "--within")
        step = scale.length(options.step, "--step") if options.step else within
        events = _Events(connection, store, keys, summed, scale)
        cutoffs, warnings = covered_cutoffs(connection, "events", within, step, scale)
        cutoffs = cutoffs[-(options.cutoffs or 0) :]
        table = events.task(cutoffs, within).set_axis(names, axis=1)
    if step < within:
        table[OUTCOME_END] = table["cutoff"].map({at: scale.as_text(at + within) for at in cutoffs})
    table["cutoff"] = table["cutoff"].map({at: scale.as_text(at) for at in cutoffs})
    by_cutoff = table.groupby("cutoff", sort=False)["events"].agg(["size", np.count_nonzero])
    warnings += log.warnings([*summed, when])
    if blank := log.sample.rows.matching - events.count:
        message = f"Left out {blank:,} rows of the log, with a blank in {listed([*keys, when])}."
        warnings.append(Notice("blank_time", (*keys, when), message))
    if not options.exact:
        warnings += formula_warnings(keys, [table[key].unique() for key in keys], "link the keys")
    roles: dict[str, Role] = {
        **dict.fromkeys(summed, "target"),
        **dict.fromkeys(keys, "key"),
        when: "time",
    }
    return OutcomesResult(
        run=Run(COMMAND.name, options, _summary(log, roles, events.count), tuple(warnings)),
        columns=tuple(table.columns),
        rows=len(table),
        cutoffs=tuple(CutoffSummary(*row) for row in by_cutoff.itertuples()),
        _table=table,
        _has_dates=time_format.is_date,
    )


class _Events:
    """The log's rows that have both a key and a time, held in a temporary SQL view, `events`."""

    def __init__(
        self,
        connection: Connection,
        store: Store,
        keys: Sequence[str],
        summed: Sequence[str],
        scale: TimeScale,
    ) -> None:
        self._connection, self._keys = connection, [store.key_name(_LOG, key) for key in keys]
        self._summed = [store.value_name(_LOG, name) for name in summed]
        filled = " AND ".join(f"{name} IS NOT NULL" for name in (*self._keys, "moment"))
        connection.run(
            f"""CREATE TEMP VIEW events AS SELECT * REPLACE ({scale.sql} AS moment)
                FROM {store.table(_LOG)} WHERE {filled}"""
        )
        (self.count,) = connection.row("SELECT count(*) FROM events")
        if not self.count:
            raise InputError(f"No row has both a time and a value in {listed(keys)}. Check --on.")

    def task(self, cutoffs: Floats, within: float) -> pd.DataFrame:
        """A table with a row for each cutoff and each key seen before it, sorted by cutoff and key.

        It has the key columns, the cutoff, and the number of the key's events and the total of each
        summed column in the window [cutoff, cutoff + `within`).
        """
        query, keys = self._connection, ", ".join(self._keys)
        query.show("cutoffs", pa.table({"cutoff": cutoffs, "until": cutoffs + within}))
        query.run(
            f"CREATE TEMP TABLE seen AS SELECT {keys}, min(moment) since FROM events GROUP BY ALL"
        )
        (rows,) = query.row("SELECT count(*) FROM seen JOIN cutoffs ON since < cutoff")
        if rows * (width := len(self._keys) + 2 + len(self._summed)) > _MOST_CELLS:
            raise InputError(
                f"{len(cutoffs):,} cutoffs give {rows:,} rows of {width} columns, and a task can "
                f"have {_MOST_CELLS:,} cells. Keep the latest few with --cutoffs N, or take a "
                "longer --step."
            )
        units = [
            exact_sum_unit(query.row(f"SELECT max(abs({n})) FROM events")[0]) for n in self._summed
        ]
        sums = [
            f", {exact_sum(n, unit)} AS {n}" for n, unit in zip(self._summed, units, strict=True)
        ]
        order = ", ".join(f"TRY_CAST({key} AS BIGINT), {key}" for key in self._keys)
        table: pd.DataFrame = query.table(
            f"""SELECT {keys}, cutoff, coalesce(size, 0) AS size
                    {"".join(f", CAST(coalesce({n}, 0) AS DOUBLE) AS {n}" for n in self._summed)}
                FROM seen JOIN cutoffs ON since < cutoff
                LEFT JOIN (
                    SELECT {keys}, cutoff, count(*) AS size{"".join(sums)}
                    FROM events JOIN cutoffs ON moment >= cutoff AND moment < until GROUP BY ALL
                ) USING ({keys}, cutoff)
                ORDER BY cutoff, {order}"""
        ).to_pandas()
        for name, unit in zip(self._summed, units, strict=True):
            table[name] = _rounded(table[name].to_numpy() * unit)
        return table


def _rounded(sums: Floats) -> np.ndarray:
    """The sums as integers if all are whole, or else rounded so that 0.1 + 0.2 gives 0.3.

    The largest keeps about 14 significant digits, and the others as many decimals as it does.
    """
    if (sums == np.rint(sums)).all() and np.abs(sums).max() < 1e15:
        return sums.astype(np.int64)
    digits = 13 - int(np.log10(np.abs(sums).max()))
    return np.array([round(each, digits) + 0.0 for each in sums.tolist()])


def _only_time_column(log: LinkedSource, keys: Sequence[str]) -> str:
    """The name of the log's only date column or, failing that, the only one named like a time."""
    dates = [name for name in log.names if log.is_dates(name) and name not in keys]
    dates = dates or [name for name in log.names if has_event_time_name(name) and name not in keys]
    if len(dates) != 1:
        found = f"several columns of dates: {listed(dates)}" if dates else "no column of dates"
        raise InputError(f"The log has {found}. Name the times of its events with --when.")
    return dates[0]


def _check_columns(log: LinkedSource, names: Sequence[str], summed: Sequence[str]) -> None:
    for name in (name for name in summed if not log.column(name).is_numbers):
        raise InputError(f"--sum needs numbers, and '{name}' does not hold them.")
    for name in (name for name in names if (*names, OUTCOME_END).count(name) > 1):
        raise InputError(f"The task has a column '{name}' of its own. Rename the key.")


def _summary(log: LinkedSource, roles: dict[str, Role], rows_used: int) -> InputSummary:
    summary = log.sample.summary(rows_used)
    columns = (replace(c, role=roles.get(c.name, "ignored")) for c in summary.columns)
    return replace(summary, columns=tuple(columns))
