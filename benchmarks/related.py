"""`--related` beside pandas and featuretools on real tasks, its gains' intervals, and its scale."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

import kxray
from benchmarks import related_gains
from benchmarks.databases import TASKS
from benchmarks.meter import KXRAY, measure
from benchmarks.related_baseline import boosted_score, history_columns
from benchmarks.related_featuretools import synthesized_columns
from kxray.io.personal.record import recording
from kxray.study.loading import read_for_study, study_of

FEATURETOOLS_PYTHON = Path(".venv-featuretools/bin/python")  # which `make bench` installs
SCALE_KEYS, SCALE_EVENTS, EVENTS_PER_BATCH = 50_000, (3_000_000, 30_000_000), 1_000_000


def cpu_timed(work, *arguments, **keywords):
    started = time.process_time()
    return work(*arguments, **keywords), time.process_time() - started


def derive_columns(train, options):
    """Do what `achievable` does before its first fit: read, link and aggregate the tables."""
    with recording(options):
        study_of(read_for_study(train, options), options.test)


def trial(name, featuretools_python):
    task = TASKS[name]()
    train, test = task.split()
    rows = pd.concat([train, test], ignore_index=True)
    found, seconds = cpu_timed(kxray.achievable, train, test=test, **task.keywords())
    figures = {
        "task": name,
        "rows": len(rows),
        "cutoffs": rows.cutoff.nunique(),
        "metric": task.metric,
        "kxray": found.metrics[task.metric].reached.value,
        "top": found.metrics[task.metric].ceiling.high,
        "pandas": boosted_score(task, train, test, history_columns(task, rows)),
        "columns": sum(c.name.split(".")[0] in task.tables for c in found.run.input.columns),
        "columns_s": cpu_timed(derive_columns, train, found.run.options)[1],
        "whole_s": seconds,
    }
    if featuretools_python:
        columns, making = synthesized_columns(featuretools_python, task, rows)
        score, fitting = cpu_timed(boosted_score, task, train, test, columns)
        figures |= {
            "featuretools": score,
            "their_columns": columns.shape[1],
            "their_columns_s": making,
            "their_whole_s": making + fitting,
        }
    print(f"{name}: {found.headline}", flush=True)
    return figures


def scores(names, featuretools_python):
    if not featuretools_python:
        print("featuretools is left out. Name a Python that has it with --featuretools.")
    small = related_gains.simulated(0, keys=300)
    kxray.achievable(small.rows, **small.keywords())  # so that no import is timed
    runs = pd.DataFrame(trial(name, featuretools_python) for name in names)
    print(runs.round(3).to_string(index=False))
    for rival in runs.columns.intersection(["pandas", "featuretools"]):
        lead = runs.kxray - runs[rival]
        print(
            f"lead over {rival}: mean {lead.mean():+.3f}, worst {lead.min():+.3f}; "
            f"the ceiling's top is beaten in {(runs[rival] > runs.top).sum()} of {len(runs)}"
        )
    for work in ("columns", "whole") if featuretools_python else ():
        ratios = runs[f"their_{work}_s"] / runs[f"{work}_s"]
        print(
            f"featuretools' CPU time over kxray's, {work}: median {ratios.median():.1f}, "
            f"from {ratios.min():.1f} to {ratios.max():.1f}"
        )


def write_orders(folder, keys, events):
    """Write a task, and two years of orders whose amounts tell its target."""
    random, cutoff = np.random.default_rng(0), np.datetime64("2024-01-01", "s")
    levels = random.normal(size=keys)
    target = levels + random.normal(size=keys) > 0
    task = pd.DataFrame({"customer": range(keys), "cutoff": cutoff, "y": target})
    task.to_parquet(folder / "task.parquet")

    def batch(count):
        owners = random.integers(keys, size=count)
        return pa.table(
            {
                "customer": owners,
                "ordered_at": cutoff - random.integers(1, 730 * 86_400, count),
                "amount": random.lognormal(3 + levels[owners] / 4).round(2),
                "channel": random.choice(["shop", "web", "app", "phone"], count),
            }
        )

    with parquet.ParquetWriter(folder / "orders.parquet", batch(1).schema) as writer:
        for written in range(0, events, EVENTS_PER_BATCH):
            writer.write_table(batch(min(EVENTS_PER_BATCH, events - written)))


def scale(share):
    keys, used = round(share * SCALE_KEYS), []
    for events in (round(share * count) for count in SCALE_EVENTS):
        with tempfile.TemporaryDirectory() as folder:
            write_orders(Path(folder), keys, events)
            words = ("-t", "y", "--as-of", "cutoff", "--related", Path(folder, "orders.parquet"))
            usage = measure(*KXRAY, "achievable", Path(folder, "task.parquet"), *words, "--quiet")
        print(
            f"{events:,} events of {keys:,} keys: {usage.seconds:.1f} s, {usage.megabytes:.0f} MB",
            flush=True,
        )
        used.append(usage)
    print(f"ten times the events: {used[1].seconds / used[0].seconds:.1f} times the time")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("scores", "noise", "truth"), help="run one part")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS, help="those to score")
    parser.add_argument(
        "--featuretools",
        metavar="PYTHON",
        default=FEATURETOOLS_PYTHON if FEATURETOOLS_PYTHON.exists() else None,
        help=f"a Python that has featuretools and pyarrow (default: {FEATURETOOLS_PYTHON})",
    )
    parser.add_argument(
        "--repeats", type=int, default=4, help="each is 10 trials of noise and 5 of a known gain"
    )
    parser.add_argument(
        "--scale",
        type=float,
        nargs="?",
        const=1,
        metavar="SHARE",
        help="instead, time 3 and 30 million events, or this share of them and of their keys",
    )
    given = parser.parse_args()
    parts = {
        "scores": lambda: scores(given.tasks, given.featuretools),
        "noise": lambda: related_gains.noise(given.repeats),
        "truth": lambda: related_gains.truth(given.repeats),
    }
    if given.scale:
        scale(given.scale)
    else:
        for name in [given.only] if given.only else parts:
            parts[name]()


if __name__ == "__main__":
    main()
