"""Columns from featuretools: its default primitives at depth 2, as of each row's cutoff.

It needs pandas 2, so this file also runs as a script in a Python of its own, without kxray.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd
from pyarrow import parquet

from benchmarks.meter import ONE_THREAD


def synthesized_columns(python, task, rows):
    """The columns for these rows, and their CPU seconds without imports or files."""
    with tempfile.TemporaryDirectory() as folder:
        rows[[task.key, "cutoff"]].to_parquet(Path(folder, "rows.parquet"))
        layout = {}
        for name, table in task.tables.items():
            table.rows.to_parquet(Path(folder, f"{name}.parquet"), index=False)
            layout[name] = table.key, table.time, table.describes
        command = [python, "-m", __name__, folder, json.dumps(layout)]
        seconds = float(subprocess.check_output(command, env=os.environ | ONE_THREAD))
        return pd.read_parquet(Path(folder, "columns.parquet")), seconds


def _synthesize(featuretools, rows, tables, layout):
    key = rows.columns[0]
    entities = rows[[key]].drop_duplicates()
    for name, (_, when, describes) in layout.items():
        if not (when or describes):
            entities = entities.merge(tables[name], on=key, how="left")
    database = featuretools.EntitySet()
    database.add_dataframe(entities, "entities", index=key)
    for name, (own_key, when, describes) in layout.items():
        if when:
            database.add_dataframe(tables[name], name, "event_id", make_index=True, time_index=when)
            database.add_relationship("entities", key, name, own_key)
        elif describes:
            database.add_dataframe(tables[name], name, index=own_key)
            database.add_relationship(name, own_key, describes, own_key)
    columns, _ = featuretools.dfs(
        entityset=database,
        target_dataframe_name="entities",
        cutoff_time=rows.drop_duplicates().rename(columns={"cutoff": "time"}),
        cutoff_time_in_index=True,
        include_cutoff_time=False,
        max_depth=2,
    )
    return columns.reindex(pd.MultiIndex.from_frame(rows)).reset_index(drop=True)


def _run(folder, layout):
    warnings.simplefilter("ignore")
    import featuretools

    def read(name):
        return parquet.read_table(folder / f"{name}.parquet").to_pandas(ignore_metadata=True)

    rows, tables = read("rows"), {name: read(name) for name in layout}
    started = time.process_time()
    columns = _synthesize(featuretools, rows, tables, layout)
    print(time.process_time() - started)
    columns.to_parquet(folder / "columns.parquet")


if __name__ == "__main__":
    _run(Path(sys.argv[1]), json.loads(sys.argv[2]))
