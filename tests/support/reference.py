"""Writes docs/commands.md from the help. Run it with `make docs`."""

from kxray import commands
from tests.support.cli import ROOT, kxray

PAGE = ROOT / "docs" / "commands.md"
NAMES = (*commands.COMMAND_NAMES, "schema")

_INTRODUCTION = """# Commands

This page is the output of `--help`, and `make docs` rewrites it. The examples run from the top
folder of a clone. `kxray --install-completion` sets up completion in your shell.
"""


def reference():
    contents = " · ".join(f"[{name}](#{name})" for name in NAMES)
    sections = [f"## {name}\n\n{_help(name)}" for name in NAMES]
    return "\n".join([_INTRODUCTION, contents + "\n", _help(), *sections])


def _help(*words):
    return f"```text\n{kxray(*words, '--help').stdout}```\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
