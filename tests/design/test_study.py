"""A study keeps one fit for each design, which is how the sections of a report share theirs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from kxray.commands.achievable.options import AchievableOptions
from kxray.study.loading import read_for_study, study_of


@pytest.fixture(scope="module")
def study():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "b", "y"])
    return study_of(read_for_study(table, AchievableOptions(target="y", effort="quick")))


def test_an_equal_design_is_not_fitted_again(study):
    main = study.designs.main
    assert study.assess(replace(main)) is study.assess(main)
    assert study.assess(main.without(("a",))) is not study.assess(main)


def test_designs_with_the_same_split_hold_out_the_same_rows(study):
    whole, part = study.problem(), study.problem(study.designs.main.without(("a",)))
    assert part.inputs.names == ("b",)
    assert np.array_equal(whole.order, part.order)
    assert np.array_equal(whole.fold_numbers, part.fold_numbers)
