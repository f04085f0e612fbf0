"""Personal values are planted in a table, and no command shows one. Every value is made up."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest

import kxray
from tests.support.cli import kxray as run

ROWS = 400
ENDINGS = ("txt", "json", "md", "csv", "html", "xml")
AGENTS = np.array(["Quillon O'Varrow", "Tessaly Brindlemoor", "Ozrin Fallowick"])
CARDS = np.array([4111111111111111, 5555555555554444, 4012888888881881, 378282246310005])
PLANTED = re.compile(
    r"quillon|varrow|tessaly|brindlemoor|ozrin|fallowick|example\.com|wombat|zeddicus|marrowby|"
    r"(?<![\d.])(4\W?1111|5\W?5555|4\W?0128|3\W?78282)\d"
    r"|555-01|19[5-8]\d-\d\d-\d\d|203\.0\.113|987-65",
    re.IGNORECASE,
)


def people(seed=0):
    rng, row = np.random.default_rng(seed), np.arange(ROWS)
    agent, x, is_named = row % 3, rng.normal(size=ROWS), rng.random(ROWS) < 0.2
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(14_000, size=ROWS), "D")
    y = 1 * (is_named | (x + rng.normal(size=ROWS) / 2 > 0.7))
    p = np.clip(0.1 + 0.8 * y + rng.normal(size=ROWS) / 20, 0.01, 0.99)
    words = ["late", "parcel", "refund", "broken", "thanks", "again", "order", "wrong", "size"]
    notes = [" ".join(rng.choice(words, 8)) + " for Zeddicus Marrowby" * int(n) for n in is_named]
    return pd.DataFrame({
        "who": [f"user{i % 80}@example.com" for i in row],
        "password": [f"wombat-{7919 * row:o}" for row in range(ROWS)],
        "agent_name": AGENTS[agent],
        "paid_with": CARDS[rng.integers(4, size=ROWS)],
        "c1": [f"(202) 555-01{i % 100:02}" for i in row],
        "c2": [f"203.0.113.{i % 7}" for i in row],
        "c3": [f"987-65-432{i % 10}" for i in row],
        "dob": born, "note": notes, "x": x, "y": y, "p": p,
        "bad_for_one": np.where(agent == 0, 1 - p, p),
        "bad_for_old": np.where(born.year < 1962, 1 - p, p),
        "guess": AGENTS[np.where(rng.random(ROWS) < 0.8, agent, 0)],
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(row // 3, "D"),
    })  # fmt: skip


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (table := people()).to_csv("t.csv", index=False)
    for label in AGENTS:
        table[f"p_{label}"] = np.where(table.guess == label, 0.8, 0.1)
    table.drop(columns="guess").to_csv("proba.csv", index=False)
    pd.DataFrame({"password": table.password[5:], "z": 1}).to_csv("keys.csv", index=False)
    pd.DataFrame({"password": ["wombatA", "wombatB"], "z": 1}).to_csv("other.csv", index=False)
    later = (
        people(1)
        .replace({AGENTS[0]: "Ozrin Marrowby"})
        .assign(paid_with=CARDS[0], c2="203.0.113.9")
    )
    later.to_csv("later.csv", index=False)
    stray = table.p.astype(object).mask(table.index == 7, "stray.cell@example.com")
    table.assign(p=stray)[["y", "p"]].to_csv("stray.csv", index=False)
    lines = table[["password", "x"]].to_csv(index=False).splitlines()
    (tmp_path / "ragged.csv").write_text("\n".join([*lines[:200], "wombat2,1,2,3", *lines[200:]]))
    scores = {"agent_name": np.tile(AGENTS, 8), "dataset": np.repeat([*"abcdefgh"], 3)}
    pd.DataFrame(scores | {"score": np.linspace(0, 1, 24)}).to_csv("scores.csv", index=False)
    return tmp_path


def shown_by(command, folder):
    """The exit status, and everything that the command writes in every format."""
    outputs = [] if " -o " in command else [folder / f"report.{ending}" for ending in ENDINGS]
    done = run(*shlex.split(command), *(word for path in outputs for word in ("-o", path)))
    written = (path.read_text("utf-8") for path in outputs if path.exists())
    return done.status, "\n".join([done.stdout, done.stderr, *written])


QUICK = "--effort quick --jobs 1"


@pytest.mark.parametrize(
    ("status", "command"),
    [
        (0, "inspect t.csv -t agent_name --drop guess"),
        (0, "inspect t.csv --where \"password != 'wombat0' and dob > '1950-02-03' and x > -9\""),
        (0, "inspect t.csv --join keys.csv --on password"),
        (0, "inspect t.csv --target-where \"agent_name == 'Ozrin Fallowick'\" --features x"),
        (0, f"achievable t.csv -t y --features note,x {QUICK}"),
        (0, f"achievable t.csv -t x --time day --series agent_name --horizon 1 --drop '*' {QUICK}"),
        (0, f"select t.csv -t y --features note,x {QUICK}"),
        (0, f"explain t.csv -p p --features note {QUICK}"),
        (0, f"suboptimality t.csv -t y -p bad_for_one --features agent_name,p --trust p {QUICK}"),
        (0, f"report t.csv -t y -p p --by c2 --features note,x {QUICK}"),
        (0, "labels t.csv -t y -p bad_for_one --drop p,bad_for_old"),
        (0, "labels proba.csv -t agent_name --proba 'p_*'"),
        (0, f"crossval t.csv -t y --features x --where 'paid_with != 4111111111111111' {QUICK}"),
        (0, "bias t.csv -p p -t y --by agent_name,paid_with --intersect --features x"),
        (0, "bias t.csv -p p --by agent_name --reference 'ozrin fallowick' --features x"),
        (3, "evaluate t.csv -t agent_name -p guess --require 'classes[*].recall > 0.99'"),
        (0, "evaluate proba.csv -t agent_name --proba 'p_*'"),
        (0, "compare t.csv -t y -p p -p bad_for_one -p bad_for_old --features agent_name,dob"),
        (0, "rank scores.csv --model agent_name --dataset dataset"),
        (2, "evaluate stray.csv -t y -p p"),
        (2, "evaluate t.csv -t agent_name -p guess --require 'classes.z.recall > 0'"),
        (2, "evaluate t.csv -t agent_name -p guess --positive nobody"),
        (2, "achievable t.csv -t y --time password"),
        (2, "inspect t.csv --join other.csv --on password"),
        (2, "inspect t.csv --join t.csv --on agent_name"),
        (2, "inspect ragged.csv"),
    ],
)  # fmt: skip
def test_no_command_shows_a_planted_value(folder, status, command):
    found, shown = shown_by(command, folder)
    assert (found, PLANTED.findall(shown)) == (status, [])
    assert "<masked 1>" in shown
    assert "--public" in shown


def test_check_shows_no_value_of_the_table_or_of_its_baseline(folder):
    status, shown = shown_by("baseline t.csv -o base.json --drop guess", folder)
    assert (status, PLANTED.findall(shown + (folder / "base.json").read_text())) == (0, [])
    shown_by("baseline t.csv -o base.json --drop guess --public '*'", folder)
    status, shown = shown_by("check later.csv --baseline base.json", folder)
    assert (status, PLANTED.findall(shown)) == (3, [])
    assert PLANTED.search(shown_by("check later.csv --baseline base.json --public '*'", folder)[1])


def test_a_history_has_no_cell_and_a_batch_takes_both_options(folder):
    pd.DataFrame({"y": [0, 1] * 50, "p": [0.5] * 99 + ["blue"]}).to_csv("word.csv", index=False)
    jobs = [
        'command="evaluate"\nfiles=["stray.csv", "word.csv"]\ntarget="y"\nprediction="p"',
        'command="rank"\nfiles=["scores.csv"]\nmodel="agent_name"\ndataset="dataset"',
        'command="inspect"\nfiles=["word.csv"]\nprivate="y"\npublic="p"',
    ]
    (folder / "b.toml").write_text(
        "".join(f'[[job]]\nname="{n}"\n{j}\n' for n, j in zip("abc", jobs, strict=True))
    )
    status, shown = shown_by("batch b.toml --history h.jsonl", folder)
    history = (folder / "h.jsonl").read_text()
    assert (status, PLANTED.findall(shown + history)) == (2, [])
    assert "blue" in shown
    assert not re.search("blue|masked", history)
    assert "'p'" in json.loads(history.splitlines()[1])["error"]


def test_figures_are_the_same_and_masked_groups_stay_apart():
    options = {"prediction": "p", "by": "agent_name", "features": "x", "reference": AGENTS[1]}
    masked, real = (kxray.bias(people(), **options, public=p) for p in (None, "agent_name"))
    groups = [result.attributes["agent_name"].groups for result in (masked, real)]
    assert [*groups[0].values()] == [*groups[1].values()]
    assert not PLANTED.search(f"{masked!r} {masked} {masked.attributes} {masked.to_frame()}")
    assert [w.columns for w in masked.warnings if w.code == "personal"] == [("agent_name",)]
    assert "personal" not in [w.code for w in real.warnings]


def test_a_requirement_names_a_class_by_its_real_value(folder):
    rule = 'classes["Ozrin Fallowick"].recall > 0.5'
    command = f"evaluate t.csv -t agent_name -p guess --require '{rule}'"
    status, shown = shown_by(command, folder)
    assert (status, PLANTED.findall(shown)) == (0, [])
    assert shown_by(f"{command} --fail-on personal", folder)[0] == 3


def test_rows_that_were_asked_for_keep_their_values(folder):
    options = {"target": "agent_name", "features": "guess", "effort": "quick"}
    result = kxray.achievable(people(), **options, save_predictions="saved.csv")
    assert (
        {*result.predictions["prediction"]} == {*pd.read_csv("saved.csv").prediction} == {*AGENTS}
    )
    assert (
        run(
            "evaluate", "proba.csv", "-t", "agent_name", "--proba", "p_*", "--decisions", "d.csv"
        ).status
        == 0
    )
    assert AGENTS[1] in (folder / "d.csv").read_text()
    assert "@example.com" in run("scenario", "t.csv").stdout


def test_nothing_is_said_where_nothing_would_have_been_shown():
    assert "personal" not in [
        w.code for w in kxray.evaluate(people(), target="y", prediction="p").warnings
    ]


def test_a_surname_masks_neither_another_columns_label_nor_a_word_of_the_report():
    surnames = ["White", "Black", "left", "auc", "mae", "random", "report", "select", "input", "1"]
    table = people()[["x", "y", "p"]].assign(last_name=surnames * 40, race=["White", "Black"] * 200)
    result = kxray.report(table, target="y", prediction="p", by="race", effort="quick")
    assert "masked" not in json.dumps(result.to_dict())


def test_private_masks_any_column_and_a_mistyped_one_is_refused():
    table = pd.DataFrame(
        {"ill": ["yes", "no"] * 50, "paid": ["no", "yes"] * 50, "pay": range(900, 1000)}
    )
    examples = kxray.inspect(table, private="ill,pay").examples
    assert all(e.startswith("<masked") for e in (*examples["ill"], *examples["pay"]))
    assert {*examples["paid"]} == {"yes", "no"}
    assert kxray.inspect(table, private="*", public="paid").examples["paid"] == examples["paid"]
    with pytest.raises(kxray.InputError, match=r"--private: there is no column 'il'"):
        kxray.inspect(table, private="il")


def test_a_skipped_title_is_shown_if_no_column_turns_out_to_be_personal(tmp_path):
    rows = "".join(f"C{row},{row % 7},{row % 3}\n" for row in range(40))
    (path := tmp_path / "titled.csv").write_text(f"Quarterly export\ncustomer_id,a,b\n{rows}")
    assert any("Quarterly export" in notice.message for notice in kxray.inspect(path).warnings)
