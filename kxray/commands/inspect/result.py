"""What `inspect` returns."""

from dataclasses import dataclass

import pandas as pd

from kxray.commands.inspect.options import InspectOptions
from kxray.core import Task
from kxray.core.vocabulary import GUARD_CODES
from kxray.reporting.document import Document
from kxray.reporting.frames import frame_of
from kxray.reporting.result import Result, Run

_NEED_A_TARGET = (*GUARD_CODES, "duplicate_rows", "repeated_text", "rare_class", "few_rows")


@dataclass(frozen=True, kw_only=True)
class InspectResult(Result):
    """How a table was read. `run.input` has each column's kind, role and counts."""

    run: Run[InspectOptions]
    decisions: tuple[str, ...]  # sentences on how the file and its cells were parsed
    examples: dict[str, tuple[str, ...]]  # the commonest labels, or the lowest, middle and highest
    unsettled: tuple[str, ...]  # ambiguous columns, which an analysis would refuse
    leaks: int | None  # how many columns `warnings` names as leaks, if they were looked for
    target: str | None = None
    task: Task | None = None
    positive: str | None = None
    strongest: tuple[str, ...] | None = None  # the best single inputs, if leaks were looked for
    _leaking_columns: tuple[str, ...]

    def to_frame(self) -> pd.DataFrame:
        return frame_of(self.run.input.columns, "name")

    def _why_unchecked(self, code: str) -> str | None:
        if self.leaks is not None or code not in _NEED_A_TARGET:
            return None
        if self.target is None:
            return "nothing was looked for, as there is no target. Name it with -t"
        return "the table could not be checked: see the warnings"

    def _document(self) -> Document:
        from kxray.commands.inspect.view import view

        return view(self)
