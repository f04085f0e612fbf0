"""Exponential smoothing from statsmodels, refitted at the same origins as kxray's learners."""

import warnings

import numpy as np
import pandas as pd
from statsmodels.tsa.exponential_smoothing.ets import ETSModel

from benchmarks.histories import by_row


def ets_forecasts(table, horizon, season, starts):
    """For each row. `starts` are the times at which the tested periods begin."""
    wide = table.pivot(index="when", columns="series", values="y")
    said = pd.DataFrame(np.nan, wide.index, wide.columns)
    for name, column in wide.items():
        values = column.ffill().dropna()
        for start in starts:
            known = values.index.searchsorted(start) - horizon + 1
            ahead = _ahead(values.to_numpy(), known, horizon, season)
            later = values.index >= start
            said.loc[values.index[later], name] = pd.Series(ahead).shift(horizon)[later].to_numpy()
    return by_row(table, said)


def _ahead(values, known, horizon, season):
    """From each step's states, with the form that AICc prefers on the first `known` values."""
    patterns = [None, "add", "mul"][: 1 + (1 < season <= known / 2) * (1 + (values.min() > 0))]
    forms = [
        {
            "error": pattern or "add",
            "seasonal": pattern,
            "trend": trend,
            "damped_trend": bool(trend),
        }
        | {"seasonal_periods": season if pattern else None}
        for pattern in patterns
        for trend in (None, "add")
    ]
    # Estimating hundreds of starting values would take hours.
    start = {"initialization_method": "heuristic" if season > 12 else "estimated"}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        fits = [ETSModel(values[:known], **form, **start).fit(disp=False) for form in forms]
        form, best = min(zip(forms, fits, strict=True), key=lambda pair: pair[1].aicc)
        whole = ETSModel(values, **form, **start).smooth(best.params)
    ahead = np.asarray(whole.level)
    if form["trend"]:
        ahead = ahead + whole.slope * sum(whole.damping_trend**n for n in range(1, horizon + 1))
    if not form["seasonal"]:
        return ahead
    pattern = pd.Series(whole.season).shift(-horizon % season).to_numpy()
    return ahead + pattern if form["seasonal"] == "add" else ahead * pattern
