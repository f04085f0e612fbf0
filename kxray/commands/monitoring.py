"""The commands that run unattended."""

from dataclasses import replace

from kxray.commands import shared
from kxray.commands.command import NOT_NEGATIVE, Command, Option
from kxray.commands.output import OUTPUT
from kxray.core.vocabulary import Every

BASELINE = Command(
    name="baseline",
    summary="Record a healthy table or feed, for 'check' to compare later ones with.",
    details="Stores a small JSON file with no rows in it: each column's kind and distribution, how "
    "it relates to the target and to other columns, and the options given here. With --period it "
    "learns from a history how much deliveries vary, and says how many of them would have failed. "
    "With -p or --proba it also watches a model, before its labels come.",
    examples=(
        "kxray baseline sample_data/churn.csv -t churn --drop 'model_*' -o churn-base.json",
        "kxray baseline sample_data/orders.csv --period day -o orders-base.json",
    ),
    options=(
        OUTPUT.needed("Where to store the baseline."),
        Option(
            "period", str, "The table is a history, with a delivery for each value here.", "COL"
        ),
        Option("every", Every, "The span of a delivery, if --period holds dates. Default: day."),
        Option("update", bool, "Add this table's deliveries to the baseline that -o names."),
        shared.METRIC,
        replace(shared.TARGET, help="The column to predict. Without it, only inputs are watched."),
        shared.TARGET_WHERE,
        *shared.PREDICTIONS,
        *shared.MODELLING,
    ),
)

DEFAULT_TOLERANCE = 0.03

_DROP = next(option for option in shared.INPUTS if option.name == "drop")

CHECK = Command(
    name="check",
    summary="Is this table as healthy as the baseline, and if not, which column is at fault?",
    details="Exits with 3 if a column is scrambled, leaking, rescaled, recoded, emptied, retyped "
    "or missing, or if a feed's delivery is short, doubled or stale; and with 4 if there are too "
    "few rows or no labels to tell. The file is read with the options stored in the baseline, "
    "unless others are given here.",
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
