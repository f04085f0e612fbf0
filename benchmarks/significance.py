"""How often each test tells apart simulated models that are equally good.

At the 5% level, none may reject more than 7% of the time. With a hundred trials or so, chance
alone can take a test past that.
"""

import argparse
import sys
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import kxray
from tests.support.rival_models import classifiers, regressors, score_table

LEVEL, LIMIT = 0.05, 0.07


def compared(make, seed, *, models="ab", weighted=False, **options):
    table = make(seed, models=models)
    if weighted:
        table["w"] = np.random.default_rng([seed, 1]).lognormal(size=len(table))
    design = {"group": "g" if "g" in table else None, "weight": "w" if weighted else None}
    found = kxray.compare(table, target="y", prediction=list(models), **design, **options)
    rejected = {found.test: any(pair.verdict.endswith("better") for pair in found.pairs)}
    if found.segment_loss:
        rejected["a segment"] = bool(found.pairs[0].segments)
    return rejected


def at_the_margin(seed):
    """b's squared error is 0.44 above a's, so calling them equivalent within that is wrong."""
    table = regressors(seed, noise=(1, 1.2))
    found = kxray.compare(table, target="y", prediction=["a", "b"], margin=0.44)
    return {"equivalent": found.pairs[0].verdict == "equivalent"}


def calibrated(seed, **design):
    table = classifiers(seed, models="a", noise=(0,), **design)
    found = kxray.evaluate(table, target="y", prediction="a", group="g" if design else None)
    return {"calibration": found.calibration.p_value < LEVEL}


def ranked(seed, **shape):
    found = kxray.rank(score_table(seed, **shape), seed=seed)
    p_values = {"sign": found.pairs[0].sign.p_value, "wilcoxon": found.pairs[0].wilcoxon.p_value}
    if found.friedman:
        p_values["friedman"] = found.friedman.p_value
        p_values["nemenyi"] = min(pair.p_nemenyi for pair in found.pairs)
        p_values["holm"] = min(pair.p_holm for pair in found.pairs)
    return {test: p < LEVEL for test, p in p_values.items()}


def cross_validated(seed, *, classify=False, rows=200, **design):
    """One learner twice, on two columns that say as much about y as each other."""
    rng = np.random.default_rng(seed)
    group = np.arange(rows) // 8
    shared = rng.normal(size=(3, rows))[:, group] if "group" in design else 0
    a, b, noise = rng.normal(size=(3, rows)) + shared
    y = a + b + noise
    table = pd.DataFrame({"a": a, "b": b, "y": y > 0 if classify else y})
    table = table.assign(**dict.fromkeys(design.values(), group))
    model = DecisionTreeClassifier(max_depth=3) if classify else LinearRegression()
    learners = [make_pipeline(make_column_transformer(("passthrough", [x])), model) for x in "ab"]
    found = kxray.crossval(table, target="y", learner=learners, jobs=1, **design)
    return {found.test: found.pairs[0].p_value < LEVEL}


def _compared(make, shape, **options):
    return partial(compared, partial(make, **shape), **options)


RARE, GROUPED = {"rows": 500, "offset": 5}, {"rows": 600, "groups": 12}
CASES = {
    "compare": {
        "accuracy": _compared(classifiers, {"inputs": 4}, metric="accuracy"),
        "accuracy, weighted": _compared(classifiers, {}, metric="accuracy", weighted=True),
        "accuracy, 12 groups": _compared(classifiers, GROUPED, metric="accuracy"),
        "AUC": _compared(classifiers, {"inputs": 4}),
        "AUC, 30 rows": _compared(classifiers, {"rows": 30}),
        "AUC, 3% positive": _compared(classifiers, RARE),
        "AUC, 12 groups": _compared(classifiers, GROUPED),
        "AUC, 5 models": _compared(classifiers, {}, models="abcde"),
        "avg precision": _compared(classifiers, {}, metric="average_precision"),
        "avg precision, 3% positive": _compared(classifiers, RARE, metric="average_precision"),
        "log loss": _compared(classifiers, {}, metric="log_loss"),
        "cost at a prevalence": _compared(classifiers, {}, cost_fn=5, prevalence=0.1),
        "squared, 30 rows": _compared(regressors, {"rows": 30}),
        "squared, heavy tails": _compared(regressors, {"tails": 3, "inputs": 4}),
        "RMSE, 12 groups": _compared(regressors, GROUPED, metric="rmse"),
        "squared, apart by the margin": at_the_margin,
    },
    "evaluate": {
        "true probabilities": calibrated,
        "true probabilities, 12 groups": partial(calibrated, **GROUPED),
    },
    "rank": {
        "4 models, 6 data sets": partial(ranked, sets=6),
        "3 models, 10 data sets": partial(ranked, sets=10, models="abc"),
        "4 models, 30 data sets, ties": partial(ranked, sets=30, decimals=2),
        "2 models, 80 data sets": partial(ranked, sets=80, models="ab"),
    },
    "crossval": {
        "trees": partial(cross_validated, classify=True),
        "lines, 25 groups": partial(cross_validated, group="g"),
        "lines, over time": partial(cross_validated, time="t"),
    },
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--only", choices=CASES)
    given = parser.parse_args()
    worst = 0.0
    for command in [given.only] if given.only else CASES:
        print(f"\n{command}: share of {given.trials:,} trials rejected, against {LIMIT:.0%}")
        for name, trial in CASES[command].items():
            counts = Counter()
            for seed in range(given.trials):
                counts.update({test: int(rejected) for test, rejected in trial(seed).items()})
            for test, count in counts.items():
                worst = max(worst, share := count / given.trials)
                print(f"{name:32}{test:24}{share:6.1%}{'  over' * (share > LIMIT)}", flush=True)
    return 1 if worst > LIMIT else 0


if __name__ == "__main__":
    sys.exit(main())
