"""Peak memory of `evaluate` and `compare` on every row of a ten-million-row file.

Nearly every score is distinct, which makes the ROC curve as long as it can be.
"""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet
from scipy.special import expit

from benchmarks.meter import KXRAY, measure

MOST_MEGABYTES = 2e9 / 2**20
ROWS_AT_ONCE = 500_000
COSTS = ("--cost-fp", "1", "--cost-fn", "5", "--prevalence", "0.1")
DESIGN = ("--group", "customer", "--weight", "spend")
RUNS = {
    "evaluate": ("evaluate", "-t", "y", "-p", "a", *COSTS),
    "compare": ("compare", "-t", "y", "-p", "a", "-p", "b"),
    "evaluate, grouped and weighted": ("evaluate", "-t", "y", "-p", "a", *COSTS, *DESIGN),
    "compare, grouped and weighted": ("compare", "-t", "y", "-p", "a", "-p", "b", *DESIGN),
}


def predictions(rows, rng):
    signal = rng.normal(size=rows)
    return pa.table(
        {
            "y": (rng.random(rows) < expit(2 * signal - 1)).astype(np.int8),
            "a": expit(2 * signal - 1).round(10),
            "b": expit(2 * signal - 1 + rng.normal(size=rows) / 2).round(10),
            "customer": rng.integers(0, 50_000, rows),
            "spend": rng.lognormal(3, 0.5, rows).round(2),
            "region": rng.choice(["north", "south", "east", "west"], rows),
        }
    )


def write(path, rows):
    rng = np.random.default_rng(0)
    writer = csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter
    with writer(path, predictions(1, rng).schema) as file:
        for start in range(0, rows, ROWS_AT_ONCE):
            file.write_table(predictions(min(ROWS_AT_ONCE, rows - start), rng))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv")
    given = parser.parse_args()
    held = True
    with TemporaryDirectory() as folder:
        table, report = Path(folder, f"predictions.{given.format}"), Path(folder, "report.json")
        write(table, given.rows)
        print(f"{given.rows:,} rows in {table.stat().st_size / 2**20:,.0f} MB of {given.format}")
        print(f"{'':32}{'rows used':>12}{'CPU s':>8}{'peak MB':>9}{'limit':>7}")
        for name, (command, *options) in RUNS.items():
            usage = measure(*KXRAY, command, table, *options, "--quiet", "-o", report)
            used = json.loads(report.read_text())["input"]["rows_used"]
            held &= used == given.rows and usage.megabytes < MOST_MEGABYTES
            figures = f"{usage.cpu_seconds:8.0f}{usage.megabytes:9,.0f}{MOST_MEGABYTES:7,.0f}"
            print(f"{name:32}{used:12,}{figures}", flush=True)
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
