from kxray.commands.command import Command, Option
from kxray.commands.losses import COSTS
from kxray.commands.shared import (
    CONFIDENCE,
    GROUP,
    POSITIVE_LABEL,
    PREDICTIONS,
    READING,
    SEED,
    TARGET,
    TASK,
    WEIGHT,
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
    options=(
        Option("decisions", str, "Write each row's least-risk decision to this CSV.", "FILE"),
        TARGET.needed("The column that holds the truth."),
        *(TASK, POSITIVE_LABEL, GROUP, WEIGHT),
        *PREDICTIONS,
        *COSTS,
        *(SEED, CONFIDENCE),
        *READING,
    ),
)
