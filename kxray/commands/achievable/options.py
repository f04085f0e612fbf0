"""The help and the options of `kxray achievable`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.core import Options
from kxray.core.declarations import Bound, option, option_list
from kxray.core.option_types import ColumnPattern, InputTable, OutputFile

_TABLE_SIZE = Bound(lambda rows: 20 <= rows <= 10**12, "from 20 to a trillion")


@dataclass(frozen=True, kw_only=True)
class AchievableOptions(Options):
    new: tuple[ColumnPattern, ...] = option(
        "Also report how much these columns add to the other inputs.",
        default=(),
        null_unless_given=True,
    )
    rows: tuple[int, ...] = option(
        "Forecast the scores for a table of N rows. Repeat it for several sizes.",
        default=(),
        bound=_TABLE_SIZE,
        most=100,
        null_unless_given=True,
    )
    goal: str | None = option(
        "Say whether this score can be reached, as in auc=0.85. A bare number is a goal for the "
        "first --metric.",
        metavar="METRIC=VALUE",
        once=True,
    )
    test: InputTable | None = option(
        "Learn from the main table, and score on this one. If it has no labels, it is only "
        "predicted."
    )
    save_predictions: OutputFile | None = option(
        "Write the held-out predictions, or those for --test, to this CSV or Parquet file."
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

    def asks_for(self, metric: str) -> bool:
        return super().asks_for(metric) or metric in (self.goal or "").lower()


COMMAND = Command(
    name="achievable",
    summary="How well can any model predict the target?",
    details="Gives three scores in each metric. 'baseline' uses no inputs, 'reached' is what "
    "kxray's own models scored on held-out rows, and 'ceiling' is an estimate for the best model "
    "with unlimited rows.",
    examples=(
        "kxray achievable sample_data/churn.csv -t churn --drop 'model_*'",
        "kxray achievable sample_data/churn.csv -t churn --drop 'model_*' --new support_calls",
        "kxray achievable sample_data/churn.csv -t churn --drop 'model_*' "
        "--test sample_data/night_healthy.csv",
        "kxray achievable sample_data/diabetes.csv -t progression --rows 5000 --goal r2=0.5",
        "kxray achievable sample_data/sales.csv -t units --time date --series store --horizon 7 "
        "--known promotion --drop plan",
    ),
    options_type=AchievableOptions,
    trend_paths=("metrics.r2.reached", "metrics.accuracy.reached", "mutual_information"),
    metric_trend_path="metrics.{}.reached",
)
