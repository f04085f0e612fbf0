"""The help and the options of `kxray inspect`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.core import Options
from kxray.core.declarations import option_list


@dataclass(frozen=True, kw_only=True)
class InspectOptions(Options):
    takes = option_list(
        Options.declared(
            "target", help="The column to predict. With it, kxray also looks for leaks."
        ),
        *("target_where", "task", "positive"),
        *shared.INPUTS,
        *shared.DESIGN,
        *shared.EVENTS,
        *shared.CAUTION,
        Options.declared(
            "effort", help="Sets how many rows of a large table are sampled. Default: normal."
        ),
        "seed",
        *shared.READING,
    )


COMMAND = Command(
    name="inspect",
    summary="How was this file read, and what in it could mislead?",
    details="Lists each column's type, role, blanks, distinct values and examples, and how the "
    "file's layout was read. With -t it also looks for leaks, duplicate rows, time order, "
    "repeated entities, rare classes and outliers.",
    examples=(
        "kxray inspect sample_data/churn.csv",
        "kxray inspect sample_data/churn.csv -t churn --where 'age >= 40'",
    ),
    options_type=InspectOptions,
)
