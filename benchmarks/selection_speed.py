"""How fast `select` is: beside scikit-learn, and as a table gets wider.

Beside a peer, both sides are timed as calls, with their imports done. Both sides may use every
core. Run this on a quiet machine.
"""

import argparse
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.feature_selection import SequentialFeatureSelector, mutual_info_regression

import kxray
from benchmarks.meter import KXRAY, measure

WIDTHS = (250, 500, 1000, 2000)


def friedman(rows, columns):
    """Friedman's first function of five columns, among useless ones."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.random((rows, columns))).add_prefix("x")
    centre = 10 * np.sin(np.pi * x.x0 * x.x1) + 20 * (x.x2 - 0.5) ** 2 + 10 * x.x3 + 5 * x.x4
    return x, centre + rng.normal(size=rows)


def select(inputs, target):
    with tempfile.TemporaryDirectory() as folder:
        inputs.join(target.rename("y")).to_parquet(path := Path(folder, "table.parquet"))
        return measure(*KXRAY, "select", path, "-t", "y")


def seconds(work, *arguments, **keywords):
    started = time.perf_counter()
    work(*arguments, **keywords)
    return time.perf_counter() - started


def report(work, table, ours, name, peer):
    rows, columns = table.shape
    print(
        f"{work}, {rows:,} by {columns}: {ours:.1f} s, {name} {peer:.1f} s: "
        f"{peer / ours:.1f} times faster",
        flush=True,
    )


def alone(scale):
    x, y = friedman(round(100_000 * scale), 100)
    ours = seconds(kxray.select, x.assign(y=y), target="y", max_columns=0, max_rows=len(x))
    peer = seconds(mutual_info_regression, x, y, n_jobs=-1)
    report("each column alone", x, ours, "mutual_info_regression", peer)


def search(scale):
    x, y = friedman(5000, max(round(100 * scale), 6))
    ours = seconds(kxray.select, x.assign(y=y), target="y")
    learner = lightgbm.LGBMRegressor(n_jobs=1, verbose=-1)
    peer = seconds(SequentialFeatureSelector(learner, n_features_to_select=5, n_jobs=-1).fit, x, y)
    report("select", x, ours, "SequentialFeatureSelector", peer)


def wide(scale):
    widths, times = [max(round(width * scale), 6) for width in WIDTHS], []
    for width in widths:
        used = select(*friedman(5000, width))
        times.append(used.seconds)
        print(f"select, 5,000 by {width:,}: {used.seconds:.1f} s, {used.megabytes:.0f} MB")
    wider, slower = widths[-1] / widths[0], times[-1] / times[0]
    print(f"{wider:.0f} times the columns: {slower:.1f} times the time (at most {wider:.0f})")


def main():
    parts = {part.__name__: part for part in (alone, search, wide)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="run one part")
    parser.add_argument("--scale", type=float, default=1, help="shrinks the tables, for a trial")
    arguments = parser.parse_args()
    x, y = friedman(200, 5)
    kxray.select(x.assign(y=y), target="y")  # loads what kxray imports late
    for name in [arguments.only] if arguments.only else parts:
        parts[name](arguments.scale)


if __name__ == "__main__":
    main()
