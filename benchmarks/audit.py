"""How often `bias` and `suboptimality` flag simulated models, and whether their intervals cover.

Fair and optimal models should be flagged at most 7% of the time at the 5% level.
"""

import argparse

import pandas as pd

import kxray
from tests.support.audited_models import FAIR, OPTIMAL, SUBOPTIMAL, UNFAIR

LEVEL = 0.05
MOST_FLAGGED = 0.07


def audit_bias(case):
    result = kxray.bias(case.table, by="z", prediction="f", target="y", jobs=1, **case.options)
    found = result.attributes["z"]
    cells = [cell for row in found.bias_source_detail.values() for cell in row.values() if cell]
    return {
        "p <= 0.05": found.p_value <= LEVEL,
        "given truth": found.conditional_p_value <= LEVEL,
        "under 4/5": any(group.four_fifths == "below" for group in found.groups.values()),
        "a source cell": any(cell.beyond_noise for cell in cells),
        "a proxy": any(proxy.explained.low > 0 for proxy in found.proxies),
        "covered": covers(found.bias, case.information),
    }


def audit_suboptimality(case):
    found = kxray.suboptimality(case.table, target="y", prediction="f", jobs=1, **case.options)
    # Labels lose information however good they are, so only the advice can flag them.
    loses = found.so.low > 0 and found.prediction_kind != "label"
    signs = {
        "SO > 0": loses,
        "told to improve": bool({"recalibrate", "use_columns"} & set(found.next_steps)),
        "beats_ceiling": "check_predictions" in found.next_steps,
        "a segment": bool(found.segments),
    }
    return {"any": any(signs.values()), **signs, "covered": covers(found.so, case.information)}


def covers(estimate, truth):
    return None if truth is None else estimate.low <= truth <= estimate.high


def report(title, audit, makers, models, alarm=None):
    """`alarm` names the outcome that the limit applies to."""
    seeds = range(models)
    kinds = [makers[seed % len(makers)] for seed in seeds]
    rows = [audit(make(seed)) for seed, make in zip(seeds, kinds, strict=True)]
    outcomes = pd.DataFrame(rows, index=[make.__name__ for make in kinds], dtype=float)
    shares = outcomes.groupby(level=0, sort=False).mean()
    shares.loc["all"] = outcomes.mean()
    print(f"\n{title}: share of {models} models")
    print(shares.to_string(float_format="{:.1%}".format, na_rep="-"), flush=True)
    if alarm:
        print(f"Flagged ({alarm}): {shares.at['all', alarm]:.1%} (limit {MOST_FLAGGED:.0%})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=200)
    parser.add_argument("--only", choices=["bias", "suboptimality"])
    given = parser.parse_args()
    if given.only != "suboptimality":
        report("Fair", audit_bias, FAIR, given.models, alarm="p <= 0.05")
        report("Unfair", audit_bias, UNFAIR, given.models)
    if given.only != "bias":
        report("Optimal", audit_suboptimality, OPTIMAL, given.models, alarm="any")
        report("Suboptimal", audit_suboptimality, SUBOPTIMAL, max(given.models // 10, 1))


if __name__ == "__main__":
    main()
