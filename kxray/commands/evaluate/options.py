"""The help and the options of `kxray evaluate`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.commands.prediction_options import CLUSTERING
from kxray.core import Options
from kxray.core.declarations import option, option_list
from kxray.core.option_types import InputTable, OutputFile


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(Options):
    decisions: OutputFile | None = option(
        "Write each row's decision of lowest expected cost to this CSV. It needs probabilities."
    )
    train: InputTable | None = option(
        "The table that the model was trained on. Test rows that copy its rows are not scored."
    )

    takes = option_list(
        "labelled_only",
        shared.METRIC,
        *shared.TRUTH,
        *("task", "positive", "categorical", "numeric", *CLUSTERING, "weight"),
        Options.declared("features", help="Compare only these inputs with those of --train."),
        Options.declared("drop", help="Do not compare these columns with those of --train."),
        *shared.PREDICTIONS,
        *shared.COSTS,
        *("seed", "confidence"),
        *shared.READING,
    )


COMMAND = Command(
    name="evaluate",
    summary="How good are a model's predictions, and which threshold costs least?",
    details="Scores the predictions in -p against the outcomes in -t. Gives metrics with "
    "intervals and, for classes, the confusion matrix and calibration. For two classes it also "
    "finds the threshold with the lowest cost, from --cost-fp and --cost-fn.",
    examples=(
        "kxray evaluate sample_data/churn.csv -t churn -p model_trees "
        "--require 'metrics.auc.low >= 0.8'",
        "kxray evaluate sample_data/churn.csv -t churn -p model_trees --cost-fp 1 --cost-fn 5",
        "kxray evaluate sample_data/churn.csv -t churn -p model_trees "
        "--cost-matrix sample_data/costs.csv",
    ),
    options_type=EvaluateOptions,
    trend_paths=("metrics.r2", "metrics.accuracy", "metrics.auc", "loss.cost"),
    metric_trend_path="metrics.{}",
)
