import threading

import joblib
import pytest
from threadpoolctl import ThreadpoolController

from kxray.core.errors import InputError
from kxray.core.options import Options
from kxray.core.parallel import fan_out, workers
from kxray.core.progress import listening


def meet(barrier):
    """Returns only if another task runs at the same time."""
    barrier.wait(timeout=60)
    return threading.get_ident()


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("count", [0, 1, 20])
def test_outcomes_come_in_order_and_are_announced(jobs, count):
    heard = []
    with workers(Options(jobs=jobs)), listening(lambda *news: heard.append(news)):
        outcomes = fan_out(pow, [(n, 2) for n in range(count)], "Squaring")
    assert outcomes == [n * n for n in range(count)]
    assert heard == sorted(heard) and heard[-1] == ("Squaring", count, count)


def test_nested_work_stays_on_its_tasks_thread():
    barrier = threading.Barrier(2)

    def task():
        with workers(Options(jobs=8)):
            return {meet(barrier), *fan_out(threading.get_ident, [()] * 4, "Inner")}

    with workers(Options(jobs=2)):
        threads = fan_out(task, [()] * 4, "Outer")
    assert [len(used) for used in threads] == [1] * 4
    assert len(set().union(*threads)) == 2


@pytest.mark.parametrize(("jobs", "count"), [(1, 2), (2, 1), (2, 4)])
def test_every_task_has_one_openmp_thread(jobs, count):
    import sklearn.neighbors  # noqa: F401 (it loads OpenMP)

    openmp = ThreadpoolController().select(user_api="openmp")

    def raise_the_limit():
        used = {library["num_threads"] for library in openmp.info()}
        openmp.limit(limits=3)
        return used

    with workers(Options(jobs=jobs)):
        assert fan_out(raise_the_limit, [()] * count, "Asking") == [{1}] * count


def test_a_learners_own_jobs_stay_on_its_tasks_thread():
    def task():
        inner = joblib.Parallel(2, prefer="threads")([joblib.delayed(threading.get_ident)()] * 4)
        return set(inner) == {threading.get_ident()}

    with workers(Options(jobs=2)):
        assert fan_out(task, [()] * 2, "Outer") == [True, True]


def test_a_lone_task_keeps_the_threads():
    tasks = [(threading.Barrier(2),)] * 2
    with workers(Options(jobs=2)):
        [threads] = fan_out(lambda: fan_out(meet, tasks, "Inner"), [()], "Outer")
    assert len(set(threads)) == 2


def test_the_first_error_in_task_order_is_raised_and_the_pool_lives_on():
    def refuse(number):
        raise InputError(f"task {number}")

    with workers(Options(jobs=2)):
        with pytest.raises(InputError, match="task 0"):
            fan_out(refuse, [(n,) for n in range(50)], "Failing")
        assert fan_out(abs, [(-1,), (-2,)], "Going on") == [1, 2]
