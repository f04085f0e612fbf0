"""Reads the columns of -p and --proba as predictions, checked and aligned with the target."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kxray.core import InputError, Notice, Options, listed
from kxray.data.dataset import ColumnRequest, Dataset
from kxray.data.outcomes import Classes, Numbers, Prediction
from kxray.data.predictions.class_columns import read_probabilities
from kxray.data.predictions.single_column import assumed_positive_warnings, read_column
from kxray.io.cells.labels import row_name, to_labels
from kxray.stats.sampling import Sampling

_MOST_CLASS_CODES = 30  # a judgement: a target with more distinct integers is numeric
_NAMED_GLOB = re.compile(r"(?:(?P<name>[\w .+-]+)=)?(?P<glob>.+)", re.DOTALL)


def extract_predictions(
    dataset: Dataset, options: Options, several: bool = False
) -> tuple[Dataset, tuple[Prediction, ...]]:
    """The dataset without the rows that lack a prediction, and a `Prediction` for each model.

    The models of -p come before those of --proba. The dataset must have been loaded with
    `prediction_requests`. More than one model is refused unless `several` is set.
    """
    dataset = _without_blank_predictions(dataset, prediction_columns(dataset, options))
    if not options.task:
        dataset = _with_class_codes(dataset, _single_columns(dataset))
    models = read_models(dataset, options, several)
    if isinstance(target := dataset.target, Classes) and len(target.labels) == 2:
        single = models[: len(_single_columns(dataset))]
        assumed = (w for model in single for w in assumed_positive_warnings(model, target, options))
        dataset = replace(dataset, warnings=(*dataset.warnings, *assumed))
    return dataset, models


def prediction_requests(options: Options) -> list[ColumnRequest]:
    """The requests that have the loader read the columns of -p and of each --proba."""
    if not (options.prediction or options.proba):
        raise InputError("Name the predictions with -p COL, or their class columns with --proba.")
    requests = [
        ColumnRequest(f"proba {name}", "--proba", (glob,), "prediction")
        for name, glob in _named_globs(options.proba).items()
    ]
    if options.prediction:
        single = ColumnRequest("prediction", "--prediction", options.prediction, "prediction")
        requests.insert(0, single)
    return requests


def prediction_columns(dataset: Dataset, options: Options) -> list[str]:
    requests = prediction_requests(options)
    return [name for request in requests for name in dataset.columns_by_request[request.key]]


def read_models(
    dataset: Dataset, options: Options, several: bool = False
) -> tuple[Prediction, ...]:
    """Each model's predictions, from a dataset in which none of them is blank."""
    target = dataset.target
    if target and target.class_count == 1:
        raise InputError(
            f"Every row of '{target.name}' that has a prediction is {listed(target.labels)}, and "
            "a model can only be judged where the truth varies. Use rows of another value too."
        )
    models = [read_column(column, target, options) for column in _single_columns(dataset)]
    for name in _named_globs(options.proba):
        table = dataset.requested[list(dataset.columns_by_request[f"proba {name}"])]
        models.append(read_probabilities(name, table, target, options))
    _check_names_and_threshold(models, options)
    if len(models) > 1 and not several:
        raise InputError(
            f"This command takes one model, but got {listed(model.name for model in models)}. "
            "Name one with -p, or use `kxray compare`. For one model's class columns, use --proba."
        )
    return tuple(models)


def checked_sampling(dataset: Dataset, options: Options) -> Sampling:
    """The sampling design (weights and groups) of the rows that have predictions.

    Raises an InputError if there are too few effective units to estimate a variance.
    """
    sampling = Sampling(len(dataset.requested), dataset.weights, dataset.groups, options.confidence)
    if sampling.can_estimate_variance:
        return sampling
    unit = f"group of '{options.group}'" if options.group else "row"
    if sampling.units < 2:
        raise InputError(f"There is only one {unit}, and an interval needs two. Give more data.")
    raise InputError(
        f"One {unit} holds {sampling.by_unit(sampling.shares).max():.1%} of the weight, and an "
        "interval needs at least two with real weight. Check it, or leave it out with --where."
    )


def _single_columns(dataset: Dataset) -> list[pd.Series]:
    return [dataset.requested[name] for name in dataset.columns_by_request.get("prediction", ())]


def unlabelled_rows(dataset: Dataset) -> int:
    return sum(column.missing for column in dataset.summary.columns if column.role == "target")


def _named_globs(patterns: Sequence[str]) -> dict[str, str]:
    """A map from each model's name to its --proba glob. Without NAME=, the glob gives the name."""
    globs: dict[str, str] = {}
    for pattern in patterns:
        if not (parts := _NAMED_GLOB.fullmatch(pattern)):
            raise InputError("--proba is empty. Give it a glob such as 'p_*'.")
        name = parts["name"] or parts["glob"].strip("*?_.- ") or "model"
        if name in globs:
            raise InputError(f"Two models are called '{name}'. Use --proba NAME=GLOB for each.")
        globs[name] = parts["glob"]
    return globs


def with_implied_task(options: Options) -> Options:
    """The options with the task that --prediction-kind or --proba implies, if none was given."""
    if options.task or not options.target:
        return options
    if options.prediction_kind == "number":
        return replace(options, task="regression")
    if options.proba or options.prediction_kind:
        return replace(options, task="classification")
    return options


def _with_class_codes(dataset: Dataset, columns: Sequence[pd.Series]) -> Dataset:
    """The dataset, with its numeric target recoded as classes if it seems to hold class codes.

    That is so if the target has 3 to `_MOST_CLASS_CODES` distinct values, all integers, and the
    prediction `columns` hold no other values. Otherwise the dataset is returned unchanged.
    """
    target = dataset.target
    if not isinstance(target, Numbers) or (target.values % 1).any():
        return dataset
    values = pd.unique(target.values)
    if not 2 < len(values) <= _MOST_CLASS_CODES or not all(c.isin(values).all() for c in columns):
        return dataset
    classes = to_labels(pd.Series(target.values)).cat
    notice = Notice(
        "task",
        (target.name,),
        f"'{target.name}' and its predictions have {len(values)} whole values, read as classes. "
        "If they are quantities, pass --task regression.",
    )
    return replace(
        dataset,
        target=Classes(target.name, classes.codes.to_numpy(), tuple(classes.categories)),
        schema=dataset.schema.with_classes(target.name, classes.categories),
        warnings=(*(w for w in dataset.warnings if w.code != "task"), notice),
    )


def _check_names_and_threshold(models: Sequence[Prediction], options: Options) -> None:
    names = [model.name for model in models]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two models are called '{name}'. Rename one with --proba NAME=GLOB.")
    if options.threshold is not None and all(model.threshold is None for model in models):
        raise InputError(
            f"--threshold turns scores of two classes into decisions, and there are none in "
            f"{listed(names)}. Leave it out, or say --prediction-kind score."
        )


def _without_blank_predictions(dataset: Dataset, columns: Sequence[str]) -> Dataset:
    blanks = {name: dataset.requested[name].isna().to_numpy() for name in columns}
    with_blanks = tuple(name for name, blank in blanks.items() if blank.any())
    if not with_blanks:
        return dataset
    kept = ~np.logical_or.reduce([blanks[name] for name in with_blanks])
    if not kept.any():
        raise InputError(
            f"Every row has a blank prediction in {listed(with_blanks)}. Check the export."
        )
    first = row_name(dataset.requested.index[kept.argmin()])
    notice = Notice(
        "blank_prediction",
        with_blanks,
        f"{(~kept).sum():,} of {len(kept):,} rows have no prediction in {listed(with_blanks)} "
        f"and were left out (the first is {first}). If those are the hard cases, the scores "
        "are too good.",
    )
    rows = np.flatnonzero(kept)
    predicted = dataset.take(rows, dataset.target and dataset.target.narrowed(rows))
    return replace(predicted, warnings=(*dataset.warnings, notice))
