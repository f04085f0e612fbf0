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
        "Stop at this many columns; 0 only measures each alone. Default: 60.", bound=NOT_NEGATIVE
    )
    keep: tuple[ColumnPattern, ...] = option("Start from these columns, in this order.", default=())
    rank_all: bool = option("Go on past the stop, until every column is ranked.", default=False)
    names_only: bool = option(
        "Print only the selected names, one a line.", default=False, null_unless_given=True
    )
    save_table: OutputFile | None = option(
        "With --related, write the main table with the selected columns added, as CSV or Parquet."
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
    summary="Which columns carry the information, and where can I stop?",
    details="Measures each column alone, then orders them by what each adds to those before it, "
    "and stops at noise. No model of yours is needed.",
    examples=(
        "kxray select sample_data/churn.csv -t churn --drop 'model_*'",
        "kxray select sample_data/diabetes.csv -t progression --keep age --names-only",
    ),
    options_type=SelectOptions,
    trend_paths=("steps[-1].mutual_information",),
    metric_trend_path="steps[-1].metrics.{}",
)
