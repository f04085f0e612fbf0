"""Writes a shop's daily orders: six weeks of history, a healthy day and a damaged one.

Run it from the repository's top folder: python -m sample_data.make_orders
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

FIRST_DAY, DAYS = pd.Timestamp("2025-03-03"), 42
USUAL_KM = {"north": 12, "south": 30, "coast": 70}


def draw_day(number: int, rows: int = 120) -> pd.DataFrame:
    """Weekends are quieter, and each day has its own weather, which the model knows nothing of."""
    rng, day = np.random.default_rng(number), FIRST_DAY + pd.Timedelta(days=number)
    rows = rng.poisson(rows * (0.5 if day.day_of_week >= 5 else 1))
    depot = pd.Series(rng.choice(list(USUAL_KM), rows, p=[0.45, 0.35, 0.2]))
    distance = (depot.map(USUAL_KM) * rng.lognormal(0, 0.3, rows)).round(1)
    items = 1 + rng.poisson(2, rows)
    risk = expit(1.5 * np.log(distance / 30) + 0.4 * items - 2).round(3)
    return pd.DataFrame(
        {
            "day": day,
            "depot": depot,
            "distance_km": distance,
            "items": items,
            "value": (items * rng.lognormal(3, 0.3, rows)).round(2),
            "temperature": (rng.normal(6 + number / 6, 4) + rng.normal(0, 1.5, rows)).round(1),
            "risk": risk,
            "late": 1 * (rng.random(rows) < expit(logit(risk) + rng.normal(0, 0.3))),
        }
    )


def tables() -> dict[str, pd.DataFrame]:
    broken = draw_day(DAYS + 1).query("depot != 'south'")
    return {
        "orders.csv": pd.concat(map(draw_day, range(DAYS))),
        "orders_healthy.csv": draw_day(DAYS).drop(columns="late"),
        "orders_broken.csv": broken.assign(value=(100 * broken.value).round()).drop(columns="late"),
    }


if __name__ == "__main__":
    for name, table in tables().items():
        table.to_csv(Path(__file__).with_name(name), index=False, lineterminator="\n")
