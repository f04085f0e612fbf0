"""Gradient-boosted trees, on the columns as they are or along learned directions as well."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.encoders.categories import MANY_LEVELS
from kxray.models.encoders.target_means import MOST_OUTPUTS
from kxray.models.learners.boosting import lightgbm
from kxray.models.learners.coordinates import Projection
from kxray.models.learners.learner import Tuned, Tuning
from kxray.models.learners.tree_features import TreeFeature, TreeFeatureEncoder, find_features
from kxray.models.plan import FEW_CLASSES, Plan, Tier
from kxray.models.training import TrainingSet

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_USUAL_ROUNDS, _ROUNDS_A_CHECK = 50, 5
_STEADY_ROUNDS, _ROUNDS_A_PACE, _PACE_STEP, _HIGHEST_RATE = 20, 10, 0.3, 0.4
_WORTHWHILE_GAIN = 0.001  # of the remaining loss
_MOST_VALIDATION_ROWS = 20_000
_NARROW, _MANY_CELLS, _DECOYS = 25, 150_000, 6
_WIDE = 500  # columns. Of more, and more than there are rows, only the likeliest are split on
_DIRECTIONS = 4
_MOST_KEPT_CELLS = 200_000  # of a fitted booster's training rows, which bounds the memory
_DETAIL_BY_GAIN, _FEWEST_BINS = 0.4, 32  # a feature that gains little is cut coarsely


def tune(tuning: Tuning) -> Tuned | None:
    train = tuning.train
    width = len(train.levels)
    worth_pruning = width > _NARROW and width * len(train) > _MANY_CELLS
    trees = Trees(decoys=_DECOYS * worth_pruning)
    if train.classes > train.plan.tree_classes:
        tuning.importance = train.class_agreement() + 1e-9
        return None
    if train.input_count > (most := max(len(train), _WIDE)):
        trees = replace(trees, ignored=np.argsort(-_stump_gains(train))[most:])
    best = trees.with_early_stopping(train, tuning.validation)
    tuning.importance = best.importance
    may_try = train.plan.tier == Tier.FULL and train.classes <= MOST_OUTPUTS
    if may_try and (features := find_features(tuning, best.model)):
        featured = replace(trees, features=features).with_early_stopping(train, tuning.validation)
        best = min(best, featured, key=lambda stopped: stopped.loss)
    return tuning.result(best.trees, best.model, best.cost)


def tune_oblique(tuning: Tuning) -> Tuned | None:
    """Where learners are pruned, the axes are rotated only if the kernel beats the trees."""
    train, distance = tuning.train, tuning.distance
    if train.classes > FEW_CLASSES or distance is None:
        return None
    if train.plan.prunes:
        of_trees, of_kernel = tuning.weight_problem(["trees", "kernel"]).best_weights()
        if of_kernel <= of_trees:
            return None
    plain = tuning.tuned["trees"].learner
    assert isinstance(plain, Trees)
    directions = replace(distance, axes=distance.axes[:, :_DIRECTIONS])
    oblique = replace(plain, directions=directions, detail=None)
    stopped = oblique.with_early_stopping(train, tuning.validation)
    return tuning.result(stopped.trees, stopped.model, stopped.cost)


def _stump_gains(train: TrainingSet) -> Floats:
    """What each input's best single split explains. That is quicker to find than its bins."""
    order = np.argsort(train.inputs.T, kind="stable")
    responses = train.responses[:, :MOST_OUTPUTS] * train.weights[:, None]
    before = np.arange(1, len(train))
    sums = (each[order].cumsum(axis=1)[:, :-1] for each in (responses - responses.mean(axis=0)).T)
    return np.asarray(np.max(sum(map(np.square, sums)) / (before * before[::-1] + len(train)), 1))


@dataclass(frozen=True)
class TreeColumns:
    """Makes the matrix that the trees split on."""

    encoder: TreeFeatureEncoder
    used: Ints  # among the features and then the encoder's columns
    directions: Projection | None
    decoys: int

    def transform(self, features: Floats) -> Floats:
        return self.assemble(features, self.encoder.transform(features), shuffle_decoys=False)

    def assemble(self, features: Floats, derived: Sequence[Floats], shuffle_decoys: bool) -> Floats:
        """For fitting, the decoys are shuffled. For predicting, any values of their law will do."""
        features = np.hstack([features, *derived]) if derived else features
        parts = [features if len(self.used) == features.shape[1] else features.take(self.used, 1)]
        if self.directions:
            parts.append(self.directions(features))
        if self.decoys:  # the rows are in a random order, so reversing them is a shuffle
            copied = np.linspace(0, features.shape[1] - 1, self.decoys, dtype=int)
            parts.append(features[:: -1 if shuffle_decoys else 1, copied])
        return np.hstack(parts) if parts[1:] else parts[0]


@dataclass(frozen=True)
class TreeModel:
    columns: TreeColumns
    booster: Any
    rounds: int
    log_prior: Floats  # of each class, or a single 0 for numbers

    def predict(self, features: Floats) -> Floats:
        matrix = self.columns.transform(features)
        raw = self.booster.predict(matrix, num_iteration=self.rounds, raw_score=True, num_threads=1)
        raw = raw.reshape(len(features), -1)
        if len(self.log_prior) == 2:
            raw = np.hstack([-raw, raw]) / 2
        # LightGBM gives a class that it never saw a logit of -35.
        return np.asarray(np.maximum(raw - self.log_prior, -20), np.float32)


class EarlyStopped(NamedTuple):
    trees: "Trees"  # with the number of rounds, and the features worth splitting on
    model: TreeModel
    importance: Floats  # of each feature
    loss: float  # on the validation rows
    cost: float  # of a refit, as a multiple of the usual


@dataclass(frozen=True)
class Trees:
    features: tuple[TreeFeature, ...] = ()
    directions: Projection | None = None
    ignored: Ints = field(default_factory=lambda: np.zeros(0, int))  # features not split on
    decoys: int = 0  # shuffled copies of features, which show how much importance chance gives
    detail: Floats | None = None  # the share of the usual bins that each used feature gets
    rounds: int = 0
    tuning_rows: int = 0  # on which those rounds were best

    def fit(self, train: TrainingSet) -> TreeModel:
        columns, booster = self._start(train, min(self.tuning_rows, len(train)))
        # More rows bear more rounds before they overfit.
        paces = _paces(train.plan)
        length = paces[: self.rounds].sum() * (len(train) / self.tuning_rows) ** 0.45
        rounds = int(paces.cumsum().searchsorted(length)) + 1
        for _ in _boosted(booster, paces[:rounds]):
            pass
        return _finished(columns, booster, rounds, train)

    def with_early_stopping(self, train: TrainingSet, validation: TrainingSet) -> EarlyStopped:
        columns, booster = self._start(train, len(train))
        judged = validation.head(_MOST_VALIDATION_ROWS)
        derived = columns.encoder.transform(judged.features)
        matrix = columns.assemble(judged.features, derived, shuffle_decoys=True)
        dataset = _dataset(matrix, judged, columns, booster.params, booster.train_set)
        booster.add_valid(dataset, "validation")
        best, loss = _best_round(booster, train)
        gains, used = booster.feature_importance("gain", best), columns.used
        importance = np.zeros(len(used) + len(self.ignored))
        importance[used] = gains[: len(used)]
        trees = replace(self, rounds=best, tuning_rows=len(train), decoys=0)
        if self.decoys:
            by_chance = gains[-self.decoys :].max()
            weak = np.flatnonzero(importance < min(1.5 * by_chance, importance.max() / 100))
            if len(importance) - len(weak) < len(used) / 2:  # else the weak may well count too
                trees = replace(trees, ignored=np.union1d(weak, self.ignored))
        if not self.directions and importance.any():
            shares = np.delete(importance, trees.ignored) / importance.max()
            trees = replace(trees, detail=shares**_DETAIL_BY_GAIN)
        # A round grows a tree of half the size for each class. With many classes, count each in
        # full: that makes the Letter benchmark 37% faster, for 0.0007 of accuracy.
        per_round = train.classes if train.classes > FEW_CLASSES else max(train.classes / 2, 1)
        cost = per_round * max(best / _USUAL_ROUNDS, 1)
        return EarlyStopped(trees, _finished(columns, booster, best, train), importance, loss, cost)

    def _start(self, train: TrainingSet, tuning_rows: int) -> tuple[TreeColumns, Any]:
        """The fitted columns, and a booster without trees."""
        encoder, derived = TreeFeatureEncoder.fit_transform(self.features, train)
        width = len(train.levels) + sum(each.shape[1] for each in derived)
        used = np.delete(np.arange(width), self.ignored)
        columns = TreeColumns(encoder, used, self.directions, self.decoys)
        parameters = _parameters(train, tuning_rows, len(used), self.directions is not None)
        if self.detail is not None:
            bins = parameters["max_bin"] * np.where(_levels(train, columns) > 2, 1, self.detail)
            parameters["max_bin_by_feature"] = bins.clip(_FEWEST_BINS).astype(int).tolist()
        matrix = columns.assemble(train.features, derived, shuffle_decoys=True)
        return columns, lightgbm().Booster(parameters, _dataset(matrix, train, columns, parameters))


def _finished(columns: TreeColumns, booster: Any, rounds: int, train: TrainingSet) -> TreeModel:
    if train.features.size > _MOST_KEPT_CELLS:
        # A booster holds on to its binned rows and its histograms. A copy has only the trees.
        booster = lightgbm().Booster(model_str=booster.model_to_string(rounds))
    log_prior = np.log(train.prior) if train.classes else np.zeros(1)
    return TreeModel(columns, booster, rounds, log_prior)


def _best_round(booster: Any, train: TrainingSet) -> tuple[int, float]:
    """Boosts until the validation loss stops falling. Gives the best round, and its loss."""
    lowest, best, last_gain = math.inf, 0, 0
    most = train.plan.most_rounds
    if train.classes > FEW_CLASSES:
        most = 3 * most // train.classes
    for rounds in _boosted(booster, _paces(train.plan)[:most]):
        if rounds % _ROUNDS_A_CHECK:
            continue
        loss = booster.eval_valid()[0][2]
        if loss < lowest * (1 - _WORTHWHILE_GAIN) - 1e-5:
            last_gain = rounds
        if loss < lowest:
            lowest, best = loss, rounds
        if rounds - last_gain >= train.plan.patience:
            break
    return best, lowest


def _levels(rows: TrainingSet, columns: TreeColumns) -> Ints:
    """Of the used features. Those that the encoder adds are numbers."""
    return np.append(rows.levels, 0).take(columns.used, mode="clip")


def _dataset(
    matrix: Floats,
    rows: TrainingSet,
    columns: TreeColumns,
    parameters: dict[str, Any],
    reference: Any = None,
) -> Any:
    levels = _levels(rows, columns)
    # Splits on sets of many levels overfit. Such a column counts by its target means, and by its
    # code, which is its rank in frequency.
    most = MANY_LEVELS if rows.outputs <= MOST_OUTPUTS else math.inf
    return lightgbm().Dataset(
        matrix,
        rows.target.astype(np.float32),
        weight=None if (rows.weights == 1).all() else rows.weights,
        categorical_feature=np.flatnonzero((levels > 2) & (levels <= most)).tolist(),
        params=parameters,
        reference=reference,
    )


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


def _parameters(train: TrainingSet, rows: int, columns: int, randomized: bool) -> dict[str, Any]:
    leaves = int(np.clip(rows**0.6 / 4, 4, 72))
    objective: dict[str, Any] = {
        "objective": "binary" if train.classes else "l2",
        **train.objective,
    }
    rate = train.plan.learning_rate
    if train.classes > 2:
        objective = {"objective": "multiclass", "num_class": train.classes}
        leaves, rate = max(4, leaves // 2), min(rate * 2, 0.3)
    if train.classes > FEW_CLASSES:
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
        "max_bin": min(bins, train.plan.most_bins),
        "min_data_in_bin": 1 if rows < 1000 else 3,
        "bin_construct_sample_cnt": int(np.clip(rows, 5000, 20_000)),
        "feature_pre_filter": False,
        "enable_bundle": False,  # looking for sparse columns to merge costs more than it saves
        "seed": train.seed + randomized,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
