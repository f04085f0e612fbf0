"""The commands that run unattended."""

from dataclasses import replace

from kxray.commands import shared
from kxray.commands.command import NOT_NEGATIVE, Command, Option
from kxray.commands.output import OUTPUT

BASELINE = Command(
    name="baseline",
    summary="Record a healthy table, for 'check' to compare later ones with.",
    details="Stores a small JSON file with no rows in it: each column's kind and distribution, how "
    "it relates to the target and to other columns, the joint information, and the options given "
    "here.",
    examples=("kxray baseline sample_data/churn.csv -t churn --drop 'model_*' -o churn-base.json",),
    options=(
        OUTPUT.needed("Where to store the baseline."),
        shared.METRIC,
        shared.TARGET.needed(),
        *shared.MODELLING,
    ),
)

DEFAULT_TOLERANCE = 0.03

_DROP = next(option for option in shared.INPUTS if option.name == "drop")

CHECK = Command(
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
        replace(shared.TARGET, help="Refuse a baseline that was made for another target."),
        replace(_DROP, help="Do not check these columns."),
        replace(shared.EFFORT, help="Limits the rows that are read. Default: the baseline's."),
        replace(shared.SEED, help="Seeds every random choice. Default: the baseline's."),
        replace(shared.CONFIDENCE, help="The level of the printed intervals; it decides nothing."),
        shared.JOBS,
        shared.SCHEDULER,
        *shared.READING,
    ),
)

BATCH = Command(
    name="batch",
    summary="Run many commands over many files, as one report.",
    details="CONFIG.toml has a [[job]] table for each job, with its name, its command, its files "
    "(globs, relative to the config) and that command's long options. [defaults] applies to every "
    "job. One bad file does not stop the rest.",
    examples=("kxray batch sample_data/nightly.toml --history history.jsonl -o nightly.html",),
    options=(
        Option("history", str, "Append a JSON line a job here, and show trends from it.", "FILE"),
        shared.JOBS,
        replace(shared.SCHEDULER, help="Run the jobs on this Dask scheduler, on shared files."),
    ),
    package="kxray.jobs",
)
