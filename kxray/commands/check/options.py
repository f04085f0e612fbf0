"""The help and the options of `kxray check`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.commands.rule_options import RULE_OPTIONS, RuleOptions
from kxray.core import InputError, Options
from kxray.core.declarations import NOT_NEGATIVE, option, option_list
from kxray.core.option_types import InputFile


@dataclass(frozen=True, kw_only=True)
class CheckOptions(RuleOptions):
    baseline: InputFile | None = option(
        "The file that 'kxray baseline' wrote. Without it, only the rules given here are checked.",
        metavar="BASE.json",
        once=False,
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
        *RULE_OPTIONS,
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

    def __post_init__(self) -> None:
        if self.baseline is None and self.accept:
            raise InputError("--accept needs --baseline, to add the delivery to.")
        if self.baseline is None and not self.has_rules:
            raise InputError(
                "check needs --baseline, the file that 'kxray baseline' wrote, or else a --rule, "
                "--key or --references."
            )

    @property
    def _baseline_read(self) -> str | None:
        return self.baseline


COMMAND = Command(
    name="check",
    summary="Is this table as healthy as the baseline, and if not, which column is at fault?",
    details="Exits with 3 if a column is scrambled, leaking, rescaled, recoded, emptied, retyped "
    "or missing, if the table is empty or doubled, if a feed's delivery is short or misdated, or "
    "if any row breaks a rule; and with 4 if there are too few rows or no labels to tell. The file "
    "is read with the options stored in the baseline, unless others are given here. Rules given "
    "here add to the baseline's.",
    examples=(
        "kxray baseline sample_data/churn.csv -t churn --drop 'model_*' -o churn-base.json",
        "kxray check sample_data/night_healthy.csv --baseline churn-base.json",
        "kxray check sample_data/night_healthy.csv --key customer_id --rule 'monthly_charge > 0'",
    ),
    options_type=CheckOptions,
    stored_file=lambda options: options.baseline if options.accept else None,
    trend_paths=("information.current", "metrics[*].current", "expected[*]", "realised[*]"),
)
