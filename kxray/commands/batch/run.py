"""Many commands over many files, as one result."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import UTC, datetime

from kxray.commands.batch import history as history_file
from kxray.commands.batch.config import BatchEntry, files_used, read_config
from kxray.commands.batch.options import COMMAND, BatchOptions
from kxray.commands.batch.result import BatchResult, JobRecord
from kxray.commands.batch.trends import Trend, key_figures, trends
from kxray.commands.job import describe_error
from kxray.core import InputError, InputSummary, Notice, Options
from kxray.core.files import check_all_writable
from kxray.core.parallel import fan_out, workers
from kxray.core.progress import announce, listening
from kxray.core.version import __version__
from kxray.reporting.result import Run


def run(config: str | os.PathLike[str], options: BatchOptions) -> BatchResult:
    """Run each `[[job]]` of the TOML file `config` on each data file that the job names.

    A mistake in the config raises `InputError` before any job runs. A job that fails on a file is
    recorded, and the rest go on. `history` names a file to which one JSON line is appended for each
    job and data file. The result's `trends` are read from that history.
    """
    source, history_path = os.fspath(config), options.history
    entries = read_config(source)
    # An output may not replace a table or another output, though a later job may read it.
    outputs = (file for entry in entries for file in entry.job.options.files_written)
    check_all_writable(outputs, [source, *(entry.job.source for entry in entries)])
    if history_path is not None:
        history_file.check(history_path, [source, *files_used(entries)])
    records = _run_all(entries, options)
    figure_trends, warnings, size_warnings = None, list[Notice](), tuple[Notice, ...]()
    if history_path is not None:
        figure_trends, warnings = _keep_history(history_path, entries, records)
        size_warnings = tuple(history_file.warn_of_size(history_path))
    summaries = [record.report["input"] for record in records if record.report]
    rows, used = (sum(summary[key] for summary in summaries) for key in ("rows", "rows_used"))
    total = InputSummary(source, rows, used, ())
    record = Run(COMMAND.name, options, total, (*warnings, *size_warnings))
    return BatchResult(
        run=record, jobs=tuple(records), trends=figure_trends, _size_warnings=size_warnings
    )


def _run_all(entries: Sequence[BatchEntry], options: Options) -> list[JobRecord]:
    """Run every job. On one machine they run in turn, each on all cores, which bounds memory."""
    # Unless the batch is told where to run, each job's own `jobs` or `scheduler` decides.
    with workers(options) if options.jobs or options.scheduler else nullcontext():
        if options.scheduler:
            return _run_on_cluster(entries)
        records: list[JobRecord] = []
        for entry in entries:
            announce(f"{entry.name}: {entry.source}", len(records), len(entries))
            with listening(lambda *_: None):
                records.append(_run_entry(entry))
        return records


def _run_on_cluster(entries: Sequence[BatchEntry]) -> list[JobRecord]:
    """Run the jobs in parallel. One that writes a file runs alone, at its place in the order."""
    stages: list[list[BatchEntry]] = [[]]
    for entry in entries:
        if entry.job.options.files_written or entry.job.stored_file:
            stages += [[entry], []]
        else:
            stages[-1].append(entry)
    tasks = ([(entry,) for entry in stage] for stage in stages if stage)
    return [record for stage in tasks for record in fan_out(_run_entry, stage, "Running jobs")]


def _run_entry(entry: BatchEntry) -> JobRecord:
    try:
        if entry.unmatched:
            raise InputError(f"No file matches '{entry.source}'. Paths are relative to the config.")
        report = entry.job.run()
        as_json = report.to_dict()
    except Exception as error:
        status, message = describe_error(error)
        return JobRecord(entry.name, entry.source, status, None, message)
    return JobRecord(entry.name, entry.source, report.exit_status, as_json, None, report)


def _keep_history(
    path: str, entries: Sequence[BatchEntry], records: Sequence[JobRecord]
) -> tuple[tuple[Trend, ...], list[Notice]]:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    latest = [
        history_file.HistoryLine(
            time=now,
            kxray_version=__version__,
            name=entry.name,
            command=entry.job.command.name,
            source=entry.source,
            only_file=entry.is_only_file,
            exit_status=record.exit_status,
            error=record.error
            and history_file.without_cells(record.error, record.exit_status, entry.job),
            figures=key_figures(record.report, entry.job) if record.report else {},
        )
        for entry, record in zip(entries, records, strict=True)
    ]
    history_file.append(path, latest)
    past_runs, warnings = history_file.read(path, latest)
    return trends(latest, past_runs, {entry.name: entry.job.rules for entry in entries}), warnings
