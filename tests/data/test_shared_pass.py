"""Several datasets from one pass over a source are those that separate passes would give."""

import io

import numpy as np
import pandas as pd
import pytest

from kxray.core import Options
from kxray.data.dataset import build_dataset, load_dataset
from kxray.data.roles import ColumnRequest
from kxray.data.typed_table import plan_table
from kxray.io import samples
from kxray.io.formats.delimited import DelimitedReader
from kxray.io.rows import OpenSource
from tests.support.tables import mixed_table, saved

OPTIONS = Options(target="amount")
BY = [ColumnRequest("by", "--by", ("plan",), "protected")]


@pytest.mark.parametrize("held_cells", [1_000, 10_000_000])
def test_a_sample_and_all_rows_from_one_pass_over_a_pipe(tmp_path, monkeypatch, held_cells):
    limits = samples.ReservoirLimits(whole_table_cells=held_cells)
    monkeypatch.setattr(samples, "RESERVOIR_LIMITS", limits)
    text = mixed_table(25_000).to_csv(index=False)
    path = saved(tmp_path, text)
    separate = load_dataset(path, OPTIONS, cap=300), load_dataset(path, OPTIONS, BY)

    passes, batches = [], DelimitedReader.batches
    monkeypatch.setattr(DelimitedReader, "batches", lambda *a: passes.append(a) or batches(*a))
    monkeypatch.setattr("sys.stdin", io.StringIO(text))
    opened = OpenSource("-", OPTIONS)
    plans = plan_table(opened, OPTIONS, cap=300), plan_table(opened, OPTIONS, BY)
    sample, everything = together = [build_dataset(plan.read()) for plan in plans]

    assert len(passes) == 1
    assert "plan" in sample.inputs and list(everything.requested) == ["plan"]
    for shared, alone in zip(together, separate, strict=True):
        pd.testing.assert_frame_equal(shared.inputs, alone.inputs)
        assert np.array_equal(shared.target.values, alone.target.values)
        assert (shared.warnings, shared.summary.columns) == (alone.warnings, alone.summary.columns)
