"""Gradient-boosted trees, on the columns as they are or along learned directions as well."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from kxray.core import Floats, InputError, Ints
from kxray.models.encoders.categories import MANY_LEVELS, MOST_OUTPUTS
from kxray.models.features import Feature, find_features, with_features
from kxray.models.learners.coordinates import Projection
from kxray.models.learners.learner import Tuned, Tuning
from kxray.models.plan import Tier
from kxray.models.training import Predictor, TrainingData
from kxray.resampling.folds import Block, Fold

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
FEW_CLASSES = 12  # a round grows a tree for each class, so more get fewer rounds
_USUAL_ROUNDS, _ROUNDS_A_CHECK, _PATIENCE = 50, 5, 3
_WORTHWHILE_GAIN = 0.001  # of the remaining loss
_MOST_VALIDATION_ROWS = 20_000
_NARROW, _MANY_CELLS, _DECOYS = 25, 150_000, 6
_DIRECTIONS = 4


def lightgbm() -> Any:
    try:
        return import_module("lightgbm")
    except OSError as error:
        install = (
            "`brew install libomp`"
            if sys.platform == "darwin"
            else "`sudo apt-get install libgomp1` (or `sudo dnf install libgomp`)"
        )
        raise InputError(
            f"LightGBM could not load its OpenMP library ({error}). Install it with {install}."
        ) from error


def tune(tuning: Tuning) -> Tuned | None:
    data, split = tuning.data, tuning.split
    width = len(data.levels)
    worth_pruning = width > _NARROW and width * len(split.train) > _MANY_CELLS
    trees = Trees(decoys=_DECOYS * worth_pruning)
    if data.classes > data.plan.tree_classes:
        tuning.importance = data.agreement(split.train) + 1e-9
        return None
    best = trees.grown(data, split)
    tuning.importance = best.importance
    may_try = data.plan.tier == Tier.FULL and data.classes <= MOST_OUTPUTS
    if may_try and (features := find_features(data, split, best.tuned.predict, best.importance)):
        featured = replace(trees, features=features).grown(data, split)
        best = min(best, featured, key=lambda grown: grown.loss)
    return best.tuned


def tune_oblique(tuning: Tuning) -> Tuned | None:
    """Where learners are pruned, the axes are turned only if the kernel beats the trees."""
    data, distance = tuning.data, tuning.distance
    if data.classes > FEW_CLASSES or distance is None:
        return None
    if data.plan.prunes and np.diff(tuning.blend(["trees", "kernel"]).best_shares())[0] <= 0:
        return None
    upright = tuning.tuned["trees"].model
    assert isinstance(upright, Trees)
    directions = replace(distance, axes=distance.axes[:, :_DIRECTIONS])
    return replace(upright, directions=directions).grown(data, tuning.split).tuned


class Grown(NamedTuple):
    tuned: Tuned
    importance: Floats  # of each feature
    loss: float  # on the split's test rows


@dataclass(frozen=True)
class Trees:
    features: tuple[Feature, ...] = ()
    directions: Projection | None = None
    columns: Ints | None = None  # the features worth splitting on, if not all
    decoys: int = 0  # shuffled copies of features, which show how much chance gains
    rounds: int = 0
    tuning_rows: int = 0  # on which those rounds were best

    def refit(self, data: TrainingData, block: Block, folds: Sequence[Fold]) -> list[Floats]:
        margins = []
        for fold in folds:
            own = with_features(data, self.features, fold.train)
            booster = self._booster(own, fold.train, min(self.tuning_rows, len(fold.train)))
            # More rows bear more rounds before they overfit.
            rounds = math.ceil(self.rounds * (len(fold.train) / self.tuning_rows) ** 0.45)
            for _ in range(rounds):
                booster.update()
            margins.append(self._predictor(own, booster, fold.train, rounds)(fold.test))
        return margins

    def grown(self, data: TrainingData, split: Fold) -> Grown:
        """Finds the number of rounds by early stopping."""
        data = with_features(data, self.features, split.train)
        booster = self._booster(data, split.train, len(split.train))
        judged = split.test[:_MOST_VALIDATION_ROWS]
        validation = self._dataset(data, judged, booster.params, booster.train_set)
        booster.add_valid(validation, "validation")
        lowest, best, last_gain = math.inf, 0, 0
        most = data.plan.most_rounds
        if data.classes > FEW_CLASSES:
            most = 3 * most // data.classes
        for rounds in range(_ROUNDS_A_CHECK, most + 1, _ROUNDS_A_CHECK):
            for _ in range(_ROUNDS_A_CHECK):
                booster.update()
            loss = booster.eval_valid()[0][2]
            if loss < lowest * (1 - _WORTHWHILE_GAIN) - 1e-5:
                last_gain = rounds
            if loss < lowest:
                lowest, best = loss, rounds
            if rounds - last_gain >= _PATIENCE * _ROUNDS_A_CHECK:
                break
        importance = booster.feature_importance("gain", best)
        model = replace(self, rounds=best, tuning_rows=len(split.train))
        if self.decoys:
            importance, by_chance = np.split(importance, [-self.decoys])
            kept = np.flatnonzero(importance >= min(1.5 * by_chance.max(), importance.max() / 100))
            are_few = len(kept) < len(importance) / 2  # else the weak ones may well count too
            model = replace(model, columns=kept if are_few else None, decoys=0)
        # A round grows a tree of half the size for each class. With many classes, count each in
        # full: that makes the Letter benchmark 37% faster, for 0.0007 of accuracy.
        per_round = data.classes if data.classes > FEW_CLASSES else max(data.classes / 2, 1)
        work = per_round * max(best / _USUAL_ROUNDS, 1)
        predict = self._predictor(data, booster, split.train, best)
        return Grown(Tuned(model, predict, work), importance, lowest)

    def _booster(self, data: TrainingData, rows: Ints, tuning_rows: int) -> Any:
        columns = len(self._levels(data))
        parameters = _parameters(data, tuning_rows, columns, self.directions is not None)
        return lightgbm().Booster(parameters, self._dataset(data, rows, parameters))

    def _dataset(
        self, data: TrainingData, rows: Ints, parameters: dict[str, Any], reference: Any = None
    ) -> Any:
        weights, levels = data.weights[rows], self._levels(data)
        # Splits on sets of many levels overfit. Such a column counts by its target means, and by
        # its code, which is its rank in frequency.
        most = MANY_LEVELS if data.outputs <= MOST_OUTPUTS else math.inf
        return lightgbm().Dataset(
            data.in_chunks(self._extended)(rows),
            data.target[rows].astype(np.float32),
            weight=None if (weights == 1).all() else weights,
            categorical_feature=np.flatnonzero((levels > 2) & (levels <= most)).tolist(),
            params=parameters,
            reference=reference,
        )

    def _levels(self, data: TrainingData) -> Ints:
        return data.levels if self.columns is None else data.levels[self.columns]

    def _extended(self, features: Floats) -> Floats:
        parts = [features if self.columns is None else features[:, self.columns]]
        if self.directions:
            parts.append(self.directions(features))
        if self.decoys:  # rows come in random order, so reversing them is a shuffle
            copied = np.linspace(0, features.shape[1] - 1, self.decoys, dtype=int)
            parts.append(features[::-1, copied])
        return np.hstack(parts)

    def _predictor(self, data: TrainingData, booster: Any, train: Ints, rounds: int) -> Predictor:
        offset = np.log(data.prior(train)) if data.classes else np.zeros(1)

        def predict(features: Floats) -> Floats:
            raw = booster.predict(
                self._extended(features), num_iteration=rounds, raw_score=True, num_threads=1
            ).reshape(len(features), -1)
            if data.classes == 2:
                raw = np.hstack([-raw, raw]) / 2
            # LightGBM gives a class that it never saw a logit of -35.
            return np.asarray(np.maximum(raw - offset, -20), np.float32)

        return data.in_chunks(predict)


def _parameters(data: TrainingData, rows: int, columns: int, randomized: bool) -> dict[str, Any]:
    leaves = int(np.clip(rows**0.6 / 4, 4, 72))
    objective: dict[str, Any] = {"objective": "binary" if data.classes else "l2", **data.objective}
    rate = data.plan.learning_rate
    if data.classes > 2:
        objective = {"objective": "multiclass", "num_class": data.classes}
        leaves, rate = max(4, leaves // 2), min(rate * 2, 0.3)
    if data.classes > FEW_CLASSES:
        # Newton's step overshoots for a class whose probability starts out tiny.
        objective["max_delta_step"], leaves = 3, min(leaves, 12)
    return objective | {
        "learning_rate": rate,
        "num_leaves": leaves,
        "extra_trees": randomized,
        "feature_fraction": 1 if columns < 4 else max(0.1, min(0.7, 4 / math.sqrt(columns))),
        "min_data_in_leaf": int(np.clip(rows**0.5 / 8, 2, 30)),
        "lambda_l2": 1.0,
        # The defaults for categories would leave a small table without a single split.
        "min_data_per_group": int(np.clip(rows / 100, 1, 50)),
        "cat_smooth": float(np.clip(rows / 200, 1, 10)),
        "cat_l2": float(np.clip(rows / 200, 1, 10)),
        "max_cat_to_onehot": 8,
        "max_bin": 511 if columns <= 8 else 255 if columns <= 30 else 127 if columns <= 100 else 63,
        "min_data_in_bin": 1 if rows < 1000 else 3,
        "bin_construct_sample_cnt": 20_000,
        "feature_pre_filter": False,
        "seed": data.seed + randomized,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
