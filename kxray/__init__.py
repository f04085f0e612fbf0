"""Dataset diagnostics. Each function is the command of the same name; only `__all__` is public."""

import warnings
from importlib import import_module

# Every name is loaded on first use, since the command line cannot handle Ctrl-C until this file
# has run. `make docs` writes the same names to __init__.pyi, for editors and type checkers.
_MODULE_OF = {
    "Estimate": "kxray.core.estimate",
    "InputError": "kxray.core.errors",
    "Result": "kxray.reporting.result",
    "Selector": "kxray.api.selector",
    "__version__": "kxray.core.version",
}


def __getattr__(name: str) -> object:
    if name in _MODULE_OF:
        with warnings.catch_warnings():  # scikit-learn adds warning filters as it is imported
            globals()[name] = getattr(import_module(_MODULE_OF[name]), name)
        return globals()[name]
    if name == "__all__":
        return __dir__()
    if name in __dir__():
        return import_module("kxray.api.functions").function_for(name)
    raise AttributeError(f"module 'kxray' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_MODULE_OF, *sorted(import_module("kxray.commands").COMMAND_NAMES)]
