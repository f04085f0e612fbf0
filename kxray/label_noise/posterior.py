"""The posterior over the rate of wrong labels, from a profile likelihood on a grid of rates.

A noise model says how a row's given label arises from its prediction, when some share of the
labels is wrong. `flips` has the model for classes, and `contamination` the one for numbers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol, TypeVar

import numpy as np
from scipy import interpolate, special

from kxray.core import Bools, Estimate, Floats, Ints


@dataclass(frozen=True)
class NoiseConstants:
    """Constants that were chosen on the tuning tables of benchmarks/labels.py."""

    # The likelihood counts at most this many rows. With more, a slight misfit of the model's shape
    # would pass for evidence of wrong labels.
    most_effective_rows: int = 5000
    most_cells: int = 60_000  # rows times classes that the likelihood is computed on,
    fewest_fitted_rows: int = 5000  # unless that leaves fewer rows than this
    prior_odds_of_none: float = 0.4  # that no label is wrong, against that some are
    # A well calibrated model fits equally well with and without flips. But an outcome that is
    # uncertain by nature rarely has just the same uncertainty in most rows. So the log prior of a
    # rate gains `determined_bonus` · exp(−u / `determined_scale`), where u is the share of the
    # correct labels' variance that would stay unexplained. The gain is halved at `bonus_rows` rows.
    determined_bonus: float = 22.0
    determined_scale: float = 0.28
    bonus_rows: float = 700.0
    # Each end of the interval is widened by this share of itself, to allow for the model's shape.
    shape_allowance: float = 0.25
    negligible_log_ratio: float = 7.0  # a profile stops this far below its maximum
    halved_steps: int = 3
    negligible_weight: float = 0.002  # models with less posterior weight are not averaged


NOISE = NoiseConstants()

# The first rate stands for no wrong labels. It is above zero so that the rows are still ranked.
RATES: Floats = np.r_[0.01, np.linspace(0.05, 0.68, 15)] ** 2
_FINE_RATES = 400


class NoiseModel(Protocol):
    """A model of how wrong labels arise, fitted at one fixed rate of wrong labels.

    In its methods, `rows` are the positions of rows in the table.
    """

    @property
    def log_likelihood(self) -> float: ...

    @property
    def wrong_share(self) -> float:
        """The expected share of wrong labels among the rows that it was fitted on."""

    @property
    def unexplained(self) -> float:
        """The share of the correct labels' variance that the predictions do not explain."""

    def doubts(self, rows: Ints) -> Floats:
        """Each row's probability that its label is wrong."""

    def suggestions(self, rows: Ints, is_flagged: Bools) -> Floats | Ints:
        """The label to suggest for each row: its likeliest class, or its predicted value.

        A row that `is_flagged` as mislabelled gets a class other than its given one.
        """

    def replacements(self, rows: Ints, rng: np.random.Generator) -> Floats | Ints:
        """For each row, a random draw of its correct label, given that its label is wrong."""


Model = TypeVar("Model", bound=NoiseModel)


@dataclass(frozen=True)
class Profile:
    """A profile likelihood: one family of noise models, fitted at each rate of a rising grid."""

    rates: Floats
    models: Sequence[NoiseModel]
    # Where the inputs say little, chance can mimic any rate. So the prior makes the product of the
    # rate and the unexplained share of the target's variance half-normal, with this scale.
    prior_scale: float
    log_prior: float = 0.0  # of the family; minus infinity if it may only set the upper limit

    @classmethod
    def of(
        cls, refit: Callable[[Model, float], Model], start: Model, prior_scale: float
    ) -> "Profile":
        """The profile likelihood, from calling `refit` at each of the rising `RATES` in turn.

        Each fit starts from the one before, and the search stops once the likelihood is far below
        its maximum. The likelihood changes fastest at the highest rates tried, so the midpoints
        between the last few rates are then fitted too.
        """
        models = {RATES[0]: refit(start, RATES[0])}
        for before, rate in pairwise(RATES):
            models[rate] = refit(models[before], rate)
            best = max(model.log_likelihood for model in models.values())
            if models[rate].log_likelihood < best - NOISE.negligible_log_ratio:
                break
        for before, after in list(pairwise(models))[-NOISE.halved_steps :]:
            models[(before + after) / 2] = refit(models[before], (before + after) / 2)
        rates = sorted(models)
        return cls(np.array(rates), [models[rate] for rate in rates], prior_scale)

    @property
    def fine_rates(self) -> Floats:
        """A fine grid over `rates`, which is even in their square roots."""
        roots = np.sqrt(self.rates)
        return np.asarray(np.linspace(roots[0], roots[-1], _FINE_RATES) ** 2)

    def interpolated(self, values: Sequence[float] | Floats) -> Floats:
        """`values`, one for each of the fitted models, interpolated linearly at `fine_rates`."""
        return np.asarray(np.interp(self.fine_rates, self.rates, values))

    @property
    def wrong_shares(self) -> Floats:
        return self.interpolated([model.wrong_share for model in self.models])

    @property
    def log_likelihoods(self) -> Floats:
        known = [model.log_likelihood for model in self.models]
        return np.asarray(interpolate.pchip_interpolate(self.rates, known, self.fine_rates))

    def log_posterior(self, rows: float) -> Floats:
        """The unnormalized log posterior at `fine_rates`, for an effective sample size of `rows`.

        The prior has a point mass on no wrong labels. The rest of it is uniform in the square root
        of the rate, times the factors that `prior_scale` and `NoiseConstants.determined_bonus` set.
        """
        unexplained = self.interpolated([model.unexplained for model in self.models])
        rates = self.fine_rates
        masses = np.gradient(np.sqrt(rates / RATES[-1]))
        masses[0] = NOISE.prior_odds_of_none
        penalty = np.square(rates * unexplained / self.prior_scale) / 2
        bonus = NOISE.determined_bonus * np.exp(-unexplained / NOISE.determined_scale)
        log_prior = np.log(masses) - penalty + bonus * rows / (rows + NOISE.bonus_rows)
        return np.asarray(self.log_likelihoods + log_prior + self.log_prior)

    def upper_limit(self, confidence: float) -> float:
        """The highest share of wrong labels that a likelihood-ratio test does not reject."""
        drop = special.ndtri((1 + confidence) / 2) ** 2 / 2
        log_likelihoods = self.log_likelihoods
        return float(self.wrong_shares[log_likelihoods >= log_likelihoods.max() - drop].max())


@dataclass(frozen=True)
class NoisePosterior:
    """Noise models with their posterior weights, and the share of wrong labels that they imply."""

    models: Sequence[NoiseModel]
    weights: Floats
    rate: Estimate
    highest: NoiseModel  # the credible model that is nearest to the upper limit of the rate

    @classmethod
    def of(cls, profiles: Sequence[Profile], rows: float, confidence: float) -> "NoisePosterior":
        """The posterior over the models of all these profiles, and the rate of wrong labels.

        The lower end of the rate's interval comes from the posterior, and its upper end from the
        likelihood. So the prior can prevent a claim of wrong labels, but cannot rule them out.
        `rows` is the effective sample size.
        """
        masses = special.softmax([profile.log_posterior(rows) for profile in profiles])
        shares = np.concatenate([profile.wrong_shares for profile in profiles])
        quantile = np.quantile(
            shares, (1 - confidence) / 2, weights=masses.ravel(), method="inverted_cdf"
        )
        high = max(profile.upper_limit(confidence) for profile in profiles)
        value = float(masses.ravel() @ shares)
        # Extreme values give the same share at every rate, so its binomial error is added here.
        binomial = special.ndtri((1 + confidence) / 2) * np.sqrt(value / rows)
        low = float(min(quantile, value - binomial))
        rate = Estimate(
            value,
            low * (1 - NOISE.shape_allowance) if low > RATES[1] else 0,
            min(max(high, value) * (1 + NOISE.shape_allowance), 1),
        )
        weighted = [
            (model, float(mass @ profile.interpolated(unit)))
            for profile, mass in zip(profiles, masses, strict=True)
            for model, unit in zip(profile.models, np.eye(len(profile.rates)), strict=True)
        ]
        models, weights = zip(*(p for p in weighted if p[1] > NOISE.negligible_weight), strict=True)
        credible = [profile for profile in profiles if profile.log_prior > -np.inf]
        limit = max(profile.upper_limit(confidence) for profile in credible)
        highest = min(
            (model for profile in credible for model in profile.models),
            key=lambda model: abs(model.wrong_share - limit * (1 + NOISE.shape_allowance)),
        )
        return cls(models, np.array(weights) / sum(weights), rate, highest)

    @property
    def likeliest(self) -> NoiseModel:
        return self.models[int(self.weights.argmax())]

    def doubts(self, rows: Ints) -> Floats:
        """Each row's posterior probability that its label is wrong."""
        pairs = zip(self.weights, self.models, strict=True)
        return np.asarray(sum(weight * model.doubts(rows) for weight, model in pairs)).clip(0, 1)
