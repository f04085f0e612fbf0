"""Peak memory while sampling a very large file, and the time to load a CSV beside pandas.

The files are written to a temporary folder and removed afterwards; TMPDIR says where.
"""

import argparse
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.meter import KXRAY, ONE_THREAD, measure, take_turns
from kxray.core.options import Options
from kxray.data.dataset import load_dataset

MOST_MEGABYTES, MOST_TIMES_PANDAS = 1_000, 2
PART_ROWS = 100_000
LOADERS = {
    "pandas": "import sys, pandas; pandas.read_csv(sys.argv[1])",
    "kxray": "import sys; from kxray.core.options import Options; "
    "from kxray.data.dataset import load_dataset; load_dataset(sys.argv[1], Options())",
}


def numbers(rows):
    values = np.random.default_rng(0).normal(size=(rows, 50)).round(5)
    return pd.DataFrame(values).add_prefix("x")


def mixed(rows):
    """Twenty columns of amounts with blanks, counts, labels and dates."""
    rng = np.random.default_rng(0)
    days = pd.date_range("2020-01-01", periods=1_500).strftime("%Y-%m-%d")
    amounts = rng.lognormal(3, 1, (8, rows)).round(2)
    kinds = {
        "amount": np.where(rng.random(amounts.shape) < 0.05, np.nan, amounts),
        "count": rng.poisson(20, (5, rows)),
        "label": rng.choice(["north", "south", "east", "west", "abroad"], (6, rows)),
        "day": rng.choice(days, (1, rows)),
    }
    return pd.DataFrame({
        f"{kind}{number}": column for kind in kinds for number, column in enumerate(kinds[kind])
    })  # fmt: skip


def write_until(path, part, size):
    """Repeat `part` until the file has `size` bytes, and return the number of rows."""
    writer = csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter
    rows = 0
    with writer(path, part.schema) as file:
        while not rows or path.stat().st_size < size:
            file.write_table(part)
            rows += len(part)
    return rows


def sampling(folder, gigabytes):
    print(f"Sampling with `kxray inspect` (limit {MOST_MEGABYTES:,} MB)")
    part = pa.table(mixed(PART_ROWS).join(numbers(PART_ROWS).iloc[:, :30]))
    for path in (folder / "large.csv", folder / "large.parquet"):
        rows = write_until(path, part, gigabytes * 1e9)
        used = measure(*KXRAY, "inspect", path, "--quiet", env=ONE_THREAD)
        print(
            f"  {path.suffix[1:]:8} {path.stat().st_size / 1e9:.2f} GB, {rows:,} rows x 50: "
            f"{used.megabytes:,.0f} MB, {used.seconds:.1f} s",
            flush=True,
        )
        path.unlink()


def seconds(work):
    """CPU time and wall time."""
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    return time.process_time() - cpu, time.perf_counter() - wall


def loading(folder, rows, repeats):
    print(f"Loading {rows:,} rows of CSV, as a multiple of pandas (limit {MOST_TIMES_PANDAS})")
    path, options = folder / "clean.csv", Options()
    for make in (numbers, mixed):
        make(rows).to_csv(path, index=False)
        peer, ours = (
            measure(sys.executable, "-c", code, path, env=ONE_THREAD, repeats=repeats)
            for code in LOADERS.values()
        )
        load = partial(load_dataset, path, options)
        calls = partial(pd.read_csv, path), load, partial(load, cap=options.row_cap)
        turns = take_turns([partial(seconds, call) for call in calls], repeats)
        call, whole, capped = np.min(turns, axis=1)
        print(
            f"  {make.__name__:8} whole process {ours.cpu_seconds / peer.cpu_seconds:.2f} "
            f"({ours.megabytes:,.0f} MB, pandas {peer.megabytes:,.0f})"
        )
        for at, clock in enumerate(("CPU", "wall")):
            print(
                f"{'':11}by {clock} time: the call alone {whole[at] / call[at]:.2f}, or with the "
                f"default sample {capped[at] / call[at]:.2f} (pandas {call[at]:.2f} s)",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=5, help="of each file to sample")
    parser.add_argument("--rows", type=int, default=1_000_000, help="of each CSV to load")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with TemporaryDirectory(prefix="kxray-") as folder:
        loading(Path(folder), given.rows, given.repeats)
        sampling(Path(folder), given.gigabytes)


if __name__ == "__main__":
    main()
