"""Finds a column that predicts the drift in a numeric target's level, under a split by time.

Under drift, the errors of later rows are distributed unlike those of earlier ones. The held-out
information can then stay flat when a column such as the year is added, although R² clearly rises.
"""

from collections.abc import Sequence

from kxray.selection.constants import SELECTION
from kxray.selection.trials import Trial, Trials
from kxray.stats.anova import StratifiedAnova
from kxray.stats.binning import category_bins, rank_bins
from kxray.stats.normal_scores import rank_shares

_BINS = 8  # of a column, for measuring how strongly it is associated with time


def drift_step(trials: Trials, current: Trial, rest: Sequence[str], z: float) -> Trial | None:
    """The `current` columns with the one of `rest` that raises the held-out R² most.

    None unless that rise exceeds `z` standard errors and `SELECTION.min_drift_gain`. Only the
    columns that are most associated with time are tried.
    """
    problem = trials.problem
    if problem.periods is None or problem.truth.is_forecast or "r2" not in current.fit.metrics:
        return None
    tried = (trials.run((*current.names, name)) for name in _most_drifting(trials, rest))
    best = max(tried, key=lambda trial: trial.fit.metrics["r2"].value)
    gain, sampling = best.fit.metrics["r2"] - current.fit.metrics["r2"], problem.sampling
    margin = sampling.t_equivalent(z) * sampling.standard_error(gain)
    return best if gain.value > max(margin, SELECTION.min_drift_gain) else None


def _most_drifting(trials: Trials, names: Sequence[str]) -> list[str]:
    """The few columns whose bins explain most of the variance of the rows' rank in time."""
    inputs, times = trials.problem.inputs, trials.problem.splitter.times
    assert times is not None
    anova = StratifiedAnova(rank_shares(times)[None])

    def chi_square(name: str) -> float:
        at = inputs.names.index(name)
        binned = category_bins if inputs.levels[at] > 2 else rank_bins
        return anova.chi_square(binned(inputs.matrix[:, at], _BINS).codes)[0]

    return sorted(names, key=chi_square, reverse=True)[: SELECTION.drift_candidates]
