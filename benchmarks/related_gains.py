"""Backtests of a related table's `gain`: on tables of noise, and where the true gain is known."""

from dataclasses import replace

import numpy as np
import pandas as pd

import kxray
from benchmarks.databases import TASKS, Table, Task, with_some_keys
from kxray.commands.achievable.sentences import related_reports
from kxray.study.table_values import FIT_WIDENING

ROWS = 1500
# Each real task, and its table of events.
NOISE_TASKS = {
    "cd_repurchase": "purchases",
    "cd_spending": "purchases",
    "film_ratings": "ratings",
    "five_year_death": "diagnoses",
}
TRUE_GAIN = 1 / 3


def simulated(seed, keys=ROWS):
    """A task in which y = x + z + e, with three independent terms of variance 1.

    z is the standardized number of a key's visits in the last 30 days, which is Poisson with mean
    3. So the best R² is 2/3 with the visits, and 1/3 without them.
    """
    random, cutoff = np.random.default_rng(seed), pd.Timestamp("2024-01-01")
    count = random.poisson(3 * 12 * keys)
    owners, ages = random.integers(keys, size=count), random.integers(1, 361, count)
    visits = pd.DataFrame(
        {
            "customer": owners,
            "day": cutoff - pd.to_timedelta(ages, unit="D"),
            "amount": random.lognormal(3, 1, count).round(2),
        }
    )
    recent = np.bincount(owners[ages <= 30], minlength=keys)
    x, error = random.normal(size=(2, keys))
    target = x + (recent - 3) / np.sqrt(3) + error
    rows = pd.DataFrame({"customer": range(keys), "cutoff": cutoff, "x": x, "y": target})
    return Task(rows, "customer", {"visits": Table(visits, "customer", "day")})


def with_noise(task, name, is_beside_real, seed):
    """About `ROWS` of the task's rows, and their events with a key drawn at random for each."""
    count = ROWS * task.rows[task.key].nunique() // len(task.rows)
    rows, real = with_some_keys(task.rows, task.key, count, seed), task.tables[name]
    keys = rows[task.key].unique()
    real = replace(real, rows=real.rows[real.rows[task.key].isin(keys)])
    drawn = np.random.default_rng([seed, 1]).choice(keys, len(real.rows))
    tables = {"noise": replace(real, rows=real.rows.assign(**{task.key: drawn}))}
    if is_beside_real:
        tables[name] = real
    return Task(rows, task.key, tables, {"when": [f"{each}.{real.time}" for each in tables]})


def noise_trials(repeats):
    real = {name: TASKS[name]() for name in NOISE_TASKS}
    for seed in range(2 * repeats):
        for name, table in (NOISE_TASKS | {"simulated": "visits"}).items():
            task = with_noise(real.get(name) or simulated(seed), table, seed % 2, seed)
            found = kxray.achievable(task.rows, **task.keywords())
            [report] = related_reports(found)
            yield _gain(found, "noise", report.metric) | {
                "task": name,
                "keys_recur": task.rows.cutoff.nunique() > 1,
                "beside_real": table in task.tables,
                "metric": report.metric,
                "credited": "noise" in (*report.helpful, *report.redundant),
            }


def noise(repeats):
    runs = pd.DataFrame(noise_trials(repeats))
    print(runs.round(3).to_string(index=False))
    for (keys_recur, is_beside_real), own in runs.groupby(["keys_recur", "beside_real"]):
        print(
            f"{'several cutoffs' if keys_recur else 'one cutoff'}, "
            f"{'beside a real table' if is_beside_real else 'noise alone'}, {len(own)} trials: "
            f"mean gain {own.value.mean():.3f}; lower end above 0 "
            f"in {(own.low > 0).sum()}, or {(own.unwidened_low > 0).sum()} without the widening; "
            f"upper end below 0 in {(own.high < 0).sum()}; "
            f"credited by the headline in {own.credited.sum()}"
        )


def truth(repeats):
    tasks = (simulated(100 + seed) for seed in range(5 * repeats))
    results = (kxray.achievable(task.rows, **task.keywords()) for task in tasks)
    runs = pd.DataFrame(_gain(found, "visits", "r2") for found in results)
    held, held_unwidened = (
        ((runs[f"{kind}low"] <= TRUE_GAIN) & (runs[f"{kind}high"] >= TRUE_GAIN)).sum()
        for kind in ("", "unwidened_")
    )
    print(
        f"a true gain of {TRUE_GAIN:.3f} in R², {len(runs)} draws: mean {runs.value.mean():.3f}, "
        f"standard deviation {runs.value.std():.3f}; the interval holds it in {held}, or "
        f"{held_unwidened} without the widening; median width {(runs.high - runs.low).median():.3f}"
    )


def _gain(found, table, metric):
    gain = found.related[table].gain[metric]
    ends = {"low": gain.low, "high": gain.high}
    unwidened = {
        f"unwidened_{name}": gain.value + (end - gain.value) / FIT_WIDENING
        for name, end in ends.items()
    }
    return {"value": gain.value, **ends, **unwidened}
