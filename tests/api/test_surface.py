"""Signatures, the selector, and the state of the process."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import kxray
from kxray.commands import COMMAND_NAMES, command_named, shared
from tests.support.signatures import STUB, stub

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(300, 3)), columns=["noise", " weak ", "strong"])
Y = X[" weak "] + 2 * X.strong + RNG.normal(size=300)


def test_the_stub_is_current():
    assert STUB.read_text(encoding="utf-8") == stub(), "Run `make docs`."


@pytest.mark.parametrize("name", COMMAND_NAMES)
def test_a_misspelt_keyword_is_refused_before_anything_is_read(name):
    with pytest.raises(kxray.InputError, match=f"{name} has no option 'sed'"):
        getattr(kxray, name)("no such file", sed=1)


def test_a_result_survives_pickling_with_its_settings():
    result = kxray.inspect(X, seed=3)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_dict() == result.to_dict()
    assert copy.to_dict()["settings"]["seed"] == 3


def test_the_selector_takes_selects_options_but_for_those_of_files():
    own, options = (
        kxray.Selector().get_params(),
        {o.name: o for o in command_named("select").options},
    )
    left = {name for name in options if name not in own and "file" not in options[name].panel}
    of_related_tables = {*shared.RELATED, "save_table", "save_sql"}
    assert own.keys() <= options.keys()
    assert left == {"target", "target_where", "names_only", *of_related_tables}


def test_the_selector_hands_on_a_frame_of_any_types():
    table = X.assign(side=RNG.choice(["a", "b"], 300)).rename_axis("row")
    selector = clone(kxray.Selector(effort="quick")).set_output(transform="pandas")
    kept = selector.fit_transform(table, Y + 3 * (table.side == "a"))
    pd.testing.assert_frame_equal(kept, table.drop(columns="noise"))
    assert list(selector.get_support()) == [False, True, True, True]


def test_a_grid_search_tunes_it_on_arrays():
    steps = make_pipeline(kxray.Selector(effort="quick"), LinearRegression())
    search = GridSearchCV(steps, {"selector__max_columns": [1, 2]}, cv=2).fit(X.to_numpy(), Y)
    assert list(search.best_estimator_[0].get_feature_names_out()) == ["x1", "x2"]


def test_the_selector_warns_of_a_leak():
    with pytest.warns(UserWarning, match="'copy' almost determines"):
        kxray.Selector(effort="quick", max_columns=1).fit(X.assign(copy=Y), Y)


PROGRAM = """
import signal, sys, warnings
from concurrent.futures import ThreadPoolExecutor
import matplotlib, numpy as np, threadpoolctl

def state():
    blas = [p["num_threads"] for p in threadpoolctl.threadpool_info() if "numpy" in p["filepath"]]
    handlers = [signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE)]
    settings = dict(dict.items(matplotlib.rcParams))
    return blas, handlers, settings, np.random.get_state()[2], np.geterr(), list(warnings.filters)

threadpoolctl.threadpool_limits(2)
before = state()
import kxray
x = np.random.default_rng(0).normal(size=(100, 2))
kxray.report(x, x.sum(axis=1), effort="quick")._repr_html_(), kxray.Selector
assert state() == before and "matplotlib.pyplot" not in sys.modules
with ThreadPoolExecutor(2) as pool:
    list(pool.map(lambda n: kxray.achievable(x[:n], x[:n].sum(1), effort="quick"), (30, 100)))
assert state() == before
"""


def test_importing_and_calling_change_no_global_state():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
