from dataclasses import replace

from kxray.commands.command import Command, Option
from kxray.commands.shared import (
    CONFIDENCE,
    GROUP,
    INPUTS,
    JOBS,
    POSITIVE_LABEL,
    PREDICTIONS,
    READING,
    SCHEDULER,
    SEED,
    TARGET,
    TASK,
    WEIGHT,
)

COMMAND = Command(
    name="bias",
    summary="Does a protected attribute bear on the decisions, and through which inputs?",
    details="Gives each group's selection rate and impact ratio, the information that the "
    "predictions hold about the attribute, and the inputs that account for it. With the truth "
    "(-t), also each group's error rates and calibration. It measures; it gives no legal verdict.",
    examples=(
        "kxray bias sample_data/churn.csv -p model_trees --by gender -t churn --favourable no "
        "--drop model_linear",
        "kxray bias sample_data/churn.csv -p model_trees --by gender --by age --bands age=40 "
        "--intersect --drop churn,model_linear",
    ),
    options=(
        Option("by", list[str], "The protected attributes.", "COLS", required=True),
        Option(
            "favourable", str, "The decision people want. Default: the positive class.", "LABEL"
        ),
        Option(
            "reference",
            list[str],
            "The group that others are compared with. Default: the surest high rate.",
            "[COL=]GROUP",
        ),
        Option("intersect", bool, "Also audit every combination of the --by columns."),
        Option("bands", list[str], "Where to cut a numeric attribute: age=25,40.", "[COL=]EDGES"),
        replace(TARGET, help="The true outcome, for error rates and calibration."),
        *PREDICTIONS,
        TASK,
        POSITIVE_LABEL,
        *INPUTS,
        GROUP,
        WEIGHT,
        SEED,
        CONFIDENCE,
        JOBS,
        SCHEDULER,
        *READING,
    ),
)
