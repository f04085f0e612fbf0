"""Small tables written to disk, and short ways of asking how they were read."""

import numpy as np
import pandas as pd

import kxray
from kxray.core.options import Options
from kxray.data.dataset import load_dataset


def saved(folder, content, name="table.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def loaded(source, cap=None, **options):
    return load_dataset(source, Options(**options), cap=cap)


def cells(source, **options):
    """The inputs as lists, with None for a blank."""
    frame = loaded(source, **options).inputs.astype(object)
    return frame.where(frame.notna(), None).to_dict("list")


def described(source, **options):
    return {column.name: column for column in kxray.inspect(source, **options).run.input.columns}


def warned(found, code):
    return [warning for warning in found.warnings if warning.code == code]


def mixed_table(rows=60):
    """Numbers with blanks, whole numbers, labels and dates."""
    rng = np.random.default_rng(0)
    return pd.DataFrame({
        "amount": np.where(np.arange(rows) % 7 == 3, np.nan, rng.normal(size=rows).round(2)),
        "visits": rng.integers(0, 9, rows),
        "plan": rng.choice(["basic", "plus", "größer"], rows),
        "since": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, rows), "D"),
    })  # fmt: skip


def as_lists(frame):
    """What `cells` should give for a frame."""
    return frame.astype(object).where(frame.notna(), None).to_dict("list")
