"""Loads LightGBM, whose wheel needs the system's OpenMP library."""

import sys
from importlib import import_module
from typing import Any

from kxray.core import InputError


def lightgbm() -> Any:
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
