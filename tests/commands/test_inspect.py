import pandas as pd
import pytest

from tests.support.cli import CHURN, kxray
from tests.support.tables import saved


def words(done):
    return " ".join(done.stdout.split())


def test_counts_agree_with_pandas():
    table, report = pd.read_csv(CHURN), kxray("inspect", CHURN, "--json").report
    assert report["input"]["rows"] == len(table)
    assert [(c["name"], c["missing"], c["distinct"]) for c in report["input"]["columns"]] == [
        (name, column.isna().sum(), column.nunique()) for name, column in table.items()
    ]


def test_each_column_takes_one_line_of_a_narrow_terminal():
    lines = kxray("inspect", CHURN, "-t", "churn").stdout.splitlines()
    first = next(at for at, line in enumerate(lines) if line.startswith("customer_id"))
    names = list(pd.read_csv(CHURN, nrows=0))
    assert [line.split()[0] for line in lines[first : first + len(names)]] == names
    assert max(map(len, lines)) <= 80


def test_every_decision_is_shown(tmp_path):
    text = "Übersicht\nprice;day\n1,5 €;25/12/2024\n2,5 €;01/02/2024\n"
    shown = words(kxray("inspect", saved(tmp_path, text, encoding="cp1252")))
    for decision in ("cp1252", "semicolon", "line 2", "Decimal commas", "Currency", "day first"):
        assert decision in shown


def test_a_doubt_is_a_finding_here_and_a_refusal_elsewhere(tmp_path):
    path = saved(tmp_path, "x,y\n" + "".join(f"{n / 4},{n % 2}\n" for n in range(30)) + "tall,1\n")
    done = kxray("inspect", path, "--json")
    assert (done.status, done.report["result"]["unsettled"]) == (0, ["x"])
    assert kxray("achievable", path, "-t", "y").status == 2


def test_a_leak_leads_the_report_and_can_fail_a_requirement(tmp_path):
    table = pd.read_csv(CHURN).assign(left=lambda table: table.churn == "yes")
    path = saved(tmp_path, table.to_csv(index=False))
    done = kxray("inspect", path, "-t", "churn", "--require", "leaks == 0")
    assert "It may leak through 'left'," in words(done) and done.status == 3


def test_the_strongest_inputs_are_pointed_out():
    strongest = kxray("inspect", CHURN, "-t", "churn", "--json").report["result"]["strongest"]
    assert set(strongest[:2]) == {"model_linear", "model_trees"}


@pytest.mark.parametrize("text", [
    "x,y\n1,2\n",
    "y\n" + "1\n2\n" * 20,
    "x,y\n" + "1,5\n2,5\n" * 20,
    "x,y\n" + ",a\n,b\n" * 20,
], ids=["one row", "no input", "constant target", "blank input"])  # fmt: skip
def test_no_all_clear_is_given_where_the_guards_could_not_run(tmp_path, text):
    done = kxray("inspect", saved(tmp_path, text), "-t", "y")
    assert done.status == 0 and "to leak the target" not in words(done)
    assert "(few_rows)" in done.stdout or "(unusable)" in done.stdout


@pytest.mark.parametrize("code", ["duplicate_rows", "repeated_text", "rare_class", "few_rows"])
def test_a_warning_that_needs_a_target_is_undefined_without_one(tmp_path, code):
    done = kxray("inspect", saved(tmp_path, "x,y\n" + "1.5,a\n2.5,b\n" * 20), "--fail-on", code)
    assert done.status == 4 and "there is no target" in words(done)
