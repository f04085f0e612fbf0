"""The allowed values of options and report fields, including the warning codes."""

from typing import TYPE_CHECKING, Literal, get_args

Task = Literal["classification", "regression"]
Effort = Literal["quick", "normal", "thorough"]
Kind = Literal["numeric", "categorical", "datetime", "identifier", "text", "constant", "empty"]
Role = Literal[
    "input", "target", "prediction", "protected", "group", "time", "weight", "period", "series",
    "duration", "key", "cutoff", "ignored",
]  # fmt: skip
PredictionKind = Literal["number", "label", "probability", "score"]
Every = Literal["hour", "day", "week", "month"]
SplitChoice = Literal["auto", "random"]
DateOrder = Literal["dmy", "mdy"]
Format = Literal["table", "json", "markdown", "csv", "html", "junit"]
Status = Literal["pass", "fail", "undefined"]

# docs/warnings.md gives the meaning and the remedy of each.
_WarningCode = Literal[
    "ambiguous", "beats_ceiling", "blank_group", "blank_prediction", "blank_target", "blank_time",
    "bounds", "century", "clock_change", "constant", "drift", "duplicate_rows", "empty", "encoding",
    "estimator_changed", "few_periods", "few_rows", "flags", "gaps", "hard_labels", "history",
    "identifier", "infinite", "lax_tolerance", "layout", "leak", "learner_warning",
    "looks_like_quantile", "merged_labels", "missing_code", "moved_on", "nested", "new_column",
    "no_labels", "no_segments", "no_selection_rates", "not_a_number", "ordered_rows", "outlier",
    "own_past", "periods_differ", "rare_class", "rare_labels", "repeated_entities",
    "repeated_scores", "repeated_text", "replaced_periods", "sampled", "saturated", "serial_dates",
    "several_periods", "short_series", "skipped", "small_group", "summary_row", "task",
    "time_at_risk", "censored", "personal", "undated_table", "time_zone", "outcome",
    "coarse_times", "opening_hours",
    "test_shift", "text", "tiny_unit", "train_classes", "train_columns", "train_overlap",
    "uncalibrated", "uneven_weights", "unexpected_score", "unmatched_rows", "unseen_value",
    "unusable", "unused_decision", "zero_probability", "zero_weight", "unread_date",
    "dropped_column", "new_label", "renamed_column", "stray_rows", "skipped_periods", "broken_rule",
]  # fmt: skip
WARNING_CODES: tuple[str, ...] = get_args(_WarningCode)
# The warnings that are looked for only if there is a target and enough rows to fit a model.
GUARD_CODES = ("leak", "time_at_risk", "repeated_entities", "ordered_rows", "outlier")
# The type checker rejects a code that is not listed above. At run time the type is `str`, so that
# the JSON schema also accepts the codes of later releases.
if TYPE_CHECKING:
    WarningCode = _WarningCode
else:
    WarningCode = str

# A regular expression for the fraction in a metric's name, such as the 0.9 of pinball@0.9.
FRACTION_PATTERN = r"0?\.[0-9]+"
