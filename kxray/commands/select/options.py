"""The help and the options of `kxray select`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.core import Options
from kxray.core.declarations import NOT_NEGATIVE, option, option_list
from kxray.core.option_types import ColumnPattern, OutputFile


@dataclass(frozen=True, kw_only=True)
class SelectOptions(Options):
    max_columns: int | None = option(
        "Select at most this many columns. With 0, each column is only measured by itself. "
        "Default: 60.",
        bound=NOT_NEGATIVE,
    )
    keep: tuple[ColumnPattern, ...] = option(
        "Select these columns first, in this order.", default=()
    )
    rank_all: bool = option("Also rank the columns that were not selected.", default=False)
    names_only: bool = option(
        "Print only the names of the selected columns, one on each line.",
        default=False,
        null_unless_given=True,
    )
    save_table: OutputFile | None = option(
        "With --related, write the main table and the selected columns to this CSV or Parquet file."
    )
    save_sql: OutputFile | None = option(
        "With --related, write a DuckDB query that adds the selected columns."
    )

    takes = option_list(
        shared.METRIC,
        *shared.TARGET,
        *shared.RELATED,
        *shared.SERIES,
        *shared.EVENTS,
        *shared.CAUTION,
        *shared.LEARNING,
    )


COMMAND = Command(
    name="select",
    summary="Which columns predict the target, and how many of them are needed?",
    details="Adds columns one at a time, each time the one that adds the most information about "
    "the target, until the rest add only noise. It needs no model of yours.",
    examples=(
        "kxray select sample_data/churn.csv -t churn --drop 'model_*'",
        "kxray select sample_data/diabetes.csv -t progression --keep age --names-only",
    ),
    options_type=SelectOptions,
    trend_paths=("steps[-1].mutual_information",),
    metric_trend_path="steps[-1].metrics.{}",
)
