"""Writes the daily sales of four stores, with a planner's forecast for the last half year.

Run it from the repository's top folder: python -m sample_data.make_sales
"""

from pathlib import Path

import numpy as np
import pandas as pd

DAYS, PLANNED_DAYS = 420, 180
USUAL_UNITS = {"harbour": 400, "market": 150, "station": 90, "village": 30}
BY_WEEKDAY = np.array([0.8, 0.85, 0.9, 1.0, 1.25, 1.5, 0.7])


def draw_store(name: str, seed: int) -> pd.DataFrame:
    """Rain keeps customers away, but only on the day itself, so it is of no use a week ahead."""
    rng, dates = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=DAYS)
    level = USUAL_UNITS[name] * np.exp(rng.normal(0.0005, 0.008, DAYS).cumsum())
    promotion, rain = 1 * (rng.random(DAYS) < 0.12), rng.gamma(0.4, 5, DAYS).round(1)
    expected = level * BY_WEEKDAY[dates.day_of_week] * (1 + 0.4 * promotion) * np.exp(-rain / 50)
    units = pd.Series(rng.poisson(expected))
    plan = sum(units.shift(7 * weeks) for weeks in (1, 2, 3, 4)) / 4
    columns = {"promotion": promotion, "rain_mm": rain, "units": units}
    planned = plan.where(plan.index >= DAYS - PLANNED_DAYS)
    return pd.DataFrame({"date": dates, "store": name, **columns, "plan": planned})


def tables() -> dict[str, pd.DataFrame]:
    stores = (draw_store(name, seed) for seed, name in enumerate(USUAL_UNITS))
    return {"sales.csv": pd.concat(stores).sort_values(["date", "store"])}


if __name__ == "__main__":
    for name, table in tables().items():
        table.to_csv(Path(__file__).with_name(name), index=False, lineterminator="\n")
