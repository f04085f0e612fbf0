"""`achievable --horizon` on series whose best forecast is known."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

import kxray
from kxray.core import InputError
from kxray.resampling.origins import Origins
from kxray.stats.sampling import Sampling
from tests.support import cli
from tests.support.series import ROLES, codes, dated, forecast, pattern, saved, seasonal

SALES = cli.ROOT / "sample_data" / "sales.csv"
NOISE = np.random.default_rng(0).normal(size=(2, 1200))


def test_a_random_walk_cannot_be_forecast():
    result = forecast(dated(NOISE[0].cumsum(), x=NOISE[1].cumsum()), 4, known="x")
    rmse = result.metrics["rmse"]
    assert [rmse.baseline.value, rmse.reached.value, rmse.ceiling.value] == approx([2] * 3, rel=0.1)
    assert result.horizon.gain.low <= 0
    assert result.horizon.seasons == ()
    assert "Season: none found." in str(result)


def test_white_noise_is_set_against_its_earlier_mean(tmp_path):
    table = dated(50 + NOISE[0, :400])
    result, predicted = saved(table, tmp_path)
    earlier_mean = table.y.expanding().mean().shift(1)[predicted.index]
    expected = root_mean_squared_error(table.y[predicted.index], earlier_mean)
    assert result.metrics["rmse"].baseline.value == approx(expected)
    assert result.horizon.gain.low <= 0 and result.mutual_information.value < 0.02
    assert result.horizon.baseline == "average" and "the plain average" in result.headline


def test_skewed_noise_is_set_against_its_median():
    # The median's absolute error for an exponential is ln 2, and the mean's 2 / e.
    noise = np.random.default_rng(0).exponential(size=1200)
    result = forecast(dated(noise), metric="mae")
    assert result.metrics["mae"].baseline.value == approx(np.log(2), rel=0.05)
    assert result.horizon.gain.low <= 0


@pytest.mark.parametrize(("seed", "floor"), [(100, 0), (102, 0.1)])
def test_intermittent_demand_is_forecast_about_as_well_as_by_its_true_mean(seed, floor):
    rng = np.random.default_rng(seed)
    table = dated(floor + (rng.random(250) < 0.1) * rng.integers(1, 6, 250))
    predicted = forecast(table, task="regression").predictions.prediction.dropna()
    truth, true_mean = table.y[predicted.index], floor + 0.1 * 3
    assert ((truth - predicted) ** 2).mean() < 1.15 * ((truth - true_mean) ** 2).mean()
    assert predicted.max() < table.y.max()


def test_random_classes_are_set_against_each_series_own_shares():
    rng = np.random.default_rng(0)
    table = pd.concat([dated(1 * (rng.random(400) < p), shop=f"s{p}") for p in (0.2, 0.8)])
    result = forecast(table, series="shop")
    assert result.metrics["accuracy"].baseline.value == approx(0.8, abs=0.04)
    assert result.horizon.baseline == "average" and result.horizon.gain.low <= 0


def test_series_of_any_scale_and_span_gain_what_theory_allows():
    parts = (
        dated(seasonal(300, seed=n) * 100.0 ** (n - 2), shop=f"s{n}")[20 * n : 300 - 10 * n]
        for n in range(5)
    )
    result = forecast(pd.concat(parts).sample(frac=0.95, random_state=0), 3, series="shop")
    assert (result.headline_metric, result.horizon.seasons) == ("rmse", (7,))
    assert result.metrics["mase"].reached.value == approx(0.5**0.5, abs=0.06)


def test_the_scores_follow_from_the_saved_predictions(tmp_path):
    table = dated(seasonal(300))
    result, predicted = saved(table, tmp_path, 9)
    truth, naive = table.y[predicted.index], result.horizon.baselines
    for lag, scores in ((9, naive.naive), (14, naive.seasonal)):
        expected = root_mean_squared_error(truth, table.y.shift(lag)[predicted.index])
        assert scores["rmse"].value == approx(expected)
    rmse = result.metrics["rmse"]
    assert rmse.baseline == naive.seasonal["rmse"]
    assert rmse.reached.value == approx(root_mean_squared_error(truth, predicted.prediction))
    assert result.horizon.gain.value == approx(1 - rmse.reached.value / rmse.baseline.value)
    scale = table.y[: predicted.index[0]].diff(7).abs().mean()
    mase = mean_absolute_error(truth, predicted.prediction_mase) / scale
    assert result.metrics["mase"].reached.value == approx(mase)


@pytest.mark.parametrize(("known", "best"), [((), 2**0.5), ("x", 1)])
def test_an_input_is_not_known_ahead_unless_said(known, best):
    result = forecast(dated(NOISE.sum(axis=0), x=NOISE[1]), known=known)
    assert result.metrics["rmse"].reached.value == approx(best, rel=0.07)


def test_a_quantile_is_exceeded_as_often_as_it_should_be(tmp_path):
    table = dated(seasonal(1000))
    predicted = saved(table, tmp_path, metric="pinball@0.9")[1].prediction
    assert (table.y[predicted.index] > predicted).mean() == approx(0.1, abs=0.035)


def test_classes_are_set_against_the_last_seasons():
    is_flipped = np.random.default_rng(0).random(900) < 0.1
    result = forecast(dated(np.where((np.arange(900) % 7 > 3) ^ is_flipped, "busy", "calm")), 2)
    scores = result.metrics["accuracy"]
    assert (scores.baseline.value, scores.reached.value) == approx((0.82, 0.9), abs=0.035)


def shops(seed, is_classes):
    rng = np.random.default_rng(seed)
    parts = [
        dated(
            (pattern(160, 10) + rng.normal(size=160)) * 10.0 ** (n + 2 * seed) - 50 * seed,
            shop=f"s{n}",
            price=rng.normal(100 * seed, 1, 160),
            sky=rng.choice(list("abc"), 160, p=np.roll([0.7, 0.2, 0.1], seed)),
        )
        for n in range(3)
    ]
    table = pd.concat(parts, ignore_index=True)
    return table.assign(y=np.array(list("lmh"))[table.y.to_numpy(int) % 3]) if is_classes else table


@pytest.mark.parametrize(
    "options",
    [{"metric": ["rmse", "mape", "pinball@0.8"], "effort": "normal"}, {"metric": "macro_f1"}],
    ids=["numbers", "classes"],
)
def test_nothing_inside_the_horizon_is_seen(tmp_path, options):
    table, other = (shops(seed, options["metric"] == "macro_f1") for seed in (0, 1))
    first = saved(table, tmp_path, 9, series="shop", **options)[1]
    for changed_from in table.when[[62, 120]]:
        changed = table.where(table.when < changed_from, other)
        second = saved(changed, tmp_path, 9, series="shop", **options)[1]
        is_blind = table.when[first.index] < changed_from + pd.Timedelta(days=9)
        assert is_blind.any()
        pd.testing.assert_frame_equal(first[is_blind], second[is_blind], rtol=1e-6)
        assert not first[~is_blind].equals(second[~is_blind])


def test_neither_the_order_of_rows_nor_the_unit_matters():
    table = shops(0, is_classes=False)
    other = table.sample(frac=1, random_state=0).assign(y=table.y * 2.0**600)
    first, second = (forecast(t, 2, series="shop").metrics["mase"].reached for t in (table, other))
    assert first.value == approx(second.value)


@pytest.mark.parametrize("horizon", [1, 8])
def test_intervals_hold_although_errors_overlap_and_series_move_together(horizon):
    steps, held = np.tile(np.arange(horizon, 400), 5), []
    origins = Origins.of(steps, horizon, steps)
    tested = steps >= origins.first
    sampling = Sampling(tested.sum(), None, origins.clusters(steps[tested]))
    for seed in range(300):
        shocks = np.random.default_rng(seed).normal(size=(6, 400))
        walks = (0.8 * shocks[0] + 0.6 * shocks[1:]).cumsum(axis=1)
        squares = np.square(walks[:, horizon:] - walks[:, :-horizon]).ravel()
        result = sampling.interval(sampling.mean(squares[tested]))
        held.append(result.low <= horizon <= result.high)
    assert np.mean(held) > 0.89


@pytest.mark.parametrize(("horizon", "count"), [(1, 1), (14, 1), (3, 20)])
def test_the_length_that_a_refusal_names_is_just_enough(horizon, count):
    def run(steps):
        parts = (dated(seasonal(steps, seed=n), shop=f"s{n}") for n in range(count))
        return forecast(pd.concat(parts), horizon, series="shop")

    with pytest.raises(InputError) as refusal:
        run(5)
    needed = int(re.search(r"at least (\d+) steps", str(refusal.value))[1])
    with pytest.raises(InputError, match=f"at least {needed} steps"):
        run(needed - 1)
    assert run(needed).horizon.tested_rows >= 12


def test_a_known_copy_of_the_target_is_a_leak_and_another_trend_is_not():
    y = seasonal(300).cumsum()
    result = forecast(dated(y, copy=2 * y, trend=np.arange(300) * 1.01), known=["copy", "trend"])
    assert [w.columns for w in result.warnings if w.code == "leak"] == [("copy",)]


@pytest.mark.parametrize(("y", "is_warned"), [(NOISE[0].cumsum(), True), (NOISE[0], False)])
def test_without_a_horizon_a_telling_past_is_named(y, is_warned):
    result = kxray.achievable(dated(y, x=NOISE[1]), **ROLES, effort="quick")
    assert ("own_past" in codes(result)) == is_warned


def test_that_warning_finds_the_series():
    words = "-t", "units", "--time", "date", "--drop", "plan", "--effort", "quick"
    assert "--series store" in " ".join(cli.kxray("achievable", SALES, *words).stderr.split())


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("--horizon 7", "--time"),
        ("--time date --series store", "--horizon"),
        ("--time date --horizon 7 --group store", "--series"),
        ("--time date --horizon 7", "--series store"),
        ("--time date --horizon 7 --series store --season 500", "over 507 steps"),
        ("--time date --horizon 7 --series store --known units", "is the target"),
        ("--time date --metric mase", "--horizon"),
    ],
)
def test_options_that_do_not_fit_are_refused(words, named):
    done = cli.kxray("achievable", SALES, "-t", "units", *words.split())
    assert done.status == 2
    assert named in " ".join(done.stderr.split())


def test_one_wild_value_is_not_forecast_again_a_year_later():
    y = NOISE[0, :480].cumsum() + 100 * (np.arange(480) == 30)
    rmse = forecast(dated(y)).metrics["rmse"]
    assert rmse.reached.value < 1.1 * rmse.baseline.value
