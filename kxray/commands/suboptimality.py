from kxray.commands.command import Command, Option
from kxray.commands.shared import MODELLING, PREDICTIONS, TARGET

COMMAND = Command(
    name="suboptimality",
    summary="How much has this model left on the table, and where?",
    details="Sets a model's held-out predictions beside what kxray's own learners reach, and says "
    "what to do next: recalibrate, use some columns better, gather rows, or stop.",
    examples=(
        "kxray suboptimality sample_data/churn.csv -t churn -p model_linear --drop model_trees",
        "kxray suboptimality sample_data/churn.csv -t churn -p model_linear --drop model_trees "
        "--model-features tenure_months,monthly_charge,contract,payment --effort quick",
    ),
    options=(
        Option(
            "model_features",
            list[str],
            "The inputs that the model saw, to report apart what they still hold.",
            "COLS",
        ),
        TARGET.needed(),
        *PREDICTIONS,
        *MODELLING,
    ),
)
