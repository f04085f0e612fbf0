"""Simulated tables that know their own mutual information and best possible score."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special, stats


@dataclass(frozen=True)
class Truth:
    information: float
    score: float  # R² or accuracy


@dataclass(frozen=True)
class Noisy:
    """A number: the signal plus noise of mean zero, times a size that may vary by row."""

    signal: np.ndarray
    size: np.ndarray | float = 1.0
    noise: stats.rv_continuous = stats.norm

    def draw(self, rng):
        return self.signal + self.size * self.noise.rvs(size=len(self.signal), random_state=rng)

    def truth(self, rng):
        drawn = self.draw(rng)
        noise_entropy = self.noise.entropy() + np.log(self.size).mean()
        information = stats.differential_entropy(drawn, method="ebrahimi") - noise_entropy
        constant = not np.ptp(self.signal) and not np.ptp(self.size)
        return Truth(0.0 if constant else information, self.signal.var() / drawn.var())


@dataclass(frozen=True)
class Chosen:
    """A label, with a column of logits for each class."""

    logits: np.ndarray

    def draw(self, rng):
        winners = (self.logits + rng.gumbel(size=self.logits.shape)).argmax(axis=1)
        return pd.Series(winners).map("class {}".format).to_numpy()

    def truth(self, rng):
        probabilities = special.softmax(self.logits, axis=1)
        noise_entropy = special.entr(probabilities).sum(axis=1).mean()
        return Truth(
            special.entr(probabilities.mean(axis=0)).sum() - noise_entropy,
            probabilities.max(axis=1).mean(),
        )


def coin(log_odds):
    return Chosen(np.outer(log_odds, [0, 1]))


def numbered(matrix):
    return pd.DataFrame(matrix).add_prefix("x")


def _with_labels(x, codes):
    return numbered(x).assign(label=pd.Series(codes).map("level {}".format))


def _on_normals(columns, law):
    """A family whose inputs are independent normals. `law` gets them a column at a time."""

    def family(rng, rows):
        x = rng.normal(size=(rows, columns))
        return numbered(x), law(x.T)

    return family


def _many_levels(rng, rows):
    x, codes = rng.normal(size=(rows, 3)), rng.integers(300, size=rows)
    return _with_labels(x, codes), Noisy(1.3 * np.cos(codes**2) + x[:, 0])


def _slope_by_level(rng, rows):
    x, codes = rng.normal(size=(rows, 5)), rng.integers(12, size=rows)
    return _with_labels(x, codes), Noisy((codes - 5.5) / 3 * x[:, 0], 0.7)


def _long_tailed_levels(rng, rows):
    x, codes = rng.normal(size=(rows, 3)), rng.zipf(1.3, rows) % 400
    return _with_labels(x, codes), coin(2 * np.cos(codes**2) + x[:, 0])


def _telling_blanks(rng, rows):
    x, blank = rng.normal(size=(rows, 4)), rng.random(rows) < 0.3
    inputs = numbered(x).assign(x0=np.where(blank, np.nan, x[:, 0]))
    return inputs, coin(np.where(blank, -2, x[:, 0] + 1))


def _weekends(rng, rows):
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1500, size=rows), "D")
    x = rng.normal(size=(rows, 2))
    return numbered(x).assign(day=day), Noisy(2 * (day.day_of_week >= 5) + x[:, 0])


def _ratio_of_skewed(rng, rows):
    x = rng.lognormal(size=(rows, 6))
    return numbered(x), Noisy(np.log(x[:, 0] / x[:, 1]) * np.tanh(x[:, 2]), 0.5)


def _chequers(rng, rows):
    x = rng.random((rows, 5))
    return numbered(x), coin(2 * (-1) ** np.floor(4 * x[:, :2]).sum(axis=1))


def _around_a_circle(x):
    angles = np.linspace(0, 2 * np.pi, 10, endpoint=False)
    return Chosen(2 * np.outer(x[0], np.cos(angles)) + 2 * np.outer(x[1] * x[2], np.sin(angles)))


FAMILIES = {
    "a line": _on_normals(4, lambda x: Noisy(x[0] - x[1] / 2)),
    "a hundred small slopes": _on_normals(100, lambda x: Noisy(x.sum(axis=0) / 10)),
    "an oblique wave": _on_normals(20, lambda x: Noisy(np.sin(0.7 * x[:8].sum(axis=0)), 0.4)),
    "ripples": _on_normals(6, lambda x: Noisy(np.cos(3 * np.hypot(x[0], x[1])), 0.3)),
    "products": _on_normals(10, lambda x: Noisy(x[0] * x[1] + x[2] * x[3] * x[4], 0.7)),
    "steps": _on_normals(15, lambda x: Noisy(np.where(x[0] > 0.5, 2, np.sign(x[1] + 0.5)), 0.5)),
    "uneven noise": _on_normals(8, lambda x: Noisy(x[0] + x[1] * x[2], 0.3 + np.abs(x[3]))),
    "noise alone varies": _on_normals(5, lambda x: Noisy(0 * x[0], 1.2 + np.tanh(x[0] + x[1]))),
    "heavy tails": _on_normals(5, lambda x: Noisy(x[0] + np.sin(2 * x[1]), 0.5, stats.t(4))),
    "sharp-edged noise": _on_normals(5, lambda x: Noisy(x[0] + x[1] ** 2, 1, stats.expon(-1))),
    "a ratio of skewed inputs": _ratio_of_skewed,
    "300 levels": _many_levels,
    "a slope for each level": _slope_by_level,
    "weekends": _weekends,
    "no signal, a number": _on_normals(20, lambda x: Noisy(0 * x[0])),
    "faint odds": _on_normals(20, lambda x: coin(0.3 * x[0] + 0.2 * x[1])),
    "sixty small odds": _on_normals(60, lambda x: coin(x.sum(axis=0) / 4)),
    "a spiral": _on_normals(
        4, lambda x: coin(3 * np.sin(2 * np.arctan2(x[0], x[1]) + 3 * np.hypot(x[0], x[1])))
    ),
    "parity of three": _on_normals(30, lambda x: coin(2 * np.sign(x[3] * x[11] * x[20]))),
    "chequers": _chequers,
    "ten classes": _on_normals(6, _around_a_circle),
    "long-tailed levels": _long_tailed_levels,
    "telling blanks": _telling_blanks,
    "no signal, a class": _on_normals(20, lambda x: coin(0 * x[0] - 1)),
}


def table(name, rows, seed=0):
    """A draw from a family, with the target in `y`."""
    rng = np.random.default_rng(seed)
    inputs, law = FAMILIES[name](rng, rows)
    return inputs.assign(y=law.draw(rng))


def truth(name, rows=200_000):
    rng = np.random.default_rng(2**31)
    return FAMILIES[name](rng, rows)[1].truth(rng)
