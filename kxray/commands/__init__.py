"""What each command is called and which options it takes.

These are declarations only. The command line, batch files and the Python API all read them.
"""

from importlib import import_module

from kxray.commands.command import Command

NAMES = (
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


def find(name: str) -> Command:
    command: Command = import_module(f"kxray.commands.{name}").COMMAND
    return command
