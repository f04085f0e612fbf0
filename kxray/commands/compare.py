from typing import Literal

from kxray.commands.command import POSITIVE, Command, Option
from kxray.commands.losses import COSTS, Loss
from kxray.commands.shared import (
    CONFIDENCE,
    GROUP,
    INPUTS,
    POSITIVE_LABEL,
    PREDICTIONS,
    READING,
    SEED,
    TARGET,
    TASK,
    WEIGHT,
)
from kxray.core.vocabulary import Metric

Criterion = Literal[Metric, Loss]

COMMAND = Command(
    name="compare",
    summary="Do these models really differ on this test set, and where?",
    details="Tests every pair of models with the test that fits the metric and the rows, corrects "
    "for the number of pairs, and names the segments and costs under which each model wins.",
    examples=(
        "kxray compare sample_data/churn.csv -t churn -p model_linear -p model_trees",
        "kxray compare sample_data/churn.csv -t churn -p 'model_*' --metric accuracy --margin 0.02",
    ),
    options=(
        Option(
            "metric",
            Criterion,
            "What to compare. Default: cost if priced, auc for scores, log_loss for --proba of "
            "many classes, accuracy for decisions, squared for numbers.",
        ),
        Option(
            "margin", float, "A difference smaller than this is no matter.", "D", bound=POSITIVE
        ),
        TARGET.needed("The column that holds the truth."),
        *(TASK, POSITIVE_LABEL, *INPUTS, GROUP, WEIGHT),
        *PREDICTIONS,
        *COSTS,
        *(SEED, CONFIDENCE),
        *READING,
    ),
)
