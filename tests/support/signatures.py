"""Writes the functions' signatures for editors and type checkers. Run it with `make docs`."""

import re
import subprocess
import sys
from inspect import Parameter

import kxray
from kxray.commands import COMMAND_NAMES, command_named
from tests.support.cli import ROOT

STUB = ROOT / "kxray" / "__init__.pyi"
_OPENING = """# `make docs` writes this from the commands' declarations.

from collections.abc import Iterable
from os import PathLike
from typing import Any, Literal

"""


def stub():
    functions = [getattr(kxray, name) for name in COMMAND_NAMES]
    results = (function.__signature__.return_annotation for function in functions)
    classes = [*results, kxray.Estimate, kxray.InputError, kxray.Result, kxray.Selector]
    imports = [f"from {kind.__module__} import {kind.__name__}\n" for kind in classes]
    imports.append("from kxray.core.version import __version__\n")
    exported = f"\n__all__ = {kxray.__all__!r}\n\n"
    text = _OPENING + "".join(sorted(imports)) + exported + "".join(map(_definition, functions))
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", STUB]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout


def _definition(function):
    shown, words = function.__signature__, []
    for own in shown.parameters.values():
        words += ["*"] * (own.kind is Parameter.KEYWORD_ONLY and "*" not in words)
        default = "" if own.default is Parameter.empty else f" = {own.default!r}"
        words.append(f"{own.name}: {_spelled(own.annotation)}{default}")
    summary = command_named(function.__name__).summary
    returned = shown.return_annotation.__name__
    return f'def {function.__name__}({", ".join(words)}) -> {returned}:\n    """{summary}"""\n\n'


def _spelled(hint):
    written = re.sub(r"\b(collections\.abc|typing|os)\.", "", str(hint))
    return re.sub(r"^Optional\[(.*)\]$", r"\1 | None", written)


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8")
