"""The findings of the user's own rules, which allow no exception."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from kxray.core import Ints, listed
from kxray.core.safe_text import without_secrets
from kxray.monitor.findings import Finding, FindingCode, named_in
from kxray.monitor.rule_scan import Offences, RuleScan

_ROWS_IN_MESSAGE = 5


@dataclass(frozen=True)
class ScannedRows:
    """A finished scan. In a history, `deliveries` has each row's, or -1 if it is in none."""

    scan: RuleScan
    deliveries: Ints | None = None


def missing_columns(rows: ScannedRows, earlier: Sequence[Finding]) -> Iterator[Finding]:
    names = rows.scan.source.names
    known = named_in([finding for finding in earlier if finding.code == "missing_column"])
    for name, flag in rows.scan.rules.flags_by_column.items():
        if name not in names and name not in known:
            nearest = get_close_matches(name, names, n=1)
            hint = f" The table has '{nearest[0]}'." if nearest else ""
            message = f"'{name}' is missing, and {flag} needs it.{hint}"
            yield Finding("missing_column", (name,), message, 1.0, None)


def broken_rules(rows: ScannedRows) -> Iterator[Finding]:
    for rule, offences in rows.scan.of_expressions.items():
        if offences.obstacle:
            message = f"The rule ({rule.text}) cannot be applied: {offences.obstacle}"
            yield _finding("broken_rule", rule.columns, message, offences)
        elif offences.count:
            message = f"The rule ({rule.text}) fails in {_rows_text(rows, offences)}."
            if offences.blank:
                message += f" A cell is blank or unreadable in {offences.blank:,} of them."
            yield _finding("broken_rule", rule.columns, message, offences)


def duplicate_keys(rows: ScannedRows) -> Iterator[Finding]:
    for key in rows.scan.keys:
        if (offences := rows.scan.key_offences(key, rows.deliveries)).count:
            faults = ["repeated"] * bool(offences.example) + ["blank"] * bool(offences.blank)
            message = (
                f"The key {listed(key)} is {' or '.join(faults)} in {_rows_text(rows, offences)}."
            )
            if offences.example:
                message += f" The first that repeats is {offences.example}."
            yield _finding("duplicate_key", key, message, offences)


def unknown_references(rows: ScannedRows) -> Iterator[Finding]:
    for reference, offences in rows.scan.of_references.items():
        if offences.count:
            message = (
                f"'{reference.column}' has a value that '{without_secrets(reference.file)}' lacks "
                f"in {_rows_text(rows, offences)}. The first is {offences.example}."
            )
            yield _finding("unknown_reference", (reference.column,), message, offences)


def _finding(code: FindingCode, columns: Sequence[str], text: str, offences: Offences) -> Finding:
    rows = tuple(position + 1 for position in offences.positions)
    return Finding(code, tuple(columns), text, 1.0, None, rows=rows)


def _rows_text(rows: ScannedRows, offences: Offences) -> str:
    """The count and the first rows' numbers, as in "2 of 500 rows (rows 9, 10)"."""
    numbers = [str(position + 1) for position in offences.positions[:_ROWS_IN_MESSAGE]]
    numbers += ["..."] * (offences.count > len(numbers))
    noun = "row" if offences.count == 1 else "rows"
    return f"{offences.count:,} of {rows.scan.matching:,} rows ({noun} {', '.join(numbers)})"
