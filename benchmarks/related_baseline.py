"""What `--related` replaces: history columns made with pandas, and LightGBM."""

import lightgbm
import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype, is_numeric_dtype
from sklearn.metrics import r2_score, roc_auc_score

# The lengths of the windows, in days or in the unit of times that are numbers.
SPANS, SPANS_OF_YEARS = (7, 30, 90, 365, np.inf), (1, 3, 5, np.inf)
COMMONEST_LABELS = 8

BOOSTING = {
    "learning_rate": 0.03,
    "num_leaves": 15,
    "min_data_in_leaf": 30,
    "feature_fraction": 0.5,
    "bagging_fraction": 0.8,
    "bagging_freq": 1,
    "num_threads": 1,
    "seed": 0,
    "verbose": -1,
}


def history_columns(task, rows):
    """For each row: recency, tenure, and counts, sums, means and labels' shares in each window."""
    parts = []
    for name, table in task.tables.items():
        if table.time:
            events = _described_events(task, name)
            by_cutoff = (
                _aggregates(events, table, own[task.key], cutoff)
                for cutoff, own in rows.groupby("cutoff")
            )
            parts.append(pd.concat(by_cutoff).add_prefix(f"{name}."))
        elif not table.describes:
            described = table.rows.set_index(table.key).reindex(rows[task.key])
            parts.append(described.set_axis(rows.index).add_prefix(f"{name}."))
    return pd.concat(parts, axis=1).loc[rows.index]


def boosted_score(task, train, test, columns):
    """The test rows' score. `columns` has a row for each training row, and then each test row.

    The number of trees is chosen on the latest fifth of the training rows, and all are then fitted.
    """
    own = pd.concat([train, test], ignore_index=True).drop(columns=[task.key, "cutoff", "y"])
    inputs = pd.concat([own, columns], axis=1, ignore_index=True)
    labels = [name for name in inputs if not is_numeric_dtype(inputs[name])]
    inputs = inputs.astype(dict.fromkeys(inputs, float) | dict.fromkeys(labels, "category"))
    parameters = BOOSTING | {"objective": "binary" if task.metric == "auc" else "l2"}

    def dataset(rows):
        return lightgbm.Dataset(inputs.iloc[rows], train.y.iloc[rows].astype(float))

    in_order = train.sample(frac=1, random_state=0).sort_values("cutoff", kind="stable").index
    earlier, later = np.split(in_order.to_numpy(), [len(train) * 4 // 5])
    stopping = [lightgbm.early_stopping(50, verbose=False)]
    trial = lightgbm.train(parameters, dataset(earlier), 1000, [dataset(later)], callbacks=stopping)
    model = lightgbm.train(parameters, dataset(in_order), trial.best_iteration)
    score = roc_auc_score if task.metric == "auc" else r2_score
    return score(test.y, model.predict(inputs[len(train) :], num_threads=1))


def _described_events(task, name):
    events = task.tables[name].rows
    for table in (table for table in task.tables.values() if table.describes == name):
        events = events.merge(table.rows, on=table.key, how="left")
        if is_numeric_dtype(events[table.key]):
            events = events.drop(columns=table.key)
    return events


def _aggregates(events, table, keys, cutoff):
    past = events[(events[table.time] < cutoff) & events[table.key].isin(keys)]
    owners, ages = past[table.key], cutoff - past[table.time]
    spans = SPANS_OF_YEARS if table.time == "year" else SPANS
    if is_datetime64_any_dtype(past[table.time]):
        ages = ages / pd.Timedelta(days=1)
    values = past.drop(columns=[table.key, table.time])
    numbers, indicators = values.select_dtypes("number"), {}
    for name in values.columns.difference(numbers.columns):
        for label in events[name].value_counts().index[:COMMONEST_LABELS]:
            indicators[f"{name}={label}"] = values[name] == label
    averaged = numbers.assign(**indicators)
    parts = [ages.groupby(owners).agg(since_last="min", since_first="max")]
    for span in spans:
        within = ages <= span
        by = owners[within]
        totals = numbers[within].assign(count=1).groupby(by).sum().reindex(keys, fill_value=0)
        means = averaged[within].groupby(by).mean()
        parts += [totals.add_suffix(f".sum_{span}"), means.add_suffix(f".mean_{span}")]
    return pd.concat([part.reindex(keys) for part in parts], axis=1).set_axis(keys.index)
