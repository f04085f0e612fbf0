"""What `outcomes` returns."""

from dataclasses import dataclass, field

import pandas as pd

from kxray.commands.outcomes.options import OutcomesOptions
from kxray.core.spreadsheets import csv_text
from kxray.data.roles import OUTCOME_END
from kxray.reporting.document import Document, ReportTable
from kxray.reporting.result import UNMASKED, Result, Run
from kxray.reporting.wording import counted, percent


@dataclass(frozen=True)
class CutoffSummary:
    """The number of keys seen before one cutoff time, and how many have an event in its window."""

    cutoff: str
    rows: int  # the keys that were seen before it
    active: int  # those of them with an event in its window


@dataclass(frozen=True, kw_only=True)
class OutcomesResult(Result):
    """A prediction task made from an event log: a table with a row for each key and cutoff time.

    `to_csv` and `to_frame` give the table. The fields hold its column names and row counts.
    """

    run: Run[OutcomesOptions]
    columns: tuple[str, ...]
    rows: int
    cutoffs: tuple[CutoffSummary, ...]
    _table: pd.DataFrame = field(compare=False, metadata=UNMASKED)
    _has_dates: bool

    def to_csv(self) -> str:
        """The table of outcomes, with a row for each key and cutoff time, as CSV text."""
        rows = self._table.to_numpy(object).tolist()
        return csv_text([self.columns, *rows], exact=self.run.options.exact)

    def to_frame(self) -> pd.DataFrame:
        """The table of outcomes, with a row for each key and cutoff time, as a DataFrame.

        Cutoffs are dates or numbers, as in the log. A key column is int64 if all its values are
        written as plain integers, and otherwise text.
        """
        table, keys = self._table.copy(), self.columns[: self.columns.index("cutoff")]
        for key in (key for key in keys if table[key].str.fullmatch(r"0|-?[1-9]\d{0,17}").all()):
            table[key] = table[key].astype("int64")
        for name in table.columns.intersection(["cutoff", OUTCOME_END]):
            times = table[name]
            table[name] = (
                pd.to_datetime(times, format="ISO8601") if self._has_dates else pd.to_numeric(times)
            )
        return table

    def _raw_text(self) -> str:
        return self.to_csv()

    def _is_for_spreadsheets(self) -> bool:
        return not self.run.options.exact

    def _document(self) -> Document:
        headline = (
            f"The task has {counted(self.rows, 'row')} at {counted(len(self.cutoffs), 'cutoff')}. "
            "Without --format, the command writes them as CSV."
        )
        rows = [(c.cutoff, f"{c.rows:,}", percent(c.active / c.rows)) for c in self.cutoffs]
        table = ReportTable(("cutoff", "keys", "with an event"), rows)
        return Document(f"Outcomes within {self.run.options.within}", headline, [table])
