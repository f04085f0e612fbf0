"""`--test` on real tables: its forecasts, its false alarms, and planted copies and shifts."""

import argparse

import numpy as np
import pandas as pd

import kxray
from benchmarks import public
from benchmarks.backtest import scored_by

TEST_ROWS, COPIES = 2000, 200


def trial(entry, small, large):
    """The test rows are drawn at random: they have no shift, and only the table's own copies."""
    table = entry.load().sample(frac=1, random_state=0)
    test, pool = table[:TEST_ROWS], table[TEST_ROWS:][:large]
    few = kxray.achievable(pool[:small], target="y", test=test, rows=len(pool))
    metric = scored_by(few)
    truth = kxray.achievable(pool, target="y", test=test).metrics[metric].reached.value
    shifted = test.select_dtypes("number").drop(columns="y", errors="ignore").nunique().idxmax()
    moved = test.assign(**{shifted: test[shifted] + test[shifted].std() / 2})
    quick = {"target": "y", "effort": "quick"}
    copied = kxray.achievable(pool[:small], test=pd.concat([test, pool[:COPIES]]), **quick).test
    return vars(few.forecast[0].metrics[metric]) | {
        "table": entry.name,
        "now": few.metrics[metric].reached.value,
        "truth": truth,
        "top": few.metrics[metric].ceiling.high,
        "false_shift": few.test.shift.auc.low > 0.5,
        "warned": few.test.shift.is_clear,
        "natural_copies": few.test.copies,
        "planted_found": (copied.copies - few.test.copies) / COPIES,
        "named": kxray.achievable(pool[:small], test=moved, **quick).test.shift.columns[:1]
        == (shifted,),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs=2, default=[1000, 8000])
    small, large = parser.parse_args().rows
    runs = pd.DataFrame(trial(entry, small, large) for entry in public.HELD_OUT)
    print(runs.round(3).to_string(index=False))
    print(
        f"forecast: error {np.abs(runs.value - runs.truth).mean():.3f}, or "
        f"{np.abs(runs.now - runs.truth).mean():.3f} assuming no gain; its interval holds "
        f"{runs.truth.between(runs.low, runs.high).sum()} of {len(runs)}, median width "
        f"{(runs.high - runs.low).median():.3f}; top beaten in {(runs.truth > runs.top).sum()}\n"
        f"random splits told apart: {runs.false_shift.sum()}, warned of: {runs.warned.sum()}; "
        f"a shift of half a standard deviation named first: {runs.named.sum()}\n"
        f"planted copies found: median {runs.planted_found.median():.0%}; "
        f"random splits with copies: {(runs.natural_copies > 0).sum()}"
    )


if __name__ == "__main__":
    main()
