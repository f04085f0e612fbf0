"""The constants of forward selection."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SelectionConstants:
    """Tuning constants, set by judgement and checked together by benchmarks/selection.py.

    A name that ends in `_z` is a z-score. The remainder is the information that the unselected
    columns add jointly. A screen is a cheap test of a column against the current residuals.
    """

    # The stopping rule.
    clear_z: float = 3.0  # the least z-score of a significant gain; raised for many candidates
    # Subtracted from the critical z-score when the remainder is significant.
    faint_discount: float = 1.75
    # A gain below this share of the information so far is treated as fitting noise.
    min_relative_gain: float = 0.002
    # An interaction whose relative gain is below this must replicate on new folds.
    replicated_gain: float = 0.2
    min_remainder: float = 0.004  # the least remainder worth pursuing, in generalized R²
    # The z-score that the remainder needs when a ridge regression estimates it.
    ridge_z: float = 1.5
    all_columns_z: float = 0.5  # the same, when a fit of all columns estimates it
    strides: tuple[int, ...] = (1, 2)  # how many columns each look-ahead fit adds
    far_strides: tuple[int, ...] = (3, 4, 8)
    far_z: float = 1.0  # the z-score that the remainder needs before `far_strides` are tried
    # If the gain from some added columns is not significant, they must hold this share of the
    # information that all the unselected columns add together.
    remainder_share: float = 0.7
    # Under a split by time: the columns that are tried for a gain in R², and the least gain.
    drift_candidates: int = 3
    min_drift_gain: float = 0.02
    fits_past_stop: int = 15
    # Which candidates are fitted.
    shortlist: int = 3  # the most candidates fitted in one step, at normal effort
    max_work: int = 500_000  # rows times outputs times columns; larger tables get a shorter list
    wide: int = 50  # with more candidates than this, a fit needs evidence from a screen
    # Another candidate is fitted if its expected gain is this share of the best one's.
    runner_up: float = 0.7
    first_runner_up: float = 0.85  # the same share, at the first step
    false_positive_rate: float = 0.02  # the share of useless columns that seem informative alone
    ridge_iterations: int = 6
    # The screens.
    null_deviations: float = 2.0  # standard deviations of a chi-square that are put down to chance
    max_rows: int = 30_000
    max_outputs: int = 6
    # The most selected columns that a candidate is tested for interaction with.
    max_partners: int = 6
    max_paired_columns: int = 200
    max_paired_rows: int = 8000
    # Limits on η², the share of a column's variance that another explains.
    unrelated: float = 0.1
    related: float = 0.2
    possible_duplicate: float = 0.3
    worth_a_fit: float = 0.4
    near_copy: float = 0.95
    substitute_fits: int = 2  # the most fits spent on finding substitutes for one selected column
    substitute_gain: float = 0.8  # the share of a column's gain that a substitute must bring


SELECTION = SelectionConstants()
