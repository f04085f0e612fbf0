"""The options that say what becomes of a report. Every command takes them."""

from dataclasses import dataclass
from functools import partial

from kxray.commands.command import Command
from kxray.core import InputError
from kxray.core.declarations import Option, OptionSet, option
from kxray.core.errors import likely_meant
from kxray.core.option_types import OutputFile
from kxray.core.vocabulary import WARNING_CODES, Format

OUTPUT_PANEL = "Report and gates"
_output = partial(option, panel=OUTPUT_PANEL)


def _warning_codes(word: str) -> list[str]:
    codes = [code.strip() for code in word.split(",")]
    for code in (code for code in codes if code not in WARNING_CODES):
        raise InputError(
            f"--fail-on: no warning has the code '{code}'. {likely_meant(code, WARNING_CODES)}"
            f"The findings of 'check' fail without it. The codes are {', '.join(WARNING_CODES)}."
        )
    return codes


@dataclass(frozen=True, kw_only=True)
class OutputOptions(OptionSet):
    require: tuple[str, ...] = _output(
        "Exit with 3 unless this holds of the result, and with 4 if it cannot be judged. "
        "--format csv shows the paths; 'input.rows' and the like lead into the input.",
        default=(),
        metavar="'PATH OP VALUE'",
    )
    fail_on: tuple[str, ...] = _output(
        "Exit with 3 on a warning with this code.", default=(), metavar="CODE", split=_warning_codes
    )
    format: Format | None = _output("The report's format. Default: table.")
    json: bool = _output("Short for --format json.", default=False)
    output: tuple[OutputFile, ...] = _output(
        "Write to this file; its ending decides the format. Repeat it for several formats.",
        default=("-",),
        short="-o",
    )
    details: bool = _output("Print every table, and not only the first screen.", default=False)
    quiet: bool = _output("No progress or warnings on standard error.", default=False, short="-q")


def reporting_options(command: Command) -> tuple[Option, ...]:
    """The output options that a command takes, except any that it declares itself.

    A command that declares `output` stores its own file there, and prints its report.
    """
    own = {entry.name for entry in command.options}
    return tuple(entry for entry in OutputOptions.accepted() if entry.name not in own)
