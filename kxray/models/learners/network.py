"""A small neural network. Each fold carries on from the tuned weights, which saw none of it.

scikit-learn's MLP, given as many steps, scores the same and makes the whole run slower.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from kxray.core import Floats, Ints
from kxray.models.learners.coordinates import Coordinates, Projection
from kxray.models.learners.learner import Tuned, Tuning
from kxray.models.training import Predictor, TrainingData
from kxray.resampling.folds import Block, Fold

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_HIDDEN = (64, 48)
_RATE, _DECAY = 0.02, 0.05
_PENALTY = 10.0  # on the squared weights, for a target that is all noise
_BATCH, _MANY_ROWS = 256, 6000
_MOST_COLUMNS = 100
_MOST_EPOCHS, _FOR_SEVERAL_CLASSES = 20, 1.5
_REFIT_SHARE = 0.4  # of the steps; 0.625 scores about 0.0001 more on 18 real tables


def tune(tuning: Tuning) -> Tuned:
    """Columns that matter start out louder."""
    data, train, importance = tuning.data, tuning.split.train, tuning.importance
    columns = np.argsort(-importance, kind="stable")[:_MOST_COLUMNS]
    coordinates = Coordinates.of(data.features(train[:4000]), data.levels, columns, 24)
    loudness = (importance[coordinates.owners] / (importance.max() or 1) + 1e-4) ** 0.2
    projection = Projection(coordinates, np.diag(loudness).astype(np.float32))
    model = Network(projection, _PENALTY * tuning.unexplained)
    weights = model.trained(data, train)
    return Tuned(replace(model, start=weights), model.predictor(data, weights))


@dataclass(frozen=True)
class Network:
    projection: Projection
    penalty: float
    start: Floats | None = None  # every weight, in one vector

    def refit(self, data: TrainingData, block: Block, folds: Sequence[Fold]) -> list[Floats]:
        # The tuned weights would teach a smaller fit the rows that it is meant to lack.
        model = self if data.row_share == 1 else replace(self, start=None)
        return [self.predictor(data, model.trained(data, f.train))(f.test) for f in folds]

    def _layers(self, data: TrainingData, flat: Floats | None) -> tuple[Floats, list[Floats]]:
        """`flat`, or zeros, and a view of it for each layer, whose last row is the bias."""
        sizes = (self.projection.axes.shape[1], *_HIDDEN, data.outputs)
        ends = np.cumsum([(before + 1) * after for before, after in pairwise(sizes)])
        flat = np.zeros(ends[-1], np.float32) if flat is None else flat
        parts = zip(np.split(flat, ends[:-1]), sizes[1:], strict=True)
        return flat, [part.reshape(-1, width) for part, width in parts]

    def predictor(self, data: TrainingData, weights: Floats) -> Predictor:
        layers = self._layers(data, weights)[1]
        return data.in_chunks(lambda features: _forward(layers, self.projection(features))[-1])

    def trained(self, data: TrainingData, rows: Ints) -> Floats:
        """AdamW, with a rate that rises briefly and then falls to zero."""
        rng = np.random.default_rng(data.seed)
        rows = data.capped(rows)
        points, responses = self.projection(data.features(rows)), data.responses(rows)
        row_weights = data.weights[rows, None].astype(np.float32)
        offset = np.log(data.prior(rows), dtype=np.float32) if data.classes else None
        weights, layers = self._layers(data, None if self.start is None else self.start.copy())
        if self.start is None:
            for layer in layers[:-1]:
                layer[:] = rng.normal(0, 1 / math.sqrt(len(layer)), layer.shape)
        gradient, slopes = self._layers(data, None)
        # Fewer and larger steps do as well on a simple target, and contend less for the GIL.
        scale = 2 if len(rows) > _MANY_ROWS and data.classes <= 2 else 1
        lengthening = _FOR_SEVERAL_CLASSES if data.classes > 2 else 1
        share = lengthening * (1 if self.start is None else _REFIT_SHARE)
        size, budget = _BATCH * scale, int(share * data.plan.network_steps / scale)
        shrinkage = self.penalty * size / len(rows)
        momentum, energy = np.zeros((2, len(weights)), np.float32)
        steps = min(budget, int(lengthening * _MOST_EPOCHS) * len(rows) // size + 20)
        epochs = steps * size // len(rows) + 1
        order = np.concatenate([rng.permutation(len(rows)) for _ in range(epochs)])
        for step, batch in enumerate(order[: steps * size].reshape(steps, -1), 1):
            signals = _forward(layers, points[batch])
            errors = (_response(signals.pop(), offset) - responses[batch]) * row_weights[batch]
            _backward(layers, signals, errors, slopes)
            gradient += shrinkage * weights
            momentum += 0.1 * (gradient - momentum)
            energy += max(0.01, 1 / step) * (gradient * gradient + 1e-12 - energy)
            rate = _RATE * min(step / 20, 1 - step / (steps + 1))
            weights -= rate * (momentum / np.sqrt(energy) + _DECAY * weights)
        return weights


def _forward(layers: list[Floats], points: Floats) -> list[Floats]:
    """The input of each layer, then the output."""
    signals = [points]
    for number, layer in enumerate(layers, 1):
        signal = signals[-1] @ layer[:-1]
        signal += layer[-1]
        signals.append(signal if number == len(layers) else signal.clip(0, np.inf, signal))
    return signals


def _response(margins: Floats, offset: Floats | None) -> Floats:
    if offset is None:
        return margins
    logits = np.ascontiguousarray((margins + offset).T)
    odds = np.exp(np.maximum(logits - logits.max(axis=0), -20))
    return np.asarray((odds / odds.sum(axis=0)).T)


def _backward(
    layers: list[Floats], signals: list[Floats], errors: Floats, slopes: list[Floats]
) -> None:
    """Writes the gradient of each layer into `slopes`."""
    ones = np.ones(len(errors), np.float32)
    for number in reversed(range(len(layers))):
        np.matmul(signals[number].T, errors, out=slopes[number][:-1])
        np.matmul(ones, errors, out=slopes[number][-1])
        if number:
            errors = errors @ layers[number][:-1].T
            errors *= signals[number] > 0
