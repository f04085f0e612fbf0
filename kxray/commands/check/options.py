"""The help and the options of `kxray check`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.core import Options
from kxray.core.declarations import NOT_NEGATIVE, option, option_list
from kxray.core.option_types import InputFile


@dataclass(frozen=True, kw_only=True)
class CheckOptions(Options):
    baseline: InputFile | None = option(
        "The file that 'kxray baseline' wrote.", metavar="BASE.json", required=True, once=False
    )
    tolerance: float | None = option(
        "Let changes up to this size pass, from 0 to 1. Default: the baseline's limits decide.",
        metavar="D",
        bound=NOT_NEGATIVE,
    )
    inputs_only: bool = option(
        "Judge the inputs alone, so that unlabelled rows can pass.", default=False
    )
    accept: bool = option(
        "Add the delivery to the feed's baseline, if it and every gate pass.", default=False
    )

    takes = option_list(
        Options.declared("target", help="Refuse a baseline that was made for another target."),
        Options.declared("drop", help="Do not check these columns."),
        Options.declared("categorical", help="Read these as labels, besides the baseline's."),
        Options.declared("numeric", help="Keep these columns' codes, such as -999, as numbers."),
        Options.declared("effort", help="Limits the rows that are read. Default: the baseline's."),
        Options.declared("seed", help="Seeds every random choice. Default: the baseline's."),
        Options.declared(
            "confidence", help="The level of the printed intervals; it decides nothing."
        ),
        *("jobs", "scheduler"),
        *shared.READING,
    )


COMMAND = Command(
    name="check",
    summary="Is this table as healthy as the baseline, and if not, which column is at fault?",
    details="Exits with 3 if a column is scrambled, leaking, rescaled, recoded, emptied, retyped "
    "or missing, if the table is empty or doubled, or if a feed's delivery is short or misdated; "
    "and with 4 if there are too few rows or no labels to tell. The file is read with the options "
    "stored in the baseline, unless others are given here.",
    examples=(
        "kxray baseline sample_data/churn.csv -t churn --drop 'model_*' -o churn-base.json",
        "kxray check sample_data/night_healthy.csv --baseline churn-base.json",
    ),
    options_type=CheckOptions,
    stored_file=lambda options: options.baseline if options.accept else None,
    trend_paths=("information.current", "metrics[*].current", "expected[*]", "realised[*]"),
)
