"""The constants of forward selection."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SelectionConstants:
    """All are judgements, which benchmarks/selection.py checks as a set. A `z` is a z-score."""

    # The stopping rule.
    clear_z: float = 3.0  # of a gain; more where many columns compete
    faint_discount: float = 1.75  # off that, when the other columns together add information
    min_relative_gain: float = 0.002  # of the information so far; less is the learners' own noise
    replicated_gain: float = 0.2  # and below this, a gain that no screen predicted must repeat
    min_remainder: float = 0.004  # in generalized R²
    ridge_z: float = 1.5  # of the remainder, as a ridge measures it
    all_columns_z: float = 0.5  # and as a fit of all columns does
    strides: tuple[int, ...] = (1, 2)  # columns added at each look ahead
    far_strides: tuple[int, ...] = (3, 4, 8)
    far_z: float = 1.0  # of the remainder, for looking that far
    remainder_share: float = 0.7  # that such columns must bring, if their gain is not significant
    fits_past_stop: int = 15
    # Which candidates are fitted.
    shortlist: int = 3  # at normal effort
    max_work: int = 500_000  # rows times outputs times columns; larger tables get a shorter list
    wide: int = 50  # candidates, beyond which a fit needs evidence from a screen
    runner_up: float = 0.7  # the share of the leader's expected gain that earns a fit
    first_runner_up: float = 0.85  # and at the first step
    false_positive_rate: float = 0.02  # of useless columns that seem informative alone
    ridge_iterations: int = 6
    # The screens.
    null_deviations: float = 2.0  # standard deviations of a chi-square that are put down to chance
    max_rows: int = 30_000
    max_outputs: int = 6
    max_partners: int = 6  # chosen columns, with which interactions are sought
    max_paired_columns: int = 200
    max_paired_rows: int = 8000
    # Limits on η², the share of a column's variance that another explains.
    unrelated: float = 0.1
    related: float = 0.2
    possible_duplicate: float = 0.3
    worth_a_fit: float = 0.4
    near_copy: float = 0.95
    substitute_fits: int = 2  # for each step
    substitute_gain: float = 0.8  # the share of a column's gain that a substitute must bring


SELECTION = SelectionConstants()
