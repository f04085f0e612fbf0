"""--train: the rows that a model learned from, read to match the rows that it is tested on."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kxray.core import InputError, Notice, Options, listed
from kxray.data.dataset import Dataset, Source, dataset_of
from kxray.data.outcomes import Classes, Numbers, Target
from kxray.data.survey import survey
from kxray.io.cells.labels import find_label
from kxray.io.names import matching_columns
from kxray.io.rows import RETYPING
from kxray.stats.hashing import row_hashes

_HOLDS = {"f": "numbers", "M": "dates", "O": "labels"}
_MOST_MATCHED = 100_000  # pairs of labels
_MOST_OVERLAP = 0.05  # a judgement: of the test rows, beyond what copies explain


def load_training_rows(source: Source, options: Options, test: Dataset) -> Dataset:
    """With the inputs and the classes of `test`. Its warnings say which file they are about."""
    try:
        training = _with_same_classes(_read(source, options, test), test.target)
    except InputError as error:
        raise InputError(f"--train: {error}") from None
    own = (replace(w, message=f"In the --train file: {w.message}") for w in training.warnings)
    return replace(training, warnings=(*_overlap(test, training), *own))


def stacked(test: Dataset, training: Dataset) -> tuple[pd.DataFrame, Target]:
    """The inputs and the target of both, the test rows first."""
    frame = pd.concat([test.inputs, training.inputs], ignore_index=True)
    frame = frame.astype(dict.fromkeys(test.inputs.select_dtypes("category").columns, "category"))
    assert test.target and training.target
    outcomes: Any = np.concatenate([test.target.outcomes, training.target.outcomes])
    if isinstance(test.target, Numbers):
        return frame, replace(test.target, values=outcomes)
    return frame, replace(test.target, codes=outcomes)


def _read(source: Source, options: Options, test: Dataset) -> Dataset:
    assert test.target
    names = list(test.inputs.columns)
    of_test_file = {
        "where": None,
        "join": None,
        "on": (),
        "sheet": None,
        "features": (),
        "drop": (),
        "embedding": None,
    }
    retyped = {
        kind: matching_columns(getattr(options, kind), [*names, test.target.name])
        for kind in RETYPING
    }
    own = replace(options, task=test.target.task, positive=None, **of_test_file, **retyped)  # type: ignore[arg-type]
    found = survey(source, own, cap=options.row_cap)
    if missing := [name for name in names if name not in found.columns]:
        raise InputError(
            f"'{found.rows.reader.name}' lacks {listed(missing)}, which the test rows have as "
            "inputs. Add them to it or, if the model did not use them, leave them out with --drop."
        )
    design = {name: role for name, role in found.roles.items() if role != "input"}
    unused = tuple(name for name in found.assignment.candidates if name not in names)
    found = replace(
        found,
        roles=design | dict.fromkeys(names, "input"),
        assignment=replace(found.assignment, candidates=tuple(names), vouched=frozenset(names)),
    )
    for doubt in found.doubts():
        raise InputError(doubt.message)
    training = dataset_of(found)
    inputs = pd.DataFrame(
        {name: _alike(training.inputs[name], test.inputs[name]) for name in names}
    )
    return replace(training, inputs=inputs, warnings=(*_unused(unused, test), *training.warnings))


def _unused(names: tuple[str, ...], test: Dataset) -> list[Notice]:
    if not (extra := tuple(set(names) - {column.name for column in test.summary.columns})):
        return []
    message = f"Left out {listed(sorted(extra))}, which the test rows lack."
    return [Notice("train_columns", tuple(sorted(extra)), message)]


def _alike(column: pd.Series, tested: pd.Series) -> pd.Series:
    if column.isna().all():
        return tested.iloc[:0].reindex(column.index)
    ours, theirs = (_HOLDS[each.dtype.kind] for each in (column, tested))
    if ours != theirs:
        raise InputError(
            f"'{column.name}' holds {ours} there, and {theirs} in the test rows. Name it in "
            "--categorical or --numeric, or write it alike in both."
        )
    if ours != "labels":
        return column
    own = column.cat.categories
    spellings = _respelled(own, tuple(tested.cat.categories))
    return column.astype("str").map(dict(zip(own, spellings, strict=True))).astype("category")


def _respelled(labels: Collection[str], tested: tuple[str, ...]) -> list[str]:
    """As the test rows have them: another export may write TRUE for True, or 1.0 for 1."""
    if len(labels) * len(tested) > _MOST_MATCHED:
        return list(labels)
    # A spelling that these rows use too is a label of its own.
    free = [label for label in tested if label not in labels]
    places = (None if label in tested else find_label(label, free) for label in labels)
    return [label if at is None else free[at] for label, at in zip(labels, places, strict=True)]


def _with_same_classes(training: Dataset, tested: Target | None) -> Dataset:
    own = training.target
    if not (isinstance(own, Classes) and isinstance(tested, Classes)):
        return training
    labels = pd.Index(_respelled(own.labels, tested.labels))
    codes = pd.Index(tested.labels).get_indexer(labels)[own.codes]
    if len(np.unique(codes[codes >= 0])) < 2:
        raise InputError(
            f"'{own.name}' is {listed(own.labels)} there, and {listed(tested.labels)} in the test "
            "rows. They need two classes in common, spelled alike."
        )
    kept = np.flatnonzero(codes >= 0)
    alike = training.take(kept, replace(tested, codes=codes[kept]))
    if len(kept) == len(codes):
        return alike
    strange = listed(label for label in labels if label not in tested.labels)
    message = f"Left out {len(codes) - len(kept):,} rows of {strange}, which no test row has."
    return replace(alike, warnings=(*alike.warnings, Notice("train_classes", (own.name,), message)))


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
