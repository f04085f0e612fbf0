"""The commands, a folder each.

`options.py` declares a command and imports nothing heavy, `run.py` computes its result,
`result.py` defines that result, and `view.py` words it.
"""

from importlib import import_module

from kxray.commands.command import Command

# In the order of the help.
_NAMES = (
    "report",
    "inspect",
    "achievable",
    "select",
    "suboptimality",
    "explain",
    "scenario",
    "bias",
    "evaluate",
    "crossval",
    "compare",
    "rank",
    "baseline",
    "check",
    "batch",
)

COMMANDS: dict[str, Command] = {
    name: import_module(f"{__name__}.{name}.options").COMMAND for name in _NAMES
}
