"""How close are the scores that `check` expects without labels to those that the labels then show?

A model learns from a third of a real table, and the baseline from another. The rest is sorted by
the model's most useful column and cut in three, so that each part is a new mix of rows.
"""

import argparse
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn import metrics

import kxray
from benchmarks.advice import prepared
from benchmarks.follower import Task
from benchmarks.public import CALIBRATION, HELD_OUT

OF_CLASSES = {"auc": metrics.roc_auc_score, "accuracy": lambda y, f: np.mean(y == (f >= 0.5))}
OF_NUMBERS = {"mae": metrics.mean_absolute_error, "rmse": metrics.root_mean_squared_error}


def trial(public):
    """Errors of MAE and RMSE are relative."""
    table, classifies = prepared(public)
    inputs, third = Task.of(table, "").inputs, len(table) // 3
    kind = lightgbm.LGBMClassifier if classifies else lightgbm.LGBMRegressor
    model = kind(n_jobs=1, verbose=-1, importance_type="gain").fit(inputs[:third], table.y[:third])
    leader = table.drop(columns="y").columns[model.feature_importances_.argmax()]
    table["f"] = model.predict_proba(inputs)[:, 1] if classifies else model.predict(inputs)
    later, lines = table[2 * third :].sort_values(leader, kind="stable"), []
    with tempfile.TemporaryDirectory() as folder:
        options = {"target": "y", "prediction": "f", "effort": "quick", "jobs": 1}
        base = Path(folder, "base.json")
        before = kxray.baseline(table[third : 2 * third], output=base, **options).realised
        for rows in np.array_split(np.arange(len(later)), 3):
            night = later.iloc[rows]
            expected = kxray.check(night.drop(columns="y"), baseline=base).expected
            for name, score in (OF_CLASSES if classifies else OF_NUMBERS).items():
                real, own = score(night.y, night.f), expected[name]
                errors = [
                    abs(x.value - real) / (1 if classifies else real) for x in (own, before[name])
                ]
                lines.append((name, *errors, own.low <= real <= own.high))
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calibration", action="store_true", help="the tables to tune on")
    tables = CALIBRATION if parser.parse_args().calibration else HELD_OUT
    with ProcessPoolExecutor() as pool:
        lines = [line for own in pool.map(trial, tables) for line in own]
    found = pd.DataFrame(lines, columns=["metric", "error", "assuming no change", "held"])
    print(found.groupby("metric").mean().join(found.metric.value_counts()).round(3).to_string())


if __name__ == "__main__":
    main()
