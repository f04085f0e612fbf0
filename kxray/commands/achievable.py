from kxray.commands.command import Command, Option
from kxray.commands.shared import MODELLING, TARGET

COMMAND = Command(
    name="achievable",
    summary="How well can any model predict the target?",
    details="Gives each metric with no inputs (baseline), as kxray's own learners scored on "
    "held-out rows (reached), and as estimated for the best model with unlimited rows (ceiling).",
    examples=(
        "kxray achievable sample_data/churn.csv -t churn --drop 'model_*'",
        "kxray achievable sample_data/churn.csv -t churn --drop 'model_*' --new support_calls",
    ),
    options=(
        Option("new", list[str], "Also report what these columns add to the rest.", "COLS"),
        TARGET.needed(),
        *MODELLING,
    ),
)
