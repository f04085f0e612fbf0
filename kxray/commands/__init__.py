"""The commands, a folder each.

`options.py` declares a command and imports nothing heavy, `run.py` computes its result,
`result.py` defines that result, and `view.py` words it.
"""

from importlib import import_module

from kxray.commands.command import Command

# In the order of the help.
COMMAND_NAMES = (
    "report",
    "inspect",
    "achievable",
    "select",
    "outcomes",
    "labels",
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


def command_named(name: str) -> Command:
    command: Command = import_module(f"{__name__}.{name}.options").COMMAND
    return command
