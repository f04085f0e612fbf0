"""How fast `achievable` is, as ratios of whole processes. Run this on a quiet machine."""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.meter import KXRAY, ONE_THREAD, measure, quickest, take_turns
from benchmarks.real import TABLES
from benchmarks.selection_speed import friedman

SEARCHED, LARGE = ("magic", "satimage", "spambase", "ames"), "diamonds"


def run(*words, repeats=3):
    return measure(*KXRAY, *words, "--quiet", env=ONE_THREAD, repeats=repeats)


def compare(work, ours, beside, theirs):
    print(
        f"{work}: {ours.seconds:.2f} s; {beside}: {theirs.seconds:.2f} s; "
        f"{theirs.seconds / ours.seconds:.2f} times faster",
        flush=True,
    )


def search():
    for name in SEARCHED:
        with TABLES[name].words() as words:
            peer = measure(sys.executable, "-m", "benchmarks.model_search", *words, env=ONE_THREAD)
            ours = run("achievable", *words, "--jobs", 1)
        compare(f"{name}, one core", ours, "a model search", peer)


def options():
    with TABLES[LARGE].words() as words:
        variants = ("--jobs", 1), ("--jobs", 2), ("--jobs", 1, "--effort", "quick")
        works = [partial(run, "achievable", *words, *more, repeats=1) for more in variants]
        normal, two, quick = map(quickest, take_turns(works, 5))
    compare(f"{LARGE}, --jobs 2", two, "--jobs 1", normal)
    compare(f"{LARGE}, --effort quick", quick, "normal", normal)


def classes():
    with TABLES["letter"].words() as words:
        compare("letter, achievable", run("achievable", *words), "select", run("select", *words))


def start():
    pandas = measure(sys.executable, "-c", "import pandas", repeats=5)
    compare("--help", measure(*KXRAY, "--help", repeats=5), "import pandas", pandas)


def rows():
    used = []
    with tempfile.TemporaryDirectory() as folder:
        for count in (100_000, 1_000_000):
            inputs, target = friedman(count, 50)
            inputs.join(target.rename("y")).to_parquet(path := Path(folder, "table.parquet"))
            words = ("-t", "y", "--max-rows", count, "--jobs", 1)
            used.append(measure(*KXRAY, "achievable", path, *words))
            print(f"{count:,} by 50: {used[-1].seconds:.1f} s, {used[-1].megabytes:.0f} MB")
    print(f"ten times the rows: {used[1].seconds / used[0].seconds:.1f} times the time")


def main():
    parts = {part.__name__: part for part in (search, options, classes, start, rows)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="run one part")
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
