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
        "Rank lower scores first. Default: inferred from the score's name, such as rmse.",
        default=False,
    )
    higher_is_better: bool = option("Rank higher scores first, whatever their name.", default=False)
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
    details="FILE holds scores. It is either wide, with a row for each data set and a column for "
    "each model, or long, with the columns data set, model and score. The models are ranked on "
    "each data set, and their differences are tested.",
    examples=(
        "kxray rank sample_data/scores.csv",
        "kxray rank sample_data/scores.csv --drop baseline",
    ),
    options_type=RankOptions,
    trend_paths=("average_ranks[*]",),
)
