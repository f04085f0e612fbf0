"""The posterior over the rate of wrong labels, from a profile likelihood on a grid of rates.

A noise model says how a row's given label arises from its prediction, when some share of the
labels is wrong. `flips` has the model for classes, and `contamination` the one for numbers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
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
    # Each end of the interval is widened by this share of itself, to allow for the model's shape.
    shape_allowance: float = 0.25
    negligible_log_ratio: float = 7.0  # a profile stops this far below its maximum
    negligible_weight: float = 0.002  # models with less posterior weight are not averaged


NOISE = NoiseConstants()

# The first rate stands for no wrong labels. It is above zero so that the rows are still ranked.
RATES: Floats = np.r_[0.01, np.linspace(0.05, 0.68, 15)] ** 2
_INTERPOLATED_RATES = 400


class NoiseModel(Protocol):
    """A noise model that was fitted with its rate held fixed. `rows` are positions in the table."""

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
        """Each row's likeliest label according to its inputs."""

    def replacements(self, rows: Ints, rng: np.random.Generator) -> Floats | Ints:
        """For each row, a random draw of its correct label, given that its label is wrong."""


Model = TypeVar("Model", bound=NoiseModel)


@dataclass(frozen=True)
class Profile:
    """One family of noise models, fitted at the first of `RATES`, the second, and so on."""

    models: Sequence[NoiseModel]
    # Where the inputs say little, chance can mimic any rate. So the prior makes the product of the
    # rate and the unexplained share of the target's variance half-normal, with this scale.
    prior_scale: float
    log_prior: float = 0.0  # of the family; minus infinity if it may only set the upper limit

    @classmethod
    def of(
        cls, refit: Callable[[Model, float], Model], start: Model, prior_scale: float
    ) -> "Profile":
        """Fits each rate from the fit before it, until the likelihood has clearly fallen."""
        models = [refit(start, RATES[0])]
        for rate in RATES[1:]:
            models.append(refit(models[-1], rate))
            best = max(model.log_likelihood for model in models)
            if models[-1].log_likelihood < best - NOISE.negligible_log_ratio:
                break
        return cls(models, prior_scale)

    @property
    def positions(self) -> Floats:
        """A fine grid of fractional positions in `models`."""
        return np.linspace(0, len(self.models) - 1, _INTERPOLATED_RATES)

    def interpolated(self, values: Sequence[float]) -> Floats:
        """A figure of each model, interpolated linearly at `positions`."""
        return np.asarray(np.interp(self.positions, np.arange(len(values)), values))

    @property
    def wrong_shares(self) -> Floats:
        return self.interpolated([model.wrong_share for model in self.models])

    @property
    def log_likelihoods(self) -> Floats:
        known = [model.log_likelihood for model in self.models]
        spline = interpolate.CubicSpline(np.arange(len(known)), known, bc_type="natural")
        return np.asarray(spline(self.positions))

    def log_posterior(self) -> Floats:
        """The unnormalized log posterior at `positions`.

        The prior has a point mass on no wrong labels. The rest of it is uniform in the square root
        of the rate, times the factor that `prior_scale` sets.
        """
        unexplained = self.interpolated([model.unexplained for model in self.models])
        rates = self.interpolated(RATES[: len(self.models)].tolist())
        masses = np.full(len(rates), self.positions[1] / len(RATES))
        masses[0] = NOISE.prior_odds_of_none
        penalty = np.square(rates * unexplained / self.prior_scale) / 2
        return np.asarray(self.log_likelihoods + np.log(masses) - penalty + self.log_prior)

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
        """The interval's lower end comes from the posterior, and its upper end from the likelihood.

        The prior can therefore keep kxray from claiming wrong labels, but never rules them out.
        `rows` is the effective sample size.
        """
        masses = special.softmax([profile.log_posterior() for profile in profiles])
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
            (model, float(mass @ (1 - np.abs(profile.positions - position)).clip(0)))
            for profile, mass in zip(profiles, masses, strict=True)
            for position, model in enumerate(profile.models)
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
