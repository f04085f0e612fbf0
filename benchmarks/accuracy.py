"""How close `achievable` comes to known truths."""

import argparse

import numpy as np
import pandas as pd

import kxray
from benchmarks import AS_GIVEN
from tests.support import known

TRUTH_ERROR = 0.003  # the truths are themselves simulated
BEYOND_REACH = 0.02  # by which a goal that no model can meet lies above the best score
MOST_CLASSES = 10  # in any of the families


def headline(found):
    return found.metrics["r2" if found.task == "regression" else "accuracy"]


def holds(estimate, truth):
    return estimate.low - TRUTH_ERROR <= truth <= estimate.high + TRUTH_ERROR


def against_truth(name, truth, rows, seed, effort):
    table = known.table(name, rows, seed)
    metric = "accuracy" if table.y.nunique() <= MOST_CLASSES else "r2"
    goal = f"{metric}={min(truth.score + BEYOND_REACH, 1)}"
    found = kxray.achievable(table, target="y", effort=effort, goal=goal, **AS_GIVEN)
    information, ceiling = found.mutual_information, headline(found).ceiling
    return {
        "family": name,
        "true I": truth.information,
        "I": information.value,
        "R² error": abs(found.generalized.r2.value + np.expm1(-2 * truth.information)),
        "I held": holds(information, truth.information),
        "I width": information.high - information.low,
        "best": truth.score,
        "ceiling": ceiling.value,
        "held": holds(ceiling, truth.score),
        "width": ceiling.high - ceiling.low,
        "promised": found.goal.verdict in ("reached", "more_rows"),
    }


def simulated(rows, seeds, effort):
    truths = {name: known.truth(name) for name in known.FAMILIES}
    runs = pd.DataFrame(
        against_truth(name, truth, rows, seed, effort)
        for name, truth in truths.items()
        for seed in range(seeds)
    )
    print(runs.groupby("family", sort=False).mean().round(3).to_string())
    print(
        f"{rows:,} rows, {len(runs)} tables\n"
        f"  generalized R²: error {runs['R² error'].mean():.3f}, "
        f"at worst {runs['R² error'].max():.3f}\n"
        f"  information: interval holds {runs['I held'].mean():.0%}, "
        f"median width {runs['I width'].median():.3f}, "
        f"most found without signal {runs['I'][runs['true I'].abs() < 1e-9].max():.3f}\n"
        f"  ceiling: error {(runs['ceiling'] - runs['best']).abs().mean():.3f}, "
        f"interval holds {runs['held'].mean():.0%}, median width {runs['width'].median():.3f}\n"
        f"  a goal {BEYOND_REACH} beyond the best score is promised: {runs['promised'].mean():.0%}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[500, 5000])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--effort", default="normal")
    arguments = parser.parse_args()
    for rows in arguments.rows:
        simulated(rows, arguments.seeds, arguments.effort)


if __name__ == "__main__":
    main()
