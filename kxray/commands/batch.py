from dataclasses import replace

from kxray.commands.command import Command, Option
from kxray.commands.shared import JOBS, SCHEDULER

COMMAND = Command(
    name="batch",
    summary="Run many commands over many files, as one report.",
    details="CONFIG.toml has a [[job]] table for each job, with its name, its command, its files "
    "(globs, relative to the config) and that command's long options. [defaults] applies to every "
    "job. One bad file does not stop the rest.",
    examples=("kxray batch sample_data/nightly.toml --history history.jsonl -o nightly.html",),
    options=(
        Option("history", str, "Append a JSON line a job here, and show trends from it.", "FILE"),
        JOBS,
        replace(SCHEDULER, help="Run the jobs on this Dask scheduler; workers must see the files."),
    ),
    package="kxray.jobs",
)
