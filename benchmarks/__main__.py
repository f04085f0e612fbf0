"""Runs the benchmarks one after another, each in a process of its own."""

import argparse
import subprocess
import sys

WITH_TABLES = ("accuracy", "speed", "selection", "metrics", "monitoring")
OTHERS = (
    "backtest",
    "constants",
    "selection_speed",
    "reading",
    "audit",
    "audit_cost",
    "advice",
    "feeds",
    "expectation",
    "significance",
    "uneven",
    "large_predictions",
    "text",
    "series",
    "report",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: {', '.join(WITH_TABLES + OTHERS)}")
    parser.add_argument("--tables", help="a folder of real tables, with manifest.json")
    arguments = parser.parse_args()
    for name in arguments.names or WITH_TABLES + OTHERS:
        print(f"\n# {name}", flush=True)
        tables = [arguments.tables] if arguments.tables and name in WITH_TABLES else []
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *tables], check=True)


if __name__ == "__main__":
    main()
