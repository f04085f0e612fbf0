from dataclasses import replace

from kxray.commands.command import Command
from kxray.commands.shared import (
    DESIGN,
    EFFORT,
    INPUTS,
    POSITIVE_LABEL,
    READING,
    SEED,
    TARGET,
    TASK,
)

COMMAND = Command(
    name="inspect",
    summary="How was this file read, and what in it could mislead?",
    details="Lists each column's kind, role, blanks, distinct values and examples, and each "
    "decision about the layout. With a target it also looks for leaks, copied rows, rows in time "
    "order, rare classes and outliers, as every analysis does. It fits no model.",
    examples=(
        "kxray inspect sample_data/churn.csv",
        "kxray inspect sample_data/churn.csv -t churn --where 'age >= 40'",
    ),
    options=(
        replace(TARGET, help="The column to predict; turns on the search for leaks."),
        TASK,
        POSITIVE_LABEL,
        *INPUTS,
        *DESIGN,
        replace(EFFORT, help="Sets how many rows are sampled. Default: normal."),
        SEED,
        *READING,
    ),
)
