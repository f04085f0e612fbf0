"""Gradient-boosted trees, on the original columns and optionally on learned projections."""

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


@dataclass(frozen=True)
class TreeConstants:
    """Constants set by judgement. benchmarks/constants.py measures the sensitivity to each."""

    usual_rounds: int = 50  # the number of rounds that counts as a relative cost of 1
    rounds_per_check: int = 5  # rounds between evaluations of the validation loss
    least_gain: float = 0.001  # as a share of the loss, for early stopping to go on
    steady_rounds: int = 20  # before the learning rate begins to rise
    rounds_per_rise: int = 10
    rate_rise: float = 0.3  # as a share of the first rate
    highest_rate: float = 0.4
    most_validation_rows: int = 20_000
    probes: int = 6  # shuffled columns, added if a table exceeds both of the next two limits
    columns_for_probes: int = 25
    cells_for_probes: int = 150_000
    columns_for_screening: int = 500  # screen the inputs if they outnumber both this and the rows
    oblique_axes: int = 4
    most_kept_cells: int = 200_000  # a booster's training data are freed above this size
    bin_power: float = 0.4  # a feature's bins are in proportion to its importance to this power
    fewest_bins: int = 32


TREES = TreeConstants()


def tune(tuning: Tuning) -> Tuned | None:
    train = tuning.train
    width = len(train.levels)
    worth_pruning = width > TREES.columns_for_probes and width * len(train) > TREES.cells_for_probes
    trees = Trees(probes=TREES.probes * worth_pruning)
    if train.classes > train.plan.tree_classes:
        tuning.importance = train.class_agreement() + 1e-9
        return None
    if train.input_count > (most := max(len(train), TREES.columns_for_screening)):
        trees = replace(trees, ignored=np.argsort(-_stump_gains(train))[most:])
    best = trees.with_early_stopping(train, tuning.validation)
    tuning.importance = best.importance
    tries_features = train.plan.tier == Tier.FULL and train.classes <= MOST_OUTPUTS
    if tries_features and (features := find_features(tuning, best.model)):
        with_features = replace(trees, features=features).with_early_stopping(
            train, tuning.validation
        )
        best = min(best, with_features, key=lambda stopped: stopped.loss)
    return tuning.result(best.trees, best.model, best.cost)


def tune_oblique(tuning: Tuning) -> Tuned | None:
    """Tunes boosted trees that can also split on linear combinations of the features.

    The combinations are the leading axes of the distance that the kernel learner found. It returns
    None if there is no such distance or there are many classes. If the plan drops weak learners, it
    also returns None unless the kernel gets more weight than plain trees in a blend of the two.
    """
    train, distance = tuning.train, tuning.distance
    if train.classes > FEW_CLASSES or distance is None:
        return None
    if train.plan.prunes:
        of_trees, of_kernel = tuning.weight_problem(["trees", "kernel"]).best_weights()
        if of_kernel <= of_trees:
            return None
    plain = tuning.tuned["trees"].learner
    assert isinstance(plain, Trees)
    directions = replace(distance, axes=distance.axes[:, : TREES.oblique_axes])
    oblique = replace(plain, directions=directions, bin_shares=None)
    stopped = oblique.with_early_stopping(train, tuning.validation)
    return tuning.result(stopped.trees, stopped.model, stopped.cost)


def _stump_gains(train: TrainingSet) -> Floats:
    """The sum of squares that each input's best single split explains."""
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
    probes: int

    def transform(self, features: Floats) -> Floats:
        return self.assemble(features, self.encoder.transform(features), shuffle_probes=False)

    def assemble(self, features: Floats, derived: Sequence[Floats], shuffle_probes: bool) -> Floats:
        """The trees' input matrix: the used features, any projections of them, then any probes.

        Probes are copies of features which, when shuffled, show how much importance chance alone
        gives. `shuffle_probes` is needed only for fitting.
        """
        features = np.hstack([features, *derived]) if derived else features
        parts = [features if len(self.used) == features.shape[1] else features.take(self.used, 1)]
        if self.directions:
            parts.append(self.directions(features))
        if self.probes:  # the rows are in a random order, so reversing them is a shuffle
            copied = np.linspace(0, features.shape[1] - 1, self.probes, dtype=int)
            parts.append(features[:: -1 if shuffle_probes else 1, copied])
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
    """LightGBM's gradient boosting, with its hyperparameters."""

    features: tuple[TreeFeature, ...] = ()
    directions: Projection | None = None
    ignored: Ints = field(default_factory=lambda: np.zeros(0, int))  # features not split on
    probes: int = 0  # shuffled copies of features, which show how much importance chance gives
    bin_shares: Floats | None = None  # the share of the usual bins that each used feature gets
    rounds: int = 0
    tuning_rows: int = 0  # the training-set size at which `rounds` was chosen

    def fit(self, train: TrainingSet) -> TreeModel:
        columns, booster = self._start(train, min(self.tuning_rows, len(train)))
        # A larger training set supports more rounds before it overfits.
        multipliers = _rate_multipliers(train.plan)
        length = multipliers[: self.rounds].sum() * (len(train) / self.tuning_rows) ** 0.45
        rounds = int(multipliers.cumsum().searchsorted(length)) + 1
        for _ in _boost(booster, multipliers[:rounds]):
            pass
        return _tree_model(columns, booster, rounds, train)

    def with_early_stopping(self, train: TrainingSet, validation: TrainingSet) -> EarlyStopped:
        columns, booster = self._start(train, len(train))
        validation = validation.head(TREES.most_validation_rows)
        derived = columns.encoder.transform(validation.features)
        matrix = columns.assemble(validation.features, derived, shuffle_probes=True)
        dataset = _dataset(matrix, validation, columns, booster.params, booster.train_set)
        booster.add_valid(dataset, "validation")
        best, loss = _best_round(booster, train)
        gains, used = booster.feature_importance("gain", best), columns.used
        importance = np.zeros(len(used) + len(self.ignored))
        importance[used] = gains[: len(used)]
        trees = replace(self, rounds=best, tuning_rows=len(train), probes=0)
        if self.probes:
            by_chance = gains[-self.probes :].max()
            weak = np.flatnonzero(importance < min(1.5 * by_chance, importance.max() / 100))
            if len(importance) - len(weak) < len(used) / 2:  # many weak features may matter jointly
                trees = replace(trees, ignored=np.union1d(weak, self.ignored))
        if not self.directions and importance.any():
            shares = np.delete(importance, trees.ignored) / importance.max()
            trees = replace(trees, bin_shares=shares**TREES.bin_power)
        # A round grows a tree of half the size for each class. With many classes, count each in
        # full: that makes the Letter benchmark 37% faster, for 0.0007 of accuracy.
        per_round = train.classes if train.classes > FEW_CLASSES else max(train.classes / 2, 1)
        cost = per_round * max(best / TREES.usual_rounds, 1)
        return EarlyStopped(
            trees, _tree_model(columns, booster, best, train), importance, loss, cost
        )

    def _start(self, train: TrainingSet, tuning_rows: int) -> tuple[TreeColumns, Any]:
        """The fitted builder of the trees' input matrix, and an empty LightGBM booster."""
        encoder, derived = TreeFeatureEncoder.fit_transform(self.features, train)
        width = len(train.levels) + sum(each.shape[1] for each in derived)
        used = np.delete(np.arange(width), self.ignored)
        columns = TreeColumns(encoder, used, self.directions, self.probes)
        parameters = _parameters(train, tuning_rows, len(used), self.directions is not None)
        if self.bin_shares is not None:
            bins = parameters["max_bin"] * np.where(_levels(train, columns) > 2, 1, self.bin_shares)
            parameters["max_bin_by_feature"] = bins.clip(TREES.fewest_bins).astype(int).tolist()
        matrix = columns.assemble(train.features, derived, shuffle_probes=True)
        return columns, lightgbm().Booster(parameters, _dataset(matrix, train, columns, parameters))


def _tree_model(columns: TreeColumns, booster: Any, rounds: int, train: TrainingSet) -> TreeModel:
    if train.features.size > TREES.most_kept_cells:
        # A booster holds on to its binned rows and its histograms. A copy has only the trees.
        booster = lightgbm().Booster(model_str=booster.model_to_string(rounds))
    log_prior = np.log(train.prior) if train.classes else np.zeros(1)
    return TreeModel(columns, booster, rounds, log_prior)


def _best_round(booster: Any, train: TrainingSet) -> tuple[int, float]:
    """The round with the lowest validation loss, and that loss, by early stopping."""
    lowest, best, last_gain = math.inf, 0, 0
    most = train.plan.most_rounds
    if train.classes > FEW_CLASSES:
        most = 3 * most // train.classes
    for rounds in _boost(booster, _rate_multipliers(train.plan)[:most]):
        if rounds % TREES.rounds_per_check:
            continue
        loss = booster.eval_valid()[0][2]
        if loss < lowest * (1 - TREES.least_gain) - 1e-5:
            last_gain = rounds
        if loss < lowest:
            lowest, best = loss, rounds
        if rounds - last_gain >= train.plan.patience:
            break
    return best, lowest


def _levels(rows: TrainingSet, columns: TreeColumns) -> Ints:
    """The number of categories of each feature that the trees use, or 0 for a numeric one.

    The features that `TreeFeatureEncoder` adds are all numeric.
    """
    return np.append(rows.levels, 0).take(columns.used, mode="clip")


def _dataset(
    matrix: Floats,
    rows: TrainingSet,
    columns: TreeColumns,
    parameters: dict[str, Any],
    reference: Any = None,
) -> Any:
    levels = _levels(rows, columns)
    # Splits on subsets of many levels overfit. Such a column is represented by its target means,
    # and by its code (its frequency rank) treated as a number.
    most = MANY_LEVELS if rows.outputs <= MOST_OUTPUTS else math.inf
    return lightgbm().Dataset(
        matrix,
        rows.target.astype(np.float32),
        weight=None if (rows.weights == 1).all() else rows.weights,
        categorical_feature=np.flatnonzero((levels > 2) & (levels <= most)).tolist(),
        params=parameters,
        reference=reference,
    )


def _rate_multipliers(plan: Plan) -> Floats:
    """Each round's learning rate, as a multiple of the first.

    Early trees need small steps, but a fit that keeps improving tolerates larger ones. For the same
    running time, a decreasing schedule loses three times as much accuracy.
    """
    rises = (np.arange(4 * plan.most_rounds) - TREES.steady_rounds) // TREES.rounds_per_rise
    return np.asarray((1 + rises * TREES.rate_rise).clip(1, plan.highest_rate_factor))


def _boost(booster: Any, multipliers: Floats) -> Iterator[int]:
    """Runs boosting one round at a time, and yields the number of rounds done after each.

    `multipliers` has each round's learning rate, as a multiple of the initial rate.
    """
    first, has_split = booster.params["learning_rate"], False
    for rounds, multiplier in enumerate(multipliers, 1):
        rate = min(first * multiplier, TREES.highest_rate)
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
