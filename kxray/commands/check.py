from dataclasses import replace

from kxray.commands.command import NOT_NEGATIVE, Command, Option
from kxray.commands.shared import CONFIDENCE, EFFORT, INPUTS, JOBS, READING, SCHEDULER, SEED, TARGET

DEFAULT_TOLERANCE = 0.03

_DROP = next(option for option in INPUTS if option.name == "drop")

COMMAND = Command(
    name="check",
    summary="Has this table lost or gained signal since the baseline, and in which column?",
    details="Exits with 3 if a column is scrambled, leaking, rescaled, recoded, emptied, retyped "
    "or missing, and with 4 if there are too few rows or no labels to tell. The file is read with "
    "the options stored in the baseline, unless others are given here.",
    examples=(
        "kxray baseline sample_data/churn.csv -t churn --drop 'model_*' -o churn-base.json",
        "kxray check sample_data/night_healthy.csv --baseline churn-base.json",
    ),
    options=(
        Option("baseline", str, "The file that 'kxray baseline' wrote.", "BASE.json").needed(),
        Option(
            "tolerance",
            float,
            f"Let changes up to this size pass, from 0 to 1. Default: {DEFAULT_TOLERANCE}.",
            "D",
            bound=NOT_NEGATIVE,
        ),
        Option("inputs_only", bool, "Judge the inputs alone, so that unlabelled rows can pass."),
        replace(TARGET, help="Refuse a baseline that was made for another target."),
        replace(_DROP, help="Do not check these columns."),
        replace(EFFORT, help="Limits the rows that are read. Default: the baseline's."),
        replace(SEED, help="Seeds every random choice. Default: the baseline's."),
        replace(CONFIDENCE, help="The level of the printed intervals; it decides nothing."),
        JOBS,
        SCHEDULER,
        *READING,
    ),
)
