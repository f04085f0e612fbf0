from kxray.commands.command import Command, Option
from kxray.commands.shared import CONFIDENCE, LAYOUT, SEED, WHERE

COMMAND = Command(
    name="rank",
    summary="Which model is best over many data sets?",
    details="Reads a wide table (the data set, then a column a model) or a long one (data set, "
    "model, score), ranks the models on each data set, and tests which ranks really differ.",
    examples=(
        "kxray rank sample_data/scores.csv",
        "kxray rank sample_data/scores.csv --drop baseline",
    ),
    options=(
        Option("lower_is_better", bool, "The scores are errors or losses."),
        Option("dataset", str, "The column that names the data set. Default: the first.", "COL"),
        Option("model", str, "In a long table, the column that names the model.", "COL"),
        Option("score", str, "In a long table, the column of scores.", "COL"),
        Option("drop", list[str], "Leave these models or columns out.", "NAMES"),
        *(SEED, CONFIDENCE),
        *LAYOUT,
        WHERE,
    ),
)
