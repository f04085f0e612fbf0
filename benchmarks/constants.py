"""How far the estimator's tuning constants move `achievable`: each is halved, then doubled."""

import argparse
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, is_dataclass, replace
from unittest.mock import patch

import numpy as np
import pandas as pd

import kxray
from benchmarks import AS_GIVEN
from benchmarks.accuracy import headline
from kxray.models.learners.coordinates import ColumnScale
from tests.support import known

PACKAGES = ("kxray.models.", "kxray.information.density")
FAMILIES = ("an oblique wave", "uneven noise", "a spiral", "ten classes", "long-tailed levels")
NOT_TUNING = ("REFITTED", "TUNED", "SUBSAMPLED", "FEWEST_ROWS_TO_FIT", "_CACHED_CELLS")


def modules(packages):
    return [module for name, module in list(sys.modules.items()) if name.startswith(packages)]


def constants():
    """Each number by name, with the module-level object that is it or that holds it as a field."""
    by_name = {}
    for module in modules(PACKAGES):
        for name, holder in vars(module).items():
            if is_dataclass(holder) and type(holder).__name__.endswith("Constants"):
                by_name |= {f"{name}.{k}": (value, holder) for k, value in asdict(holder).items()}
            elif name.isupper() and name not in NOT_TUNING:
                by_name[name] = holder, holder
    return {name: pair for name, pair in by_name.items() if type(pair[0]) in (int, float)}


@contextmanager
def scaled(name, value, holder, factor):
    """Changes the constant in every module that has imported it."""
    changed = value * factor if isinstance(value, float) else max(int(value * factor), 1)
    attribute, _, field = name.partition(".")
    replacement = replace(holder, **{field: changed}) if field else changed
    with ExitStack() as patches:
        for module in modules("kxray."):
            if vars(module).get(attribute) is holder:
                patches.enter_context(patch.object(module, attribute, replacement))
        yield


def figures(tables):
    """[tables, 2]: the ceiling of accuracy or R², and the generalized R²."""
    ColumnScale.fit.cache_clear()
    results = [kxray.achievable(table, target="y", **AS_GIVEN) for table in tables]
    return np.array([(headline(f).ceiling.value, f.generalized.r2.value) for f in results])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2500)
    parser.add_argument("--only", default="", help="the start of a name, as in KERNEL.trial")
    arguments = parser.parse_args()
    tables = [known.table(name, arguments.rows) for name in FAMILIES]
    usual, moves = figures(tables), []  # this also loads the modules
    for name, (value, holder) in constants().items():
        for factor in (0.5, 2) if name.startswith(arguments.only) else ():
            with scaled(name, value, holder, factor):
                change = figures(tables) - usual
            moves.append((name, value, factor, *change.mean(axis=0), np.abs(change).max()))
    columns = ["constant", "value", "times", "ceiling", "generalized R²", "largest"]
    table = pd.DataFrame(moves, columns=columns).sort_values("largest", ascending=False)
    print(table.round(4).to_string(index=False))


if __name__ == "__main__":
    main()
