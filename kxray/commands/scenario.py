from dataclasses import replace

from kxray.commands.command import POSITIVE, Command, Option
from kxray.commands.shared import INPUTS, READING, SEED, TARGET

COMMAND = Command(
    name="scenario",
    summary="Rows for a stress test, as CSV.",
    details="Draws rows from the file and changes the columns you name. Score them with any "
    "model, and pipe them into `kxray explain -`.",
    examples=(
        "kxray scenario sample_data/churn.csv --rows 5 --set contract=monthly --range age=70:95",
        "kxray scenario sample_data/churn.csv --rows 5 --independent -t churn --drop 'model_*'",
    ),
    options=(
        Option("rows", int, "How many rows to write. Default: 1000.", "N", bound=POSITIVE),
        Option("set", list[str], "Give every row this value; none for a blank.", "COL=VALUE"),
        Option(
            "range",
            list[str],
            "Draw numbers or dates uniformly, also outside what the file holds.",
            "COL=LOW:HIGH",
        ),
        Option("independent", bool, "Draw each column apart, which breaks their correlations."),
        replace(TARGET, help="The target, to leave out: it no longer holds for changed rows."),
        *INPUTS,
        SEED,
        *READING,
    ),
)
