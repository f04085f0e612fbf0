"""The help and the options of `kxray baseline`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.commands.output import OUTPUT_PANEL
from kxray.commands.rule_options import RULE_OPTIONS, RuleOptions
from kxray.core import Options
from kxray.core.declarations import option, option_list
from kxray.core.option_types import Label, OutputFile


@dataclass(frozen=True, kw_only=True)
class BaselineOptions(RuleOptions):
    output: OutputFile | None = option(
        "The JSON file to store the baseline in.", short="-o", required=True, panel=OUTPUT_PANEL
    )
    update: bool = option(
        "Add FILE's deliveries to the existing baseline in -o, without checking them.",
        default=False,
    )
    forget: tuple[Label, ...] = option(
        "Remove this period from the baseline in -o. FILE can then be left out.",
        default=(),
        metavar="PERIOD",
    )
    replace: bool = option(
        "Overwrite -o even if that loses a history. With --update, accept a delivery whose date, "
        "size or columns look mistaken.",
        default=False,
    )

    takes = option_list(
        "output",
        Options.declared(
            "period",
            help="The column that divides FILE into past deliveries, such as a date. With "
            "'--period file', FILE is a folder or a glob, and each file is a delivery with its "
            "date in its name.",
        ),
        *("every", "update", "forget", "replace"),
        *RULE_OPTIONS,
        shared.METRIC,
        Options.declared(
            "target",
            help="The column to predict. With it, each input's relation to it is monitored too.",
        ),
        "target_where",
        *shared.PREDICTIONS,
        *shared.MODELLING,
    )

    @property
    def _baseline_read(self) -> str | None:
        return self.output if self.update else None


COMMAND = Command(
    name="baseline",
    summary="Record what a healthy table looks like, for 'check' to compare with.",
    details="Stores each column's type and distribution, its relations to other columns, and the "
    "options and rules given here. For a table that is delivered regularly, give its history and "
    "--period, so that kxray learns how much deliveries vary. With -p or --proba, 'check' also "
    "estimates that model's scores before the labels arrive. The file holds no rows, except that "
    "with --key it keeps the latest delivery's numbers under hashed keys.",
    examples=(
        "kxray baseline sample_data/churn.csv -t churn --drop 'model_*' -o churn-base.json",
        "kxray baseline sample_data/orders.csv --period day --drop late -o orders-base.json",
    ),
    options_type=BaselineOptions,
    needs_source=False,
    stored_file=lambda options: options.output,
    trend_paths=("mutual_information",),
    metric_trend_path="metrics.{}",
)
