"""A small daily feed of parcels, for the tests of keeping a history."""

import json

import numpy as np
import pandas as pd

import kxray

START = np.datetime64("2023-05-01")


def date_of(day):
    return str(START + day)


def parcels(day, rows=200):
    rng = np.random.default_rng(day)
    grams = rng.lognormal(6, 0.5, rows).round()
    return pd.DataFrame({
        "sent": date_of(day),
        "hub": rng.choice(["east", "west", "port"], rows),
        "grams": grams,
        "fee": (grams / 100 + rng.random(rows)).round(2),
    })  # fmt: skip


def meters(day):
    """A hundred meters, each with a reading that never falls and a load that is nearly steady."""
    rng = np.random.default_rng(0)
    start, load = rng.integers(1000, 9000, 100), rng.uniform(40, 60, 100)
    return pd.DataFrame({
        "sent": date_of(day),
        "meter": [f"M{at:03}" for at in range(100)],
        "reading": start + rng.integers(5, 20, (day + 1, 100)).sum(axis=0),
        "load": (load + rng.normal(0, 0.5, 100)).round(1),
    })  # fmt: skip


def history(days=8, draw=parcels):
    return pd.concat(map(draw, range(days)), ignore_index=True)


def recorded(folder, table=None, **options):
    path = folder / "feed.json"
    kxray.baseline(history() if table is None else table, period="sent", output=path, **options)
    return path


def stored_rows(path):
    """The rows of each period in a baseline's file."""
    deliveries = json.loads(path.read_text("utf-8"))["feed"]["deliveries"]
    return {delivery["period"]: delivery["rows"] for delivery in deliveries}


def as_format_2(path, change=lambda stored: None):
    stored = json.loads(path.read_text("utf-8")) | {"format_version": 2}
    stored.pop("public", None)
    change(stored)
    path.write_text(json.dumps(stored), "utf-8")


def warnings_of(result):
    return " ".join(warning.message for warning in result.warnings)
