"""Stores the user's rules in a baseline, and warns if the baseline's own rows break them."""

from collections.abc import Iterator

from kxray.commands.rule_options import RuleOptions
from kxray.core import InputError, Ints, Notice
from kxray.io.names import find_column
from kxray.io.rows import OpenSource
from kxray.monitor.privacy import StoragePolicy
from kxray.monitor.record import StoredRules
from kxray.monitor.rule_scan import RuleScan
from kxray.monitor.rules.stated import ScannedRows
from kxray.monitor.rules.table import applied
from kxray.monitor.user_rules import UserRules


def scan_and_rules(
    source: OpenSource, options: RuleOptions, stored: StoredRules, baseline: str
) -> tuple[RuleScan, StoredRules]:
    """A `RuleScan` that will check the source as it is read, and the rules to store.

    The options add to the `stored` rules, except that a key replaces the stored one, and that an
    empty value removes the stored rules of its kind.
    """
    given = UserRules.given(source.names, options.rule, options.key, options.references)
    for name, flag in given.flags_by_column.items():
        find_column(name, source.names, flag)
    kept = StoredRules(
        expressions=() if "" in options.rule else stored.expressions,
        key=() if options.key else stored.key,
        references=() if "" in options.references else stored.references,
    )
    added = given.stored_in(baseline, source.reader)
    rules = StoredRules(
        expressions=tuple(dict.fromkeys(kept.expressions + added.expressions)),
        key=kept.key or added.key,
        references=tuple(dict.fromkeys(kept.references + added.references)),
    )
    return RuleScan(source, UserRules.restored(kept, baseline) + given), rules


def refuse_unfit_rules(scan: RuleScan, options: RuleOptions, policy: StoragePolicy) -> None:
    """Raise `InputError` if a new --rule cannot be evaluated, or would store personal data.

    With --private, the rules that are already stored are checked for personal values too.
    """
    for rule in scan.rules.expressions:
        is_new = rule.text in options.rule
        if is_new and (violations := scan.of_expressions.get(rule)) and violations.error:
            raise InputError(f"--rule: {violations.error}")
        if (is_new or options.private) and not policy.may_store_expression(rule.text):
            remedy = "Give it to each `check`" if is_new else "Remove the rules with --rule ''"
            raise InputError(
                f"A baseline stores its rules, and one on '{rule.columns[0]}' has a value that may "
                f"be personal. {remedy}, or allow the value with --public COLS."
            )


def broken_rule_warnings(scan: RuleScan, deliveries: Ints | None) -> Iterator[Notice]:
    for finding in applied([ScannedRows(scan, deliveries)], 0):
        message = f"The table breaks a rule that `check` will enforce. {finding.message}"
        if finding.rows:
            message += f" See {scan.source.place(finding.columns[0], finding.rows[0] - 1)}."
        yield Notice("broken_rule", finding.columns, message)
