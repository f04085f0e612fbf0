"""What `scenario` returns."""

from dataclasses import dataclass, field

import pandas as pd

from kxray.commands.scenario.options import ScenarioOptions
from kxray.core.spreadsheets import csv_text
from kxray.reporting.document import Document
from kxray.reporting.result import UNMASKED, Result, Run


@dataclass(frozen=True, kw_only=True)
class ScenarioResult(Result):
    """The generated rows. Each cell is text, or None for a blank.

    Numbers have a decimal point and no thousands separators.
    """

    run: Run[ScenarioOptions]
    columns: tuple[str, ...]
    rows: tuple[tuple[str | None, ...], ...] = field(metadata=UNMASKED)

    def to_csv(self) -> str:
        """The rows as `kxray scenario` writes them."""
        return csv_text([self.columns, *self.rows], exact=self.run.options.exact)

    def _raw_text(self) -> str:
        return self.to_csv()

    def _is_for_spreadsheets(self) -> bool:
        return not self.run.options.exact

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.rows), columns=list(self.columns))

    def _document(self) -> Document:
        from kxray.commands.scenario.view import view

        return view(self)
