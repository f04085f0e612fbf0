"""The help and the options of `kxray scenario`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.core import Options
from kxray.core.declarations import POSITIVE, option, option_list


@dataclass(frozen=True, kw_only=True)
class ScenarioOptions(Options):
    rows: int = option("How many rows to write. Default: 1000.", default=1000, bound=POSITIVE)
    set: tuple[str, ...] = option(
        "Give every row this value in this column. COL= makes it blank.",
        default=(),
        metavar="COL=VALUE",
    )
    range: tuple[str, ...] = option(
        "Draw this column's numbers or dates uniformly from a range.",
        default=(),
        metavar="COL=LOW:HIGH",
    )
    independent: bool = option(
        "Draw each column independently, which removes their correlations.", default=False
    )
    exact: bool = option(
        "Write the CSV for a program: no apostrophe before text such as =1+1, and no byte order "
        "mark.",
        default=False,
    )

    takes = option_list(
        Options.declared("target", help="The target column, to leave it out of the rows."),
        "target_where",
        *shared.INPUTS,
        "seed",
        *shared.READING,
    )


COMMAND = Command(
    name="scenario",
    summary="Make rows for a stress test of a model.",
    details="Draws rows from FILE, changes the columns that you name, and writes them as CSV. "
    "Score them with your model, and give the result to 'kxray explain' to see what drives it on "
    "such rows.",
    examples=(
        "kxray scenario sample_data/churn.csv --rows 5 --set contract=monthly --range age=70:95",
        "kxray scenario sample_data/churn.csv --rows 5 --independent -t churn --drop 'model_*'",
    ),
    options_type=ScenarioOptions,
)
