"""Dataset diagnostics. Each function is the command of the same name; only `__all__` is public."""

import _signal  # type: ignore[import-not-found]  # `signal` itself takes milliseconds to load
import os
import sys

# This file is the first of the command line's to run, and its imports take 0.05 s. Until `main`
# takes over, Ctrl-C must end it without a traceback. A program that imports kxray keeps its own.
if (
    # The word before the arguments: the script, or the module after -m.
    os.path.basename("".join(sys.orig_argv[-len(sys.argv) :][:1])) in ("kxray", "kxray.exe")  # noqa: PTH119
    and _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler
):
    _signal.signal(_signal.SIGINT, lambda number, frame: os._exit(128 + number))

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
