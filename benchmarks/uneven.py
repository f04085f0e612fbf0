"""How often tests and intervals err when weights are uneven, or groups few or uneven.

Two models are equally good, a third is calibrated, and none depends on the protected attribute.
So each figure should be 5% or less.
"""

import argparse
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy import special

import kxray

LEVEL = 0.05
ROWS = 300
SMALL = 0.2  # the share of the smaller protected group


def rows_of(rng, sizes, alike=0.5):
    """Rows in groups of these sizes. `alike` of each variable's variance is its group's."""
    site = np.repeat(np.arange(len(sizes)), sizes)
    shared, own = rng.normal(size=(5, len(sizes)))[:, site], rng.normal(size=(5, len(site)))
    x, noise, a, b, other = np.sqrt(alike) * shared + np.sqrt(1 - alike) * own
    scores = {"true": x, "a": x + a, "b": x + b}
    return pd.DataFrame(
        {name: special.ndtr(score - 0.7) for name, score in scores.items()}
        | {"y": x + noise > 0.7, "other": other, "site": site, "z": rng.random(len(site)) < SMALL}
    )


def weighted(draw):
    def make(rng):
        table = rows_of(rng, [1] * ROWS)
        return table.assign(w=draw(rng, table.z.to_numpy())), {"weight": "w"}

    return make


def grouped(sizes, alike=0.5, protected=None):
    """The smaller protected group is the first `protected` groups, or is spread over all."""

    def make(rng):
        table = rows_of(rng, sizes, alike)
        z = table.z if protected is None else table.site < protected
        return table.assign(z=z), {"group": "site"}

    return make


def thinned(rng):
    """One negative in five is kept, and weighted to stand for the others."""
    table = rows_of(rng, [1] * 2 * ROWS)
    table = table[table.y | (rng.random(len(table)) < 0.2)]
    return table.assign(w=np.where(table.y, 1, 5)), {"weight": "w"}


DESIGNS = {
    "one weight of 1,000": weighted(lambda rng, z: np.r_[1000, np.ones(ROWS - 1)]),
    "one of 50, in the small group": weighted(lambda rng, z: 1 + 49 * (z & (z.cumsum() == 1))),
    "lognormal weights, sd 1": weighted(lambda rng, z: rng.lognormal(0, 1, ROWS)),
    "lognormal weights, sd 2": weighted(lambda rng, z: rng.lognormal(0, 2, ROWS)),
    "the same, in the small group": weighted(lambda rng, z: rng.lognormal(0, 2 * z)),
    "Pareto weights, shape 1.1": weighted(lambda rng, z: 1 + rng.pareto(1.1, ROWS)),
    "negatives thinned": thinned,
    "3 groups": grouped([100] * 3),
    "6 groups, rows nearly alike": grouped([50] * 6, 0.95, 2),
    "one giant group among 40": grouped([200] + [3] * 39),
    "protected: that giant and 3": grouped([200] + [3] * 39, protected=4),
    "protected: 1 of 20 groups": grouped([15] * 20, protected=1),
    "protected: 3 of 40 groups": grouped([8] * 40, 0.8, protected=3),
    "60 groups": grouped([5] * 60, protected=15),
}
METRICS = ["accuracy", "brier", "auc", "balanced_accuracy", "f1"]


def misses(estimate, truth):
    return estimate is not None and not estimate.low <= truth <= estimate.high


def errors(table, design, truths):
    """Whether each test rejects, and each interval misses."""
    scored = kxray.evaluate(table, target="y", prediction="true", metric=METRICS, **design)
    found = {name: misses(scored.metrics.get(name), truths[name].value) for name in METRICS}
    found["calibration"] = scored.calibration.p_value < LEVEL
    for metric in ("accuracy", "log_loss"):
        both = {"prediction": ["a", "b"], "metric": metric, "features": "other"}
        (pair,) = kxray.compare(table, target="y", **both, **design).pairs
        found[f"compare {metric}"] = pair.p_holm < LEVEL
    audit = kxray.bias(table, prediction="a", by="z", features="other", **design).attributes["z"]
    cells = audit.bias_source_detail["other"].values()
    return found | {
        "bias": audit.p_value <= LEVEL,
        "ratio": any(misses(group.impact_ratio, 1) for group in audit.groups.values()),
        "source": any(cell.beyond_noise for cell in cells if cell),
        "proxy": bool(audit.proxies),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--only", default="", help="part of a design's name")
    arguments = parser.parse_args()
    everyone = rows_of(np.random.default_rng(0), [1] * 1_000_000)
    truths = kxray.evaluate(everyone, target="y", prediction="true", metric=METRICS).metrics
    rates = {}
    for name in (name for name in DESIGNS if arguments.only in name):
        seen = defaultdict(list)
        for seed in range(arguments.trials):
            table, design = DESIGNS[name](np.random.default_rng(seed))
            if table.y.nunique() > 1:
                for figure, erred in errors(table, design, truths).items():
                    seen[figure].append(erred)
        rates[name] = {figure: 100 * np.mean(erred) for figure, erred in seen.items()}
    print(pd.DataFrame(rates).T.round(1).to_string())


if __name__ == "__main__":
    main()
