"""How often `check` cries wolf, how often it names a scrambled column, and how long it takes.

python -m benchmarks.monitoring [--rounds N] [--part simulated|real|time]
"""

import argparse
import math
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.inspection import permutation_importance

import kxray
from benchmarks.meter import KXRAY, measure
from benchmarks.real import TABLES
from tests.support.nights import SOURCES, scrambled

SIMULATED_ROWS = 2_000
HEALTHY_ROWS = (500, 2_000, 2_000, 6_000)
MOST_REAL_ROWS = 6_000
TIMED_TABLES = ("churn", "magic", "diamonds")
# A scramble is "named first" if the first finding has the column, "alone" if it has no other.
COUNTS = ("healthy", "alarms", "undecided", "scrambled", "named first", "alone", "passed")
MOST_ALARMS, LEAST_NAMED, MOST_TIME = 1, 95, 1.5


def trial(first, healthy, damaged, file, **options):
    """Counts for one baseline. `damaged` has a table for each column that was scrambled."""
    kxray.baseline(first, output=file, jobs=1, **options)
    counts = Counter()
    for night in healthy:
        status = kxray.check(night, baseline=file, jobs=1).status
        counts.update(healthy=1, alarms=status == "fail", undecided=status == "undefined")
    for column, night in damaged.items():
        result = kxray.check(night, baseline=file, jobs=1)
        named = result.findings[0].columns if result.findings else ()
        counts["named first"] += column in named and result.target not in named
        counts.update(scrambled=1, alone=named == (column,), passed=result.status == "pass")
    return counts


def simulated(rounds, file):
    for name, source in SOURCES.items():
        counts = Counter()
        for seed in range(0, 100 * rounds, 100):
            healthy = [source.night(seed + at, rows) for at, rows in enumerate(HEALTHY_ROWS, 1)]
            night = source.night(seed + 99, SIMULATED_ROWS)
            damaged = {column: scrambled(night, column, seed) for column in source.important}
            first = source.night(seed, SIMULATED_ROWS)
            counts += trial(first, healthy, damaged, file, target="y", **source.options)
        yield name, counts


def real(rounds, file):
    """Disjoint random halves of each table are the baseline and the night."""
    for name, table in TABLES.items():
        important = important_columns(whole := table.load(), "y", table.task)
        counts = Counter()
        for seed in range(rounds):
            rows = whole.sample(min(len(whole), MOST_REAL_ROWS), random_state=seed)
            first, night = rows.iloc[::2], rows.iloc[1::2]
            damaged = {column: scrambled(night, column, seed) for column in important}
            counts += trial(first, [night], damaged, file, target="y", task=table.task)
        yield f"{name} ({len(first):,})", counts


def important_columns(table, target, task):
    """By scikit-learn's permutation importance: the first, and any with 15% of the total."""
    table = table.dropna(subset=target).sample(frac=1, random_state=0).head(MOST_REAL_ROWS)
    inputs = table.drop(columns=target).apply(
        lambda column: column if column.dtype.kind in "if" else pd.factorize(column)[0]
    )
    learner, scoring = HistGradientBoostingClassifier, "accuracy"
    if task == "regression":
        learner, scoring = HistGradientBoostingRegressor, "r2"
    model = learner(max_iter=40, random_state=0).fit(inputs[::2], table[target][::2])
    found = permutation_importance(
        model, inputs[1::2], table[target][1::2], scoring=scoring, n_repeats=2, random_state=0
    )
    losses = np.maximum(found.importances_mean, 0)
    return list(inputs.columns[losses >= min(losses.max(), 0.15 * losses.sum())])


def show(title, outcomes):
    """Prints the counts as they come, and returns whether their total is within the limits."""
    print(f"{title:28}", *(f"{heading:>12}" for heading in COUNTS), sep="")
    total = Counter()
    for name, counts in outcomes:
        print(f"{name:28}", *(f"{counts[key]:12}" for key in COUNTS), sep="", flush=True)
        total += counts
    print(f"{'all':28}", *(f"{total[key]:12}" for key in COUNTS), sep="")
    alarms = 100 * total["alarms"] / total["healthy"]
    named = 100 * total["named first"] / total["scrambled"]
    print(f"False alarms in 100 healthy nights: {alarms:.1f} (at most {MOST_ALARMS})")
    print(f"Named first in 100 scrambles: {named:.1f} (at least {LEAST_NAMED})\n")
    return alarms <= MOST_ALARMS and named >= LEAST_NAMED


def timed_pairs():
    for name, rows in (("mixed", 1_000), ("mixed", 20_000), ("wide", 2_000)):
        yield name, SOURCES[name].night(0, rows), SOURCES[name].night(1, rows), "y"
    for name in TIMED_TABLES:
        rows = TABLES[name].load().sample(frac=1, random_state=0)
        yield name, rows.iloc[::2], rows.iloc[1::2], "y"


def timing(pairs, scratch):
    """CPU seconds of whole processes with one job, at the default effort."""
    print(f"{'CPU seconds':28}{'achievable':>12}{'check':>12}{'ratio':>12}")
    night, file, ratios = scratch / "night.csv", scratch / "base.json", []
    for name, first, later, target in pairs:
        kxray.baseline(first, target=target, output=file, jobs=1)
        later.to_csv(night, index=False)
        whole, check = (
            measure(*KXRAY, *words, "--quiet", "--jobs", 1).cpu_seconds
            for words in (("achievable", night, "-t", target), ("check", night, "--baseline", file))
        )
        ratios.append(check / whole)
        print(f"{f'{name} ({len(later):,})':28}{whole:12.1f}{check:12.1f}{ratios[-1]:12.2f}")
    print(f"Largest ratio: {max(ratios):.2f} (at most {MOST_TIME})\n")
    return max(ratios) <= MOST_TIME


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=4, help="baselines for each real table")
    parser.add_argument("--part", choices=["simulated", "real", "time"])
    given, within = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "base.json")
        if given.part in (None, "simulated"):
            # A simulated baseline serves several nights, so half the rounds give as many.
            within.append(show("simulated", simulated(math.ceil(given.rounds / 2), file)))
        if given.part in (None, "real"):
            within.append(show("real (rows a half)", real(given.rounds, file)))
        if given.part in (None, "time"):
            within.append(timing(timed_pairs(), Path(scratch)))
    return 0 if all(within) else 1


if __name__ == "__main__":
    raise SystemExit(main())
