"""Gradient-boosted trees, on the columns as they are or along learned directions as well."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kxray.core.arrays import Floats, Ints
from kxray.engine.learners.coordinates import Projection
from kxray.engine.learners.lesson import Lesson, Predictor, Tuned
from kxray.engine.learners.library import lightgbm
from kxray.engine.splits import Block, Fold

FEW_CLASSES = 12  # a round grows a tree for each class, so more get fewer rounds
_ROUNDS_A_CHECK = 5
_PATIENCE = 3
_WORTHWHILE_GAIN = 0.001  # of the remaining loss
_MOST_VALIDATION_ROWS = 20_000
_NARROW, _MANY_CELLS, _DECOYS = 25, 150_000, 6


@dataclass(frozen=True)
class Trees:
    directions: Projection | None = None
    columns: Ints | None = None  # the features worth splitting on, if not all
    decoys: int = 0  # shuffled copies of features, which show how much chance gains
    rounds: int = 0
    shares_work = False

    def refit(self, lesson: Lesson, block: Block, folds: Sequence[Fold]) -> list[Floats]:
        margins = []
        for fold in folds:
            booster = self._booster(lesson, fold.train, len(block.pilot.train))
            # More rows bear more rounds before they overfit.
            rounds = math.ceil(self.rounds * (len(fold.train) / len(block.pilot.train)) ** 0.45)
            for _ in range(rounds):
                booster.update()
            margins.append(self._predictor(lesson, booster, fold.train, rounds)(fold.test))
        return margins

    def tune(self, lesson: Lesson, pilot: Fold) -> tuple[Tuned, Floats]:
        """Finds the number of rounds by early stopping. Also gives each feature's importance."""
        width = len(lesson.levels)
        worth_pruning = width > _NARROW and width * len(pilot.train) > _MANY_CELLS
        if worth_pruning and self.directions is None:
            return replace(self, decoys=_DECOYS)._tune(lesson, pilot)
        return self._tune(lesson, pilot)

    def _tune(self, lesson: Lesson, pilot: Fold) -> tuple[Tuned, Floats]:
        booster = self._booster(lesson, pilot.train, len(pilot.train))
        judged = pilot.test[:_MOST_VALIDATION_ROWS]
        validation = self._dataset(lesson, judged, booster.params, booster.train_set)
        booster.add_valid(validation, "validation")
        lowest, best, last_gain = math.inf, 0, 0
        most = lesson.plan.most_rounds
        if lesson.classes > FEW_CLASSES:
            most = 3 * most // lesson.classes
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
        importance, recipe = booster.feature_importance("gain", best), replace(self, rounds=best)
        if self.decoys:
            importance, by_chance = np.split(importance, [-self.decoys])
            kept = np.flatnonzero(importance >= min(1.5 * by_chance.max(), importance.max() / 100))
            # With many left, the weak ones may well count too.
            recipe = replace(
                recipe, columns=kept if len(kept) < len(importance) / 2 else None, decoys=0
            )
        return Tuned(recipe, self._predictor(lesson, booster, pilot.train, best)), importance

    def _booster(self, lesson: Lesson, rows: Ints, pilot_rows: int) -> Any:
        columns = len(self._levels(lesson))
        parameters = _parameters(lesson, pilot_rows, columns, self.directions is not None)
        return lightgbm().Booster(parameters, self._dataset(lesson, rows, parameters))

    def _dataset(
        self, lesson: Lesson, rows: Ints, parameters: dict[str, Any], reference: Any = None
    ) -> Any:
        weights = lesson.weights[rows]
        return lightgbm().Dataset(
            lesson.in_chunks(self._extended)(rows),
            lesson.target[rows].astype(np.float32),
            weight=None if (weights == 1).all() else weights,
            categorical_feature=np.flatnonzero(self._levels(lesson) > 2).tolist(),
            params=parameters,
            reference=reference,
        )

    def _levels(self, lesson: Lesson) -> Ints:
        return lesson.levels if self.columns is None else lesson.levels[self.columns]

    def _extended(self, features: Floats) -> Floats:
        parts = [features if self.columns is None else features[:, self.columns]]
        if self.directions:
            parts.append(self.directions(features))
        if self.decoys:  # rows come in random order, so reversing them is a shuffle
            parts.append(
                features[::-1, np.linspace(0, features.shape[1] - 1, self.decoys, dtype=int)]
            )
        return np.hstack(parts)

    def _predictor(self, lesson: Lesson, booster: Any, train: Ints, rounds: int) -> Predictor:
        offset = np.log(lesson.prior(train)) if lesson.classes else np.zeros(1)

        def predict(features: Floats) -> Floats:
            raw = booster.predict(
                self._extended(features), num_iteration=rounds, raw_score=True, num_threads=1
            ).reshape(len(features), -1)
            if lesson.classes == 2:
                raw = np.hstack([-raw, raw]) / 2
            # LightGBM gives a class that it never saw a logit of -35.
            return np.asarray(np.maximum(raw - offset, -20), np.float32)

        return lesson.in_chunks(predict)


def _parameters(lesson: Lesson, rows: int, columns: int, randomized: bool) -> dict[str, Any]:
    leaves = int(np.clip(rows**0.6 / 4, 4, 72))
    objective: dict[str, Any] = {"objective": "binary" if lesson.classes else "l2"}
    rate = lesson.plan.learning_rate
    if lesson.classes > 2:
        objective = {"objective": "multiclass", "num_class": lesson.classes}
        leaves, rate = max(4, leaves // 2), min(rate * 2, 0.3)
    if lesson.classes > FEW_CLASSES:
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
        "seed": lesson.seed + randomized,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }
