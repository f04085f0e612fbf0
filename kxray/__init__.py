"""Dataset diagnostics. Each function is the command of the same name; only `__all__` is public."""

from typing import TYPE_CHECKING, Any

from kxray import commands as _commands
from kxray.core import Estimate, InputError, Result
from kxray.core.version import __version__

if TYPE_CHECKING:
    from kxray.analyses.achievable import achievable
    from kxray.analyses.baseline import baseline
    from kxray.analyses.bias import bias
    from kxray.analyses.check import check
    from kxray.analyses.compare import compare
    from kxray.analyses.crossval import crossval
    from kxray.analyses.evaluate import evaluate
    from kxray.analyses.explain import explain
    from kxray.analyses.inspect import inspect
    from kxray.analyses.rank import rank
    from kxray.analyses.scenario import scenario
    from kxray.analyses.select import select
    from kxray.analyses.suboptimality import suboptimality
    from kxray.jobs.batch import batch

__all__ = [
    "Estimate", "InputError", "Result", "__version__", "achievable", "baseline", "batch", "bias",
    "check", "compare", "crossval", "evaluate", "explain", "inspect", "rank", "scenario", "select",
    "suboptimality",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `kxray --help` does not wait for pandas.
    if name in _commands.COMMANDS:
        return _commands.COMMANDS[name].function()
    raise AttributeError(f"module 'kxray' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
