"""The learners that `crossval` fits: built in, or the user's own scikit-learn estimators."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.validation import has_fit_parameter

from kxray.commands.crossval.options import BUILT_IN
from kxray.commands.crossval.regressor import FunctionalRegressor, has_ordinary_scale
from kxray.core import InputError, Ints, did_you_mean
from kxray.data.outcomes import Numbers
from kxray.information.problem import Problem
from kxray.metrics.functionals import TargetFunctional
from kxray.metrics.table import CostlessLossName, criterion, metric_named
from kxray.models.learners.boosting import lightgbm
from kxray.models.metric_trees import tree_objective

_MOST_DUMMIES = 100  # for one column; rarer categories share the last
_TREE_ROUNDS = 100  # LightGBM's default


@dataclass(frozen=True)
class Candidate:
    """An unfitted scikit-learn estimator, including any preprocessing that it needs."""

    name: str
    estimator: Any
    wants_table: bool = False  # the named columns as they were read, and not the encoded matrix
    is_built_in: bool = False  # if so, its class decisions are tuned for the first metric
    # What scikit-learn's transformers return. That setting belongs to one thread, so the caller's
    # is recorded here, to be applied wherever the learner is fitted.
    transform_output: str = "default"

    @property
    def weight_parameter(self) -> str | None:
        """The keyword under which `fit` takes sample weights, or None if it takes none."""
        prefix, last = "", self.estimator
        while isinstance(last, Pipeline):
            step, last = last.steps[-1]
            prefix += f"{step}__"
        return f"{prefix}sample_weight" if has_fit_parameter(last, "sample_weight") else None


def make_learner(name: str, spec: Any, problem: Problem, loss: CostlessLossName) -> Candidate:
    """The unfitted learner for `spec`: a built-in name, package.module:callable or an estimator."""
    if isinstance(spec, str) and spec in BUILT_IN:
        return Candidate(name, _built_in_for_metric(spec, problem, loss), is_built_in=True)
    if isinstance(spec, str) and ":" not in spec:
        raise InputError(
            f"There is no learner '{spec}'. {did_you_mean(spec, BUILT_IN)} "
            "Give your own as package.module:callable."
        )
    with learner_errors(name, "could not be loaded"):
        given = _imported(spec) if isinstance(spec, str) else spec
        estimator = _seeded(given, problem.options.seed)
        classifies = problem.target.task == "classification"
        is_for_other_task = is_regressor(estimator) if classifies else is_classifier(estimator)
    parts = (estimator, *estimator.get_params().values())
    if not (wants_table := any(isinstance(part, ColumnTransformer) for part in parts)):
        preprocessor = _preprocessor(problem, scaled=False).set_output(transform="default")
        estimator = make_pipeline(preprocessor, estimator)
    output = get_config()["transform_output"]
    learner = Candidate(name, estimator, wants_table, transform_output=output)
    _check_suits(learner, problem, loss, is_for_other_task)
    return learner


@contextmanager
def learner_errors(name: str, failure: str) -> Iterator[None]:
    """Turns whatever a learner's own code raises into an input error that quotes it."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise InputError(
            f"The learner '{name}' {failure}: {type(error).__name__}: {error}"
        ) from error


def _imported(spec: str) -> Any:
    # An installed command does not look for modules in the current folder, as `python` does.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    imported = resolve_name(spec)
    return imported() if isinstance(imported, type) or not hasattr(imported, "fit") else imported


def _seeded(estimator: Any, seed: int) -> Any:
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise TypeError(f"a {type(estimator).__name__} is not an estimator with fit and predict")
    copy = clone(estimator)
    unseeded = (k for k, v in copy.get_params().items() if k.endswith("random_state") and v is None)
    return copy.set_params(**dict.fromkeys(unseeded, seed % 2**31))


def _check_suits(
    learner: Candidate, problem: Problem, loss: CostlessLossName, is_for_other_task: bool
) -> None:
    task = problem.target.task
    if is_for_other_task:
        raise InputError(
            f"The learner '{learner.name}' is not made for {task}, which '{problem.target.name}' "
            "is read as. Choose another learner, or another --task."
        )
    needs_probabilities = criterion(loss, task).needs == "probabilities"
    if needs_probabilities and not hasattr(learner.estimator, "predict_proba"):
        raise InputError(
            f"--loss {loss} needs probabilities, and the learner '{learner.name}' has no "
            "predict_proba. Use --loss zero_one."
        )
    if problem.data.weights is not None and learner.weight_parameter is None:
        raise InputError(
            f"The learner '{learner.name}' takes no sample_weight, so it cannot honour the "
            "weights of --weight or --duration. Choose another learner, or leave that option out."
        )


def _built_in_for_metric(name: str, problem: Problem, loss: CostlessLossName) -> Any:
    metrics = problem.options.metric
    if functional := metric_named(metrics[0]).functional if metrics else None:
        return FunctionalRegressor(_built_in(name, problem, loss, functional), functional)
    model, target = _built_in(name, problem, loss, None), problem.target
    is_extreme = isinstance(target, Numbers) and not has_ordinary_scale(target.values)
    return FunctionalRegressor(model, TargetFunctional()) if is_extreme else model


def _built_in(
    name: str, problem: Problem, loss: CostlessLossName, functional: TargetFunctional | None
) -> Any:
    classifies = problem.target.task == "classification"
    if name == "baseline":
        centre = "median" if loss == "absolute" and not functional else "mean"
        return DummyClassifier() if classifies else DummyRegressor(strategy=centre)
    if name == "linear":
        model = LogisticRegression(max_iter=1000) if classifies else RidgeCV(np.logspace(-3, 5, 17))
        if functional and functional.is_rate:
            model = PoissonRegressor(alpha=1e-3, max_iter=1000)
        return make_pipeline(_preprocessor(problem, scaled=True), model)
    rows = len(problem.order)
    settings: dict[str, Any] = {
        "n_estimators": _TREE_ROUNDS,
        "learning_rate": 0.05 if rows < 5000 else 0.1,
        "num_leaves": int(np.clip(rows**0.5 / 4, 4, 31)),
        "min_child_samples": int(np.clip(rows / 20, 2, 20)),
        "min_data_per_group": int(np.clip(rows / 100, 1, 100)),
        "min_data_in_bin": 1,
        "reg_lambda": 1.0,
        "categorical_column": _categorical(problem.inputs.model_matrix().levels),
        "random_state": problem.options.seed % 2**31,
        "n_jobs": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
    if classifies:
        return lightgbm().LGBMClassifier(**settings)
    objective = (
        tree_objective(functional)
        if functional
        else {"objective": "l1" if loss == "absolute" else "l2"}
    )
    return lightgbm().LGBMRegressor(**objective, **settings)


def _preprocessor(problem: Problem, scaled: bool) -> ColumnTransformer:
    """Median imputation with missingness indicators for numbers, and dummies for categories."""
    levels, texts = problem.inputs.model_matrix().levels, len(problem.inputs.texts)
    levels = np.pad(levels, (0, texts and texts * problem.target.responses().shape[1]))
    fill = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    dummies = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MOST_DUMMIES, sparse_output=False, dtype=np.float32
    )
    numbers = make_pipeline(fill, StandardScaler()) if scaled else fill
    columns = np.flatnonzero(levels == 0).tolist(), _categorical(levels)
    return make_column_transformer(*zip((numbers, dummies), columns, strict=True))


def _categorical(levels: Ints) -> list[int]:
    return [int(at) for at in np.flatnonzero(levels)]
