"""The options that say what becomes of a report. Every command takes them."""

from dataclasses import replace
from functools import partial
from typing import Literal

from kxray.commands.command import Command, Option

Format = Literal["table", "json", "markdown", "csv", "html", "junit"]

_output = partial(Option, panel="Report and gates")

REQUIRE = _output(
    "require",
    list[str],
    "Exit with 3 unless this holds of the result, and with 4 if it cannot be judged. "
    "--format csv shows the paths.",
    "'PATH OP VALUE'",
)
OUTPUT = _output("output", str, "Write to this file.", "FILE", "-o")
REPORTING = (
    REQUIRE,
    _output("format", Format, "The report's format. Default: table."),
    _output("json", bool, "Short for --format json."),
    replace(
        OUTPUT,
        type=list[str],
        help="Write to this file; its ending decides the format. Repeat it for several formats.",
    ),
    _output("quiet", bool, "No progress or warnings on standard error.", short="-q"),
)


def reporting_options(command: Command) -> tuple[Option, ...]:
    """A command that declares `output` itself stores its own file there, and prints its report."""
    own = {option.name for option in command.options}
    return tuple(option for option in REPORTING if option.name not in own)
