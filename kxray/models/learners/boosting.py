"""Loads LightGBM."""

import sys
from functools import cache
from importlib import import_module
from typing import Any

from kxray.core import InputError
from kxray.core.parallel import is_undisturbed


def lightgbm() -> Any:
    """The whole package, with its scikit-learn estimators."""
    try:
        return import_module("lightgbm")
    except OSError as error:
        install = (
            "`brew install libomp`"
            if sys.platform == "darwin"
            else "`sudo apt-get install libgomp1` (or `sudo dnf install libgomp`)"
        )
        raise InputError(
            f"LightGBM could not load its OpenMP library ({error}). Install it with {install}."
        ) from error


@cache
def bare_lightgbm() -> Any:
    """For `Booster` and `Dataset` alone.

    LightGBM loads scikit-learn if it can, which takes longer than fitting a small table. So that
    is hidden, and the copy is kept from any later import, which gets the whole package.
    """
    if sys.modules.keys() & {"sklearn", "lightgbm"} or not is_undisturbed():
        return lightgbm()
    sys.modules["sklearn"] = None  # type: ignore[assignment]
    try:
        return lightgbm()
    finally:
        for name in [n for n in sys.modules if n.partition(".")[0] in ("sklearn", "lightgbm")]:
            del sys.modules[name]
