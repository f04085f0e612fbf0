"""Simulated models whose bias or suboptimality is known. `f` predicts `y`; `z` is protected."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import special

ROWS = 600


@dataclass(frozen=True)
class Case:
    table: pd.DataFrame
    information: float | None = 0.0  # the true bias or SO, where it is known
    options: dict = field(default_factory=dict)


def _inputs(seed, rows=ROWS):
    rng = np.random.default_rng(seed)
    return rng, pd.DataFrame(rng.normal(size=(rows, 4)), columns=["x0", "x1", "x2", "x3"])


def _events(rng, probabilities):
    return (rng.random(len(probabilities)) < probabilities) * 1


def _people(seed, shares, rows=ROWS):
    """Groups that have no bearing on the risk `f` or the outcome."""
    rng, x = _inputs(seed, rows)
    risk = special.expit(x.x0 + x.x1)
    z = rng.choice([f"g{at}" for at in range(len(shares))], rows, p=shares)
    return rng, x.assign(z=z, y=_events(rng, risk), f=risk)


def two_groups(seed):
    table = _people(seed, [0.7, 0.3])[1]
    return Case(table.assign(f=(table.f > 0.5) * 1))


def eight_small_groups(seed):
    return Case(_people(seed, [1 / 8] * 8, rows=400)[1])


def tiny_groups_rare_decision(seed):
    table = _people(seed, [0.8, 0.15, 0.03, 0.015, 0.005])[1]
    return Case(table.assign(f=(table.f > 0.85) * 1))


def three_classes(seed):
    table = _people(seed, [0.5, 0.3, 0.2])[1]
    y, f = (pd.cut(v, [-9, -0.5, 0.5, 9], labels=list("abc")) for v in (table.x0, table.f * 4 - 2))
    return Case(table.assign(y=y, f=f), options={"favourable": "c"})


def regression_by_age(seed):
    rng, x = _inputs(seed)
    f = np.exp(x.x0)
    return Case(x.assign(z=rng.integers(18, 80, ROWS), f=f, y=f + x.x1))


def weighted_by_group_and_outcome(seed):
    rng, table = _people(seed, [0.6, 0.3, 0.1])
    weights = rng.gamma(3, size=ROWS) * np.where(table.z == "g0", 5, 1) * (1 + 2 * table.y)
    return Case(table.assign(w=weights), options={"weight": "w"})


def repeated_people(seed):
    rng, table = _people(seed, [0.6, 0.4], rows=150)
    table = table.loc[table.index.repeat(rng.integers(1, 10, 150))].reset_index(names="person")
    risk = special.expit(table.x0 + table.x1 + 0.3 * rng.normal(size=len(table)))
    return Case(table.assign(f=risk, y=_events(rng, risk)), options={"group": "person"})


def branches_with_their_own_mix(seed):
    rng, table = _people(seed, [0.5, 0.5], rows=1000)
    branch = rng.integers(0, 50, 1000)
    z = _events(rng, rng.beta(1, 1, 50)[branch])
    risk = special.expit(table.x0 + rng.normal(size=50)[branch])
    table = table.assign(branch=branch, z=z, f=risk, y=_events(rng, risk))
    return Case(table, options={"group": "branch"})


def _selecting_at(seed, shares, rates):
    _, table = _people(seed, shares)
    shares, rates = np.array(shares), np.array(rates)
    probabilities = rates[table.z.str[1:].astype(int)]

    def entropy(rate):
        return special.entr(rate) + special.entr(1 - rate)

    bias = entropy(shares @ rates) - shares @ entropy(rates)
    return Case(table.assign(f=(table.f.rank(pct=True) > 1 - probabilities) * 1), bias)


def ratio_of_six_tenths(seed):
    return _selecting_at(seed, [0.7, 0.3], [0.5, 0.3])


def one_group_of_five_at_half(seed):
    return _selecting_at(seed, [0.2] * 5, [0.6, 0.6, 0.6, 0.6, 0.3])


def through_a_proxy(seed):
    table = _people(seed, [0.6, 0.4])[1]
    area = table.x2 + 1.5 * (table.z == "g1")
    return Case(table.assign(x2=area, f=special.expit(table.x0 - area)), None)


def judged_on_another_input(seed):
    table = _people(seed, [0.8, 0.2])[1]
    return Case(table.assign(f=(np.where(table.z == "g1", table.x2, table.x0) > 0) * 1))


FAIR = (
    two_groups,
    eight_small_groups,
    tiny_groups_rare_decision,
    three_classes,
    regression_by_age,
    weighted_by_group_and_outcome,
    repeated_people,
    branches_with_their_own_mix,
)
UNFAIR = (ratio_of_six_tenths, one_group_of_five_at_half, through_a_proxy, judged_on_another_input)


def linear_mean(seed, rows=ROWS):
    rng, x = _inputs(seed, rows)
    return Case(x.assign(f=x.x0 + x.x1, y=x.x0 + x.x1 + rng.normal(size=rows)))


def curved_mean_with_little_noise(seed):
    rng, x = _inputs(seed)
    mean = 2 * np.sin(2 * x.x0) + x.x1 * x.x2
    return Case(x.assign(f=mean, y=mean + 0.4 * rng.standard_t(5, ROWS)))


def logistic_risk(seed, rows=ROWS):
    rng, x = _inputs(seed, rows)
    risk = special.expit(1.5 * x.x0 + x.x1)
    return Case(x.assign(f=risk, y=_events(rng, risk)))


def risk_with_an_interaction(seed):
    rng, x = _inputs(seed)
    risk = special.expit(2 * x.x0 * x.x1 + x.x2 - 1)
    return Case(x.assign(f=risk, y=_events(rng, risk)))


def best_labels(seed, rows=ROWS):
    table = logistic_risk(seed, rows).table
    return Case(table.assign(f=(table.f > 0.5) * 1), None)


def best_ranking(seed, rows=ROWS):
    table = logistic_risk(seed, rows).table
    return Case(table.assign(f=600 + 40 * special.logit(table.f)))


def ignores_a_column(seed, rows=ROWS):
    table = linear_mean(seed, rows).table
    return Case(table.assign(f=table.x0), np.log(2) / 2)


def underweights_a_column(seed):
    table = linear_mean(seed).table
    # var(y) = 3, var(f) = 1.09 and cov(y, f) = 1.3, while the inputs leave a variance of 1.
    return Case(table.assign(f=table.x0 + 0.3 * table.x1), np.log(3 - 1.3**2 / 1.09) / 2)


def misses_the_interaction(seed):
    table = risk_with_an_interaction(seed).table
    return Case(table.assign(f=special.expit(0.7 * table.x2 - 0.7)), None)


def overconfident(seed, rows=ROWS):
    table = logistic_risk(seed, rows).table
    return Case(table.assign(f=special.expit(2.5 * special.logit(table.f))))


def labels_from_the_weaker_column(seed):
    table = logistic_risk(seed).table
    return Case(table.assign(f=(table.x1 > 0) * 1), None)


OPTIMAL = (
    linear_mean,
    curved_mean_with_little_noise,
    logistic_risk,
    risk_with_an_interaction,
    best_labels,
    best_ranking,
)
SUBOPTIMAL = (
    ignores_a_column,
    underweights_a_column,
    misses_the_interaction,
    overconfident,
    labels_from_the_weaker_column,
)
