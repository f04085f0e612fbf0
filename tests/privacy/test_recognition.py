"""Which columns and words look personal. Every value is made up, or a published test number."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import kxray
from kxray.io.personal.columns import looks_personal
from kxray.io.personal.forms import form_spans
from kxray.io.personal.people import personal_spans

UNLISTED = ["Quillon Varrow", "Tessaly Brindlemoor", "Ozrin Fallowick"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("E-Mail Address", ["ab12cd34", "ef56gh78"]),
        ("userPassword", ["letmein", "sesame"]),
        ("api_key", ["abc", "def"]),
        ("access_token", ["a81f0c9e", "77b2d410"]),
        ("acct_no", [101, 102]),
        ("SSN", [987654320, 987654321]),
        ("mobile_number", [2025550101.0, np.nan, 2025550102.0]),
        ("billing_address_line1", ["1 Nowhere", "22 Elsewhere"]),
        ("DateOfBirth", pd.to_datetime(["1970-01-02", "1980-03-04"])),
        ("dob_child1", ["1970-01-02", "1980-03-04"]),
        ("surname", ["Varrow", "Fallowick"]),
        ("Prénom", ["Quillon", "Tessaly"]),
        ("name", UNLISTED),
        ("customer", UNLISTED),
        ("x", ["Nadia Tessaly", "Lars Varrow", "Fallowick, Anna", "Ozrin Brindlemoor"]),
        ("x", [4111111111111111, 378282246310005]),
        ("x", [4111111111111111.0, 5555555555554444.0]),
        ("x", ["4111 1111 1111 1111", "3782-822463-10005"]),
        ("x", ["GB82 WEST 1234 5698 7654 32", "DE89370400440532013000"]),
        ("x", ["+44 20 7946 0000", "202-555-0101", "+12025550102"]),
        ("x", ["2001:db8::7334", "203.0.113.7"]),
        ("x", pd.Categorical([*["NA"] * 500, "jo@example.com", *["NA"] * 500])),
    ],
)
def test_a_column_is_personal_by_its_name_or_its_form(name, values):
    assert looks_personal(name, pa.array(pd.Series(values)))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("email", [0, 1]),
        ("phone", ["yes", "no"]),
        ("phone", ["android", "iphone"]),
        ("email_opens", [10234, 20456]),
        ("password", [0, 2, 4]),
        ("address", ["U", "R"]),
        ("birth", [3.2, 2.9]),
        ("account_balance", [120000, 350000]),
        ("customer_id", [100001, 100002]),
        ("product_name", UNLISTED),
        ("name", ["Random Forest", "Logistic Regression", "Gradient Boosting"]),
        ("name", ["Oslo", "Quito", "New York", "Charlotte"]),
        ("name", ["Blue Widget", "Steel Bottle 2L"]),
        ("race", ["White", "Black", "Asian"]),
        ("x", [4111111111111112, 4111111111111113]),
        ("x", ["1.2.3.4", "2.0.1.7"]),
        ("x", ["12:30:45", "2024-01-31 08:00:00", "+1234567.891"]),
    ],
)
def test_flags_measurements_and_things_are_not_personal(name, values):
    assert not looks_personal(name, pa.array(pd.Series(values)))


@pytest.mark.parametrize("text", ["pinball@0.9", "0.4111111111111111", "GB83WEST12345698765432"])
def test_a_near_miss_has_no_form(text):
    assert not [*form_spans(text)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Refund sent to Quillon Varrow on Monday. Thanks", {"Quillon", "Varrow"}),
        ("spoke with nadia fallowick about it", {"nadia", "fallowick"}),
        ("write to qv@example.com about order 884213 of 2024", {"qv@example.com", "884213"}),
        ("I think the USB cable from New York is broken", set()),
    ],
)
def test_the_personal_words_of_a_text(text, words):
    assert {word for a, b in personal_spans(text) for word in text[a:b].split()} == words


def test_telling_words_are_shown_unless_they_are_names():
    rng = np.random.default_rng(0)
    named, angry = rng.random((2, 600)) < 0.15
    filler = [f"{a}{b}o" for a in "bcdfg" for b in "aeiou"]
    notes = [
        " ".join(rng.choice(filler, 8)) + " via Varrow" * int(n) + " awful" * int(a)
        for n, a in zip(named, angry, strict=True)
    ]
    table = pd.DataFrame({"note": notes, "y": 2 * named + angry + rng.normal(size=600) / 2})
    shown = [
        " ".join(word.text for word in result.words["note"])
        for public in (None, "note")
        for result in [kxray.select(table, target="y", effort="quick", public=public)]
    ]
    assert "awful" in shown[0]
    assert "varrow" not in shown[0]
    assert "varrow" in shown[1]


def test_a_path_through_a_metric_is_no_email_address():
    assert not list(form_spans("metrics.lift@0.1.reached > 2 and realised.pinball@0.95.low < 1"))
    assert list(form_spans("jo.varrow@163.example")) == [(0, 21)]
