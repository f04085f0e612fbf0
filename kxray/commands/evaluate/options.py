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
    decisions: OutputFile | None = option("Write each row's least-risk decision to this CSV.")
    train: InputTable | None = option(
        "The model's training rows. Test rows that copy them are left out of the scores."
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
    summary="What is a model's expected loss, and which decisions cost least?",
    details="Scores one model's predictions on every row: losses and metrics with intervals, the "
    "confusion matrix, calibration and, for two classes, the ROC curve and cheapest threshold.",
    examples=(
        "kxray evaluate sample_data/churn.csv -t churn -p model_trees",
        "kxray evaluate sample_data/churn.csv -t churn -p model_trees --cost-fp 1 --cost-fn 5",
        "kxray evaluate sample_data/churn.csv -t churn -p model_trees "
        "--cost-matrix sample_data/costs.csv",
    ),
    options_type=EvaluateOptions,
    trend_paths=("metrics.r2", "metrics.accuracy", "metrics.auc", "loss.cost"),
    metric_trend_path="metrics.{}",
)
