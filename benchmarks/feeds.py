"""Does `check` pass the healthy deliveries of real feeds, and name what was done to damaged ones?

Each feed is cut at three places. A baseline learns from what came before the cut, and is not
updated while the deliveries after it are checked.
"""

import argparse
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

import kxray
from benchmarks.deliveries import CALIBRATION, HELD_OUT, faults

CUTS, MOST_LATER, DAMAGED = (0.4, 0.6, 0.8), 21, 3


def trial(case):
    warnings.simplefilter("ignore", FutureWarning)
    which, at, cut = case
    feed = (CALIBRATION if which else HELD_OUT)[at]
    deliveries = feed.deliveries()[:-1]  # the last one is often unfinished
    count = round(cut * len(deliveries))
    history, later = pd.concat(deliveries[:count]), deliveries[count:]
    later = later[: min(MOST_LATER, round(0.2 * len(deliveries)))]
    options = {"target": "y" if "y" in history else None, "every": feed.every, "jobs": 1}
    with tempfile.TemporaryDirectory() as folder:
        base = Path(folder, "base.json")
        replay = kxray.baseline(history, period="when", output=base, **options).replay
        lines = (
            [("replayed", True, None, a.message) for a in replay.alarms if cut == CUTS[-1]]
            if replay
            else []
        )
        for delivery in later:
            found = kxray.check(delivery, baseline=base)
            first = found.findings[0].message if found.findings else ""
            foreseen = replay.rate.value if replay else None
            lines.append(("healthy", found.status != "pass", foreseen, f"{found.period}: {first}"))
        for name, (damage, sign) in faults(history).items():
            for delivery in later[:: -(-len(later) // DAMAGED)]:
                findings = kxray.check(damage(delivery), baseline=base).findings[:3]
                named = any(sign in (finding.code, *finding.columns) for finding in findings)
                lines.append((name, not named, None, f"{sign}: {[f.message for f in findings]}"))
    return pd.DataFrame(lines, columns=["case", "wrong", "replay", "said"]).assign(feed=feed.name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calibration", action="store_true", help="the feeds to tune on")
    parser.add_argument("--verbose", action="store_true", help="show each wrong verdict")
    given = parser.parse_args()
    feeds = CALIBRATION if given.calibration else HELD_OUT
    cases = [(given.calibration, at, cut) for at in range(len(feeds)) for cut in CUTS]
    with ProcessPoolExecutor() as pool:
        lines = pd.concat(pool.map(trial, cases))
    for line in lines[lines.wrong & given.verbose].itertuples():
        print(line.feed, "|", line.case, "|", line.said)
    healthy, damaged = (
        lines[lines.case == "healthy"],
        lines[~lines.case.isin(["healthy", "replayed"])],
    )
    by_feed = healthy.groupby("feed").agg(
        deliveries=("wrong", "size"), failed=("wrong", "mean"), replay=("replay", "mean")
    )
    print(by_feed.assign(missed=damaged.groupby("feed").wrong.mean()).round(3).to_string())
    print(lines.groupby("case").wrong.agg(["size", "sum"]).to_string())
    print(f"healthy failed {healthy.wrong.mean():.1%}, faults missed {damaged.wrong.mean():.1%}")


if __name__ == "__main__":
    main()
