"""--rule, --key and --references, with and without a baseline."""

import json
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

import kxray
from kxray.io.formats import reader
from tests.support import cli
from tests.support.deliveries import history, parcels, recorded, warnings_of


def labelled(day):
    return parcels(day).assign(label=[f"P{day}-{at}" for at in range(200)])


def rows_by_code(table, **options):
    return {finding.code: finding.rows for finding in kxray.check(table, **options).findings}


@pytest.fixture
def hubs(tmp_path):
    (tmp_path / "lists").mkdir()
    path = tmp_path / "lists" / "hubs.csv"
    path.write_text("hub_code,manager\neast,secret one\nwest,secret two\nport,secret three\n")
    return path


def test_every_row_is_judged_in_a_sampled_table_of_many_batches(hubs, monkeypatch):
    monkeypatch.setattr(reader, "BATCH_CELLS", 120)
    table = labelled(0)
    table.loc[150:, "fee"] = 1e6
    table.loc[[2, 199], "label"], table.loc[120, "hub"] = "twin", "moon"
    rules = {"rule": "fee <= grams", "key": "label", "references": f"hub={hubs}:hub_code"}
    assert rows_by_code(table, max_rows=10, tolerance=1, **rules) == {
        "broken_rule": tuple(range(151, 171)),
        "duplicate_key": (3, 200),
        "unknown_reference": (121,),
    }
    assert rows_by_code(table, where="hub == 'moon'", **rules) == {"unknown_reference": (121,)}
    assert kxray.check(labelled(1).head(2), **rules).status == "pass"


def test_a_blank_breaks_a_comparison_and_a_key_but_no_reference(hubs):
    table = pd.DataFrame({"a": [1, None, 3, None], "hub": ["east", "east", None, None]})
    assert rows_by_code(table, rule="a > 0") == {"broken_rule": (2, 4)}
    assert rows_by_code(table, rule="a is null or a > 0") == {}
    assert rows_by_code(table, key="a,hub") == {"duplicate_key": (4,)}
    assert rows_by_code(table, references=f"hub={hubs}:hub_code") == {}


def test_keys_compare_as_in_a_join(tmp_path):
    pd.DataFrame({"id": [7, 8]}).to_parquet(tmp_path / "ids.parquet")
    (tmp_path / "t.csv").write_text("id,x\n7,a\n7.0,b\n007,c\n 8,d\n")
    found = rows_by_code(tmp_path / "t.csv", key="id", references=f"id={tmp_path}/ids.parquet:id")
    assert found == {"duplicate_key": (1, 2), "unknown_reference": (3,)}


def test_a_rule_that_cannot_be_applied_is_a_finding():
    table = parcels(0).astype({"fee": str})
    table.loc[6, "fee"], table.loc[8, "fee"] = "free", "99999"
    assert rows_by_code(table, rule="fee <= grams") == {"broken_rule": (7, 9)}
    assert rows_by_code(table, rule="hub > 3") == {"broken_rule": ()}
    findings = kxray.check(table, rule="0 < tax", key="id").findings
    assert {(f.code, *f.columns) for f in findings} == {
        ("missing_column", "tax"),
        ("missing_column", "id"),
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "needs --baseline"),
        ({"key": "hub", "accept": True}, "--accept needs"),
        ({"rule": "fee <"}, "cannot be understood"),
        ({"references": "hub=hubs.csv"}, "COL=FILE:COL"),
    ],
)
def test_mistaken_options_are_refused(options, cause):
    with pytest.raises(kxray.InputError, match=cause):
        kxray.check(parcels(0), **options)


def test_stored_rules_move_with_their_folder_and_can_be_changed(tmp_path, hubs):
    first = history(draw=labelled).assign(via="depot")
    first.loc[3, "fee"] = -1
    rules = {"rule": ["hub != via", "fee > 0"], "references": f"hub={hubs}:hub_code"}
    made = kxray.baseline(first, period="sent", output=hubs.parent / "b.json", drop="via", **rules)
    assert "(row 4)" in warnings_of(made)
    base = shutil.move(hubs.parent, tmp_path / "moved") / "b.json"
    table = labelled(8)
    table.loc[1, "hub"] = "moon"
    assert rows_by_code(table, baseline=base, key="sent") == {
        "missing_column": None,
        "duplicate_key": tuple(range(1, 21)),
        "unknown_reference": (2,),
    }
    kxray.baseline(labelled(8), update=True, output=base, rule=["", "grams > 0"], key="label")
    stored = json.loads(base.read_text())["rules"]
    assert [rule["text"] for rule in stored["expressions"]] == ["grams > 0"]
    assert (stored["key"], stored["references"][0]["file"]) == (["label"], "hubs.csv")


def test_a_baseline_can_neither_fetch_nor_quote_a_file_and_guards_its_own(tmp_path, hubs):
    base = recorded(tmp_path, references=f"hub={hubs}:hub_code")
    parcels(8).to_csv(night := tmp_path / "night.csv", index=False)
    done = cli.kxray("check", night, "--baseline", base, "-o", hubs)
    assert done.status == 2 and "is an input" in done.stderr
    text = base.read_text()
    base.write_text(text.replace('"hub_code"', '"absent"'))
    done = cli.kxray("check", night, "--baseline", base)
    assert done.status == 2 and "manager" not in done.stderr and "secret" not in done.stderr
    for file in (hubs.as_posix(), "scheme://place/hubs.csv"):
        base.write_text(text.replace("lists/hubs.csv", file))
        with pytest.raises(kxray.InputError, match="not a relative path"):
            kxray.check(night, baseline=base)


def test_a_batch_finds_a_reference_beside_its_config(tmp_path, hubs):
    parcels(0).assign(hub="moon").to_csv(tmp_path / "t.csv", index=False)
    (config := tmp_path / "jobs.toml").write_text(
        '[[job]]\ncommand = "check"\nfiles = ["t.csv"]\nreferences = "hub=lists/hubs.csv:hub_code"'
    )
    assert cli.kxray("batch", config).status == 3
    assert cli.kxray("batch", config, "-o", hubs).status == 2


def test_personal_values_are_neither_quoted_nor_stored(tmp_path, hubs):
    table = parcels(0).assign(who=[f"client {at % 199}x" for at in range(200)])
    rules = {"key": "who", "references": f"who={hubs}:hub_code"}
    result = kxray.check(table.iloc[::-1], private="who", max_rows=5, **rules)
    assert len(result.findings) == 2 and "client" not in json.dumps(result.to_dict())
    with pytest.raises(kxray.InputError, match="may be personal"):
        kxray.baseline(table, rule="hub != 'kim@example.org'", output=tmp_path / "b.json")


def test_suggested_rules_survive_a_shell_and_hold():
    table = labelled(0).assign(net=lambda t: t.grams - np.arange(200) % 9)
    table = table.replace({"hub": {"port": "o'port"}}).rename(columns={"net": "net $(g)"})
    options = kxray.baseline(table).suggested_rules
    words = shlex.split(" ".join(options))
    assert words[:4] == ["--key", "label", "--rule", "`net $(g)` <= grams"]
    assert """hub in ("east", "o'port", "west")""" in words
    assert cli.kxray("check", "-", *words, stdin=table.to_csv(index=False)).status == 0


@pytest.mark.parametrize("rule", ["hub != hbu", "fee > 0 and hub not in (grams)", "hub != Grams"])
def test_an_unquoted_word_that_is_no_column_is_refused(rule):
    for command in (kxray.check, kxray.baseline):
        with pytest.raises(kxray.InputError, match="put it in quotes"):
            command(parcels(0), rule=rule)


def test_numbers_dates_and_truth_values_need_no_quotes():
    rule = "sent > 2023-04-30 and fee > -1e3 and paid == true and hub != 'moon'"
    assert rows_by_code(parcels(0).assign(paid=True), rule=rule) == {}


def test_row_numbers_are_not_masked_as_a_private_column_s_values():
    table = pd.DataFrame({"age": np.arange(1, 41)})
    (finding,) = kxray.check(table, rule="age > 50", private="age").findings
    assert "(rows 1, 2, 3, 4, 5, ...)" in finding.message
