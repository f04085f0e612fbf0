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
        "Exit with 3 unless this condition holds, as in 'input.rows >= 1000', and with 4 if it "
        "cannot be judged. Repeat it for several. --format csv lists the paths that you can test.",
        default=(),
        metavar="'PATH OP VALUE'",
    )
    fail_on: tuple[str, ...] = _output(
        "Exit with 3 if there is a warning with this code, such as leak.",
        default=(),
        metavar="CODE",
        split=_warning_codes,
    )
    format: Format | None = _output("The format of the report. Default: table.")
    json: bool = _output("Short for --format json.", default=False)
    output: tuple[OutputFile, ...] = _output(
        "Write the report to this file, in the format of its ending: .html, .json, .md, .csv, "
        ".txt, or .xml for JUnit. Repeat it for several files, and add '-o -' to print it too.",
        default=("-",),
        short="-o",
    )
    details: bool = _output("Print every table in full. Default: one screen.", default=False)
    quiet: bool = _output(
        "Keep progress and warnings off standard error.", default=False, short="-q"
    )


def reporting_options(command: Command) -> tuple[Option, ...]:
    """The options that control a command's report, such as --format, less any that it redefines.

    For example, `baseline` redefines --output to name the baseline file, and prints its report.
    """
    own = {entry.name for entry in command.options}
    return tuple(entry for entry in OutputOptions.accepted() if entry.name not in own)
