import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from kxray.core.errors import InputError
from kxray.resampling.copies import Copies, agreement, find_copies
from kxray.resampling.folds import FoldLayout, FoldMembership
from kxray.resampling.splitter import Splitter, assign_folds


def apart(codes, fold):
    return not set(codes[fold.train]) & set(codes[fold.test])


@settings(max_examples=60)
@given(
    seed=st.integers(0, 999),
    rows=st.integers(150, 600),
    design=st.sets(st.sampled_from(["groups", "times", "copies"])),
    layout=st.sampled_from([FoldLayout(2, 3), FoldLayout(4, 1), FoldLayout(4, 3, 2)]),
)
def test_every_split_outer_or_inner_keeps_its_sides_apart(seed, rows, design, layout):
    rng = np.random.default_rng(seed)
    groups = rng.integers(25, size=rows) if "groups" in design else None
    times = rng.integers(40, size=rows).astype(float) if "times" in design else None
    originals = rng.permutation(rows) // 2 if "copies" in design else np.arange(rows)
    copies = Copies(originals, rows // 2) if "copies" in design else None
    splitter = Splitter.of(rng.normal(size=rows)[originals], groups, times, copies)
    blocks = splitter.blocks(layout, rng)
    for block in blocks:
        for fold in block.folds:
            assert set(block.tuning_rows) | set(block.inner(fold)) <= set(fold.train)
            assert not set(block.inner(fold)) & set(block.tuning.train)
        for fold in (block.tuning, *block.folds):
            assert apart(originals, fold)
            assert groups is None or apart(groups, fold)
            if times is not None and len(fold.train) and len(fold.test):
                assert times[fold.train].max() < times[fold.test].min()
    tested = np.bincount(np.concatenate([block.test for block in blocks]), minlength=rows)
    if times is None:
        assert (tested == layout.repeats).all()
    else:
        assert tested.max() == 1 and tested.mean() == approx(0.6, abs=0.06)


@given(seed=st.integers(0, 999), count=st.integers(2, 12), rare=st.integers(12, 50))
def test_each_fold_gets_its_share_of_a_rare_class(seed, count, rare):
    is_rare = np.arange(600) < rare
    folds = assign_folds(is_rare, count, np.random.default_rng(seed))
    assert np.ptp(np.bincount(folds)) <= 1
    assert np.abs(np.bincount(folds[is_rare], minlength=count) - rare / count).max() < 2


def test_entities_that_come_back_with_other_targets_keep_their_history():
    rng = np.random.default_rng(0)
    shop, times = np.tile(np.arange(60), 20), np.repeat(np.arange(20.0), 60)
    sales = rng.normal(size=60)[shop] + rng.normal(size=1200)
    copies = find_copies(rng.normal(size=(60, 3))[shop], sales)
    (first, *_) = Splitter.of(sales, None, times, copies).folds(0, rng)
    assert len(first.train) == np.sum(times < times[first.test].min())


def test_later_rows_that_only_repeat_earlier_ones_are_refused():
    originals = np.tile(np.arange(40), 20)
    splitter = Splitter.of(originals / 7, None, np.arange(800.0), Copies(originals, 760))
    with pytest.raises(InputError, match="Remove the copies"):
        splitter.folds(0, np.random.default_rng(0))


def test_agreement_is_cohens_kappa():
    rng = np.random.default_rng(0)
    first = rng.integers(2, size=20_000)
    second = np.where(rng.random(20_000) < 0.1, 1 - first, first)
    assert agreement(np.tile(np.arange(20_000), 2), np.r_[first, second]) == approx(0.8, abs=0.01)


def test_cross_fitted_sums_are_those_of_each_folds_training_rows():
    rng = np.random.default_rng(0)
    cells, weights = rng.integers(5, size=300), rng.random(300)
    folds = Splitter.of(weights, times=rng.random(300)).folds(0, rng)
    direct = [np.bincount(cells[fold.train], weights[fold.train]) for fold in folds]
    found = FoldMembership.of(folds, np.arange(300)).in_training(cells, 5, weights)
    assert found == approx(np.array(direct))


@pytest.mark.parametrize("times", [None, np.arange(8.0)])
def test_rows_of_one_group_still_leave_some_to_learn_from(times):
    splitter = Splitter(np.zeros(8), np.zeros(8, int), times=times)
    for seed in range(10):
        split = splitter.holdout(np.arange(8), 0.5, np.random.default_rng(seed))
        assert len(split.train) and not len(split.test)
