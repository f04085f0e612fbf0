"""The table of rules, for baselines with and without periods, and the loop that applies it.

A rule is a function of one subject. It applies wherever there is a subject of that type:

- `CheckedTable`, the rows beside the baseline's columns;
- `Comparison`, the statistics of either kind of baseline, with limits for any measure;
- `WatchedColumn`, the same for one column;
- `HistoryComparison` and `SampleComparison`, for what only one kind of baseline stores;
- `ScannedRows`, every row beside the user's own rules, with or without a baseline.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from kxray.monitor.checked_table import CheckedTable
from kxray.monitor.comparison import Comparison
from kxray.monitor.feed.history import FeedHistory, HistoryComparison
from kxray.monitor.findings import Finding, named_in
from kxray.monitor.record import FEWEST_PERIODS, Baseline, Feed
from kxray.monitor.rules import (
    keys,
    labels,
    links,
    numbers,
    relations,
    rows,
    stated,
    structure,
    texts,
    values,
)
from kxray.monitor.rules.causes import in_order
from kxray.monitor.rules.stated import ScannedRows
from kxray.monitor.sample import SampleComparison
from kxray.monitor.watched_column import Contents, WatchedColumn

Subject = TypeVar("Subject")


@dataclass(frozen=True)
class Rule(Generic[Subject]):
    """One test for a fault, and the type of object that it examines, such as `WatchedColumn`.

    `find` takes an object of the type `subject` and the findings of the earlier rules, and returns
    its own findings.
    """

    subject: type[Subject]
    find: Callable[[Subject, Sequence[Finding]], Iterable[Finding]]
    is_exact: bool = False  # whether it states a fact, to which --tolerance does not apply
    warns: bool = False  # whether it is applied again with narrower limits, for `drift` warnings


def _of_table(subject: Any, find: Callable[[Any], Iterable[Finding]], **traits: bool) -> Rule[Any]:
    """The `Rule` for a function that takes only its subject, and not the earlier findings."""
    return Rule(subject, lambda table, _: find(table), **traits)


def _of_column(
    find: Callable[[WatchedColumn], Finding | None], *contents: Contents
) -> Rule[WatchedColumn]:
    """The `Rule` that applies `find` to each column that has no finding yet.

    If `contents` are given, it applies only to columns that hold one of them.
    """

    def in_column(column: WatchedColumn, earlier: Sequence[Finding]) -> Iterable[Finding]:
        applies = not contents or column.contents in contents
        finding = applies and column.profile.name not in named_in(earlier) and find(column)
        return [finding] if finding else []

    return Rule(WatchedColumn, in_column, warns=True)


# A column keeps its first finding, so the more specific faults come first.
RULES: tuple[Rule[Any], ...] = (
    _of_table(HistoryComparison, rows.wrong_period, is_exact=True),
    _of_table(CheckedTable, structure.missing_columns, is_exact=True),
    _of_table(CheckedTable, structure.retyped_columns, is_exact=True),
    _of_table(HistoryComparison, rows.row_count, warns=True),
    _of_table(HistoryComparison, rows.resent_rows),
    _of_table(Comparison, rows.duplicate_rows, warns=True),
    _of_column(values.emptied),
    _of_column(values.repeated_values, "keys"),
    _of_column(values.changed_age, "dates"),
    _of_column(labels.new_labels, "labels"),
    _of_column(values.constant, "numbers", "labels", "text"),
    _of_column(numbers.inverted_probability, "numbers"),
    _of_column(labels.missing_labels, "labels"),
    _of_column(texts.cut_short, "text"),
    _of_column(texts.one_length, "text"),
    _of_column(texts.changed_length, "text"),
    _of_column(texts.lost_signal, "text"),
    _of_column(values.leaking, "numbers", "labels", "text"),
    _of_column(numbers.changed_unit, "numbers"),
    _of_column(numbers.sentinel_value, "numbers"),
    _of_column(values.swapped_codes, "numbers", "labels"),
    _of_column(labels.missing_labels, "numbers"),
    _of_column(values.default_value, "numbers", "labels"),
    _of_column(values.rare_value_as_default, "numbers"),
    _of_column(values.changed_share, "numbers", "labels"),
    _of_column(numbers.shifted_mean, "numbers"),
    _of_column(numbers.out_of_range, "numbers"),
    _of_column(numbers.new_extreme, "numbers"),
    _of_column(labels.new_labels, "numbers"),
    _of_column(numbers.wider_spread, "numbers"),
    _of_column(numbers.changed_total, "numbers"),
    _of_column(values.lost_blanks),
    Rule(HistoryComparison, links.broken_links, warns=True),
    Rule(SampleComparison, relations.changed_relations),
    Rule(SampleComparison, relations.changed_joint_information),
    # These come last, so that a column which they name is still judged by the rules above.
    _of_table(HistoryComparison, keys.missing_keys, warns=True),
    _of_table(HistoryComparison, keys.changed_keys, warns=True),
    Rule(ScannedRows, stated.missing_columns, is_exact=True),
    _of_table(ScannedRows, stated.broken_rules, is_exact=True),
    _of_table(ScannedRows, stated.duplicate_keys, is_exact=True),
    _of_table(ScannedRows, stated.unknown_references, is_exact=True),
)


def applied(subjects: Sequence[object], tolerance: float, *, warns: bool = False) -> list[Finding]:
    """The findings from applying each rule in `RULES` to the `subjects` of the type that it takes.

    A finding is kept if its size exceeds `tolerance`, or if its rule `is_exact`. If `warns` is
    true, only the rules that are used for drift warnings are applied.
    """
    findings: list[Finding] = []
    for rule in (rule for rule in RULES if rule.warns or not warns):
        for subject in (subject for subject in subjects if isinstance(subject, rule.subject)):
            findings += [
                f for f in rule.find(subject, findings) if rule.is_exact or f.size > tolerance
            ]
    return findings


def findings_of(comparison: Comparison, tolerance: float = 0) -> tuple[Finding, ...]:
    """All the findings of a table against its baseline, causes first."""
    profiles = comparison.base.profiles
    columns = (WatchedColumn(comparison, profiles[name]) for name in comparison.names)
    checked = comparison.checked
    subjects = [checked, checked and ScannedRows(checked.scan), comparison, *columns]
    return in_order(applied(subjects, tolerance, warns=comparison.warns), comparison)


def replay(base: Baseline, feed: Feed, latest: int) -> dict[str, tuple[Finding, ...]]:
    """A backtest: the findings that each of the `latest` deliveries would have had, by period.

    Each is checked against the deliveries before it.
    """
    history = FeedHistory(base, feed, feed.deliveries)
    return {
        delivery.period: findings_of(
            HistoryComparison(base=base, checked=None, history=history, at=at, time=delivery.time)
        )
        for at, delivery in list(enumerate(feed.deliveries))[FEWEST_PERIODS:][-latest:]
    }
