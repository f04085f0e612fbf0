"""Wrong labels among classes: a matrix of flips, fitted together with the model's calibration.

The correct class has the probabilities p, and the given label has p · T. The entry T[j, k] of the
transition matrix is the probability that a row of class j is labelled k. Flips show as a floor
under the error rate of the most confident predictions.

With q for a model's predicted probabilities, p = softmax(a · ln q + b · ln(q · T⁻¹) + intercepts).
The first term suits a model that has not learned the floor, and the second one that has.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import optimize, special

from kxray.core import Bools, Floats, Ints
from kxray.label_noise.posterior import Profile


@dataclass(frozen=True)
class FlipConstants:
    """Constants that were chosen on the tuning tables of benchmarks/labels.py."""

    prior_scale: float = 0.035  # see `Profile`
    slope_variance: float = 10.0  # of normal priors on the calibration
    intercept_variance: float = 4.0
    # A probability under the floor would be negative in q · T⁻¹. It is smoothly kept above zero,
    # over a range that is this share of the floor.
    floor_softness: float = 0.1
    uneven_ratio: float = 1.5  # of the largest class to the smallest
    starting_rate: float = 0.04  # of the EM algorithm
    em_rounds: int = 6  # each refits the calibration, and then updates the matrix several times
    updates_per_round: int = 10
    # A pair of classes gets a rate of its own if its flips exceed those of a typical pair by this
    # many Poisson standard errors, and by this many rows.
    pair_standard_errors: float = 3.0
    fewest_pair_flips: float = 5.0
    # An uncertain outcome also limits how sure a model can be of one class. So such pairs count as
    # wrong labels only if the inputs would otherwise give that class this mean probability, and if
    # no more than this share of the class is affected.
    least_recall: float = 0.75
    most_flipped: float = 0.3


FLIPS = FlipConstants()


@dataclass(frozen=True)
class ClassRows:
    """Every row's given class and predicted log probabilities.

    The model of wrong labels is fitted on the rows at the positions `fitted`, with `weights`.
    """

    codes: Ints
    margins: Floats  # [rows, classes]: log probabilities, up to a constant for each row
    fitted: Ints
    weights: Floats  # of the `fitted` rows; they sum to the effective sample size

    def terms(self, rows: Ints, transitions: Floats) -> tuple[Floats, Floats]:
        """ln q and ln(q · T⁻¹) for these rows, each as [rows, classes].

        They are stored column by column, which makes sums over a few classes much faster.
        """
        logs = special.log_softmax(np.asfortranarray(self.margins[rows], float), axis=1)
        unmixed = np.asfortranarray(np.exp(logs) @ np.linalg.inv(transitions))
        floors = (transitions - np.diag(transitions.diagonal())).max(axis=0)
        positive = (unmixed + np.hypot(unmixed, FLIPS.floor_softness * floors)) / 2
        return logs, np.log(positive + 1e-12)


@dataclass(frozen=True)
class FlipModel:
    """The model of wrong class labels, at one fixed transition matrix. It is a `NoiseModel`."""

    table: ClassRows
    transitions: Floats  # [correct class, given class]
    calibration: Floats  # the slopes a and b, then an intercept for each class
    log_likelihood: float = 0.0

    def refitted(self, transitions: Floats) -> "FlipModel":
        """The model with this matrix, and the calibration of highest penalized likelihood."""
        table, classes = self.table, len(transitions)
        terms = table.terms(table.fitted, transitions)
        of_label = np.asfortranarray(transitions.T[table.codes[table.fitted]])
        precisions = 1 / np.repeat([FLIPS.slope_variance, FLIPS.intercept_variance], [2, classes])

        def loss_and_gradient(calibration: Floats) -> tuple[float, Floats]:
            correct = _calibrated(terms, calibration)
            joint = correct * of_label
            likelihoods = joint.sum(axis=1) + 1e-300
            scores = table.weights[:, None] * (joint / likelihoods[:, None] - correct)
            gradient = np.r_[[np.sum(term * scores) for term in terms], scores.sum(axis=0)]
            loss = precisions @ calibration**2 / 2 - table.weights @ np.log(likelihoods)
            return float(loss), precisions * calibration - gradient

        bounds = [(0.02, 30.0), (0.0, 30.0)] + [(-50.0, 50.0)] * classes
        best = optimize.minimize(
            loss_and_gradient, self.calibration, jac=True, bounds=bounds, tol=1e-5
        )
        return FlipModel(table, transitions, best.x, -float(best.fun))

    @cached_property
    def flip_counts(self) -> Floats:
        """The expected confusion matrix of the labels, as [correct class, given class].

        The counts are weighted, and are of the rows that the model was fitted on.
        """
        return _expected_counts(self.table, self._fitted_probabilities, self.transitions)

    @property
    def wrong_share(self) -> float:
        return float(1 - np.trace(self.flip_counts) / self.flip_counts.sum())

    @cached_property
    def unexplained(self) -> float:
        """The expected Brier score against correct labels, relative to predicting class shares."""
        shares = self.table.weights / self.table.weights.sum()
        correct = self._fitted_probabilities
        impurity = 1 - np.square(shares @ correct).sum()
        return float((1 - shares @ np.square(correct).sum(axis=1)) / max(impurity, 1e-12))

    @property
    def recalls(self) -> Floats:
        """Each class's soft recall: its mean predicted probability in the rows truly of it.

        Correct labels are unknown, so this is Σ p² / Σ p over the weighted rows, where p is a row's
        calibrated probability of the class.
        """
        correct, weights = self._fitted_probabilities, self.table.weights
        return np.asarray(weights @ np.square(correct) / (weights @ correct + 1e-300))

    def doubts(self, rows: Ints) -> Floats:
        others, own = self._joint_probabilities(rows)
        return np.asarray(others.sum(axis=1) / (others.sum(axis=1) + own + 1e-300))

    def suggestions(self, rows: Ints, is_flagged: Bools) -> Ints:
        codes, others = self.table.codes[rows], self._joint_probabilities(rows)[0]
        is_kept = (self._probabilities(rows).argmax(axis=1) == codes) & ~is_flagged
        return np.where(is_kept, codes, others.argmax(axis=1))

    def replacements(self, rows: Ints, rng: np.random.Generator) -> Ints:
        totals = self._joint_probabilities(rows)[0].cumsum(axis=1)
        return np.asarray((totals >= rng.random((len(rows), 1)) * totals[:, -1:]).argmax(axis=1))

    @cached_property
    def _fitted_probabilities(self) -> Floats:
        return self._probabilities(self.table.fitted)

    def _probabilities(self, rows: Ints) -> Floats:
        return _calibrated(self.table.terms(rows, self.transitions), self.calibration)

    def _joint_probabilities(self, rows: Ints) -> tuple[Floats, Floats]:
        """Each row's joint probabilities P(correct class, given label), in two parts.

        The first, [rows, classes], is for the classes other than the given label, whose entry is 0.
        The second, [rows], is for the case that the given label is correct.
        """
        codes, positions = self.table.codes[rows], np.arange(len(rows))
        joint = self._probabilities(rows) * self.transitions.T[codes]
        own = joint[positions, codes]
        joint[positions, codes] = 0
        return joint, own


def profiles(codes: Ints, margins: Floats, fitted: Ints, weights: Floats) -> list[Profile]:
    """A profile likelihood of the rate of wrong labels, for each pattern of class flips.

    Labels may go to any other class alike, to other classes in proportion to their sizes, or mostly
    between certain pairs of classes. `margins` holds each row's log probabilities.
    """
    classes = margins.shape[1]
    is_flip, sizes = 1 - np.eye(classes), np.bincount(codes[fitted], weights, classes) + 1e-6
    are_uneven = classes > 2 and sizes.max() > FLIPS.uneven_ratio * sizes.min()
    destinations = [is_flip, is_flip * sizes] if are_uneven else [is_flip]
    patterns = [each / each.sum(axis=1, keepdims=True) for each in destinations]
    table = ClassRows(codes, margins, fitted, weights)
    start = FlipModel(table, np.eye(classes), np.r_[0.5, 0.5, np.zeros(classes)])
    found = [Profile.of(partial(_at_rate, each), start, FLIPS.prior_scale) for each in patterns]
    by_pairs = _profile_by_pairs(_at_rate(patterns[-1], start, FLIPS.starting_rate))
    return [*found, *filter(None, [by_pairs])]


def _profile_by_pairs(start: FlipModel) -> Profile | None:
    """The profile likelihood of the rate of wrong labels, if some pairs of classes dominate.

    Those pairs get flip rates of their own, and all others share one. None if no pair has clearly
    more flips than the median pair.
    """
    is_flip = ~np.eye(len(start.transitions), dtype=bool)
    free = _by_em(start, is_flip)
    counts = free.flip_counts
    sizes = counts.sum(axis=1, keepdims=True) + 1e-12
    typical = sizes * np.quantile((counts / sizes)[is_flip], 0.5, method="lower")
    least = np.maximum(FLIPS.pair_standard_errors * np.sqrt(typical), FLIPS.fewest_pair_flips)
    stands_out = is_flip & (counts - typical > least)
    if not stands_out.any():
        return None
    model = _by_em(free, stands_out)
    pattern = model.transitions * is_flip / model.wrong_share
    profile = Profile.of(partial(_at_rate, pattern), model, FLIPS.prior_scale)
    flips = (model.flip_counts * stands_out).sum(axis=1)
    is_credible = (
        flips @ model.recalls >= FLIPS.least_recall * flips.sum()
        and flips @ (1 - model.transitions.diagonal()) <= FLIPS.most_flipped * flips.sum()
    )
    # Each pair is one parameter more, and was chosen from among all pairs.
    penalty = stands_out.sum() * (2 + np.log(is_flip.sum()))
    return replace(profile, log_prior=-penalty if is_credible else -np.inf)


def _by_em(model: FlipModel, has_own_rate: Bools) -> FlipModel:
    """The model with its transition matrix fitted by expectation-maximization (EM).

    The off-diagonal entries that the mask `has_own_rate` marks are estimated separately. All other
    off-diagonal entries share one estimate.
    """
    is_shared = ~has_own_rate & ~np.eye(len(has_own_rate), dtype=bool)
    transitions = model.transitions
    for _ in range(FLIPS.em_rounds):
        for _ in range(FLIPS.updates_per_round):
            counts = _expected_counts(model.table, model._fitted_probabilities, transitions) + 1e-6
            sizes = counts.sum(axis=1, keepdims=True)
            shared = counts[is_shared].sum() / max((sizes * is_shared).sum(), 1e-12)
            transitions = _with_diagonal(has_own_rate * counts / sizes + is_shared * shared)
        model = model.refitted(transitions)
    return model


def _at_rate(pattern: Floats, model: FlipModel, rate: float) -> FlipModel:
    """The model refitted with flips in proportion to `pattern`, at about this overall rate."""
    return model.refitted(_with_diagonal(rate * pattern))


def _with_diagonal(flips: Floats) -> Floats:
    """The transition matrix with these off-diagonal entries.

    They are scaled down if necessary, so that each class keeps most of its rows and the matrix is
    invertible.
    """
    flips = flips / np.maximum(2.05 * flips.sum(axis=1, keepdims=True), 1)
    return np.asarray(flips + np.diag(1 - flips.sum(axis=1)))


def _expected_counts(table: ClassRows, correct: Floats, transitions: Floats) -> Floats:
    codes = table.codes[table.fitted]
    joint = correct * np.asfortranarray(transitions.T[codes])
    posterior = joint * (table.weights / (joint.sum(axis=1) + 1e-300))[:, None]
    return np.array([np.bincount(codes, column, len(transitions)) for column in posterior.T])


def _calibrated(terms: tuple[Floats, Floats], calibration: Floats) -> Floats:
    logits = calibration[0] * terms[0] + calibration[1] * terms[1] + calibration[2:]
    return np.asarray(special.softmax(logits, axis=1))
