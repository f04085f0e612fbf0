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
        "The protected attributes, such as sex or age.", default=(), metavar="COLS", required=True
    )
    favourable: Label | None = option(
        "The predicted class that is good for a person, such as 'approved'. Default: the positive "
        "class, and a requirement must then hold whichever class is favourable."
    )
    reference: tuple[str, ...] = option(
        "The group that the others are compared with. Default: the group with the highest rate of "
        "favourable decisions, leaving out very small groups.",
        default=(),
        metavar="[COL=]GROUP",
        null_unless_given=True,
    )
    intersect: bool = option(
        "Also audit every combination of the --by columns.", default=False, null_unless_given=True
    )
    bands: tuple[str, ...] = option(
        "Where to cut a numeric attribute into groups, as in age=25,40. Default: near its "
        "quartiles.",
        default=(),
        metavar="[COL=]EDGES",
        null_unless_given=True,
    )

    takes = option_list(
        Options.declared(
            "target",
            help="The column of true outcomes, which adds each group's error rates and "
            "calibration.",
        ),
        "target_where",
        *shared.PREDICTIONS,
        *("task", "positive", *shared.INPUTS, *CLUSTERING, "weight"),
        *("seed", "confidence", "jobs", "scheduler"),
        *shared.READING,
    )


COMMAND = Command(
    name="bias",
    summary="Does a model treat groups differently, and through which inputs?",
    details="Compares the predictions in -p across the groups in --by. Gives each group's rate of "
    "favourable decisions, its ratio to the reference group's rate, and the inputs that act as "
    "proxies for the attribute. It measures association, and gives no legal verdict.",
    examples=(
        "kxray bias sample_data/churn.csv -p model_trees --by gender -t churn --favourable no "
        "--drop model_linear",
        "kxray bias sample_data/churn.csv -p model_trees --by gender --by age --bands age=40 "
        "--intersect --drop churn,model_linear",
    ),
    options_type=BiasOptions,
    trend_paths=("attributes[*].disparate_impact", "attributes[*].bias"),
)
