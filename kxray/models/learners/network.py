"""A multilayer perceptron, trained by AdamW.

Each fold starts from the tuned weights, which saw none of its test rows. scikit-learn's MLP, given
as many steps, scores the same and makes the whole run slower.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from kxray.core import Floats
from kxray.models.learners.coordinates import Coordinates, Projection
from kxray.models.learners.learner import Tuned, Tuning
from kxray.models.training import TrainingSet


@dataclass(frozen=True)
class NetworkConstants:
    """Constants set by judgement. benchmarks/constants.py measures the sensitivity to each."""

    hidden_units: tuple[int, ...] = (64, 48)
    learning_rate: float = 0.02
    weight_decay: float = 0.05
    # the L2 penalty for a pure-noise target; scaled by the unexplained variance
    penalty: float = 10.0
    batch_rows: int = 256
    rows_for_double_batches: int = 6000
    most_columns: int = 100
    most_epochs: int = 20
    multiclass_factor: float = 1.5  # on the steps and the epochs
    # a refit's share of the steps; 0.625 gains only 0.0001 on 18 real tables
    refit_share: float = 0.4


NETWORK = NetworkConstants()


def tune(tuning: Tuning) -> Tuned:
    """The network fitted on the tuning split, with inputs scaled by tree importance."""
    train, importance = tuning.train, tuning.importance
    columns = np.argsort(-importance, kind="stable")[: NETWORK.most_columns]
    coordinates = Coordinates.fit(train.features, train.levels, columns, 24)
    scales = (importance[coordinates.source_columns] / (importance.max() or 1) + 1e-4) ** 0.2
    projection = Projection(coordinates, np.diag(scales).astype(np.float32))
    network = Network(projection, NETWORK.penalty * tuning.unexplained)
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
        # A fit on a subsample starts from scratch, because the tuned weights carry information from
        # rows outside that subsample.
        network = self if train.row_share == 1 else replace(self, start=None)
        return NetworkModel(self.projection, network._train(train.capped()))

    def _layers(self, outputs: int, flat: Floats | None = None) -> tuple[Floats, list[Floats]]:
        """The vector of all weights (`flat`, or zeros), and a view of it for each layer."""
        sizes = (self.projection.axes.shape[1], *NETWORK.hidden_units, outputs)
        ends = np.cumsum([(before + 1) * after for before, after in pairwise(sizes)])
        flat = np.zeros(ends[-1], np.float32) if flat is None else flat
        parts = zip(np.split(flat, ends[:-1]), sizes[1:], strict=True)
        return flat, [part.reshape(-1, width) for part, width in parts]

    def _train(self, rows: TrainingSet) -> list[Floats]:
        """The layers, by AdamW with a short linear warm-up and a linear decay to zero."""
        rng = np.random.default_rng(rows.seed)
        points, responses = self.projection(rows.features), rows.responses
        row_weights = rows.weights[:, None].astype(np.float32)
        offset = np.log(rows.prior, dtype=np.float32) if rows.classes else None
        start = None if self.start is None else self.start.copy()
        weights, layers = self._layers(rows.outputs, start)
        if self.start is None:
            for layer in layers[:-1]:
                layer[:] = rng.normal(0, 1 / math.sqrt(len(layer)), layer.shape)
        gradient, gradients = self._layers(rows.outputs)
        # Fewer and larger steps do as well on a simple target, and contend less for the GIL.
        scale = 2 if len(rows) > NETWORK.rows_for_double_batches and rows.classes <= 2 else 1
        lengthening = NETWORK.multiclass_factor if rows.classes > 2 else 1
        share = lengthening * (1 if self.start is None else NETWORK.refit_share)
        size, budget = NETWORK.batch_rows * scale, int(share * rows.plan.network_steps / scale)
        shrinkage = self.penalty * size / len(rows)
        momentum, second_moment = np.zeros((2, len(weights)), np.float32)
        steps = min(budget, int(lengthening * NETWORK.most_epochs) * len(rows) // size + 20)
        epochs = steps * size // len(rows) + 1
        order = np.concatenate([rng.permutation(len(rows)) for _ in range(epochs)])
        for step, batch in enumerate(order[: steps * size].reshape(steps, -1), 1):
            activations = _forward(layers, points[batch])
            predictions = _inverse_link(activations.pop(), offset)
            errors = (predictions - responses[batch]) * row_weights[batch]
            _backward(layers, activations, errors, gradients)
            gradient += shrinkage * weights
            momentum += 0.1 * (gradient - momentum)
            second_moment += max(0.01, 1 / step) * (gradient * gradient + 1e-12 - second_moment)
            rate = NETWORK.learning_rate * min(step / 20, 1 - step / (steps + 1))
            weights -= rate * (momentum / np.sqrt(second_moment) + NETWORK.weight_decay * weights)
        return layers


def _forward(layers: list[Floats], points: Floats) -> list[Floats]:
    """The activations of a forward pass: `points`, each hidden layer's ReLUs, then the output."""
    activations = [points]
    for number, layer in enumerate(layers, 1):
        output = activations[-1] @ layer[:-1]
        output += layer[-1]
        activations.append(output if number == len(layers) else output.clip(0, np.inf, output))
    return activations


def _inverse_link(margins: Floats, offset: Floats | None) -> Floats:
    if offset is None:
        return margins
    logits = np.ascontiguousarray((margins + offset).T)
    odds = np.exp(np.maximum(logits - logits.max(axis=0), -20))
    return np.asarray((odds / odds.sum(axis=0)).T)


def _backward(
    layers: list[Floats], activations: list[Floats], errors: Floats, gradients: list[Floats]
) -> None:
    """Writes the gradient of each layer into `gradients`."""
    ones = np.ones(len(errors), np.float32)
    for number in reversed(range(len(layers))):
        np.matmul(activations[number].T, errors, out=gradients[number][:-1])
        np.matmul(ones, errors, out=gradients[number][-1])
        if number:
            errors = errors @ layers[number][:-1].T
            errors *= activations[number] > 0
