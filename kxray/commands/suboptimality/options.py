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
        "The inputs that your model uses. The possible gain is then split between these and the "
        "other columns.",
        default=(),
        null_unless_given=True,
    )
    train: InputTable | None = option(
        "The table that your model was trained on, so that kxray's models can learn from the same "
        "rows."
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
    summary="How much better could my model be, and what should I change?",
    details="Compares your model's held-out predictions in -p with those of kxray's own models, "
    "and advises a next step: recalibrate, make better use of certain columns, gather rows, or "
    "stop tuning. Give --train if you can, so that the comparison is fair.",
    examples=(
        "kxray suboptimality sample_data/churn.csv -t churn -p model_linear --drop model_trees",
        "kxray suboptimality sample_data/churn.csv -t churn -p model_linear --drop model_trees "
        "--model-features tenure_months,monthly_charge,contract,payment --effort quick",
    ),
    options_type=SuboptimalityOptions,
    trend_paths=("so",),
    metric_trend_path="metrics.{}.model",
)
