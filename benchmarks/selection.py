"""Does a model lose anything on the selected columns?

LightGBM is cross-validated on all columns, on `selected`, and on as many columns chosen by mRMR.
The score is R² or accuracy. Both selections see every row, as they would in use, which favours
them a little over all columns.
"""

import argparse
import time
from functools import cache

import lightgbm
import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif, f_regression
from sklearn.model_selection import GroupKFold, cross_val_score

import kxray
from benchmarks import AS_GIVEN
from benchmarks.real import TABLES
from kxray.core.options import Options
from kxray.data.dataset import load_dataset
from kxray.data.outcomes import Classes


def lightgbm_score(inputs, target, classify, folds):
    if inputs.empty:
        return np.bincount(target).max() / len(target) if classify else 0.0
    learner = lightgbm.LGBMClassifier if classify else lightgbm.LGBMRegressor
    # Without a penalty, LightGBM's default can diverge on many classes.
    model = learner(n_jobs=1, verbose=-1, reg_lambda=1)
    plain_names = inputs.set_axis(range(inputs.shape[1]), axis=1)
    return cross_val_score(model, plain_names, target, cv=folds).mean()


def mrmr(inputs, target, classify, count):
    """The F-test over mean correlation variant (FCQ) of minimum redundancy, maximum relevance."""
    numbers = inputs.apply(as_numbers, target=pd.Series(target, inputs.index))
    numbers = numbers.fillna(numbers.median())
    test = f_classif if classify else f_regression
    relevance = pd.Series(test(numbers, target)[0], numbers.columns).fillna(0)
    likeness = numbers.corr().abs().fillna(0).clip(lower=0.001)
    chosen = []
    while len(chosen) < count:
        redundancy = likeness[chosen].mean(axis=1) if chosen else 1
        chosen.append((relevance / redundancy).drop(chosen).idxmax())
    return chosen


def as_numbers(column, target):
    """A category becomes the mean of the target's values or codes in it."""
    if column.dtype == "category":
        return target.groupby(column.cat.codes).transform("mean")
    return column


def compare(name, jobs):
    table = TABLES[name]
    frame, keywords = table.load(), {"target": "y", "task": table.task}
    classify = table.task == "classification"
    started = time.process_time()
    selected = kxray.select(frame, jobs=jobs, **keywords, **AS_GIVEN).selected
    seconds = time.process_time() - started

    dataset = load_dataset(frame, Options(**keywords))
    inputs = dataset.inputs.apply(lambda c: c.rank() if c.dtype.kind == "M" else c)
    target = dataset.target.codes if isinstance(dataset.target, Classes) else dataset.target.values
    copies = pd.util.hash_pandas_object(inputs, index=False)
    folds = list(GroupKFold(5, shuffle=True, random_state=0).split(inputs, groups=copies))

    @cache
    def score(names):
        return lightgbm_score(inputs.loc[:, inputs.columns.isin(names)], target, classify, folds)

    return {
        "table": name,
        "columns": inputs.shape[1],
        "kept": len(selected),
        "all": score(frozenset(inputs)),
        "selected": score(frozenset(selected)),
        "mrmr": score(frozenset(mrmr(inputs, target, classify, len(selected)))),
        "cpu_seconds": seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these tables")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    rows = []
    print(f"{'table':22} kept      all selected     mRMR   CPU s")
    for name in arguments.names or TABLES:
        rows.append(row := compare(name, arguments.jobs))
        line = "{table:20} {kept:3}/{columns:<3} {all:7.3f} {selected:8.3f} {mrmr:8.3f}"
        print(line.format(**row), f"{row['cpu_seconds']:7.1f}", flush=True)
    runs = pd.DataFrame(rows)
    for name in ("selected", "mrmr"):
        behind = runs["all"] - runs[name]
        print(f"{name}: {behind.mean():.4f} behind all (mean), {behind.max():.3f} at worst")
    print(f"share of columns kept: {(runs.kept / runs['columns']).mean():.0%} (mean)")


if __name__ == "__main__":
    main()
