"""Wrong labels among numbers: a mixture in which some values have nothing to do with their row.

Values are cut into bins, so that ties and rounding do no harm, and the bins are placed on normal
scores. A row's bin is drawn from one of these components:

- another row's value, at the rate that is profiled (wrong);
- a gross error, such as a slip of a digit or of a unit, anywhere in the range (wrong);
- a normal or a wider logistic error around a smooth function of the prediction (correct);
- any ordinary value on one side of the prediction, as when a few costs are far higher than
  expected (correct).

A value that many rows share, such as zero, is an atom, and has a logistic model of its own.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from kxray.core import Bools, Floats, Ints
from kxray.label_noise.binned_numbers import BINNING, NumberRows, binned_rows
from kxray.label_noise.outlier_clusters import clustered_outliers
from kxray.label_noise.posterior import Profile
from kxray.models.scales import are_amounts, find_atom


@dataclass(frozen=True)
class ContaminationConstants:
    """Constants that were chosen on the tuning tables of benchmarks/labels.py."""

    prior_scale: float = 0.015  # see `Profile`
    logistic_scale: float = 1.0  # in standard deviations of the normal component
    # Prior means of the log odds of the logistic, one-sided and anywhere components against the
    # normal one, and the prior variance of these and of the atom's log odds.
    prior_log_odds: tuple[float, ...] = (-1.5, -6.0, -8.0)
    log_odds_variance: float = 4.0
    atom_variance: float = 25.0


CONTAMINATION = ContaminationConstants()


@dataclass(frozen=True)
class NumberTable:
    """A numeric target's binned values for all rows, and the weighted subset used for fitting."""

    rows: NumberRows
    amounts: Floats  # the sorted values, other than the atom and any cluster of outliers
    ordinary: tuple[int, int]  # the first and last of them that are not extreme
    atom: float | None
    fitted: NumberRows
    weights: Floats  # of the `fitted` rows; they sum to the effective sample size


class Parameters(NamedTuple):
    centre: Floats
    log_spread: Floats
    atom_log_odds: Floats
    component_log_odds: Floats

    def with_values(self, vector: Floats) -> "Parameters":
        """Parameters of the same shapes, filled from one vector."""
        return Parameters(*np.split(vector, np.cumsum([len(part) for part in self[:-1]])))


class _Likelihood(NamedTuple):
    total: Floats
    doubts: Floats
    gradients: Parameters  # for each row, of the log likelihood in each linear predictor


@dataclass(frozen=True)
class ContaminationModel:
    """The mixture model of wrong numeric labels, at one fixed rate. It is a `NoiseModel`."""

    table: NumberTable
    rate: float  # of values that were taken from another row
    parameters: Parameters
    log_likelihood: float = 0.0

    def refitted(self, rate: float) -> "ContaminationModel":
        """The model with this rate, and the other parameters of highest penalized likelihood."""
        rows, weights, start = self.table.fitted, self.table.weights, self.parameters
        sizes = [len(part) for part in start]
        means = np.r_[np.zeros(sum(sizes[:-1])), CONTAMINATION.prior_log_odds]
        precisions = np.repeat(
            [0, 0, 1 / CONTAMINATION.atom_variance, 1 / CONTAMINATION.log_odds_variance], sizes
        )

        def loss_and_gradient(vector: Floats) -> tuple[float, Floats]:
            found = _likelihood(rows, rate, start.with_values(vector), self.table.atom is not None)
            terms = rows.centre_terms, rows.spread_terms, rows.spread_terms
            gradient = [(weights * g) @ t for g, t in zip(found.gradients[:-1], terms, strict=True)]
            gradient.append(weights @ found.gradients.component_log_odds)
            deviations = vector - means
            loss = precisions @ deviations**2 / 2 - weights @ np.log(found.total)
            return float(loss), precisions * deviations - np.concatenate(gradient)

        bounds = np.repeat([(-20, 20), (-5, 2), (-20, 20), (-20, 20)], sizes, axis=0).tolist()
        best = optimize.minimize(
            loss_and_gradient, np.concatenate(start), jac=True, bounds=bounds, tol=1e-6
        )
        return ContaminationModel(self.table, rate, start.with_values(best.x), -float(best.fun))

    @property
    def wrong_share(self) -> float:
        return float(np.average(self._fitted_doubts, weights=self.table.weights))

    @cached_property
    def unexplained(self) -> float:
        """The share of the variance of the target's normal scores that is left unexplained.

        It is the mean squared residual, capped at 1, with each row's weight multiplied by the
        probability that its label is correct. Rows at the atom are left out.
        """
        rows = self.table.fitted
        residuals = rows.scores.clip(-3, 3) - rows.centre_terms @ self.parameters.centre
        weights = self.table.weights * (1 - self._fitted_doubts) * ~rows.is_atom
        return min(float(weights @ np.square(residuals) / (weights.sum() + 1e-300)), 1.0)

    def doubts(self, rows: Ints) -> Floats:
        return self._doubts(self.table.rows.take(rows))

    def suggestions(self, rows: Ints, is_flagged: Bools) -> Floats:
        """A suggested label for each row: the median target value given the row's prediction.

        It is the atom instead if the atom's probability exceeds 0.5. `is_flagged` is not used.
        """
        return self._values(self.table.rows.take(rows), 0.0, 0.5)

    def replacements(self, rows: Ints, rng: np.random.Generator) -> Floats:
        is_wide = rng.random(len(rows)) < special.expit(self.parameters.component_log_odds[0])
        wide = rng.logistic(0, CONTAMINATION.logistic_scale, len(rows))
        errors = np.where(is_wide, wide, rng.normal(size=len(rows))).clip(-4, 4)
        return self._values(self.table.rows.take(rows), errors, rng.random(len(rows)))

    @cached_property
    def _fitted_doubts(self) -> Floats:
        return self._doubts(self.table.fitted)

    def _doubts(self, rows: NumberRows) -> Floats:
        return _likelihood(rows, self.rate, self.parameters, self.table.atom is not None).doubts

    def _values(self, rows: NumberRows, errors: Floats | float, cutoffs: Floats | float) -> Floats:
        """The target value that lies `errors` standard deviations from each row's fitted mean.

        The mean and the standard deviation are in normal scores, and the result is an observed
        value of the target. A row gets the atom instead if the atom's probability exceeds the row's
        entry in `cutoffs`. Extreme values are never returned, since those may be wrong themselves.
        """
        table, parameters = self.table, self.parameters
        spreads = np.exp(rows.spread_terms @ parameters.log_spread)
        shares = special.ndtr(rows.centre_terms @ parameters.centre + spreads * errors)
        values: Floats = table.amounts[
            (shares * len(table.amounts)).astype(int).clip(*table.ordinary)
        ]
        if table.atom is None:
            return values
        at_atom = special.expit(rows.spread_terms @ parameters.atom_log_odds) > cutoffs
        return np.where(at_atom, table.atom, values)


def profiles(values: Floats, predicted: Floats, fitted: Ints, weights: Floats) -> list[Profile]:
    """The profile likelihood of the rate of wrong numeric labels, in a list of length 1.

    `values` are the labels, and `predicted` their predictions, of shape [rows, 1]. `fitted` holds
    the positions of the rows to fit on, and `weights` has a weight for each of those rows.
    """
    atom = find_atom(values)
    is_amount, means = are_amounts(values, atom), predicted[:, 0].astype(float)
    is_outlier = clustered_outliers(values, means, is_amount)
    rows, centre = binned_rows(values, means, is_amount, is_outlier)
    is_inlier = is_amount & ~is_outlier
    amounts, scores = np.sort(values[is_inlier]), rows.scores[is_inlier]
    limit = BINNING.ordinary_scores
    ordinary = int(np.sum(scores < -limit)), int(np.sum(scores < limit)) - 1
    table = NumberTable(rows, amounts, ordinary, atom, rows.take(fitted), weights)
    typical_error = np.median(np.abs(rows.scores - rows.centre_terms @ centre)[is_amount])
    level = np.ones(rows.spread_terms.shape[1])
    log_odds = np.array(CONTAMINATION.prior_log_odds)
    start = Parameters(centre, level * np.log(typical_error + 0.05), level * 0, log_odds)
    model = ContaminationModel(table, 0, start)
    return [Profile.of(ContaminationModel.refitted, model, CONTAMINATION.prior_scale)]


def _likelihood(
    rows: NumberRows, rate: float, parameters: Parameters, has_atom: bool
) -> _Likelihood:
    centres = rows.centre_terms @ parameters.centre
    spreads = np.exp(rows.spread_terms @ parameters.log_spread)
    at_atom = special.expit(rows.spread_terms @ parameters.atom_log_odds) * has_atom
    shares = special.softmax(np.r_[0, parameters.component_log_odds])
    ends = (np.array([rows.lower, rows.upper]) - centres) / spreads  # [2, rows]
    normal, logistic = special.ndtr(ends), special.expit(ends / CONTAMINATION.logistic_scale)
    components = np.column_stack(
        [normal[1] - normal[0], logistic[1] - logistic[0], rows.one_sided, rows.anywhere]
    )
    of_amount = (1 - rate) * (1 - at_atom) * ~rows.is_atom
    in_bin = components @ shares
    own_row = of_amount * in_bin + (1 - rate) * at_atom * rows.is_atom
    total = own_row + rate * rows.marginal + 1e-300
    # Another row's value is not wrong if it happens to equal the correct one.
    differs = 1 - own_row / (1 - rate) * rows.is_lone_value
    wrong = rate * rows.marginal * differs + of_amount * shares[-1] * rows.anywhere
    densities = shares[0] * np.exp(-(ends**2) / 2) / np.sqrt(2 * np.pi)
    densities += shares[1] * logistic * (1 - logistic) / CONTAMINATION.logistic_scale
    factor = of_amount / total
    gradients = Parameters(
        centre=factor * (densities[0] - densities[1]) / spreads,
        log_spread=factor * (densities[0] * ends[0] - densities[1] * ends[1]),
        atom_log_odds=(rows.is_atom - at_atom) * own_row / total * has_atom,
        component_log_odds=(factor[:, None] * shares * (components - in_bin[:, None]))[:, 1:],
    )
    return _Likelihood(total, wrong / total, gradients)
