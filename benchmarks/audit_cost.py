"""What the audits cost: `suboptimality` beside `achievable`, and `bias` on a million rows.

Both are measured as whole processes, in CPU time. The ratio is of medians over runs in turn.
"""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy import special

from benchmarks.meter import KXRAY, measure, take_turns

MOST_TIMES_ACHIEVABLE = 3
MOST_MEGABYTES = 2000
COLUMNS = 30
ROUNDS = 3
# Rows, and whether the target is a class.
MODELS = ((1000, False), (5000, True), (20_000, False), (50_000, True))


def write(table, path):
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path)


def weak_model(rows, classes):
    """It ignores four columns, so that the search for unused ones does all its work."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(rows, 12))).add_prefix("x")
    truth = x.x0 + np.sin(2 * x.x1) + x.x2 * x.x3 + 0.7 * (x.x4 + x.x5)
    said = x.x0 + np.sin(2 * x.x1)
    if classes:
        return x.assign(y=(rng.random(rows) < special.expit(truth)) * 1, f=special.expit(said))
    return x.assign(y=truth + rng.normal(size=rows), f=said)


def suboptimality_cost(folder, effort):
    print(f"suboptimality over achievable (limit {MOST_TIMES_ACHIEVABLE})")
    for rows, classes in MODELS:
        write(weak_model(rows, classes), path := folder / "model.csv")
        shared = (path, "-t", "y", "--effort", effort, "--jobs", 1, "--quiet")
        lines = ("achievable", *shared, "--drop", "f"), ("suboptimality", *shared, "-p", "f")
        turns = take_turns([partial(measure, *KXRAY, *line) for line in lines], ROUNDS)
        base, own = (np.median([run.cpu_seconds for run in runs]) for runs in turns)
        task = "classification" if classes else "regression"
        print(f"{rows:>9,} rows, {task:<15}{own:6.1f} s /{base:5.1f} s = {own / base:.2f}")


def decisions(rows):
    """Numbers and labels that lean on the group, the truth `y` and a probability `f`."""
    rng = np.random.default_rng(0)
    group = rng.choice(5, rows, p=[0.6, 0.25, 0.1, 0.049, 0.001])
    table = pd.DataFrame({"z": pd.Categorical.from_codes(group, list("abcde"))})
    for at in range(COLUMNS - 3):
        values = rng.normal(size=rows) + 0.3 * group * (at % 2)
        labels = pd.cut(values, 8, labels=[f"level {level}" for level in range(8)])
        table[f"x{at}"] = labels if at % 4 == 3 else values.round(6)
    risk = special.expit(table.x0 - table.x1).round(6)
    return table.assign(y=(rng.random(rows) < risk) * 1, f=risk)


def counted_rates(table):
    called, true = table.f >= 0.5, table.y == 1
    rates = {
        "selection_rate": called,
        "false_positive_rate": called[~true],
        "false_negative_rate": ~called[true],
        "precision": true[called],
    }
    return pd.DataFrame({name: hits.groupby(table.z).mean() for name, hits in rates.items()})


def bias_cost(folder, rows):
    table, path, report = decisions(rows), folder / "decisions.csv", folder / "bias.json"
    write(table, path)
    used = measure(*KXRAY, "bias", path, "-t", "y", "-p", "f", "--by", "z", "-o", report, "--quiet")
    groups = json.loads(report.read_text("utf-8"))["result"]["attributes"]["z"]["groups"]
    counted = counted_rates(table).stack().dropna()
    error = max(abs(groups[z][name]["value"] - rate) for (z, name), rate in counted.items())
    print(f"bias on a CSV of {rows:,} rows by {COLUMNS} columns: {used.cpu_seconds:.1f} s")
    print(f"  peak memory {used.megabytes:,.0f} MB (limit {MOST_MEGABYTES:,})")
    print(f"  largest error of {len(counted)} rates against counting: {error:.1e} (limit 1e-12)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["bias", "suboptimality"])
    parser.add_argument("--effort", default="normal", help="for suboptimality")
    parser.add_argument("--rows", type=int, default=1_000_000, help="for bias")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.only != "bias":
            suboptimality_cost(Path(folder), given.effort)
        if given.only != "suboptimality":
            bias_cost(Path(folder), given.rows)


if __name__ == "__main__":
    main()
