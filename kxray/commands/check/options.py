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
        "Ignore changes up to this size, on the scale from 0 to 1 that the findings show. "
        "Default: the baseline's limits decide.",
        metavar="D",
        bound=NOT_NEGATIVE,
    )
    inputs_only: bool = option(
        "Check only the inputs, so that a table without labels can pass.", default=False
    )
    accept: bool = option(
        "If the delivery passes, add it to the baseline's history. The baseline must have been "
        "made with --period.",
        default=False,
    )

    takes = option_list(
        *RULE_OPTIONS,
        Options.declared("target", help="Refuse a baseline that was made for another target."),
        Options.declared("drop", help="Do not check these columns."),
        Options.declared(
            "categorical",
            help="Read these columns as categories, besides those that the baseline names.",
        ),
        Options.declared(
            "numeric", help="Read codes for missing in these columns, such as -999, as numbers."
        ),
        Options.declared(
            "effort",
            help="Sets how many rows of a large table are sampled. Default: the baseline's.",
        ),
        Options.declared("seed", help="The random seed. Default: the baseline's."),
        Options.declared(
            "confidence",
            help="The confidence level of the printed intervals. It does not affect the verdict.",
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
    summary="Does this table match its baseline, and if not, which column is at fault?",
    details="Exits with 3 if it finds a fault, such as a missing, emptied or scrambled column, a "
    "changed unit, duplicated rows, a short or misdated delivery, or a broken rule. Exits with 4 "
    "if there are too few rows or labels to tell. The options and rules stored in the baseline "
    "apply again. An option for reading the file replaces the stored one, and a rule adds to the "
    "stored ones.",
    examples=(
        "kxray baseline sample_data/churn.csv -t churn --drop 'model_*' -o churn-base.json",
        "kxray check sample_data/night_healthy.csv --baseline churn-base.json",
        "kxray check sample_data/night_healthy.csv --key customer_id --rule 'monthly_charge > 0'",
    ),
    options_type=CheckOptions,
    stored_file=lambda options: options.baseline if options.accept else None,
    trend_paths=("information.current", "metrics[*].current", "expected[*]", "realised[*]"),
)
