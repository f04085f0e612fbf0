"""The help and the options of `kxray explain`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.commands.select.options import SelectOptions
from kxray.core import Options
from kxray.core.declarations import TWO_TO_100, option, option_list


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(SelectOptions):
    resolution: int | None = option(
        "How many bins to cut the prediction into. Default: 32, or 12 for --proba.",
        bound=TWO_TO_100,
    )

    takes = option_list(
        *("max_columns", "keep", "rank_all", "names_only"),
        *shared.PREDICTIONS,
        Options.declared(
            "target", help="The column of true outcomes, so that it is not used as an input."
        ),
        "target_where",
        *shared.LEARNING,
    )


COMMAND = Command(
    name="explain",
    summary="Which inputs account for a model's predictions?",
    details="Selects columns as 'select' does, with the predictions in -p as the target, and says "
    "how closely those columns reproduce them. It does not need the model itself.",
    examples=(
        "kxray explain sample_data/churn.csv -p model_linear -t churn --drop model_trees",
        "kxray explain sample_data/churn.csv -p model_linear -t churn --drop model_trees "
        "--where \"contract == 'monthly'\"",
    ),
    options_type=ExplainOptions,
    trend_paths=("steps[-1].mutual_information",),
)
