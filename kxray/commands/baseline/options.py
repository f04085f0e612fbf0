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
        "Where to store the baseline.", short="-o", required=True, panel=OUTPUT_PANEL
    )
    update: bool = option(
        "Add this table's deliveries to the baseline that -o names.", default=False
    )
    forget: tuple[Label, ...] = option(
        "Remove this period from the baseline that -o names. It needs no FILE.",
        default=(),
        metavar="PERIOD",
    )
    replace: bool = option(
        "Overwrite -o even if it holds a history that would be lost. With --update, take a "
        "delivery even if its date, size or columns look mistaken.",
        default=False,
    )

    takes = option_list(
        "output",
        Options.declared(
            "period",
            help="The table is a history, with a delivery for each value here. With 'file', FILE "
            "is a folder or a glob, and each file is a delivery that is dated by its name.",
        ),
        *("every", "update", "forget", "replace"),
        *RULE_OPTIONS,
        shared.METRIC,
        Options.declared(
            "target", help="The column to predict. Without it, only inputs are watched."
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
    summary="Record a healthy table or feed, for 'check' to compare later ones with.",
    details="Stores a JSON file with no personal values in it: each column's kind and "
    "distribution, how it relates to the target and to other columns, and the options and rules "
    "given here. With --period it learns from a history how much deliveries vary, and says how "
    "many of them would have failed. It holds no rows, except that with --key it keeps the latest "
    "delivery's numbers under hashed keys. "
    "With -p or --proba it also watches a model, before its labels come.",
    examples=(
        "kxray baseline sample_data/churn.csv -t churn --drop 'model_*' -o churn-base.json",
        "kxray baseline sample_data/orders.csv --period day -o orders-base.json",
    ),
    options_type=BaselineOptions,
    needs_source=False,
    stored_file=lambda options: options.output,
    trend_paths=("mutual_information",),
    metric_trend_path="metrics.{}",
)
