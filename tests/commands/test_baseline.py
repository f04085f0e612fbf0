"""The stored file, and both commands as the command line runs them."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import kxray
from kxray.monitor import record
from sample_data.make_orders import draw_day
from tests.support import cli
from tests.support.deliveries import meters
from tests.support.nights import scrambled, shop, without_joint

# Users keep their baselines. These files were written by past releases, and must never be edited.
STORED = sorted(Path(__file__).with_name("stored").glob("baseline-*.json"))
FIRST = shop(0, 1500)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    for name, table in {"first": FIRST, "night": shop(1, 1500)}.items():
        table.to_csv(folder / f"{name}.csv", index=False, sep=";", na_rep="unknown")
    return folder


@pytest.fixture(scope="module")
def made(folder):
    options = ("-t", "y", "--na", "unknown", "--drop", "city", "--where", "day < '2025-01-01'")
    first = (folder / "first.csv").read_text("utf-8")
    done = cli.kxray("baseline", "-", *options, "-o", folder / "base.json", "--json", stdin=first)
    assert done.status == 0
    return done.report["result"]


@pytest.fixture(scope="module")
def base(folder, made):
    return folder / "base.json"


def test_there_is_a_stored_baseline_of_every_format():
    versions = {json.loads(path.read_text("utf-8"))["format_version"] for path in STORED}
    assert versions == set(range(1, record.FORMAT_VERSION + 1))


def test_a_stored_feed_still_does_its_job_and_takes_more_days(tmp_path):
    path, night = shutil.copy(STORED[1], tmp_path), draw_day(10)
    healthy = kxray.check(night, baseline=path)
    assert healthy.status == "pass"
    assert (
        healthy.expected["auc"].low
        < roc_auc_score(night.late, night.risk)
        < healthy.expected["auc"].high
    )
    damaged = scrambled(night, "depot").assign(value=night.value * 100)
    assert {f.columns for f in kxray.check(damaged, baseline=path).findings} == {
        ("depot",),
        ("value",),
    }
    assert kxray.baseline(night, output=path, update=True).feed.periods == 11


def test_a_stored_feed_with_rules_and_a_key_still_does_its_job(tmp_path):
    shutil.copy(STORED[2].with_name("meters.csv"), tmp_path)
    path, table = shutil.copy(STORED[2], tmp_path), meters(16)
    damaged = table.copy()
    damaged.loc[1, "reading"] -= 30
    damaged.loc[2, "load"], damaged.loc[3, "meter"] = None, "M999"
    findings = kxray.check(damaged, baseline=path).findings
    assert {finding.code: finding.rows for finding in findings if finding.rows} == {
        "changed_key": (2,),
        "broken_rule": (3,),
        "unknown_reference": (4,),
    }
    assert "missing_keys" in {finding.code for finding in findings}
    assert kxray.check(table, baseline=path, accept=True).accepted


def test_a_stored_baseline_still_does_its_job(tmp_path):
    path, night = STORED[0], shop(7, 3000)
    damaged = scrambled(night, "plan").assign(price=night.price * 100)
    named = {finding.columns for finding in kxray.check(damaged, baseline=path, jobs=1).findings}
    assert {("plan",), ("price",)} <= named
    # The joint information is the one figure in it that depends on the learners of its day.
    healthy = kxray.check(night, baseline=without_joint(path, tmp_path / "old.json"), jobs=1)
    assert (healthy.status, healthy.information) == ("pass", None)
    assert "estimator_changed" in {warning.code for warning in healthy.warnings}


def test_the_file_is_small_and_holds_no_rows(base):
    text = base.read_text("utf-8")
    assert len(text) < 10_000
    assert not any(f'"{name}"' in text for name in FIRST.id)
    numbers = {float(number) for number in re.findall(r"-?\d+\.\d+", text)}
    assert numbers.isdisjoint(FIRST[["price", "height", "left"]].to_numpy().ravel())


def test_the_stored_counts_are_those_of_the_table(base):
    stored = json.loads(base.read_text("utf-8"))
    columns = {column["name"]: column for column in stored["columns"]}
    edges = [-np.inf, *columns["height"]["edges"], np.inf]
    counts = np.histogram(FIRST.height.dropna(), edges)[0].tolist()
    assert columns["height"]["counts"] == [*counts, 0, FIRST.height.isna().sum()]
    crossed = pd.crosstab(FIRST.plan, FIRST.y).loc[
        columns["plan"]["labels"], stored["target"]["labels"]
    ]
    relation = next(r for r in stored["relations"] if r["columns"] == ["plan"])
    assert relation["counts"] == [*crossed.to_numpy().tolist(), [0, 0]]
    assert (stored["rows"], stored["ignored"]) == (1500, ["city"])


def test_the_manual_describes_every_stored_key():
    manual = (cli.ROOT / "docs" / "baseline-format.md").read_text("utf-8")
    schema = record.Baseline.model_json_schema()
    parts = (schema, *schema["$defs"].values())
    keys = {key for part in parts for key in part.get("properties", ())}
    assert {key for key in keys if f"`{key}`" not in manual} == set()


def test_check_reads_as_the_baseline_did_and_its_exit_status_is_the_verdict(folder, base, made):
    def check(*options):
        done = cli.kxray("check", folder / "night.csv", "--baseline", base, "--json", *options)
        return done.status, done.report["result"]["status"]

    assert check("--max-rows", int(1.5 * made["rows_needed"])) == (0, "pass")
    assert check("--max-rows", made["rows_needed"] // 3) == (4, "undefined")
    assert check("--where", "member == true", "--drop", "member", "--inputs-only") == (0, "pass")
    assert check("--na", "pro", "--na", "unknown", "--inputs-only") == (3, "fail")


def test_a_failure_says_what_is_wrong_on_standard_error(folder, base):
    night = shop(2).drop(columns="price").to_csv(index=False)
    done = cli.kxray("check", "-", "--baseline", base, "-o", folder / "report.xml", stdin=night)
    assert done.status == 3 and "'price' is missing" in done.stderr


def test_a_stored_filter_is_named_when_it_leaves_no_rows_and_can_be_lifted(base):
    later = shop(2).assign(day=pd.Timestamp("2026-01-01"))
    with pytest.raises(kxray.InputError, match=r"baseline supplied .*--where"):
        kxray.check(later, baseline=base)
    assert kxray.check(later, baseline=base, where="", inputs_only=True).status == "pass"


def edited(change):
    def edit(text):
        stored = json.loads(text)
        change(stored)
        return json.dumps(stored)

    return edit


REFUSALS = {
    "newer than this kxray reads": edited(lambda b: b.update(format_version=99, columns="new")),
    "not valid JSON": lambda text: text[:500],
    "not a kxray baseline": lambda text: '{"schema_version": 1}',
    "rows: Field required": edited(lambda b: b.pop("rows")),
    "counts do not match": edited(lambda b: b["target"]["counts"].pop()),
    "unknown column": edited(lambda b: b["relations"][0].update(against="gone")),
    "lacks its relation": edited(lambda b: b.update(relations=[])),
    "setting 'scheduler'": edited(lambda b: b["settings"].update(scheduler="")),
    "--seed must be": edited(lambda b: b["settings"].update(seed=-1)),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_an_unusable_baseline_is_refused_with_the_cause(folder, base, tmp_path, cause):
    (tmp_path / "bad.json").write_text(REFUSALS[cause](base.read_text("utf-8")), "utf-8")
    done = cli.kxray("check", folder / "night.csv", "--baseline", tmp_path / "bad.json")
    assert done.status == 2 and cause in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"baseline": "absent.json"}, "There is no baseline"),
        ({"target": "plan"}, "is for the target 'y'"),
        ({"drop": "y"}, "--inputs-only"),
        ({"drop": "prise"}, "Did you mean 'price'"),
    ],
)
def test_options_that_do_not_suit_the_baseline_are_refused(base, options, cause):
    with pytest.raises(kxray.InputError, match=cause):
        kxray.check(FIRST, **{"baseline": base} | options)


def test_the_baseline_needs_a_file_of_its_own(folder):
    table = folder / "first.csv"
    before = table.read_bytes()
    assert cli.kxray("baseline", table, "-t", "y", "-o", table).status == 2
    assert table.read_bytes() == before
    assert cli.kxray("baseline", table, "-t", "y", "-o", "-").status == 2


def test_a_baseline_that_could_pass_nothing_says_so():
    result = kxray.baseline(FIRST.head(30), target="y", jobs=1)
    assert result.rows_needed is None
    assert any("exit with 4" in warning.message for warning in result.warnings)
