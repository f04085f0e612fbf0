"""A control for a related table's gain, in which each key has another key's history.

Where keys recur, any column that tells them apart lets a model recall a key's earlier outcomes. A
table of noise then seems to help. Another key's columns tell keys apart just as well, and say
nothing else about the target.
"""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from kxray.core import Ints
from kxray.data.dataset import Dataset
from kxray.information.problem import Problem


def needs_placebo(datasets: Sequence[Dataset]) -> bool:
    """Whether a related table's gain needs this control: if a key repeats or the cutoffs differ.

    A key identifies an entity, such as a customer, and a cutoff is the time at which a row is
    predicted. Even columns of noise could then help, by identifying the entity or the time.
    """
    rows = _keys(datasets)
    return bool(rows["key"].duplicated().any() or rows["cutoff"].nunique() > 1)


def with_exchanged_histories(
    problem: Problem, datasets: Sequence[Dataset], columns: Collection[str]
) -> Problem:
    """The placebo problem, in which each row has another key's values in these `columns`.

    `datasets` hold the problem's rows.
    """
    rows = _keys(datasets).iloc[problem.order]
    return problem.with_inputs(
        problem.inputs.shuffled(columns, _donors(rows, problem.options.seed))
    )


def _keys(datasets: Sequence[Dataset]) -> pd.DataFrame:
    return pd.concat([each.keys.astype(object) for each in datasets if each.keys is not None])


def _donors(rows: pd.DataFrame, seed: int) -> Ints:
    """For each row, the position of the row whose derived columns it gets in the placebo.

    The keys are put in a random cycle, and each takes from its neighbour. Of that key's rows, the
    one with the nearest cutoff is used.
    """
    keys = pd.factorize(rows["key"], sort=True)[0]
    cycle = np.random.default_rng(seed).permutation(keys.max() + 1)
    next_key = np.roll(cycle, 1)[np.argsort(cycle)]
    cutoffs = np.nan_to_num(rows["cutoff"].to_numpy(float))
    table = pd.DataFrame({"key": keys, "cutoff": cutoffs, "row": np.arange(len(keys))})
    table = table.sort_values("cutoff", kind="stable")
    wanted = table.assign(key=next_key[table["key"]])
    paired = pd.merge_asof(
        wanted, table, on="cutoff", by="key", direction="nearest", suffixes=("", "_of_donor")
    )
    return paired.sort_values("row")["row_of_donor"].to_numpy()
