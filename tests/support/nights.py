"""Sources of nightly tables. The target is y, and each source names the columns that matter."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit, softmax


@dataclass(frozen=True)
class Source:
    draw: Callable[[np.random.Generator, int], pd.DataFrame]
    important: tuple[str, ...]
    options: dict[str, str] = field(default_factory=dict)

    def night(self, seed, rows=2000):
        return self.draw(np.random.default_rng(seed), rows)


SOURCES: dict[str, Source] = {}


def source(*important, **options):
    def register(draw):
        SOURCES[draw.__name__] = Source(draw, important, options)
        return SOURCES[draw.__name__]

    return register


def scrambled(table, column, seed=0):
    """What a broken join leaves: the same values, on the wrong rows."""
    order = np.random.default_rng(seed).permutation(len(table))
    return table.assign(**{column: table[column].iloc[order].set_axis(table.index)})


def without_joint(baseline, copy):
    """Copy a baseline as if another estimator had made it, so that only its counts are compared."""
    stored = json.loads(baseline.read_text("utf-8")) | {"estimator_version": 0}
    copy.write_text(json.dumps(stored), "utf-8")
    return copy


def _normal(rng, rows, names="abcdef"):
    return pd.DataFrame(rng.normal(size=(rows, len(names))), columns=list(names))


def _coin(rng, log_odds):
    return np.where(rng.random(len(log_odds)) < expit(log_odds), "yes", "no")


@source("a", "b", "c")
def additive(rng, rows):
    x = _normal(rng, rows)
    return x.assign(y=x.a + np.sin(2 * x.b) + 0.5 * x.c**2 + rng.normal(size=rows))


@source("price", "plan", "calls")
def mixed(rng, rows):
    plan = rng.choice(["basic", "plus", "pro", "team"], rows)
    price, calls = rng.lognormal(3, 0.5, rows), rng.poisson(2, rows)
    effect = pd.Series(plan).map({"basic": 1.5, "plus": 0, "pro": -1.5, "team": 0.3})
    return pd.DataFrame(
        {
            "id": [f"u{number}" for number in rng.permutation(10 * rows)[:rows]],
            "price": price,
            "plan": plan,
            "calls": calls,
            "height": np.where(rng.random(rows) < 0.05, np.nan, rng.normal(170, 9, rows)),
            "city": rng.choice(["north", "south", "east"], rows, p=[0.7, 0.2, 0.1]),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(90, size=rows), "D"),
            "y": _coin(rng, effect + 2 * (np.log(price) - 3) + 0.7 * calls - 2.5),
        }
    )


@source("b", "e")
def exclusive_or(rng, rows):
    x = _normal(rng, rows)
    return x.assign(y=_coin(rng, 2 * np.sign(x.b * x.e)))


@source("a", "c", "f")
def parity(rng, rows):
    x = _normal(rng, rows)
    return x.assign(y=_coin(rng, 2 * np.sign(x.a * x.c * x.f)))


@source("a", "d")
def product(rng, rows):
    x = _normal(rng, rows)
    return x.assign(y=x.a * x.d + 0.5 * x.a + 0.5 * rng.normal(size=rows))


@source("c")
def spread(rng, rows):
    x = _normal(rng, rows)
    return x.assign(y=np.exp(0.6 * x.c) * rng.normal(size=rows))


@source("a", "b")
def covered_by_neighbours(rng, rows):
    x = 0.2 * _normal(rng, rows) + rng.normal(size=(rows, 1))
    return x.assign(y=x.a + x.b + rng.normal(size=rows))


@source("a", "b")
def suppressor(rng, rows):
    """b says nothing alone: it only cleans a."""
    x = _normal(rng, rows)
    return x.assign(a=x.a + 2 * x.b, y=x.a + 0.5 * rng.normal(size=rows))


@source("a", "b")
def rare_class(rng, rows):
    x = _normal(rng, rows)
    return x.assign(y=_coin(rng, -5 + 1.5 * x.a + 1.5 * x.b))


@source("a", "b", "c")
def five_classes(rng, rows):
    x = _normal(rng, rows)
    loadings = np.sin(np.arange(15).reshape(3, 5) ** 2.0)
    chances = softmax(2 * x[["a", "b", "c"]].to_numpy() @ loadings, axis=1)
    picks = (chances.cumsum(axis=1)[:, :-1] < rng.random((rows, 1))).sum(axis=1)
    return x.assign(y=np.array(list("vwxyz"))[picks])


@source("shop", "a")
def many_shops(rng, rows):
    x, shop = _normal(rng, rows, "abc"), rng.integers(250, size=rows)
    y = x.a + 2 * np.sin(7.0 * shop) + rng.normal(size=rows)
    return x.assign(shop=[f"shop {number}" for number in shop], y=y)


@source("c3", "c70")
def wide(rng, rows):
    x = _normal(rng, rows, [f"c{number}" for number in range(80)])
    return x.assign(y=x.c3 + np.abs(x.c70) + rng.normal(size=rows))


@source("a", "size", group="client")
def grouped(rng, rows):
    """Each client has a size, a level and a slope of its own."""
    x, client = _normal(rng, rows, "abc"), np.arange(rows) // 10
    size, noise, level, slope = rng.normal(size=(4, client.max() + 1))[:, client]
    y = (1 + 0.5 * slope) * x.a + 1.5 * size + level + 0.5 * rng.normal(size=rows)
    return x.assign(client=client, size=size, noise=noise, y=y)


@source("a", "b", weight="w")
def weighted(rng, rows):
    x = _normal(rng, rows)
    return x.assign(w=rng.lognormal(0, 0.7, rows), y=x.a - x.b + rng.normal(size=rows))


@source("a", "b", time="t")
def series(rng, rows):
    x = _normal(rng, rows + 200).ewm(alpha=0.1).mean().tail(rows).reset_index(drop=True)
    return x.assign(t=np.arange(rows) + rng.integers(10**6), y=x.a + x.b + x.f).drop(columns="f")


@source("a", "b")
def repeated_rows(rng, rows):
    x = _normal(rng, rows // 3)
    return pd.concat([x.assign(y=x.a + x.b + rng.normal(size=len(x)))] * 3, ignore_index=True)


@source()
def no_signal(rng, rows):
    return _normal(rng, rows).assign(y=rng.normal(size=rows))


def shop(seed, rows=1500):
    """Every kind of column and of relation. The stored baselines were made from this law."""
    rng = np.random.default_rng(seed)
    table = mixed.draw(rng, rows)
    left, right = rng.normal(size=(2, rows))
    flipped = (left * right > 0) & (rng.random(rows) < 0.5)
    return table.assign(
        y=table.y.mask(flipped, "yes"),
        left=left,
        right=right,
        weight=(0.9 * table.height - 80 + rng.normal(0, 4, rows)).round(1),
        member=rng.random(rows) < 0.75,
        country="NL",
    )
