"""Dataset diagnostics. Each function is the command of the same name; only `__all__` is public."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kxray import commands as _commands
from kxray.core import Estimate, InputError, Result
from kxray.core.version import __version__

if TYPE_CHECKING:
    from kxray.api.selector import Selector
    from kxray.api.signatures import (
        achievable,
        baseline,
        batch,
        bias,
        check,
        compare,
        crossval,
        evaluate,
        explain,
        inspect,
        rank,
        report,
        scenario,
        select,
        suboptimality,
    )

__all__ = [
    "Estimate", "InputError", "Result", "Selector", "__version__", "achievable", "baseline",
    "batch", "bias", "check", "compare", "crossval", "evaluate", "explain", "inspect", "rank",
    "report", "scenario", "select", "suboptimality",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `kxray --help` does not wait for pandas.
    if name in _commands.COMMANDS:
        return import_module("kxray.api.functions").function_for(name)
    if name == "Selector":
        with import_module("kxray.api.functions").leaving_no_trace():
            return import_module("kxray.api.selector").Selector
    raise AttributeError(f"module 'kxray' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
