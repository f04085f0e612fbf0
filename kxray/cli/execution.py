"""Runs one command and delivers its report."""

import json
import sys
from typing import Any

from kxray.commands.command import Command
from kxray.commands.output import reporting_options
from kxray.core.errors import InputError
from kxray.core.files import write_file


def execute(command: Command, source: str, given: dict[str, Any]) -> int:
    asked = {option.name: given.pop(option.name, None) for option in reporting_options(command)}
    try:
        result = command.function()(source, **command.checked(given))
        if asked["json"] or asked["format"] == "json":
            text = json.dumps(result.to_dict(), indent=2, allow_nan=False) + "\n"
        else:
            from importlib import import_module

            from kxray.render.terminal import draw

            text = draw(import_module(f"kxray.views.{command.name}").view(result))
        write_file(asked["output"], text, [source]) if asked.get("output") else print(text, end="")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    return 0
