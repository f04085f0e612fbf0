"""Measures whole processes: wall seconds, CPU seconds and peak memory."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import partial

KXRAY = (sys.executable, "-m", "kxray")
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(*words, env=None, repeats=1, statuses=(0,)):
    """The quickest of `repeats` runs of a command, with `env` added to the environment."""
    [runs] = take_turns([partial(_measure_once, words, env or {}, statuses)], repeats)
    return quickest(runs)


def take_turns(works, rounds):
    """Each work's outcomes. They alternate, so that a busy spell slows them alike."""
    return list(zip(*([work() for work in works] for _ in range(rounds)), strict=True))


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def quickest(runs):
    return min(runs, key=lambda usage: usage.seconds)


def _measure_once(words, env, statuses):
    # A child's peak starts at its parent's size, so this small file stands between the two.
    command = [sys.executable, __file__, *map(str, words)]
    status, *figures = subprocess.check_output(command, env=os.environ | env).split()
    if int(status) not in statuses:
        raise subprocess.CalledProcessError(int(status), command[2:])
    return Usage(*map(float, figures))


def _run_and_print(words):
    started = time.perf_counter()
    child = subprocess.Popen(words, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - started
    megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(os.waitstatus_to_exitcode(status), seconds, used.ru_utime + used.ru_stime, megabytes)


if __name__ == "__main__":
    _run_and_print(sys.argv[1:])
