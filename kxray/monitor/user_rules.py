"""The rules that a user states with --rule, --key and --references."""

from collections.abc import Sequence
from dataclasses import dataclass

from kxray.core import InputError
from kxray.core.errors import likely_meant
from kxray.core.option_types import reference_parts
from kxray.io.formats.reader import Reader
from kxray.io.names import column_if_present, matching_columns, split_at_commas
from kxray.io.where import RowExpression
from kxray.monitor.record import StoredExpression, StoredRules
from kxray.monitor.references import ForeignKey


@dataclass(frozen=True)
class UserRules:
    """The user's expressions, unique keys and foreign keys, which every row must satisfy."""

    expressions: tuple[StoredExpression, ...] = ()
    keys: tuple[tuple[str, ...], ...] = ()  # `check` may be given one besides the baseline's
    references: tuple[ForeignKey, ...] = ()

    @classmethod
    def given(
        cls,
        names: Sequence[str],
        expressions: Sequence[str],
        key: Sequence[str],
        references: Sequence[str],
    ) -> "UserRules":
        """The rules that the options state, with column names spelled as in `names`.

        An unquoted word that is no column is refused. If it were taken for a value, a rule with a
        mistyped column name could hold in every row.
        """
        parsed = {
            text: RowExpression(text, names, "--rule", may_lack_columns=True)
            for text in filter(None, expressions)
        }
        for word in (word for expression in parsed.values() for word in expression.unquoted_words):
            fault = "cannot stand in a list" if word in names else "is not a column"
            hint = "" if word in names else likely_meant(word, names)
            raise InputError(f"--rule: '{word}' {fault}. {hint}If it is a value, put it in quotes.")
        parts = filter(None, split_at_commas(key, names))
        columns = [name for part in parts for name in matching_columns([part], names) or [part]]
        return cls(
            tuple(StoredExpression(text=text, columns=x.names) for text, x in parsed.items()),
            (tuple(dict.fromkeys(columns)),) if columns else (),
            tuple(
                ForeignKey(column_if_present(column, names, "--references"), file, file_column)
                for column, file, file_column in map(reference_parts, filter(None, references))
            ),
        )

    @classmethod
    def restored(cls, stored: StoredRules, baseline: str) -> "UserRules":
        references = (ForeignKey.restored(each, baseline) for each in stored.references)
        return cls(stored.expressions, (stored.key,) if stored.key else (), tuple(references))

    def stored_in(self, baseline: str, main: Reader) -> StoredRules:
        references = dict.fromkeys(each.stored_in(baseline, main) for each in self.references)
        key = self.keys[-1] if self.keys else ()
        return StoredRules(expressions=self.expressions, key=key, references=tuple(references))

    def __add__(self, other: "UserRules") -> "UserRules":
        return UserRules(
            tuple(dict.fromkeys(self.expressions + other.expressions)),
            tuple(dict.fromkeys(self.keys + other.keys)),
            tuple(dict.fromkeys(self.references + other.references)),
        )

    @property
    def flags_by_column(self) -> dict[str, str]:
        """A map from each column that the rules need to an option that names it, such as --key."""
        return (
            {reference.column: "--references" for reference in self.references}
            | {name: "--key" for key in self.keys for name in key}
            | {name: "--rule" for expression in self.expressions for name in expression.columns}
        )
