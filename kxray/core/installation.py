"""Imports optional libraries, and lists the versions that the machines of a cluster must share."""

import hashlib
import sys
from functools import cache
from importlib import import_module
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from kxray.core.errors import InputError
from kxray.core.version import __version__

_NUMERICAL = ("numpy", "scipy", "pandas", "pyarrow", "scikit-learn", "lightgbm")


def optional_library(module: str, extra: str, needed_by: str) -> Any:
    """The imported `module`. If it is missing, an InputError says how to install the `extra`."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"{needed_by} needs the library {module.partition('.')[0]}. Install it with: "
            f"pip install 'kxray[{extra}]'"
        ) from None


@cache  # a process goes on running what it has loaded, whatever is installed later
def installation() -> dict[str, str]:
    """The versions of kxray, Python and the numerical libraries, and a hash of kxray's source."""
    return {
        "kxray": __version__,
        "Python": f"{sys.version_info.major}.{sys.version_info.minor}",
        **{library: _release(library) for library in _NUMERICAL},
        # Commits between two releases share a number.
        "kxray's code": _digest(Path(__file__).parents[1]),
    }


def _release(library: str) -> str:
    return next((distribution.version for distribution in distributions(name=library)), "none")


def _digest(package: Path) -> str:
    # Read as text, so that a checkout with Windows line ends is the same code.
    sources = sorted(file.read_text(encoding="utf-8") for file in package.rglob("[!.]*.py"))
    return hashlib.sha256("\0".join(sources).encode()).hexdigest()[:8]
