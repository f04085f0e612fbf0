"""Turns right-censored times (--duration) into a binary target: an event within --within."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kxray.core import Bools, Floats, InputError, Ints, Notice, Options, Role, listed
from kxray.data.outcomes import Classes
from kxray.data.typed_table import TypedTable
from kxray.io.cells.column import ParsedColumn
from kxray.io.cells.labels import folded, match_label, number_to_label, truth_of
from kxray.stats.binning import Bins, category_bins, rank_bins
from kxray.stats.censoring_weights import FollowUp, StratifiedWeights, stratified_weights

_SECONDS_A_DAY = 86_400
# The numbers of bins for a numeric or date covariate, and for a categorical one, from which the
# censoring strata are formed. Both are set by judgement.
_NUMBER_BINS, _LABEL_BINS = 256, 32
# The least Spearman correlation with the duration that marks a running total, and the fewest rows
# on which it is computed. Both are set by judgement.
_TOTAL_CORRELATION, _FEWEST_CORRELATED = 0.5, 20
_EVENT_LABEL = re.compile(
    r"dead|died|death|deceased|event|failed|failure|churn(ed)?|left|cancell?ed|lapsed|"
    r"default(ed)?|relapsed?|converted"
)
_NO_EVENT_LABEL = re.compile(r"alive|living|censored|active|current|retained|stayed|ongoing")
# Under such a name, 1 may mean that there was no event.
_NO_EVENT_NAME = re.compile(r"(?i)(?<![a-z])(cens|surviv|alive|active|retained|stayed)")


@dataclass(frozen=True)
class KnownOutcomes:
    """The rows whose outcome is known, with inverse-probability-of-censoring weights (IPCW)."""

    rows: Ints
    target: Classes
    weights: Floats
    warnings: tuple[Notice, ...]
    totals: tuple[str, ...]  # inputs that grow with the duration


def known_outcomes(
    table: TypedTable, by_role: Mapping[Role, ParsedColumn], rows: Ints, weights: Floats | None
) -> KnownOutcomes:
    """The rows that are not censored before --within, with their binary target and weights.

    Each weight is multiplied by the inverse of the Kaplan-Meier probability of remaining
    uncensored, within strata of the inputs and --time. `weights` has an entry for each of `rows`.
    """
    # The source's options, since those of a second table lack --positive.
    options, event, duration = table.rows.source.options, by_role["target"], by_role["duration"]
    assert options.within
    labels, times = tuple(event.values.categories) if event.is_labels else (), duration.values[rows]
    code = _event_code(event, labels, options)
    in_days = _are_seconds_of_days(times, options.within)
    within = number_to_label(float(options.within)) + " days" * in_days
    span = within if in_days else f"a time of {within}"
    follow_up = FollowUp(
        times / _SECONDS_A_DAY if in_days else times,
        event.values.codes[rows] == code,
        np.ones(len(rows)) if weights is None else weights,
        options.within,
    )
    _check_limit(follow_up, duration.name, f"'{event.name}' is '{labels[code]}'")
    covariates = (name for name, role in table.roles.items() if role in ("input", "time"))
    totals = tuple(n for n in table.input_names if _grows_with(table.columns[n], rows, follow_up))
    names = sorted(set(covariates).difference(totals)) if follow_up.is_censored.any() else []
    strata = stratified_weights(follow_up, [_binned(table.columns[n].values[rows]) for n in names])
    known = strata.factors > 0
    if len(np.unique(follow_up.has_event[known])) < 2:
        raise InputError(
            f"The rows that could be observed for {span} all have the same outcome. Choose a "
            "shorter --within, and --drop any column that was recorded after the start."
        )
    codes = np.where(follow_up.has_event, code, 1 - code)[known]
    target = Classes(f"{event.name} within {within}", codes, labels, code)
    message = _censoring_message(follow_up, strata, [names[at] for at in strata.columns], span)
    warnings = () if known.all() else (Notice("censored", (duration.name,), message),)
    weighted = (follow_up.weights * strata.factors)[known]
    return KnownOutcomes(rows[known], target, weighted, warnings, totals)


def _grows_with(column: ParsedColumn, rows: Ints, follow_up: FollowUp) -> bool:
    """Whether a numeric input seems to be a running total, which would leak the duration.

    It does if its Spearman correlation with the duration is high both in rows with an event and in
    rows without. A value that was known at the start may predict the time of the event, or the end
    of observation, but seldom both.
    """
    if not column.is_numbers:
        return False
    pairs = pd.DataFrame({"value": column.values[rows], "time": follow_up.times})
    parts = (pairs[follow_up.is_event], pairs[~follow_up.is_event])
    return all(
        part.corr("spearman", min_periods=_FEWEST_CORRELATED).to_numpy()[0, 1] >= _TOTAL_CORRELATION
        for part in parts
    )


def _event_code(event: ParsedColumn, labels: tuple[str, ...], options: Options) -> int:
    """The position in `labels` of the class that is the event, from --positive or the names.

    Raises an InputError if neither shows it. It is not guessed from the class frequencies.
    """
    if len(labels) != 2:
        found = f"has {listed(labels)}" if labels else "is read as numbers"
        raise InputError(
            f"--duration needs a target of two classes, the event and its absence, and "
            f"'{event.name}' {found}. Say which values are the event with --target-where."
        )
    if options.positive is not None:
        return match_label(options.positive, labels, "--positive", event.name)
    may_be_reversed = not options.target_where and _NO_EVENT_NAME.search(event.name)
    for code in (0, 1):
        one, other = labels[code], labels[1 - code]
        is_named = _EVENT_LABEL.fullmatch(folded(one)) or _NO_EVENT_LABEL.fullmatch(folded(other))
        if is_named or ((truth_of(one), truth_of(other)) == (True, False) and not may_be_reversed):
            return code
    raise InputError(
        f"'{event.name}' is {listed(labels)}, and either could be the event that --duration is the "
        "time until. Name it with --positive."
    )


def _are_seconds_of_days(times: Floats, within: float) -> bool:
    """Whether `times` seem to be in seconds, as time spans are parsed, and `within` in days.

    That is so if the times run to days, and hardly any is at most `within` seconds.
    """
    share_within = np.mean((times > 0) & (times <= within))
    if times.max() >= within * _SECONDS_A_DAY:
        return bool(share_within < 0.01)
    return bool(share_within == 0 and np.median(times) >= _SECONDS_A_DAY)


def _check_limit(follow_up: FollowUp, name: str, is_event: str) -> None:
    limit, times = f"--within {number_to_label(float(follow_up.limit))}", follow_up.times
    if not follow_up.is_event.any():
        raise InputError(f"There is no row in which {is_event}. Add rows that have the event.")
    if not (~follow_up.has_event & ~follow_up.is_censored).any():
        raise InputError(
            f"{limit} is beyond the follow-up: no row lasts that long without the event, and "
            f"'{name}' is at most {times.max():g}. Choose a shorter time, such as its median of "
            f"{np.median(times):g}."
        )
    if not follow_up.has_event.any():
        raise InputError(
            f"{limit} is before the first event, at {times[follow_up.is_event].min():g} in "
            f"'{name}'. Choose a longer time, in the same unit."
        )


def _binned(values: "pd.Categorical | Floats") -> Bins:
    if isinstance(values, pd.Categorical):
        return category_bins(values.codes.astype(np.int64) + 1, _LABEL_BINS)
    is_blank: Bools = pd.isna(values)
    return rank_bins(np.where(is_blank, np.nan, values.astype(float)), _NUMBER_BINS)


def _censoring_message(
    follow_up: FollowUp, strata: StratifiedWeights, columns: list[str], span: str
) -> str:
    left_out, total = int(strata.is_left_out.sum()), len(follow_up.times)
    censored = int((follow_up.is_censored & ~strata.is_left_out).sum())
    sentences = [f"The time of observation depends on {listed(columns)}."] if columns else []
    if left_out:
        events = int((follow_up.has_event & strata.is_left_out).sum())
        sentences.append(
            f"Left out {left_out:,} of {total:,} rows that had little chance of being observed for "
            f"{span}, and so their {events:,} events too."
        )
    if censored:
        sentences.append(
            f"Left out {censored:,} {'more' if left_out else f'of {total:,}'} rows whose "
            f"observation ended before {span} with no event, and weighted the others to stand "
            f"for them (Kaplan-Meier{', among similar rows' * bool(columns)})."
        )
    return " ".join([*sentences, "A shorter --within keeps more rows."])
