import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.multitest import multipletests

from kxray import InputError, rank
from tests.support.cli import kxray
from tests.support.rival_models import score_table

WIDE = score_table(0, 12, "abc").eval("a = a + 0.05")
LONG = WIDE.melt("dataset", var_name="model", value_name="score")
FOLDS = pd.concat(
    WIDE.assign(fold=fold, b=WIDE.b + shift) for fold, shift in enumerate([0.1, -0.1])
)


def figures(table, **options):
    found = rank(table, **options)
    return [*found.average_ranks.values(), *(pair.p_holm for pair in found.pairs)]


def printed(table):
    return kxray("rank", "-", stdin=table.to_csv(index=False)).stdout


def test_ranks_and_holm_agree_with_scipy_and_statsmodels():
    found = rank(WIDE)
    p_values = [stats.wilcoxon(WIDE[pair.a], WIDE[pair.b]).pvalue for pair in found.pairs]
    expected = stats.rankdata(-WIDE[["a", "b", "c"]], axis=1).mean(axis=0)
    assert list(found.average_ranks.values()) == approx(expected)
    assert [p.p_holm for p in found.pairs] == approx(multipletests(p_values, method="holm")[1])
    assert found.pairs[0].sign.wins == (WIDE.a > WIDE.b).sum()


@pytest.mark.parametrize("seed", range(3))
def test_swapping_the_models_mirrors_every_result(seed):
    table = score_table(seed, 8, "abc", decimals=2)
    forth, back = rank(table), rank(table[["dataset", "c", "b", "a"]][::-1])
    assert (forth.average_ranks, forth.friedman) == (back.average_ranks, back.friedman)
    for one, other in zip(forth.pairs, back.pairs[::-1], strict=True):
        assert (one.a, one.sign.wins, one.wilcoxon.r_plus, one.p_holm, one.p_nemenyi) == (
            (other.b, other.sign.losses, other.wilcoxon.r_minus, other.p_holm, other.p_nemenyi)
        )


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (LONG, {}),
        (LONG[["model", "score", "dataset"]], {}),
        (LONG.assign(model=LONG.model.map(ord)), {}),
        (LONG.assign(seconds=range(36)), {"score": "score"}),
        (LONG.assign(seconds=range(36)), {"drop": "seconds"}),
        (LONG.set_axis(["x", "y", "z"], axis=1)[["y", "x", "z"]], {"dataset": "x"}),
        (pd.concat([LONG, LONG[:12].assign(model="d")]), {"drop": "d"}),
        (WIDE.set_index("dataset").T.reset_index(names="model"), {}),
        (WIDE.assign(dataset=range(12)), {}),
        (WIDE.rename(columns={"a": "model", "b": "score"}), {}),
        (WIDE.assign(kind=["small", "large"] * 6), {"drop": "kind"}),
        ((1 - WIDE.set_index("dataset")).reset_index(), {"lower_is_better": True}),
    ],
)
def test_every_layout_gives_the_same_answer(table, options):
    assert figures(table, **options) == approx(figures(WIDE))


@pytest.mark.parametrize(
    ("table", "code"),
    [
        (FOLDS, "repeated_scores"),
        (FOLDS.melt(["dataset", "fold"], var_name="model"), "repeated_scores"),
        (pd.concat([WIDE, WIDE[:1].assign(dataset="Average")]), "summary_row"),
        (WIDE.assign(average=WIDE.a), "summary_row"),
        (WIDE.assign(dataset=[81, 75, *range(60, 70)]), "ambiguous"),
    ],
)
def test_what_is_averaged_or_left_out_is_reported(table, code):
    assert figures(table) == approx(figures(WIDE))
    assert code in [notice.code for notice in rank(table).warnings]


def test_a_file_saved_with_its_row_index_gives_the_same_answer(tmp_path):
    for table in (WIDE, LONG):
        table.to_csv(tmp_path / "scores.csv")
        assert figures(tmp_path / "scores.csv") == approx(figures(WIDE))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (WIDE.assign(b=WIDE.b.where(WIDE.index != 3)), "no score for 'b' on 'set_3'"),
        (WIDE.assign(b=WIDE.b.astype(str).where(WIDE.index != 3, "NA")), "'b' on 'set_3'"),
        (LONG.drop(index=15), "no score for 'b' on 'set_3'"),
        (WIDE.assign(b=WIDE.b.astype(str).where(WIDE.index != 3, "timeout")), "'timeout'"),
        (WIDE.assign(b=WIDE.b.where(WIDE.index != 3, np.inf)), "not a score"),
        (WIDE[["a", "b", "c"]], "must name the data sets"),
        (WIDE[["dataset", "a"]], "from 2 to 200 models"),
        (WIDE[["dataset"]], "only 'dataset'"),
        (WIDE[:1], "two data sets or more"),
        (LONG.assign(seconds=range(36)), "--score"),
    ],
)
def test_refusals(table, message):
    with pytest.raises(InputError, match=message):
        rank(table)


def test_all_ties():
    table = WIDE.assign(a=0.5, b=0.5, c=0.5)
    found = rank(table)
    assert (found.friedman.chi2, found.friedman.p_value) == (0, 1)
    assert {(p.sign.p_value, p.p_holm, p.p_nemenyi) for p in found.pairs} == {(1, 1, 1)}
    assert printed(table).startswith("The models have the same average rank")


def test_one_order_on_every_data_set():
    found = rank(WIDE[:4].assign(a=0.9, b=0.8, c=0.7))
    assert found.friedman.f is None
    assert found.friedman.p_value == approx(6 / 6**4)
    assert "at least 7" in found.warnings[0].message


def test_the_diagram_joins_only_models_that_cannot_be_told_apart():
    diagram = printed(WIDE).split("Critical-difference diagram")[1].splitlines()[3:6]
    assert {line[0]: "|" in line for line in diagram} == {"a": False, "b": True, "c": True}
