"""Simulated test sets and score tables in which the models are equally good unless told apart."""

import numpy as np
import pandas as pd
from scipy.special import expit


def classifiers(seed, rows=300, *, models="ab", offset=0.0, groups=0, noise=(), inputs=0):
    """Probabilities of y = 1. Each model sees the signal through noise of its own.

    `offset` makes positives rarer. With `groups`, which are unequal, half of a model's noise is
    shared within `g`. `noise` scales each model's; `inputs` adds columns that mean nothing.
    """
    rng = np.random.default_rng(seed)
    table, signal, errors = _draw(rng, rows, models, groups, noise, inputs)
    table["y"] = (rng.random(rows) < expit(2 * signal - offset)).astype(int)
    return table.assign(**{name: expit(2 * signal + e - offset) for name, e in errors.items()})


def regressors(seed, rows=300, *, models="ab", groups=0, noise=(), inputs=0, tails=None):
    """As `classifiers`, for a numeric y. `tails` is the degrees of freedom of y's noise."""
    rng = np.random.default_rng(seed)
    table, signal, errors = _draw(rng, rows, models, groups, noise, inputs)
    table["y"] = 2 * signal + (rng.standard_t(tails, rows) if tails else rng.normal(size=rows))
    return table.assign(**{name: 2 * signal + error for name, error in errors.items()})


def score_table(seed, sets=15, models="abcd", decimals=10):
    """A row a data set. Few `decimals` make many ties."""
    rng = np.random.default_rng(seed)
    level, spread = rng.uniform(0.6, 0.9, (sets, 1)), rng.uniform(0.005, 0.03, (sets, 1))
    scores = (level + spread * rng.normal(size=(sets, len(models)))).round(decimals)
    table = pd.DataFrame(scores, columns=list(models))
    table.insert(0, "dataset", [f"set_{number}" for number in range(sets)])
    return table


def _draw(rng, rows, models, groups, noise, inputs):
    table = pd.DataFrame({f"x{at}": rng.normal(size=rows) for at in range(inputs)}, range(rows))
    errors = rng.normal(size=(len(models), rows))
    if groups:
        table["g"] = member = rng.choice(groups, rows, p=rng.dirichlet(np.full(groups, 2)))
        errors = (errors + rng.normal(size=(len(models), groups))[:, member]) / np.sqrt(2)
    errors *= np.array(noise or [1])[:, None]
    return table, rng.normal(size=rows), dict(zip(models, errors, strict=True))
