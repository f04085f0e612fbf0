"""The options that say what becomes of a report. Every command takes them."""

from dataclasses import replace
from functools import partial
from typing import Literal

from kxray.commands.command import Command, Option
from kxray.core import InputError
from kxray.core.errors import likely_meant
from kxray.core.vocabulary import WARNING_CODES

Format = Literal["table", "json", "markdown", "csv", "html", "junit"]

_output = partial(Option, panel="Report and gates")

REQUIRE = _output(
    "require",
    list[str],
    "Exit with 3 unless this holds of the result, and with 4 if it cannot be judged. "
    "--format csv shows the paths; 'input.rows' and the like lead into the input.",
    "'PATH OP VALUE'",
)


def _warning_codes(word: str) -> list[str]:
    codes = [code.strip() for code in word.split(",")]
    for code in (code for code in codes if code not in WARNING_CODES):
        raise InputError(
            f"--fail-on: no warning has the code '{code}'. {likely_meant(code, WARNING_CODES)}"
            f"The findings of 'check' fail without it. The codes are {', '.join(WARNING_CODES)}."
        )
    return codes


FAIL_ON = _output(
    "fail_on", list[str], "Exit with 3 on a warning with this code.", "CODE", split=_warning_codes
)
OUTPUT = _output("output", str, "Write to this file.", "FILE", "-o")
REPORTING = (
    REQUIRE,
    FAIL_ON,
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
