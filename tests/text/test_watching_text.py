"""Free text in `baseline` and `check`."""

import json

import numpy as np
import pytest

import kxray
from sample_data.make_tickets import ITEMS, TOPICS, draw_tickets


def tickets(rows, seed):
    return draw_tickets(rows, seed)[["message", "price", "refunded"]]


FAULTS = {
    "lost_signal": lambda t: t.message.to_numpy()[::-1],
    "gained_signal": lambda t: t.message + np.where(t.refunded == "yes", " paid", " kept"),
    "emptied_column": lambda t: t.message.where(t.index % 2 == 0),
    "shifted": lambda t: t.message + " sent from my phone" * 5,
    "shifted, cut": lambda t: t.message.str[:80],
}


@pytest.fixture(scope="module", params=["table", "feed"])
def base(request, tmp_path_factory):
    file, history = tmp_path_factory.mktemp("text") / "base.json", tickets(3000, 0)
    if request.param == "feed":
        history = tickets(6000, 0).assign(day=np.arange(6000) // 600)
    kxray.baseline(
        history, target="refunded", period="day" if "day" in history else None, output=file
    )
    return file


def night(base):
    return (
        tickets(600, 1).assign(day=10) if '"feed"' in base.read_text("utf-8") else tickets(1000, 1)
    )


def test_a_healthy_night_passes_and_no_word_is_stored(base):
    assert kxray.check(night(base), baseline=base).status == "pass"
    stored = base.read_text("utf-8")
    assert not [word for word in (*TOPICS, *ITEMS, "hello") if word in stored]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named(base, fault):
    table = night(base)
    first = kxray.check(table.assign(message=FAULTS[fault](table)), baseline=base).findings[0]
    assert (first.code, first.columns) == (fault.split(",")[0], ("message",))


def test_lists_are_not_read_as_text(tmp_path):
    table = tickets(600, 0).assign(message=lambda t: t.message.str.split())
    kxray.baseline(table, target="refunded", output=(file := tmp_path / "base.json"))
    [stored] = (c for c in json.loads(file.read_text("utf-8"))["columns"] if c["name"] == "message")
    assert stored == {"name": "message", "kind": "text", "counts": [600, 0]}


def test_a_baseline_without_bins_of_length_watches_only_for_blanks(tmp_path):
    file, table = tmp_path / "base.json", tickets(600, 1)
    kxray.baseline(tickets(600, 0), target="refunded", drop="message", output=file)
    record = json.loads(file.read_text("utf-8")) | {"format_version": 1, "ignored": []}
    record["columns"].append({"name": "message", "kind": "text", "counts": [600, 0]})
    del record["settings"]["drop"]
    file.write_text(json.dumps(record), "utf-8")
    codes = {
        fault: [
            f.code for f in kxray.check(table.assign(message=damage(table)), baseline=file).findings
        ]
        for fault, damage in FAULTS.items()
    }
    assert codes == {fault: [fault] * (fault == "emptied_column") for fault in FAULTS}
