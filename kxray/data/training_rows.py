"""--train: the rows that a model learned from, read to match the rows that it is tested on."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kxray.core import InputError, Notice, Options, listed
from kxray.data.dataset import Dataset, Source
from kxray.data.outcomes import Classes, Numbers, Target
from kxray.data.second_table import read_second_table
from kxray.stats.hashing import row_hashes

_MOST_OVERLAP = 0.05  # a judgement: of the test rows, beyond what copies explain


def load_training_rows(source: Source, options: Options, test: Dataset) -> Dataset:
    """With the inputs and the classes of `test`. Its warnings say which file they are about."""
    table = read_second_table(source, test, options, "--train", options.row_cap)
    training, unknown = table.labelled, table.unknown_classes
    assert test.target
    if training is None and unknown.empty:
        raise InputError(f"--train: there is no column '{test.target.name}' with values. Add it.")
    if training is None or (
        isinstance(training.target, Classes) and len(np.unique(training.target.codes)) < 2
    ):
        raise InputError(
            f"--train: '{test.target.name}' needs two classes in common with the test rows, "
            "spelled alike."
        )
    warnings = [*_overlap(test, training), *table.warnings]
    if len(unknown):
        message = (
            f"In the --train file: Left out {len(unknown):,} rows of "
            f"{listed(sorted(set(unknown)))}, which no test row has."
        )
        warnings.append(Notice("train_classes", (test.target.name,), message))
    return replace(training, warnings=tuple(warnings))


def stacked(test: Dataset, training: Dataset) -> tuple[pd.DataFrame, Target]:
    """The inputs and the target of both, the test rows first."""
    frame = pd.concat([test.inputs, training.inputs], ignore_index=True)
    frame = frame.astype(dict.fromkeys(test.inputs.select_dtypes("category").columns, "category"))
    assert test.target and training.target
    outcomes: Any = np.concatenate([test.target.outcomes, training.target.outcomes])
    if isinstance(test.target, Numbers):
        return frame, replace(test.target, values=outcomes)
    return frame, replace(test.target, codes=outcomes)


def _overlap(test: Dataset, training: Dataset) -> list[Notice]:
    """Beyond the copies that the training rows have among themselves."""
    frame, target = stacked(test, training)
    hashes = row_hashes([*(frame[name] for name in frame.columns), target.outcomes], len(frame))
    tested, learned = np.split(hashes, [len(test.inputs)])
    shared = int(np.isin(tested, learned).sum())
    expected = len(tested) * pd.Index(learned).duplicated(keep=False).mean()
    if shared <= expected + 4 * np.sqrt(2 * expected * (1 - expected / len(tested))):
        return []
    found = (
        f"The --train file overlaps the test rows: {shared:,} of those {len(tested):,} are in it "
        "too, and a model's score on rows that it learned from flatters."
    )
    if shared - expected > _MOST_OVERLAP * len(tested):
        raise InputError(f"{found} Give only its training rows there, and only others as FILE.")
    return [Notice("train_overlap", (), f"{found} Remove them from the test rows.")]
