"""Whether the best published scores, or the best of six usual models, beat kxray's ceilings."""

import argparse

import pandas as pd

import kxray
from benchmarks import AS_GIVEN, model_search
from benchmarks.real import TABLES

# From TabArena (Erickson et al., 2025): the best of some 45 methods, and AutoGluon in four hours.
RECORDS = {
    "churn": ("auc", 0.932, 0.922),
    "concrete": ("rmse", 4.118, 4.165),
    "diamonds": ("rmse", 510.3, 510.5),
    "german": ("auc", 0.796, 0.794),
    "pima": ("auc", 0.844, 0.835),
    "splice": ("log_loss", 0.099, 0.100),
}


def as_skill(metric, score, baseline):
    """Higher is better: an AUC, or the share of the baseline's squared error or log loss saved."""
    power = {"rmse": 2, "log_loss": 1}.get(metric)
    return 1 - (score / baseline) ** power if power else score


def beside(name, metric, **rivals):
    table = TABLES[name]
    found = kxray.achievable(table.load(), target="y", task=table.task, **AS_GIVEN).metrics[metric]
    scores = rivals | {"reached": found.reached.value} | vars(found.ceiling)
    skills = {key: as_skill(metric, score, found.baseline.value) for key, score in scores.items()}
    return {"table": name, "top": max(skills.pop("low"), skills.pop("high"))} | skills


def show(runs):
    runs = pd.DataFrame(runs).rename(columns={"value": "ceiling"}).set_index("table")
    print(runs.round(3).to_string())
    for rival in runs.columns.difference(["top", "reached", "ceiling"]):
        behind, slack = runs[rival] - runs.reached, runs.top - runs[rival]
        print(
            f"{rival}: reached is {behind.mean():.4f} behind (mean), {behind.max():.3f} at worst; "
            f"it beats {(runs[rival] > runs.ceiling).sum()} ceilings and {(slack < 0).sum()} tops "
            f"of {len(runs)}, which lie {slack.median():.3f} above it (median)",
            flush=True,
        )


def published():
    for name, (metric, best, autogluon) in RECORDS.items():
        yield beside(name, metric, best=best, autogluon=autogluon)


def searched():
    for name, table in TABLES.items():
        best = max(model_search.scores(table.load(), "y", table.task).values())
        yield beside(name, "r2" if table.task == "regression" else "accuracy", search=best)


def main():
    parts = {part.__name__: part for part in (published, searched)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="run one part")
    only = parser.parse_args().only
    for name in [only] if only else parts:
        show(parts[name]())


if __name__ == "__main__":
    main()
