"""Delta tables are read through their log, and folders with outdated files are refused."""

import json
import sys

import pandas as pd
import pyarrow as pa
import pytest

from kxray.core import InputError, Options
from kxray.io.formats.opening import open_source
from kxray.io.table_format import TableFormat


def cells(source):
    reader = open_source(source, Options(), TableFormat())
    return pa.concat_tables(reader.batches(reader.names)).to_pydict()


def test_a_delta_table_has_only_its_current_rows(tmp_path, monkeypatch):
    deltalake = pytest.importorskip("deltalake")
    for values in ([9, 9, 9], [1, 2, 3]):
        table = pa.table({"Net.x": values, "year": [2024] * 3})
        deltalake.write_deltalake(tmp_path, table, mode="overwrite", partition_by=["year"])
    deltalake.DeltaTable(tmp_path).delete('"Net.x" = 2')
    assert cells(tmp_path) == {"Net.x": [1, 3], "year": [2024, 2024]}
    with pytest.raises(InputError, match="Name the folder that holds _delta_log"):
        cells(tmp_path / "year=2024")
    for file in tmp_path.glob("year=2024/*"):
        file.unlink()
    with pytest.raises(InputError, match="whole folder"):
        cells(tmp_path)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(InputError, match=r"pip install 'kxray\[delta\]'"):
        cells(tmp_path)


@pytest.mark.parametrize("logs, is_refused", [
    ({"_started_1": None, "_committed_2": {"added": ["part-tid-2-a"]}}, True),
    ({"_committed_2": {"added": ["part-tid-2-a"], "removed": ["part-tid-1-a"]}}, True),
    ({"_committed_1": {"added": ["part-tid-1-b"]}}, True),  # a task that was tried twice
    ({"_started_2": None, "_committed_2": {"added": ["part-tid-2-a"], "removed": ["gone"]}}, False),
])  # fmt: skip
def test_files_that_databricks_did_not_commit_are_refused(tmp_path, logs, is_refused):
    for job in (1, 2):
        pd.DataFrame({"x": [job]}).to_parquet(tmp_path / f"part-tid-{job}-a")
    for name, log in logs.items():
        (tmp_path / name).write_text(json.dumps(log) if log else "")
    if is_refused:
        with pytest.raises(InputError, match=r"never committed: 'part-tid-1-a'\."):
            cells(tmp_path)
    else:
        assert cells(tmp_path) == {"x": [1, 2]}


@pytest.mark.parametrize("mark, inner, kind", [
    ("metadata/1.metadata.json", "data/0101/0110", "Iceberg"),
    ("metadata/1.metadata.json", "data/2d3905f8/day=1", "Iceberg"),
    ("_delta_log/0.json", "Xy", "Delta"),
])  # fmt: skip
def test_a_hashed_folder_of_a_table_is_refused(tmp_path, mark, inner, kind):
    for folder in ((tmp_path / mark).parent, tmp_path / inner):
        folder.mkdir(parents=True)
    (tmp_path / mark).write_text("{}")
    pd.DataFrame({"x": [1]}).to_parquet(tmp_path / inner / "0.parquet")
    with pytest.raises(InputError, match=kind):
        cells(tmp_path / inner)
