"""Loads LightGBM."""

import sys
import threading
from functools import cache
from importlib import import_module
from typing import Any

from kxray.core.errors import InputError

_LOADING = threading.Lock()


@cache
def lightgbm() -> Any:
    try:
        with _LOADING:
            return _without_scikit_learn()
    except OSError as error:
        install = (
            "`brew install libomp`"
            if sys.platform == "darwin"
            else "`sudo apt-get install libgomp1` (or `sudo dnf install libgomp`)"
        )
        raise InputError(
            f"LightGBM could not load its OpenMP library ({error}). Install it with {install}."
        ) from error


def _without_scikit_learn() -> Any:
    """A private copy, since LightGBM spends over a second importing scikit-learn if it can.

    The copy is taken out of `sys.modules`, so that a later `import lightgbm` is whole.
    """
    alone = threading.current_thread() is threading.main_thread()
    if not alone or "sklearn" in sys.modules or "lightgbm" in sys.modules:
        return import_module("lightgbm")
    sys.modules["sklearn"] = None  # type: ignore[assignment]
    try:
        return import_module("lightgbm")
    finally:
        for name in list(sys.modules):
            if name == "sklearn" or name.partition(".")[0] == "lightgbm":
                del sys.modules[name]
