from dataclasses import replace

from kxray.commands.command import Bound, Command, Option
from kxray.commands.select import SEARCH
from kxray.commands.shared import MODELLING, PREDICTIONS, TARGET

COMMAND = Command(
    name="explain",
    summary="Which inputs do a model's predictions track?",
    details="Selects columns as `select` does, with the prediction as the target, and says how "
    "faithfully they reproduce it. --where explains a slice.",
    examples=(
        "kxray explain sample_data/churn.csv -p model_linear -t churn --drop model_trees",
        "kxray explain sample_data/churn.csv -p model_linear -t churn --drop model_trees "
        "--where \"contract == 'monthly'\"",
    ),
    options=(
        Option(
            "resolution",
            int,
            "How many levels of the prediction to tell apart. Default: 32, or 12 for --proba.",
            "N",
            bound=Bound(lambda levels: 2 <= levels <= 100, "from 2 to 100"),
        ),
        *SEARCH,
        *PREDICTIONS,
        replace(TARGET, help="The true target, to keep out of the inputs."),
        *MODELLING,
    ),
)
