"""How good are the decisions that `--metric` makes, and what do they cost?"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import mean_pinball_loss

import kxray
from benchmarks import AS_GIVEN
from benchmarks.advice import prepared
from benchmarks.follower import Task
from benchmarks.meter import KXRAY, ONE_THREAD, measure, take_turns
from benchmarks.public import HELD_OUT
from benchmarks.real import TABLES

ROWS, LEVELS, TIMED = (
    8000,
    (0.1, 0.5, 0.9),
    ("churn", "magic", "ames", "diamonds"),
)
NUMBER_METRICS, CLASS_METRICS = ("mae", "pinball@0.9"), ("f1", "lift@0.1")
FURTHER = {"regression": "mae,pinball@0.9,rmsle", "classification": "f1,lift@0.1,balanced_accuracy"}

# Quantile functions, of a centre c, a second input x and a level u.
FAMILIES = {
    "lognormal": lambda c, x, u: np.exp(c + stats.norm.ppf(u)),
    "uneven spread": lambda c, x, u: c + np.exp(0.6 * x) * stats.norm.ppf(u),
    "two modes": lambda c, x, u: c + 0.3 * stats.norm.ppf(u) + 3 * (u > stats.norm.cdf(x)),
    "mostly zeros": lambda c, x, u: (u > stats.norm.cdf(x)) * np.exp(c + 0.5 * stats.norm.ppf(u)),
    "heavy tails": lambda c, x, u: c + stats.t.ppf(u, 2),
    "counts": lambda c, x, u: stats.poisson.ppf(u, np.exp(c)),
    "skewed either way": lambda c, x, u: c + np.where(x > 0, -np.log(1 - u), np.log(u)),
    "rare huge errors": lambda c, x, u: c + 0.1 * stats.norm.ppf(u) + 9 * (u > 0.98),
}


def simulated(family):
    """Reached, over the loss of the true quantile on the same rows."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(ROWS, 5))
    quantile = partial(FAMILIES[family], 0.6 * x[:, 0] + 0.4 * np.sin(2 * x[:, 1]), x[:, 2])
    table = pd.DataFrame(x).add_prefix("x").assign(y=quantile(rng.random(ROWS)))
    names = {f"pinball@{level}": level for level in LEVELS}
    found = kxray.achievable(
        table, target="y", task="regression", metric=[*names], jobs=1, **AS_GIVEN
    ).metrics
    return {
        name: found[name].reached.value / mean_pinball_loss(table.y, quantile(level), alpha=level)
        for name, level in names.items()
    }


def backtested(public):
    """kxray speaks from some rows. A model is tuned on them, and scored on hidden ones."""
    warnings.simplefilter("ignore")
    table, classifies = prepared(public)
    seen, hidden = np.split(np.arange(len(table)), [min(len(table) // 2, ROWS)])
    names = CLASS_METRICS if classifies else NUMBER_METRICS
    found, lines = (
        kxray.achievable(table.iloc[seen], target="y", metric=names, jobs=1, **AS_GIVEN),
        [],
    )
    for name in names:
        task, own = Task.of(table, name), found.metrics[name]
        said, (cut, scored) = task.tuned(seen), np.split(hidden, [len(hidden) // 4])
        score = task.score(
            scored, said[scored], task.best_threshold(cut, said) if classifies else 0
        )
        beyond = score > own.ceiling.high if classifies else score < own.ceiling.low
        figures = {"reached": own.reached.value, "tuned": score, "beats the ceiling": beyond}
        lines.append({"table": public.name, "metric": name, **figures})
    return lines


def cost(name):
    with TABLES[name].words() as read:
        words = (*KXRAY, "achievable", *read, "--jobs", "1")
        sides = (words, (*words, "--metric", FURTHER[TABLES[name].task]))
        runs = take_turns([partial(measure, *side, env=ONE_THREAD) for side in sides], 5)
    plain, further = (min(usage.cpu_seconds for usage in side) for side in runs)
    return f"{name}: {plain:.1f} s, and {further / plain:.2f} times that with three metrics"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["simulated", "real", "cost"])
    given = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        if given.only in (None, "simulated"):
            print(pd.DataFrame(pool.map(simulated, FAMILIES), FAMILIES).round(3).to_string())
        if given.only in (None, "real"):
            lines = pd.DataFrame(line for own in pool.map(backtested, HELD_OUT) for line in own)
            lines["ratio"] = lines.reached / lines.tuned
            print(lines.round(3).to_string())
            print(lines.groupby("metric").ratio.agg(["min", "median", "max"]).round(3))
    if given.only in (None, "cost"):
        for name in TIMED:
            print(cost(name), flush=True)


if __name__ == "__main__":
    main()
