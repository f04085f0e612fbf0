"""The help and the options of `kxray inspect`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.core import Options
from kxray.core.declarations import option_list


@dataclass(frozen=True, kw_only=True)
class InspectOptions(Options):
    takes = option_list(
        Options.declared("target", help="The column to predict; turns on the search for leaks."),
        *("target_where", "task", "positive"),
        *shared.INPUTS,
        *shared.DESIGN,
        *shared.EVENTS,
        *shared.CAUTION,
        Options.declared("effort", help="Sets how many rows are sampled. Default: normal."),
        "seed",
        *shared.READING,
    )


COMMAND = Command(
    name="inspect",
    summary="How was this file read, and what in it could mislead?",
    details="Lists each column's kind, role, blanks, distinct values and examples, and each "
    "decision about the layout. With a target it also looks for leaks, copied rows, rows in time "
    "order, repeated entities, rare classes and outliers, as every analysis does.",
    examples=(
        "kxray inspect sample_data/churn.csv",
        "kxray inspect sample_data/churn.csv -t churn --where 'age >= 40'",
    ),
    options_type=InspectOptions,
)
