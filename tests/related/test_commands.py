"""The commands with related tables, on a law whose best score is known."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.metrics import roc_auc_score

import kxray
from kxray.commands import command_named
from kxray.core.option_types import NamedTable
from kxray.study.loading import read_for_study, study_of
from tests.support.cli import kxray as cli
from tests.support.databases import START, database

QUICK = {"target": "y", "effort": "quick"}
CUTOFF = START + pd.Timedelta(days=100)


def clinic(patients=700):
    """The log odds follow the visits of the last 30 days. The letters are noise."""
    rng = np.random.default_rng(0)

    def events(count):
        days = START + pd.to_timedelta(rng.integers(120, size=count), "D")
        return pd.DataFrame({"patient": rng.integers(patients, size=count), "day": days})

    visits, main = events(6 * patients), pd.DataFrame({"patient": range(patients)})
    recent = visits[(CUTOFF - visits.day).dt.days.between(1, 30)].patient.value_counts()
    risk = special.expit(1.5 * main.patient.map(recent).fillna(0) - 2.2)
    main = main.assign(age=rng.integers(20, 90, patients), y=1 * (rng.random(patients) < risk))
    return main, {"visits": visits, "letters": events(2 * patients)}, risk


MAIN, TABLES, RISK = clinic()
GIVEN = {"related": TABLES, "as_of": str(CUTOFF.date()), **QUICK}


def test_each_table_is_valued():
    report = kxray.report(MAIN, max_columns=1, **GIVEN)
    found = report.sections["achievable"]
    best, gains = roc_auc_score(MAIN.y, RISK), {n: t.gain["auc"] for n, t in found.related.items()}
    assert found.metrics["auc"].reached.value == pytest.approx(best, abs=0.03)
    assert (
        gains["visits"].low < best - 0.5 < gains["visits"].high + 0.02 and gains["letters"].low <= 0
    )
    assert found.alone.metrics["auc"].reached.low < 0.5
    assert report.next_effort == "new_columns" and "built from 'visits'" in report.decision
    assert report.sections["select"].selected == ("visits.count_30d",)


def test_noise_that_only_tells_recurring_keys_apart_is_not_credited():
    """Each key keeps its outcome, so its random `badge` lets a model recall it."""
    rng, keys = np.random.default_rng(0), np.arange(70)
    badges = pd.DataFrame({"patient": keys, "day": START, "badge": rng.random(70)})
    cutoffs = START + pd.to_timedelta(np.repeat(10 * np.arange(1, 6), 70), "D")
    main = pd.DataFrame({"patient": np.tile(keys, 5), "cutoff": cutoffs})
    main["y"] = rng.normal(size=70)[main.patient] + rng.normal(0, 0.3, len(main))
    found = kxray.achievable(main, related={"badges": badges}, as_of="cutoff", **QUICK)
    assert found.metrics["r2"].reached.low > 0 and found.related["badges"].gain["r2"].low <= 0
    assert "'badges' adds" not in found.headline.replace("adds nothing", "")


def test_suboptimality_names_the_table_that_a_model_missed():
    found = kxray.suboptimality(MAIN.assign(p=0.3 + MAIN.age / 900), prediction="p", **GIVEN)
    assert found.related["visits"].gain["log_loss"].low > 0.1
    assert "Added to the model, 'visits' lowers the log loss" in found.headline


def test_the_saved_table_and_query_agree(tmp_path):
    main = MAIN.assign(y=MAIN.y.mask(MAIN.index < 5))
    for name, table in {"patients": main, "visits": TABLES["visits"]}.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    words = ["select", tmp_path / "patients.csv", "-t", "y", "--related", tmp_path / "visits.csv"]
    words += ["--as-of", CUTOFF, "--effort", "quick", "--max-columns", 1, "--save-sql"]
    assert cli(*words, tmp_path / "visits.csv").status == 2
    assert cli(*words, tmp_path / "q.sql", "--save-table", tmp_path / "t.parquet").status == 0
    with duckdb.connect() as connection:
        for name in ("patients", "visits"):
            connection.read_csv(str(tmp_path / f"{name}.csv")).create_view(name)
        rebuilt = connection.sql((tmp_path / "q.sql").read_text()).df().sort_values("patient")
    saved = pd.read_parquet(tmp_path / "t.parquet")
    assert list(saved) == [*main, "visits.count_30d"]
    np.testing.assert_array_equal(saved.astype(float), rebuilt.astype(float))


def study_with(main, tables, test=None, **options):
    given = {"related": [NamedTable(*pair) for pair in tables.items()]}
    read = command_named("achievable").read_options(given | QUICK | options)
    return study_of(read_for_study(main, read), test)


def test_screening_never_sees_a_tested_row():
    """With many columns of noise and few rows, any screening on the tested rows would show."""
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(900, 12))).add_prefix("x")
    study = study_with(
        MAIN[:150],
        {"noise": noise.assign(patient=noise.index % 150, day=TABLES["visits"].day)},
        as_of=str(CUTOFF),
    )
    problem = study.problem()
    tested = problem.blocks[0].test
    outcomes = problem.target.outcomes.copy()
    outcomes[tested] = 1 - outcomes[tested]
    flipped = problem.with_target(problem.target.with_outcomes(outcomes))
    before, after = (each.fit(light=True).predictions.usual.matrix for each in (problem, flipped))
    assert len(study.dataset.derived) > 200
    np.testing.assert_array_equal(before[tested], after[tested])


@pytest.mark.parametrize("cutoffs", [2, 3, 8])
def test_several_cutoffs_split_by_time(cutoffs):
    tables = database(keys=60)[1]
    grid = pd.MultiIndex.from_product(
        [range(100, 160), START + pd.to_timedelta(40 + 9 * np.arange(cutoffs), "D")]
    )
    main = grid.to_frame(index=False, name=["client", "cutoff"]).assign(y=lambda t: t.client % 2)
    study = study_with(main, tables, as_of="cutoff")
    problem = study.problem()
    assert study.designs.main.split.kind == "time" and study.findings.entities is None
    times = problem.splitter.times
    assert all(times[fold.train].max() < times[fold.test].min() for fold in problem.folds)


def test_only_the_same_key_and_cutoff_is_a_copy():
    test = pd.concat([MAIN[:10], MAIN[600:]]).drop(columns="age")
    study = study_with(MAIN[:600].drop(columns="age"), TABLES, test, as_of=str(CUTOFF))
    assert study.test.is_copy.tolist() == [True] * 10 + [False] * 100


def test_a_test_tables_keys_are_matched_or_refused():
    def inputs_of(keys):
        test = MAIN[600:].assign(patient=keys)
        return study_with(MAIN[:600], TABLES, test, as_of=str(CUTOFF)).test.table.inputs

    keys = MAIN.patient[600:]
    pd.testing.assert_frame_equal(inputs_of(keys.map("{:05}".format)), inputs_of(keys))
    with pytest.raises(kxray.InputError, match="--test: No key of its rows"):
        inputs_of(keys + 5000)


def test_a_test_table_from_before_the_training_rows_gets_a_warning():
    main, test = (MAIN.assign(cutoff=CUTOFF - pd.Timedelta(days=days)) for days in (0, 30))
    warnings = study_with(main, TABLES, test, as_of="cutoff").warnings()
    assert any("learned from later outcomes" in warning.message for warning in warnings)


@pytest.mark.parametrize("is_stated", [True, False])
def test_no_model_learns_from_an_outcome_that_overlaps_a_tested_one(is_stated):
    task = kxray.outcomes(TABLES["visits"], on="patient", within="4w", step="1w").to_frame()
    task, options = (task.drop(columns="until"), {"gap": "28d"}) if is_stated else (task, {})
    problem = study_with(task, TABLES, as_of="cutoff", target="events", **options).problem()
    cutoffs = task.cutoff.iloc[problem.order]
    gaps = [cutoffs.iloc[f.test].min() - cutoffs.iloc[f.train].max() for f in problem.folds]
    assert min(gaps) == pd.Timedelta(days=28) and "until" not in problem.inputs.names


def test_a_mistyped_requirement_on_a_report_gets_a_suggestion():
    done = cli("report", "-", "-t", "y", "--require", "relatd.orders.gain.auc.low > 0")
    assert done.status == 2 and "'related.orders.gain.auc.low'" in done.stderr


def test_a_dropped_key_that_repeats_is_held_out():
    study = study_with(
        pd.concat([MAIN, MAIN.assign(age=1)]), TABLES, as_of=str(CUTOFF), drop="patient"
    )
    assert study.designs.main.split.columns == ("patient",)


def test_values_that_were_overwritten_later_are_set_aside():
    visits = TABLES["visits"].assign(left=lambda t: t.patient.map(MAIN.y))
    tables = {"visits": visits, "bills": MAIN[MAIN.y == 1][["patient"]]}
    study = study_with(MAIN, tables, as_of=str(CUTOFF))
    assert study.findings.leak_names == ("bills", "visits.left")
    assert "visits.count_30d" in study.designs.main.columns
    assert not study_with(
        MAIN, tables, as_of=str(CUTOFF), trust="bills*,visits.left*"
    ).findings.leaks


def test_timing_is_no_leak_however_much_it_tells():
    recent = TABLES["visits"][(CUTOFF - TABLES["visits"].day).dt.days.between(1, 30)]
    main = MAIN.assign(y=MAIN.patient.isin(recent.patient))
    visits = TABLES["visits"].assign(fee=lambda t: t.index % 50)
    assert not study_with(main, {"visits": visits}, as_of=str(CUTOFF)).findings.leaks


def test_options_name_derived_columns():
    main, tables = database()
    main = main.assign(y=main.index % 2, size=main.index % 5)

    def inputs(**options):
        return set(study_with(main, tables, as_of="cutoff", **options).dataset.inputs)

    assert inputs(features="orders.count_all,size") == {"orders.count_all", "size"}
    assert all(name.startswith("orders.price.") for name in inputs(features="orders.price"))
    assert not [
        n for n in inputs(drop="orders.price,orders.*_all") if "price" in n or n.endswith("_all")
    ]
    with pytest.raises(kxray.InputError, match="prize"):
        inputs(drop="orders.prize")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"related": None}, "Name one with --related"),
        ({"related": TABLES["visits"]}, "needs a name"),
        ({"horizon": 2, "time": "age"}, "Leave one of them out"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(kxray.InputError, match=message):
        kxray.achievable(MAIN, **GIVEN | options)
