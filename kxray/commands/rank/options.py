"""The help and the options of `kxray rank`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.core import Options
from kxray.core.declarations import OWN_PANEL, option, option_list
from kxray.core.option_types import ColumnName


@dataclass(frozen=True, kw_only=True)
class RankOptions(Options):
    lower_is_better: bool = option(
        "The scores are errors or losses. Default: as their name says, such as rmse.", default=False
    )
    higher_is_better: bool = option("The scores are gains, whatever their name.", default=False)
    dataset: ColumnName | None = option("The column that names the data set. Default: the first.")
    model: ColumnName | None = option("In a long table, the column that names the model.")
    score: ColumnName | None = option("In a long table, the column of scores.")

    takes = option_list(
        Options.declared(
            "drop", help="Leave these models or columns out.", metavar="NAMES", panel=OWN_PANEL
        ),
        *("categorical", "numeric", "seed", "confidence"),
        *shared.LAYOUT,
        "where",
        *shared.PRIVACY,
    )


COMMAND = Command(
    name="rank",
    summary="Which model is best over many data sets?",
    details="Reads a wide table (the data set, then a column a model) or a long one (data set, "
    "model, score), ranks the models on each data set, and tests which ranks really differ.",
    examples=(
        "kxray rank sample_data/scores.csv",
        "kxray rank sample_data/scores.csv --drop baseline",
    ),
    options_type=RankOptions,
    trend_paths=("average_ranks[*]",),
)
