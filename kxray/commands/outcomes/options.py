"""The help and the options of `kxray outcomes`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.commands.scenario.options import ScenarioOptions
from kxray.core import Options
from kxray.core.declarations import OWN_PANEL, POSITIVE, option, option_list
from kxray.core.option_types import ColumnName, ColumnPattern


@dataclass(frozen=True, kw_only=True)
class OutcomesOptions(Options):
    # These two have other types in the commands that fit.
    when: ColumnName | None = option(  # type: ignore[assignment]
        "The column that dates the events. Default: the only column of dates."
    )
    within: str | None = option(  # type: ignore[assignment]
        "The length of the window after each cutoff, as in 12h, 60d, 4w, 3mo or 1y. If the times "
        "are numbers, give a number.",
        metavar="SPAN",
        required=True,
    )
    sum: tuple[ColumnPattern, ...] = option("Also sum these columns over each window.", default=())
    step: str | None = option(
        "The time from one cutoff to the next. Default: --within, so that windows do not overlap.",
        metavar="SPAN",
    )
    cutoffs: int | None = option("Keep only this many of the latest cutoffs.", bound=POSITIVE)
    exact: bool = option(ScenarioOptions.declared("exact").help, default=False)

    takes = option_list(
        Options.declared(
            "on",
            help="The column that says whose event each row is, such as a customer.",
            required=True,
            panel=OWN_PANEL,
        ),
        *("when", "within", "sum", "step", "cutoffs", "exact"),
        Options.declared("jobs", help="How many threads to use. Default: one for each core."),
        *("numeric", "categorical"),
        *shared.LAYOUT,
        "where",
        *shared.PRIVACY,
    )


COMMAND = Command(
    name="outcomes",
    summary="Turn a log of events into a table of outcomes to predict.",
    details="Chooses cutoff dates, and writes a CSV row for each cutoff and each key that was "
    "seen before it. The row counts that key's events in the window that starts at the cutoff. "
    "Windows that the log does not cover are left out. Give the result to 'kxray report' with "
    "'--as-of cutoff', and the log as --related.",
    examples=(
        "kxray outcomes sample_data/shop/orders.csv --on customer --within 60d --sum amount "
        "-o task.csv",
    ),
    options_type=OutcomesOptions,
)
