"""Lets `achievable` speak from part of a real table, and sees whether the rest bears it out."""

import argparse

import numpy as np
import pandas as pd

import kxray
from benchmarks import AS_GIVEN, public


def scored_by(found):
    return next(name for name in ("r2", "auc", "accuracy") if name in found.metrics)


def pilots(entry, small, large, count):
    table = entry.load()
    # One sample is enough where a second would be much the same rows.
    samples = (
        table.sample(large, random_state=100 + n) for n in range(1 + (len(table) > 2 * large))
    )
    grown = [kxray.achievable(sample, target="y", **AS_GIVEN) for sample in samples]
    metric = scored_by(grown[0])
    truth = np.mean([found.metrics[metric].reached.value for found in grown])
    for seed in range(count):
        sample = table.sample(small, random_state=seed)
        found = kxray.achievable(
            sample, target="y", rows=large, goal=f"{metric}={truth}", **AS_GIVEN
        )
        scores, needed = found.metrics[metric], found.goal.rows
        yield vars(found.forecast[0].metrics[metric]) | {
            "table": entry.name,
            "truth": truth,
            "now": scores.reached.value,
            "sampling": scores.reached.high - scores.reached.low,
            "ceiling": scores.ceiling.value,
            "top": scores.ceiling.high,
            "verdict": found.more_rows,
            "goal": found.goal.verdict,
            "enough": needed.low <= large <= needed.high if needed else np.nan,
        }


def more_rows(entries, small, large, count):
    usable = (entry for entry in entries if len(entry.load()) >= large)
    runs = pd.DataFrame(run for entry in usable for run in pilots(entry, small, large, count))
    means = runs.groupby("table")[["now", "truth", "value", "ceiling"]].mean()
    gains = means.truth - means.now
    gained, errors = runs.table.map(gains), (means.value - means.truth).abs()
    print(means.round(3).to_string())
    print(
        f"{small:,} rows to {large:,}: {len(means)} tables, {len(runs)} samples\n"
        f"  forecast: error {errors.mean():.3f}, or {gains.abs().mean():.3f} assuming no gain; "
        f"{(means.value - means.now).sum() / gains.sum():.2f} times the gain in all\n"
        f"  its interval holds {runs.truth.between(runs.low, runs.high).mean():.0%}, "
        f"median width {(runs.high - runs.low).median():.3f}, "
        f"against {runs.sampling.median():.3f} for the score itself\n"
        f"  ceiling below what was reached: {(means.truth - means.ceiling).clip(0).mean():.4f}"
        f"; top beaten in {(runs.truth > runs.top).sum()}\n"
        f"  gain by verdict:\n{gained.groupby(runs.verdict).describe().round(3).to_string()}\n"
        f"  with the truth as the goal: {runs.goal.value_counts().to_dict()}; "
        f"the rows needed hold {runs.enough.astype(float).mean():.0%}",
        flush=True,
    )


def panel(entry):
    table = entry.load()
    grouped = kxray.achievable(table, target="y", group=entry.entity)
    metric, bare = scored_by(grouped), table.drop(columns=entry.entity)
    ways = {"id": table, "no id": bare, "no id, shuffled": bare.sample(frac=1, random_state=0)}
    for way, given in ways.items():
        found = kxray.achievable(given, target="y")
        reached = (found.as_given or found).metrics[metric].reached.value
        yield {
            "table": entry.name,
            "way": way,
            "truth": grouped.metrics[metric].reached.value,
            "reached": reached,
            "told": found.metrics[metric].reached.value,
        }


def entities():
    runs = pd.DataFrame(run for entry in public.PANELS for run in panel(entry))
    print(runs.round(3).to_string(index=False))
    errors = runs[["told", "reached"]].sub(runs.truth, axis=0).abs().groupby(runs.way).sum()
    print(f"optimism left: {(errors.told / errors.reached).round(2).to_dict()}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calibration", action="store_true", help="use the tables tuned on")
    parser.add_argument("--further", action="store_true", help="use a second set of tables")
    parser.add_argument("--rows", type=int, nargs=2, default=[1000, 8000])
    parser.add_argument("--samples", type=int, default=4, help="0 leaves only the panels")
    parser.add_argument("--no-panels", action="store_true")
    given = parser.parse_args()
    if given.samples:
        tables = public.FURTHER if given.further else public.HELD_OUT
        more_rows(
            public.CURVE_CALIBRATION if given.calibration else tables, *given.rows, given.samples
        )
    if not given.no_panels:
        entities()


if __name__ == "__main__":
    main()
