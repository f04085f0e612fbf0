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
        "Give every row this value; none for a blank.", default=(), metavar="COL=VALUE"
    )
    range: tuple[str, ...] = option(
        "Draw numbers or dates uniformly from a range.", default=(), metavar="COL=LOW:HIGH"
    )
    independent: bool = option(
        "Draw each column apart, which breaks their correlations.", default=False
    )
    exact: bool = option(
        "For a model, not a spreadsheet: no apostrophe before text such as =1+1, and no byte "
        "order mark.",
        default=False,
    )

    takes = option_list(
        Options.declared("target", help="The target, to leave out: changed rows have none."),
        "target_where",
        *shared.INPUTS,
        "seed",
        *shared.READING,
    )


COMMAND = Command(
    name="scenario",
    summary="Rows for a stress test, as CSV.",
    details="Draws rows from the file and changes the columns you name. Score them with any "
    "model, and pipe them into `kxray explain -`.",
    examples=(
        "kxray scenario sample_data/churn.csv --rows 5 --set contract=monthly --range age=70:95",
        "kxray scenario sample_data/churn.csv --rows 5 --independent -t churn --drop 'model_*'",
    ),
    options_type=ScenarioOptions,
)
