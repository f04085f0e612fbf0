"""Series whose best forecast is known."""

import numpy as np
import pandas as pd

import kxray
from kxray.core import Options
from kxray.series import history
from kxray.study.loading import read_for_study

ROLES = {"target": "y", "time": "when"}


def dated(y, step="D", start="2020-01-01", **columns):
    return pd.DataFrame(
        {"when": pd.date_range(start, periods=len(y), freq=step), "y": y, **columns}
    )


def pattern(steps, season=7):
    return 20 + 5 * np.sin(2 * np.pi * np.arange(steps) / season)


def seasonal(steps, season=7, seed=0):
    """The best RMSE is 1, and that of the last season's value √2."""
    return pattern(steps, season) + np.random.default_rng(seed).normal(size=steps)


def history_of(table, **options):
    return history.history_of(read_for_study(table, Options(**ROLES, horizon=1, **options)))


def forecast(table, horizon=1, command=kxray.achievable, **options):
    return command(table, **ROLES, horizon=horizon, **{"effort": "quick", **options})


def saved(table, folder, horizon=1, **options):
    """The result, and its held-out predictions indexed like the table."""
    result = forecast(table, horizon, save_predictions=folder / "predictions.parquet", **options)
    predicted = pd.read_parquet(folder / "predictions.parquet")
    return result, predicted.set_index(table.index[predicted.pop("row") - 1])


def codes(result):
    return [warning.code for warning in result.warnings]
