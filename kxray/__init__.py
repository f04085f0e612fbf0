"""Dataset diagnostics. Each function is the command of the same name; only `__all__` is public."""

import warnings
from typing import Any

from kxray.commands import COMMANDS as _COMMANDS
from kxray.core import Estimate, InputError
from kxray.core.version import __version__
from kxray.reporting.result import Result

# `make docs` writes the same names to __init__.pyi, for editors and type checkers.
__all__ = ["Estimate", "InputError", "Result", "Selector", "__version__"]
__all__ += sorted(_COMMANDS)


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `kxray --help` does not wait for pandas.
    if name in _COMMANDS:
        from kxray.api.functions import function_for

        return function_for(name)
    if name == "Selector":
        with warnings.catch_warnings():  # scikit-learn adds warning filters as it is imported
            from kxray.api.selector import Selector

        return Selector
    raise AttributeError(f"module 'kxray' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
