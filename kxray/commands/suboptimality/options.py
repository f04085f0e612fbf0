"""The help and the options of `kxray suboptimality`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.core import Options
from kxray.core.declarations import option, option_list
from kxray.core.option_types import ColumnPattern, InputTable


@dataclass(frozen=True, kw_only=True)
class SuboptimalityOptions(Options):
    model_features: tuple[ColumnPattern, ...] = option(
        "The inputs that the model saw, to report on apart.", default=(), null_unless_given=True
    )
    train: InputTable | None = option(
        "The rows that the model learned from, for kxray to learn from."
    )

    takes = option_list(
        shared.METRIC,
        *shared.TARGET,
        *shared.PREDICTIONS,
        *shared.RELATED,
        *shared.SERIES,
        *shared.EVENTS,
        *shared.CAUTION,
        *shared.LEARNING,
    )


COMMAND = Command(
    name="suboptimality",
    summary="How much has this model left on the table, and where?",
    details="Sets a model's held-out predictions beside what kxray's own learners reach, and says "
    "what to do next: recalibrate, use some columns better, gather rows, or stop. Give --train, "
    "so that they learn from as many rows as the model did.",
    examples=(
        "kxray suboptimality sample_data/churn.csv -t churn -p model_linear --drop model_trees",
        "kxray suboptimality sample_data/churn.csv -t churn -p model_linear --drop model_trees "
        "--model-features tenure_months,monthly_charge,contract,payment --effort quick",
    ),
    options_type=SuboptimalityOptions,
    trend_paths=("so",),
    metric_trend_path="metrics.{}.model",
)
