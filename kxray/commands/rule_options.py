"""The options by which `baseline` and `check` take the user's rules."""

from dataclasses import dataclass
from typing import Any

from kxray.core import Options
from kxray.core.declarations import option
from kxray.core.option_types import ColumnPattern, Reference, reference_parts, with_reference_file
from kxray.core.safe_text import without_secrets

RULE_OPTIONS = ("rule", "key", "references")


def _checked_expression(text: str) -> list[str]:
    from kxray.io.where import RowExpression  # loads pandas

    if text:
        RowExpression(text, (), "--rule", may_lack_columns=True)
    return [text]


def _checked_reference(text: str) -> list[str]:
    return [text and with_reference_file(text, str)]


@dataclass(frozen=True, kw_only=True)
class RuleOptions(Options):
    """The options that state conditions which the rows must satisfy: --rule, --key, --references.

    An empty string adds no rule. With `baseline --update`, it removes that option's stored rules.
    """

    rule: tuple[str, ...] = option(
        "A condition that every row must satisfy, written as for --where, such as 'paid <= "
        "amount'. A comparison with a blank fails. Repeat it for several.",
        default=(),
        metavar="EXPR",
        split=_checked_expression,
        most=1000,
    )
    key: tuple[ColumnPattern, ...] = option(
        "The columns that together must be unique within a delivery. With a baseline of "
        "deliveries, each key's numbers are also compared with its previous ones.",
        default=(),
    )
    references: tuple[Reference, ...] = option(
        "Require each value of a column to occur in a column of another file, as in "
        "store=stores.csv:code.",
        default=(),
        split=_checked_reference,
        most=100,
    )

    @property
    def has_rules(self) -> bool:
        return any((*self.rule, *self.key, *self.references))

    @property
    def files_read(self) -> list[str]:
        files = (reference_parts(text)[1] for text in self.references if text)
        return [*super().files_read, *files]

    def files_used(self, source: str) -> list[str]:
        from kxray.monitor.references import files_named_in

        baseline = self._baseline_read
        return [*super().files_used(source), *(files_named_in(baseline) if baseline else ())]

    def settings(self) -> dict[str, Any]:
        shown = (with_reference_file(text, without_secrets) for text in self.references if text)
        return super().settings() | {"references": tuple(shown)}

    @property
    def _baseline_read(self) -> str | None:
        """The baseline whose stored rules apply to this run, if any."""
        return None
