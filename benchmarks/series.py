"""Series: errors beside hand rules and ETS, backtests of the verdicts, false signal and memory."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import kxray
from benchmarks import histories
from benchmarks.ets import ets_forecasts
from benchmarks.meter import KXRAY, measure, take_turns, timed

SERIES = {"target": "y", "time": "when", "series": "series"}


def forecast(table, horizon, **options):
    """The result, and the held-out predictions indexed like the table."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "said.parquet")
        found = kxray.achievable(table, **SERIES, horizon=horizon, save_predictions=path, **options)
        saved = pd.read_parquet(path)
    return found, saved.set_index(table.index[saved.row - 1])


def errors(table, forecasts):
    known = forecasts.dropna()
    return known.sub(table.y[known.index], axis=0).pow(2).mean() ** 0.5


def scores(entry):
    table = entry.load()
    work = partial(timed, partial(forecast, table, entry.horizon, jobs=1))
    (found, saved), seconds = min(take_turns([work], 2)[0], key=lambda run: run[1])
    starts = table.when[saved.index].groupby(saved.fold).min()
    ets, ets_seconds = timed(partial(ets_forecasts, table, entry.horizon, entry.season, starts))
    rules = histories.hand_rules(table, entry.horizon, entry.season)
    rmse = errors(table, rules.assign(kxray=saved.prediction, ets=ets))
    best, top = rmse[rules.columns].min(), found.metrics["rmse"].ceiling.low
    yield {
        "rows": len(table),
        "over best rule": rmse.kxray / best,
        "ETS over best rule": rmse.ets / best,
        "over ETS": rmse.kxray / rmse.ets,
        "ceiling beaten": min(best, rmse.ets) < top,
        "times faster": ets_seconds / seconds,
    }


def later(entry):
    """The last 30% of the steps are hidden. Does the lead over the baseline last?"""
    table = entry.load()
    is_early = table.when <= table.when.quantile(0.7)
    told = forecast(table[is_early], entry.horizon)[0].horizon
    said = forecast(table, entry.horizon)[1].prediction
    rules = histories.hand_rules(table, entry.horizon, entry.season)[["last", "same"]]
    early, late = (errors(table, rules.assign(kxray=said)[side]) for side in (is_early, ~is_early))
    gain = 1 - late.kxray / late[early[["last", "same"]].idxmin()]
    yield {
        "told": told.gain.value,
        "came": gain,
        "error": abs(told.gain.value - gain),
        "within": told.gain.low <= gain <= told.gain.high,
        "said to gain": told.gain.low > 0,
        "wrongly": told.gain.low > 0 >= gain,
    }


def longer(entry):
    """All but the last third is hidden. What does the whole history reach on the same rows?"""
    table = entry.load()
    recent = table[table.when > table.when.quantile(2 / 3)]
    try:
        told, own = forecast(recent, entry.horizon, rows=len(table))
    except kxray.InputError:
        return
    said = pd.DataFrame(
        {"short": own.prediction, "long": forecast(table, entry.horizon)[1].prediction}
    )
    rmse, then = errors(table, said), told.forecast[0].metrics["rmse"]
    ceiling = told.metrics["rmse"].ceiling
    yield {
        "told": then.value / rmse.short,
        "came": rmse.long / rmse.short,
        "error": abs(then.value - rmse.long) / rmse.short,
        "within": then.low <= rmse.long <= then.high,
        "ceiling": ceiling.value / rmse.short,
        "top": ceiling.low / rmse.short,
        "top beaten": rmse.long < ceiling.low,
        "would help": told.more_rows == "would_help",
        "little help": told.more_rows == "little_help",
    }


def audit(entry):
    """Of the best hand rule, of kxray's own forecast, and of one that saw its answer's half."""
    table = entry.load()
    own = forecast(table, entry.horizon)[1].prediction.reindex(table.index)
    rules = histories.hand_rules(table, entry.horizon, entry.season)
    rule = rules[errors(table, rules[own.notna()]).idxmin()]
    is_early = table.when <= table.when.quantile(0.8)

    def steps(said, rows=slice(None)):
        given = table.assign(said=said)[rows]
        return kxray.suboptimality(
            given, **SERIES, horizon=entry.horizon, prediction="said"
        ).next_steps

    late = errors(table, pd.DataFrame({"rule": rule, "own": own})[~is_early])
    advised = "use_columns" in steps(rule, is_early)
    yield {
        "rule improvable": advised,
        "wrongly": advised and late.own >= late.rule,
        "own improvable": bool({"use_columns", "recalibrate"} & {*steps(own)}),
        "own doubted": "check_predictions" in steps(own),
        "peeking doubted": "check_predictions" in steps((own + table.y) / 2),
    }


def random_walks(runs=40):
    """Their RMSE is the root of the horizon, and neither a season nor another walk tells more."""
    for steps, horizon in ((150, 1), (400, 7), (1500, 4)):
        rows = []
        for seed in range(runs):
            y, x = np.random.default_rng([seed, steps]).normal(size=(2, steps)).cumsum(axis=1)
            when = pd.date_range("2020-01-01", periods=steps)
            table = pd.DataFrame({"series": "a", "when": when, "y": y, "x": x})
            found = kxray.select(table, **SERIES, horizon=horizon, known="x")
            rmse = found.metrics["rmse"]
            rows.append({
                "baseline held": rmse.baseline.low <= horizon**0.5 <= rmse.baseline.high,
                "ceiling held": rmse.ceiling.low <= horizon**0.5 <= rmse.ceiling.high,
                "reached over baseline": rmse.reached.value / rmse.baseline.value,
                "said to gain": found.horizon.gain.low > 0,
                "season": bool(found.horizon.seasons),
                "input": bool(found.selected),
                "second lag": len(found.lags) > 1,
            })  # fmt: skip
        print(f"{steps} steps, {horizon} ahead:", pd.DataFrame(rows).mean().round(3).to_dict())


def memory():
    rng = np.random.default_rng(0)
    sizes, week = rng.lognormal(3, 1, (1000, 1)), np.resize([1, 1, 1, 1, 1.3, 1.6, 0.5], 1000)
    units = rng.poisson(sizes * week * np.exp(rng.normal(0, 0.01, (1000, 1000)).cumsum(axis=1)))
    days = pd.date_range("2020-01-01", periods=1000)
    index = pd.MultiIndex.from_product([range(1000), days], names=["series", "when"])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "sales.csv")
        pd.DataFrame({"y": units.ravel(), "price": rng.random(10**6).round(2)}, index).to_csv(path)
        words = ["-t", "y", "--time", "when", "--series", "series", "--horizon", 7]
        print(measure(*KXRAY, "achievable", path, *words, "--known", "price"))


BY_SERIES = {"scores": scores, "later": later, "longer": longer, "audit": audit}
OTHERS = {"random_walks": random_walks, "memory": memory}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: {', '.join(BY_SERIES | OTHERS)}")
    parser.add_argument("--calibration", action="store_true", help="on the series that tuned it")
    given = parser.parse_args()
    entries = histories.CALIBRATION if given.calibration else histories.HELD_OUT
    for part in given.parts or BY_SERIES | OTHERS:
        print(f"\n{part}", flush=True)
        if part in OTHERS:
            OTHERS[part]()
            continue
        table = pd.DataFrame({e.name: row for e in entries for row in BY_SERIES[part](e)}).T.astype(
            float
        )
        print(pd.concat([table, table.agg(["mean", "median"])]).round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
