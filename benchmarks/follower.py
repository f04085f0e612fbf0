"""A data scientist who follows kxray's advice with other tools: LightGBM and scikit-learn."""

from dataclasses import dataclass
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, QuantileRegressor, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

LEVELS = {"mae": 0.5, "pinball@0.9": 0.9}


@dataclass(frozen=True)
class Task:
    """Predictions are numbers, or the probability of class 1."""

    metric: str
    inputs: pd.DataFrame
    y: np.ndarray

    @classmethod
    def of(cls, table, metric):
        inputs = table.drop(columns="y")
        inputs = inputs.apply(lambda c: c if c.dtype.kind in "if" else c.astype("category"))
        return cls(metric, inputs.set_axis(range(inputs.shape[1]), axis=1), table.y.to_numpy())

    @property
    def classifies(self):
        return self.metric in ("log_loss", "f1", "lift@0.1")

    def score(self, rows, said, threshold=0.5):
        """For R², the squared error."""
        y = self.y[rows]
        if self.metric == "f1":
            return metrics.f1_score(y, said >= threshold)
        if self.metric == "lift@0.1":
            return y[np.argsort(-said)[: len(y) // 10]].mean() / y.mean()
        return {
            "r2": metrics.mean_squared_error,
            "mae": metrics.mean_absolute_error,
            "pinball@0.9": partial(metrics.mean_pinball_loss, alpha=0.9),
            "log_loss": metrics.log_loss,
        }[self.metric](y, said)

    def loss(self, rows, said, threshold=0.5):
        """How far the score is from perfect."""
        perfect = 1 if self.metric == "f1" else 0
        if self.metric == "lift@0.1":
            perfect = min(10, 1 / self.y[rows].mean())
        return abs(perfect - self.score(rows, said, threshold))

    def linear(self, train):
        model = LogisticRegression(C=0.3, max_iter=500) if self.classifies else RidgeCV()
        return self._said(make_pipeline(self._numeric(), model), train)

    def default_trees(self, train):
        return self._said(self._boosted(), train)

    def tuned(self, train):
        """A mixture of four settings of LightGBM, each stopped early, a forest and a line."""
        learned, judged = np.split(train, [len(train) * 4 // 5])
        objective = {"objective": "quantile", "alpha": LEVELS.get(self.metric)}
        own = {"learning_rate": 0.04, "colsample_bytree": 0.6}
        own |= objective if self.metric in LEVELS else {}
        models = []
        for leaves in (4, 12, 31, 80):
            trees = self._boosted(n_estimators=1500, num_leaves=leaves, **own)
            trees.fit(
                self.inputs.iloc[learned],
                self.y[learned],
                eval_set=[(self.inputs.iloc[judged], self.y[judged])],
                callbacks=[lightgbm.early_stopping(50, verbose=False)],
            )
            rounds = round(1.1 * trees.best_iteration_)
            models.append(self._boosted(n_estimators=rounds, num_leaves=leaves, **own))
        if self.metric not in LEVELS:
            forest = ExtraTreesClassifier if self.classifies else ExtraTreesRegressor
            forest = forest(100, min_samples_leaf=3, max_features=0.4, random_state=0)
            line = LogisticRegression(C=0.3, max_iter=500) if self.classifies else RidgeCV()
            models += [make_pipeline(self._numeric(), model) for model in (forest, line)]
        tried = [self._said(model, learned)[judged] for model in models]
        chosen = self._greedy_mixture(tried, judged)
        refitted = {at: self._said(models[at], train) for at in set(chosen)}
        return np.mean([refitted[at] for at in chosen], axis=0)

    def recalibrated(self, rows, said):
        """A smooth function of the predictions, fitted on `rows`."""
        if self.classifies:
            said = np.log(said.clip(1e-6) / (1 - said).clip(1e-6))
        model = LogisticRegression(C=100, max_iter=500) if self.classifies else RidgeCV()
        if self.metric in LEVELS:
            model = QuantileRegressor(quantile=LEVELS[self.metric], alpha=0)
        bends = SplineTransformer(5, 1, knots="quantile", extrapolation="linear")
        fitted = make_pipeline(bends, model).fit(said[rows, None], self.y[rows])
        return self._predicted(fitted, said[:, None])

    def best_threshold(self, rows, said):
        precision, recall, thresholds = metrics.precision_recall_curve(self.y[rows], said[rows])
        return thresholds[np.argmax((precision * recall / (precision + recall + 1e-12))[:-1])]

    def _greedy_mixture(self, tried, judged):
        task = Task("log_loss", self.inputs, self.y) if self.classifies else self
        chosen = []
        for _ in range(6):
            mixtures = (np.mean([tried[k] for k in [*chosen, at]], 0) for at in range(len(tried)))
            chosen.append(int(np.argmin([task.loss(judged, mixture) for mixture in mixtures])))
        return chosen

    def _boosted(self, **settings):
        kind = lightgbm.LGBMClassifier if self.classifies else lightgbm.LGBMRegressor
        return kind(n_jobs=1, verbose=-1, **settings)

    def _numeric(self):
        labels = [at for at, kind in enumerate(self.inputs.dtypes) if kind == "category"]
        dummies = OneHotEncoder(handle_unknown="ignore", max_categories=30, sparse_output=False)
        numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
        return make_column_transformer((dummies, labels), remainder=numbers)

    def _said(self, model, train):
        return self._predicted(model.fit(self.inputs.iloc[train], self.y[train]), self.inputs)

    def _predicted(self, model, inputs):
        return model.predict_proba(inputs)[:, 1] if self.classifies else model.predict(inputs)
