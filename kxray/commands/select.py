from kxray.commands.command import NOT_NEGATIVE, Command, Option
from kxray.commands.shared import MODELLING, TARGET

SEARCH = (
    Option(
        "max_columns",
        int,
        "Stop at this many columns; 0 only measures each alone. Default: 60.",
        "N",
        bound=NOT_NEGATIVE,
    ),
    Option("keep", list[str], "Start from these columns, in this order.", "COLS"),
    Option("rank_all", bool, "Go on past the stop, until every column is ranked."),
    Option("names_only", bool, "Print only the selected names, one a line."),
)

COMMAND = Command(
    name="select",
    summary="Which columns carry the information, and where can I stop?",
    details="Measures each column alone, then orders them by what each adds to those before it, "
    "and stops at noise. No model of yours is needed.",
    examples=(
        "kxray select sample_data/churn.csv -t churn --drop 'model_*'",
        "kxray select sample_data/diabetes.csv -t progression --keep age --names-only",
    ),
    options=(*SEARCH, TARGET.needed(), *MODELLING),
)
