"""The help and the options of `kxray batch`."""

from dataclasses import dataclass

from kxray.commands.command import Command
from kxray.core import Options
from kxray.core.declarations import option, option_list
from kxray.core.option_types import OutputFile


@dataclass(frozen=True, kw_only=True)
class BatchOptions(Options):
    history: OutputFile | None = option("Append a JSON line a job here, and show trends from it.")

    takes = option_list(
        "jobs",
        Options.declared("scheduler", help="Run the jobs on this Dask scheduler, on shared files."),
    )

    def files_used(self, source: str) -> list[str]:
        """The config and the history, and every file that a job reads or writes."""
        from kxray.commands.batch.config import files_used, read_config

        return [*super().files_used(source), *files_used(read_config(source))]


COMMAND = Command(
    name="batch",
    summary="Run many commands over many files, as one report.",
    details="CONFIG.toml has a [[job]] table for each job, with its name, its command, its files "
    "(globs, relative to the config) and that command's long options. [defaults] applies to every "
    "job. One bad file does not stop the rest.",
    examples=("kxray batch sample_data/nightly.toml --history history.jsonl -o nightly.html",),
    options_type=BatchOptions,
    argument="CONFIG.toml",
)
