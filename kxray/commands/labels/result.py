"""What `labels` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from kxray.commands.labels.options import LabelsOptions
from kxray.core import Estimate, Task
from kxray.design.choice import Split
from kxray.design.findings import Findings
from kxray.design.sufficiency import Sufficiency, is_exact
from kxray.label_noise.evidence import Evidence
from kxray.metrics.table import MetricName
from kxray.reporting.document import Document
from kxray.reporting.result import UNMASKED, Result, Run

# A class, or a number. It is None for a numeric target that is personal.
Label = str | float | None
Verdict = Literal["wrong_labels", "unclear", "no_evidence", "cannot_tell"]


@dataclass(frozen=True)
class Suspect:
    """A row whose label differs from what its inputs suggest."""

    row: int  # among the file's data rows, from 1
    identifier: dict[str, str]  # the name of the table's identifier and the row's value, if any
    label: Label
    suggested: Label
    doubt: float  # the probability that the label is wrong
    flagged: bool
    against: tuple[Evidence, ...]


@dataclass(frozen=True)
class Conflict:
    """A set of `size` rows with identical inputs and different labels.

    `rows` holds their row numbers, or only the first few if there are many.
    """

    size: int
    rows: tuple[int, ...]
    labels: tuple[Label, ...]  # of the listed rows


@dataclass(frozen=True)
class Conflicts:
    """How many sets of conflicting rows there are, how many rows they hold, and the first sets."""

    sets: int
    rows: int
    first: tuple[Conflict, ...]


@dataclass(frozen=True, kw_only=True)
class LabelsResult(Result):
    run: Run[LabelsOptions]
    target: str
    task: Task
    prediction: str | None = None  # the name of the user's model, if one stood in for a fit
    split: Split | None = None
    verdict: Verdict
    rate: Estimate | None  # None if the verdict is "cannot_tell"
    judged: int  # how many rows have a doubt
    flagged: int
    suspects: tuple[Suspect, ...]  # the most doubtful rows, in order
    conflicts: Conflicts
    deciding_metric: MetricName
    reached: dict[MetricName, Estimate]  # the scores against the given labels
    corrected: dict[MetricName, Estimate]
    _why_cannot_tell: str | None
    _every_row: pd.DataFrame = field(compare=False, metadata=UNMASKED)
    _findings: Findings | None = field(compare=False)
    _sufficiency: Sufficiency = field(compare=False)

    def to_frame(self) -> pd.DataFrame:
        """Each row's label, suggested label and `doubt`, the probability that its label is wrong.

        The rows are in the table's order. If the table was a DataFrame, they have its index.
        """
        return self._every_row.copy()

    def _why_undefined(self, path: Sequence[object]) -> str | None:
        if is_exact(path) or path[0] in ("conflicts", "verdict", "judged"):
            return None
        if self._why_cannot_tell and path[0] != "reached":
            return f"{self._why_cannot_tell}. Give more rows, or better inputs or predictions"
        return self._sufficiency.why_undefined(path)

    def _document(self) -> Document:
        from kxray.commands.labels.view import view

        return view(self)
