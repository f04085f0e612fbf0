"""Writes inspected machine parts, a tenth of which were given the wrong grade.

Run it from the repository's top folder: python -m sample_data.make_parts
"""

from pathlib import Path

import numpy as np
import pandas as pd

GRADES = np.array(["pass", "rework", "scrap"])
WRONG_SHARE = 0.1


def draw_parts(rows: int, seed: int = 0) -> pd.DataFrame:
    """`grade` is the grade that was recorded, and `true_grade` the one that the part deserves."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(3, rows, p=[0.5, 0.3, 0.2])
    is_wrong = rng.random(rows) < WRONG_SHARE
    recorded = np.where(is_wrong, (truth + rng.integers(1, 3, rows)) % 3, truth)
    return pd.DataFrame(
        {
            "part_id": [f"P{number:05}" for number in rng.permutation(rows)],
            "roughness": rng.lognormal(np.array([0.0, 1.0, 0.7])[truth], 0.25).round(2),
            "crack_mm": rng.gamma(np.array([0.5, 1.0, 9.0])[truth], 0.2).round(2),
            "line": rng.choice(["east", "west"], rows),
            "grade": GRADES[recorded],
            "true_grade": GRADES[truth],
        }
    )


def tables() -> dict[str, pd.DataFrame]:
    return {"parts.csv": draw_parts(800).drop(columns="true_grade")}


if __name__ == "__main__":
    for name, table in tables().items():
        table.to_csv(Path(__file__).with_name(name), index=False, lineterminator="\n")
