"""Gradient-boosted trees, on the columns as they are or along learned directions as well."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.encoders.categories import MANY_LEVELS, MOST_OUTPUTS
from kxray.models.features import Feature, find_features, with_features
from kxray.models.learners.boosting import bare_lightgbm
from kxray.models.learners.coordinates import Projection
from kxray.models.learners.learner import Tuned, Tuning
from kxray.models.plan import FEW_CLASSES, Plan, Tier
from kxray.models.training import Predictor, TrainingData
from kxray.resampling.folds import Block, Fold

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_USUAL_ROUNDS, _ROUNDS_A_CHECK = 50, 5
_STEADY_ROUNDS, _ROUNDS_A_PACE, _PACE_STEP, _HIGHEST_RATE = 20, 10, 0.3, 0.4
_WORTHWHILE_GAIN = 0.001  # of the remaining loss
_MOST_VALIDATION_ROWS = 20_000
_NARROW, _MANY_CELLS, _DECOYS = 25, 150_000, 6
_WIDE = 500  # columns. Of more, and more than there are rows, only the likeliest are split on
_DIRECTIONS = 4
_DETAIL_BY_GAIN, _FEWEST_BINS = 0.4, 32  # a feature that gains little is cut coarsely


def tune(tuning: Tuning) -> Tuned | None:
    data, split = tuning.data, tuning.split
    width = len(data.levels)
    worth_pruning = width > _NARROW and width * len(split.train) > _MANY_CELLS
    trees = Trees(decoys=_DECOYS * worth_pruning)
    if data.classes > data.plan.tree_classes:
        tuning.importance = data.agreement(split.train) + 1e-9
        return None
    if data.matrix.shape[1] > (most := max(len(split.train), _WIDE)):
        trees = replace(trees, ignored=np.argsort(-_stump_gains(data, split.train))[most:])
    best = trees.grown(data, split)
    tuning.importance = best.importance
    may_try = data.plan.tier == Tier.FULL and data.classes <= MOST_OUTPUTS
    if may_try and (features := find_features(data, split, best.tuned.predict, best.importance)):
        featured = replace(trees, features=features).grown(data, split)
        best = min(best, featured, key=lambda grown: grown.loss)
    return best.tuned


def _stump_gains(data: TrainingData, rows: Ints) -> Floats:
    """What each input's best single split explains. That is quicker to find than its bins."""
    order = np.argsort(data.matrix[rows].T, kind="stable")
    responses = data.responses(rows)[:, :MOST_OUTPUTS] * data.weights[rows, None]
    before = np.arange(1, len(rows))
    sums = (each[order].cumsum(axis=1)[:, :-1] for each in (responses - responses.mean(axis=0)).T)
    return np.asarray(np.max(sum(map(np.square, sums)) / (before * before[::-1] + len(rows)), 1))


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
    return replace(upright, directions=directions, detail=None).grown(data, tuning.split).tuned


class Grown(NamedTuple):
    tuned: Tuned
    importance: Floats  # of each feature
    loss: float  # on the split's test rows


@dataclass(frozen=True)
class Trees:
    features: tuple[Feature, ...] = ()
    directions: Projection | None = None
    ignored: Ints = field(default_factory=lambda: np.zeros(0, int))  # features not split on
    decoys: int = 0  # shuffled copies of features, which show how much chance gains
    detail: Floats | None = None  # the share of the usual bins that each other feature gets
    rounds: int = 0
    tuning_rows: int = 0  # on which those rounds were best

    def refit(self, data: TrainingData, block: Block, folds: Sequence[Fold]) -> list[Floats]:
        margins = []
        for fold in folds:
            own = with_features(data, self.features, fold.train)
            booster = self._booster(own, fold.train, min(self.tuning_rows, len(fold.train)))
            # More rows bear more rounds before they overfit.
            paces = _paces(data.plan)
            length = paces[: self.rounds].sum() * (len(fold.train) / self.tuning_rows) ** 0.45
            rounds = int(paces.cumsum().searchsorted(length)) + 1
            for _ in _boosted(booster, paces[:rounds]):
                pass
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
        for rounds in _boosted(booster, _paces(data.plan)[:most]):
            if rounds % _ROUNDS_A_CHECK:
                continue
            loss = booster.eval_valid()[0][2]
            if loss < lowest * (1 - _WORTHWHILE_GAIN) - 1e-5:
                last_gain = rounds
            if loss < lowest:
                lowest, best = loss, rounds
            if rounds - last_gain >= data.plan.patience:
                break
        gains = booster.feature_importance("gain", best)
        used, importance = self._used(len(data.levels)), np.zeros(len(data.levels))
        importance[used] = gains[: len(used)]
        model = replace(self, rounds=best, tuning_rows=len(split.train), decoys=0)
        if self.decoys:
            by_chance = gains[-self.decoys :].max()
            weak = np.flatnonzero(importance < min(1.5 * by_chance, importance.max() / 100))
            if len(importance) - len(weak) < len(used) / 2:  # else the weak may well count too
                model = replace(model, ignored=np.union1d(weak, self.ignored))
        if not self.directions and importance.any():
            shares = np.delete(importance, model.ignored) / importance.max()
            model = replace(model, detail=shares**_DETAIL_BY_GAIN)
        # A round grows a tree of half the size for each class. With many classes, count each in
        # full: that makes the Letter benchmark 37% faster, for 0.0007 of accuracy.
        per_round = data.classes if data.classes > FEW_CLASSES else max(data.classes / 2, 1)
        work = per_round * max(best / _USUAL_ROUNDS, 1)
        predict = self._predictor(data, booster, split.train, best)
        return Grown(Tuned(model, predict, work), importance, lowest)

    def _booster(self, data: TrainingData, rows: Ints, tuning_rows: int) -> Any:
        columns = len(self._levels(data))
        parameters = _parameters(data, tuning_rows, columns, self.directions is not None)
        if self.detail is not None:
            bins = parameters["max_bin"] * np.where(self._levels(data) > 2, 1, self.detail)
            parameters["max_bin_by_feature"] = bins.clip(_FEWEST_BINS).astype(int).tolist()
        return bare_lightgbm().Booster(parameters, self._dataset(data, rows, parameters))

    def _dataset(
        self, data: TrainingData, rows: Ints, parameters: dict[str, Any], reference: Any = None
    ) -> Any:
        weights, levels = data.weights[rows], self._levels(data)
        # Splits on sets of many levels overfit. Such a column counts by its target means, and by
        # its code, which is its rank in frequency.
        most = MANY_LEVELS if data.outputs <= MOST_OUTPUTS else math.inf
        return bare_lightgbm().Dataset(
            data.in_chunks(self._extended)(rows),
            data.target[rows].astype(np.float32),
            weight=None if (weights == 1).all() else weights,
            categorical_feature=np.flatnonzero((levels > 2) & (levels <= most)).tolist(),
            params=parameters,
            reference=reference,
        )

    def _levels(self, data: TrainingData) -> Ints:
        return data.levels[self._used(len(data.levels))]

    def _used(self, width: int) -> Ints:
        return np.delete(np.arange(width), self.ignored)

    def _extended(self, features: Floats) -> Floats:
        parts = [features.take(self._used(features.shape[1]), axis=1)]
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


def _paces(plan: Plan) -> Floats:
    """Each round's learning rate, as a multiple of the first.

    Early trees need small steps, and a fit that goes on gaining bears ever larger ones. Falling
    rates lose three times as much for the same time.
    """
    rises = (np.arange(4 * plan.most_rounds) - _STEADY_ROUNDS) // _ROUNDS_A_PACE
    return np.asarray((1 + rises * _PACE_STEP).clip(1, plan.highest_pace))


def _boosted(booster: Any, paces: Floats) -> Iterator[int]:
    """Grows a round for each pace, and yields how many there are so far."""
    first, has_split = booster.params["learning_rate"], False
    for rounds, pace in enumerate(paces, 1):
        rate = min(first * pace, _HIGHEST_RATE)
        # Where all features are constant, LightGBM fails on any change of its parameters.
        if has_split and rate != booster.params["learning_rate"]:
            booster.reset_parameter({"learning_rate": rate})
        has_split |= not booster.update()
        yield rounds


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
    bins = 511 if columns <= 8 else 255 if columns <= 30 else 127 if columns <= 100 else 63
    return objective | {
        "learning_rate": rate,
        "num_leaves": leaves,
        "extra_trees": randomized,
        "feature_fraction": 1 if columns < 4 else max(0.1, min(0.7, 4 / math.sqrt(columns))),
        "min_data_in_leaf": int(np.clip(rows**0.5 / 5, 2, 30)),
        "lambda_l2": 1.0,
        # The defaults for categories would leave a small table without a single split.
        "min_data_per_group": int(np.clip(rows / 100, 1, 50)),
        "cat_smooth": float(np.clip(rows / 200, 1, 10)),
        "cat_l2": float(np.clip(rows / 200, 1, 10)),
        "max_cat_to_onehot": 8,
        "max_bin": min(bins, data.plan.most_bins),
        "min_data_in_bin": 1 if rows < 1000 else 3,
        "bin_construct_sample_cnt": int(np.clip(rows, 5000, 20_000)),
        "feature_pre_filter": False,
        "enable_bundle": False,  # looking for sparse columns to merge costs more than it saves
        "seed": data.seed + randomized,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
