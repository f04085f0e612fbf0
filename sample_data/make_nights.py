"""Writes two later tables of the churn law, one healthy and one damaged, for `kxray check`.

Run it from the repository's top folder: python -m sample_data.make_nights
"""

from pathlib import Path

import numpy as np
import pandas as pd

from sample_data.make_churn import draw_customers

ROWS = 1_000
HEALTHY_SEED, BROKEN_SEED = 3, 4


def nights() -> dict[str, pd.DataFrame]:
    broken = draw_customers(BROKEN_SEED, ROWS)
    # A join that is off by one row, and a price in cents.
    broken["contract"] = np.roll(broken["contract"], 1)
    broken["monthly_charge"] = (100 * broken["monthly_charge"]).round().astype(int)
    return {"night_healthy.csv": draw_customers(HEALTHY_SEED, ROWS), "night_broken.csv": broken}


if __name__ == "__main__":
    for name, table in nights().items():
        table.to_csv(Path(__file__).with_name(name), index=False, lineterminator="\n")
