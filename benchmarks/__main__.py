"""Runs the benchmarks one after another, each in a process of its own."""

import argparse
import subprocess
import sys

NAMES = (
    "accuracy",
    "records",
    "speed",
    "selection",
    "metrics",
    "monitoring",
    "backtest",
    "holdout",
    "defaults",
    "constants",
    "selection_speed",
    "reading",
    "postgres",
    "audit",
    "audit_cost",
    "advice",
    "feeds",
    "keyed_feeds",
    "expectation",
    "significance",
    "uneven",
    "large_predictions",
    "text",
    "series",
    "related",
    "labels",
    "report",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: {', '.join(NAMES)}")
    arguments = parser.parse_args()
    for name in arguments.names or NAMES:
        print(f"\n# {name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)


if __name__ == "__main__":
    main()
