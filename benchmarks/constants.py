"""How far the estimator's tuning constants move `achievable`: each is halved, then doubled."""

import argparse
import sys
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import numpy as np
import pandas as pd

import kxray
from benchmarks.accuracy import headline
from tests.support import known

PACKAGES = ("kxray.models.", "kxray.information.density")
FAMILIES = ("an oblique wave", "uneven noise", "a spiral", "ten classes", "long-tailed levels")
NOT_TUNING = (
    "REFITTED",
    "TUNED",
    "THINNED",
    "FEWEST_ROWS",
    "_COPIES_WORTH_A_WARNING",
    "_CACHED_CELLS",
)


def modules():
    return [module for name, module in sys.modules.items() if name.startswith(PACKAGES)]


def constants():
    """Names and values. Modules that have both in common are changed together."""
    return dict.fromkeys(
        (name, value)
        for module in modules()
        for name, value in vars(module).items()
        if name.isupper() and type(value) in (int, float) and name not in NOT_TUNING
    )


@contextmanager
def scaled(name, value, factor):
    changed = value * factor if isinstance(value, float) else max(int(value * factor), 1)
    with ExitStack() as patches:
        for module in modules():
            if vars(module).get(name) == value:
                patches.enter_context(patch.object(module, name, changed))
        yield


def figures(tables):
    """[tables, 2]: the ceiling of accuracy or R², and the generalized R²."""
    sys.modules["kxray.models.learners.coordinates"].Scale.of.cache_clear()
    found = [kxray.achievable(table, target="y") for table in tables]
    return np.array([(headline(f).ceiling.value, f.generalized.r2.value) for f in found])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2500)
    rows = parser.parse_args().rows
    tables = [known.table(name, rows) for name in FAMILIES]
    kxray.achievable(tables[0], target="y")  # loads the modules
    usual, moves = figures(tables), []
    for name, value in constants():
        for factor in (0.5, 2):
            with scaled(name, value, factor):
                change = figures(tables) - usual
            moves.append((name, value, factor, *change.mean(axis=0), np.abs(change).max()))
    columns = ["constant", "value", "times", "ceiling", "generalized R²", "largest"]
    table = pd.DataFrame(moves, columns=columns).sort_values("largest", ascending=False)
    print(table.round(4).to_string(index=False))


if __name__ == "__main__":
    main()
