"""The help and the options of `kxray bias`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.commands.prediction_options import CLUSTERING
from kxray.core import Options
from kxray.core.declarations import option, option_list
from kxray.core.option_types import ColumnOrValues, Label


@dataclass(frozen=True, kw_only=True)
class BiasOptions(Options):
    by: tuple[ColumnOrValues, ...] = option(
        "The protected attributes.", default=(), metavar="COLS", required=True
    )
    favourable: Label | None = option(
        "The decision people want. Default: the positive class, and a "
        "requirement must then hold for every decision."
    )
    reference: tuple[str, ...] = option(
        "The group that others are compared with. Default: the group with the highest rate, of "
        "those with at least 2% of the rows.",
        default=(),
        metavar="[COL=]GROUP",
        null_unless_given=True,
    )
    intersect: bool = option(
        "Also audit every combination of the --by columns.", default=False, null_unless_given=True
    )
    bands: tuple[str, ...] = option(
        "Where to cut a numeric attribute: age=25,40.",
        default=(),
        metavar="[COL=]EDGES",
        null_unless_given=True,
    )

    takes = option_list(
        Options.declared("target", help="The true outcome, for error rates and calibration."),
        "target_where",
        *shared.PREDICTIONS,
        *("task", "positive", *shared.INPUTS, *CLUSTERING, "weight"),
        *("seed", "confidence", "jobs", "scheduler"),
        *shared.READING,
    )


COMMAND = Command(
    name="bias",
    summary="Does a protected attribute bear on the decisions, and through which inputs?",
    details="Gives each group's selection rate and impact ratio, the information that the "
    "predictions hold about the attribute, and the inputs that account for it. With the truth "
    "(-t), also each group's error rates and calibration. It measures; it gives no legal verdict.",
    examples=(
        "kxray bias sample_data/churn.csv -p model_trees --by gender -t churn --favourable no "
        "--drop model_linear",
        "kxray bias sample_data/churn.csv -p model_trees --by gender --by age --bands age=40 "
        "--intersect --drop churn,model_linear",
    ),
    options_type=BiasOptions,
    trend_paths=("attributes[*].disparate_impact", "attributes[*].bias"),
)
