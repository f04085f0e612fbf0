"""A real scheduler on loopback, with workers in processes of their own."""

import os
import signal
import socket
import subprocess
import sys
import warnings
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import pytest
from threadpoolctl import threadpool_limits

import kxray as api
from kxray.cli import streams
from kxray.core import cluster
from kxray.core.errors import InputError
from kxray.core.installation import installation
from kxray.core.options import Options
from kxray.core.parallel import fan_out, workers
from kxray.core.progress import listening
from tests.support.cli import DIABETES, ROOT, kxray

WORKER = """
import asyncio, sys, distributed
async def work():
    async with distributed.Worker(
        sys.argv[1], host="127.0.0.1", nthreads=1, dashboard_address="127.0.0.1:0"
    ) as worker:
        await worker.finished()
asyncio.run(work())
"""


@contextmanager
def running(count, **settings):
    """The scheduler and its workers' processes. Nothing restarts a worker that dies."""
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=0,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "allowed_failures": 1},
        silence_logs=50,
        **settings,
    ) as scheduler:
        words = [sys.executable, "-c", WORKER, scheduler.scheduler_address]
        processes = [subprocess.Popen(words, stderr=subprocess.DEVNULL) for _ in range(count)]
        try:
            if count:
                scheduler.wait_for_workers(count, timeout=300)
            yield scheduler, processes
        finally:
            for process in processes:
                process.kill()
                process.wait()


def refuses_other_installations(address):
    """A step of the next test, like the one below, since workers take seconds to start."""
    for name in ("numpy", "kxray's code"):
        with (
            patch.dict(installation(), {name: "ours"}),
            pytest.raises(InputError, match=f"The worker .* has {name} .*, not ours"),
            workers(Options(scheduler=address)),
        ):
            pass
    # As for a worker that joins after the check.
    with (
        pytest.raises(InputError, match="A worker has scipy"),
        workers(Options(scheduler=address)),
        patch.dict(installation(), scipy="ours"),
    ):
        fan_out(os.getpid, [()], "Asking")


def ends_when_the_last_worker_leaves(address, monkeypatch):
    monkeypatch.setattr(cluster, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.1)
    with pytest.raises(InputError, match="has no workers"), workers(Options(scheduler=address)):
        fan_out(os._exit, [(1,)], "Leaving")


def agrees_on_text_series_and_reports(address):
    tickets = {"target": "refunded", "drop": "agent_note", "max_rows": 150, "max_columns": 1}
    sales = {"target": "units", "time": "date", "horizon": 7, "where": "store == 'market'"}
    for analysis, name, options in (
        (api.report, "tickets", tickets),
        (api.achievable, "sales", sales),
    ):
        run = partial(analysis, ROOT / f"sample_data/{name}.csv", effort="quick", **options)
        assert run(scheduler=address).to_dict()["result"] == run(jobs=2).to_dict()["result"]


def test_a_cluster_gives_the_same_results_although_a_worker_is_killed(tmp_path, monkeypatch):
    config = tmp_path / "jobs.toml"
    config.write_text(f"[[job]]\ncommand = 'inspect'\nfiles = ['{DIABETES}', 'missing.csv']")
    options = {"target": "progression", "effort": "quick", "max_rows": 150}
    with running(2) as (scheduler, processes):
        address = scheduler.scheduler_address

        def kill_one(stage, done, total):
            if 0 < done < total:
                processes[0].kill()

        with listening(kill_one):
            fitted = api.achievable(DIABETES, scheduler=address, **options)
        assert processes[0].wait(timeout=60) == -signal.SIGKILL
        with workers(Options(scheduler=address)):
            assert fan_out(os.getpid, [()], "Asking") == [processes[1].pid]
        assert api.batch(config, scheduler=address).jobs == api.batch(config).jobs
        agrees_on_text_series_and_reports(address)
        refuses_other_installations(address)
        ends_when_the_last_worker_leaves(address, monkeypatch)
    assert fitted.to_dict()["result"] == api.achievable(DIABETES, **options).to_dict()["result"]


def test_a_task_that_kills_every_worker_ends_the_run():
    with (
        running(2) as (scheduler, _),
        pytest.raises(InputError, match="killed every worker"),
        workers(Options(scheduler=scheduler.scheduler_address)),
    ):
        fan_out(os._exit, [(1,)], "Dying")


def test_a_scheduler_without_workers_is_refused(monkeypatch):
    monkeypatch.setattr(cluster, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(cluster, "WORKER_SECONDS", 0.1)
    with (
        running(0) as (scheduler, _),
        pytest.raises(InputError, match="has no workers"),
        workers(Options(scheduler=scheduler.scheduler_address)),
    ):
        fan_out(os.getpid, [()], "Asking")


def test_an_adaptive_cluster_starts_a_worker_for_the_tasks():
    with running(0, processes=False) as (scheduler, _), threadpool_limits():
        scheduler.adapt(minimum=0, maximum=1, interval="50ms")
        with workers(Options(scheduler=scheduler.scheduler_address)):
            assert fan_out(abs, [(-3,)], "Asking") == [3]


def test_a_scheduler_that_goes_away_ends_the_run(monkeypatch):
    with (
        running(0) as (scheduler, _),
        pytest.raises(InputError, match="went away"),
        workers(Options(scheduler=scheduler.scheduler_address)),
    ):
        monkeypatch.setattr(cluster, "POLL_SECONDS", 0.05)
        monkeypatch.setattr(cluster, "ANSWER_SECONDS", 0.1)
        scheduler.close()
        fan_out(os.getpid, [()], "Asking")


@pytest.mark.parametrize("quiet", [False, True])
def test_dasks_warning_of_mismatched_versions_is_shown(capsys, quiet):
    from distributed.versions import VersionMismatchWarning, error_message

    old, new = ({"packages": {"tornado": release}} for release in ("6.1", "6.4"))
    with warnings.catch_warnings(action="ignore"), streams.dask_warnings(quiet):
        message = error_message(new, {"worker": old}, new)["warning"]
        warnings.warn(VersionMismatchWarning(message), stacklevel=1)
    assert ("tornado" in capsys.readouterr().err) != quiet


def test_an_unreachable_scheduler_is_bad_input(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and never listening
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        done = kxray("achievable", DIABETES, "-t", "progression", "--scheduler", address)
    assert done.status == 2
    assert f"No Dask scheduler answers at '{address}'" in done.stderr
