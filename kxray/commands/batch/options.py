"""The help and the options of `kxray batch`."""

from dataclasses import dataclass

from kxray.commands.command import Command
from kxray.core import Options
from kxray.core.declarations import option, option_list
from kxray.core.option_types import OutputFile


@dataclass(frozen=True, kw_only=True)
class BatchOptions(Options):
    history: OutputFile | None = option(
        "Append each job's figures to this JSON Lines file, and report their trends."
    )

    takes = option_list(
        "jobs",
        Options.declared(
            "scheduler",
            help="Run the jobs on the Dask cluster with this scheduler. Its workers must see the "
            "same files.",
        ),
    )

    def files_used(self, source: str) -> list[str]:
        """The config and the history, and every file that a job reads or writes."""
        from kxray.commands.batch.config import files_used, read_config

        return [*super().files_used(source), *files_used(read_config(source))]


COMMAND = Command(
    name="batch",
    summary="Run many commands over many files, as one report.",
    details="CONFIG.toml has a [[job]] table for each job. Its keys are 'name', 'command', "
    "'files' (a list of paths or globs, relative to the config) and that command's long options, "
    "such as 'target'. A [defaults] table holds options for all jobs. A file that cannot be read "
    "does not stop the others.",
    examples=("kxray batch sample_data/nightly.toml --history history.jsonl -o nightly.html",),
    options_type=BatchOptions,
    argument="CONFIG.toml",
)
