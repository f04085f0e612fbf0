import io
import re
from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import log_loss

from sample_data import (
    make_churn,
    make_nights,
    make_orders,
    make_parts,
    make_sales,
    make_shop,
    make_tickets,
)

FOLDER = Path(make_churn.__file__).parent


@pytest.fixture(scope="module")
def committed():
    return pd.read_csv(FOLDER / "churn.csv")


def test_the_script_reproduces_the_inputs_and_the_target(committed):
    drawn = make_churn.draw_customers(make_churn.TABLE_SEED, make_churn.ROWS)
    written = pd.read_csv(io.StringIO(drawn.to_csv(index=False)))
    pd.testing.assert_frame_equal(written, committed.drop(columns=["model_linear", "model_trees"]))


def test_the_script_reproduces_the_other_tables():
    for name, table in (
        make_nights.nights()
        | make_orders.tables()
        | make_parts.tables()
        | make_sales.tables()
        | make_tickets.tables()
        | make_shop.tables()
    ).items():
        assert table.to_csv(index=False, lineterminator="\n") == (FOLDER / name).read_text("utf-8")


def test_the_readme_describes_every_table():
    readme = (FOLDER / "README.md").read_text("utf-8")
    files = [*FOLDER.rglob("*.csv"), *FOLDER.glob("*.toml")]
    assert [file.name for file in files if file.name not in readme] == []


def test_the_readme_states_the_true_ceiling():
    rows = re.findall(r"\| `(\w+)` \| (0\.\d+) \|", (FOLDER / "README.md").read_text("utf-8"))
    stated = {name: float(figure) for name, figure in rows}
    assert stated == pytest.approx(make_churn.true_ceiling(200_000), abs=0.003)


def test_the_true_law_beats_the_trees_which_beat_the_linear_model(committed):
    churned = committed["churn"] == "yes"
    law = log_loss(churned, make_churn.chance_of_churn(committed))
    trees, linear = (log_loss(churned, committed[name]) for name in ("model_trees", "model_linear"))
    assert law < trees < linear - 0.03
