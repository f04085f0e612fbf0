"""Turns the violations of --rule, --key and --references into findings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from kxray.core import Ints, listed
from kxray.core.safe_text import without_secrets
from kxray.monitor.findings import Finding, FindingCode, named_in
from kxray.monitor.rule_scan import RuleScan, Violations

_ROWS_IN_MESSAGE = 5


@dataclass(frozen=True)
class ScannedRows:
    """The violations of the user's rules, collected from every row of a table.

    If the table holds several deliveries, `deliveries` has the index of each row's delivery, or -1
    for a row in none. A key then needs to be unique only within a delivery.
    """

    scan: RuleScan
    deliveries: Ints | None = None


def missing_columns(rows: ScannedRows, earlier: Sequence[Finding]) -> Iterator[Finding]:
    """A finding for each column that a user's rule needs and the table lacks."""
    names = rows.scan.source.names
    known = named_in([finding for finding in earlier if finding.code == "missing_column"])
    for name, flag in rows.scan.rules.flags_by_column.items():
        if name not in names and name not in known:
            nearest = get_close_matches(name, names, n=1)
            hint = f" The table has '{nearest[0]}'." if nearest else ""
            message = f"'{name}' is missing, and {flag} needs it.{hint}"
            yield Finding("missing_column", (name,), message, 1.0, None)


def broken_rules(rows: ScannedRows) -> Iterator[Finding]:
    for rule, violations in rows.scan.of_expressions.items():
        if violations.error:
            message = f"The rule ({rule.text}) cannot be applied: {violations.error}"
            yield _finding("broken_rule", rule.columns, message, violations)
        elif violations.count:
            message = f"The rule ({rule.text}) fails in {_rows_text(rows, violations)}."
            if violations.blank:
                message += f" A cell is blank or unreadable in {violations.blank:,} of them."
            yield _finding("broken_rule", rule.columns, message, violations)


def duplicate_keys(rows: ScannedRows) -> Iterator[Finding]:
    for key in rows.scan.keys:
        if (violations := rows.scan.key_violations(key, rows.deliveries)).count:
            faults = ["repeated"] * bool(violations.example) + ["blank"] * bool(violations.blank)
            message = (
                f"The key {listed(key)} is {' or '.join(faults)} in {_rows_text(rows, violations)}."
            )
            if violations.example:
                message += f" The first that repeats is {violations.example}."
            yield _finding("duplicate_key", key, message, violations)


def unknown_references(rows: ScannedRows) -> Iterator[Finding]:
    for reference, violations in rows.scan.of_references.items():
        if violations.count:
            message = (
                f"'{reference.column}' has a value that '{without_secrets(reference.file)}' lacks "
                f"in {_rows_text(rows, violations)}. The first is {violations.example}."
            )
            yield _finding("unknown_reference", (reference.column,), message, violations)


def _finding(
    code: FindingCode, columns: Sequence[str], text: str, violations: Violations
) -> Finding:
    rows = tuple(position + 1 for position in violations.positions)
    return Finding(code, tuple(columns), text, 1.0, None, rows=rows)


def _rows_text(rows: ScannedRows, violations: Violations) -> str:
    """The count and the first rows' numbers, as in "2 of 500 rows (rows 9, 10)"."""
    numbers = [str(position + 1) for position in violations.positions[:_ROWS_IN_MESSAGE]]
    numbers += ["..."] * (violations.count > len(numbers))
    noun = "row" if violations.count == 1 else "rows"
    return f"{violations.count:,} of {rows.scan.matching:,} rows ({noun} {', '.join(numbers)})"
