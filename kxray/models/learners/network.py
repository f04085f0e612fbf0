"""A small neural network. Each fold carries on from the tuned weights, which saw none of it.

scikit-learn's MLP, given as many steps, scores the same and makes the whole run slower.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from kxray.core import Floats
from kxray.models.learners.coordinates import Coordinates, Projection
from kxray.models.learners.learner import Tuned, Tuning
from kxray.models.training import TrainingSet

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_HIDDEN = (64, 48)
_RATE, _DECAY = 0.02, 0.05
_PENALTY = 10.0  # on the squared weights, for a target that is all noise
_BATCH, _MANY_ROWS = 256, 6000
_MOST_COLUMNS = 100
_MOST_EPOCHS, _FOR_SEVERAL_CLASSES = 20, 1.5
_REFIT_SHARE = 0.4  # of the steps; 0.625 scores about 0.0001 more on 18 real tables


def tune(tuning: Tuning) -> Tuned:
    """Each input is scaled by its importance in the trees, and so are its initial weights."""
    train, importance = tuning.train, tuning.importance
    columns = np.argsort(-importance, kind="stable")[:_MOST_COLUMNS]
    coordinates = Coordinates.fit(train.features, train.levels, columns, 24)
    scales = (importance[coordinates.owners] / (importance.max() or 1) + 1e-4) ** 0.2
    projection = Projection(coordinates, np.diag(scales).astype(np.float32))
    network = Network(projection, _PENALTY * tuning.unexplained)
    model = network.fit(train)
    start = np.concatenate([layer.ravel() for layer in model.layers])
    return tuning.result(replace(network, start=start), model)


@dataclass(frozen=True)
class NetworkModel:
    projection: Projection
    layers: list[Floats]  # the weights of each, whose last row is the bias

    def predict(self, features: Floats) -> Floats:
        return _forward(self.layers, self.projection(features))[-1]


@dataclass(frozen=True)
class Network:
    projection: Projection
    penalty: float
    start: Floats | None = None  # every weight, in one vector

    def fit(self, train: TrainingSet) -> NetworkModel:
        # The tuned weights would teach a smaller fit the rows that it is meant to lack.
        network = self if train.row_share == 1 else replace(self, start=None)
        return NetworkModel(self.projection, network._trained(train.capped()))

    def _layers(self, outputs: int, flat: Floats | None = None) -> tuple[Floats, list[Floats]]:
        """`flat`, or zeros, and a view of it for each layer."""
        sizes = (self.projection.axes.shape[1], *_HIDDEN, outputs)
        ends = np.cumsum([(before + 1) * after for before, after in pairwise(sizes)])
        flat = np.zeros(ends[-1], np.float32) if flat is None else flat
        parts = zip(np.split(flat, ends[:-1]), sizes[1:], strict=True)
        return flat, [part.reshape(-1, width) for part, width in parts]

    def _trained(self, rows: TrainingSet) -> list[Floats]:
        """By AdamW, with a rate that rises briefly and then falls to zero."""
        rng = np.random.default_rng(rows.seed)
        points, responses = self.projection(rows.features), rows.responses
        row_weights = rows.weights[:, None].astype(np.float32)
        offset = np.log(rows.prior, dtype=np.float32) if rows.classes else None
        start = None if self.start is None else self.start.copy()
        weights, layers = self._layers(rows.outputs, start)
        if self.start is None:
            for layer in layers[:-1]:
                layer[:] = rng.normal(0, 1 / math.sqrt(len(layer)), layer.shape)
        gradient, slopes = self._layers(rows.outputs)
        # Fewer and larger steps do as well on a simple target, and contend less for the GIL.
        scale = 2 if len(rows) > _MANY_ROWS and rows.classes <= 2 else 1
        lengthening = _FOR_SEVERAL_CLASSES if rows.classes > 2 else 1
        share = lengthening * (1 if self.start is None else _REFIT_SHARE)
        size, budget = _BATCH * scale, int(share * rows.plan.network_steps / scale)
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
        return layers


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
