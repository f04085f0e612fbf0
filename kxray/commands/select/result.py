"""What `select` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from kxray.commands.select.options import SelectOptions
from kxray.core import Estimate, Task
from kxray.design.choice import Split
from kxray.design.findings import Findings
from kxray.design.sufficiency import Sufficiency
from kxray.forecasting.horizon import Horizon
from kxray.forecasting.lags import Lag
from kxray.information.ceiling import MetricRange
from kxray.information.generalized import Generalized
from kxray.information.words import Word
from kxray.metrics.table import MetricName
from kxray.reporting.document import Document
from kxray.reporting.frames import frame_of
from kxray.reporting.result import Result, Run
from kxray.selection.search import Stop
from kxray.selection.steps import Step
from kxray.study.table_values import Alone, TableValue


@dataclass(frozen=True)
class Univariate:
    column: str
    mutual_information: Estimate
    generalized: Generalized


@dataclass(frozen=True, kw_only=True)
class Selection(Result):
    """The result shared by `select` and `explain`. Some fields are None if no search was run."""

    run: Run[SelectOptions]
    task: Task
    target: str
    target_entropy: Estimate
    univariate: tuple[Univariate, ...]
    steps: tuple[Step, ...] = ()
    selected: tuple[str, ...] = ()
    stop: Stop | None = None
    remainder: Estimate | None = None  # what the other columns add together
    share: Estimate | None = None  # of the whole table's information; absent if it has none
    deciding_metric: MetricName | None = None  # the first --metric
    metrics: dict[MetricName, MetricRange] | None = None  # with --metric: of the selected columns
    words: dict[str, tuple[Word, ...]] | None = None  # by column of free text
    horizon: Horizon | None = None
    lags: tuple[Lag, ...] | None = None

    def to_frame(self) -> pd.DataFrame:
        return frame_of(self.steps if self.stop else self.univariate, "column")

    def _raw_text(self) -> str | None:
        """The text for --names-only: the selection or, if none was asked for, the ranking."""
        if not self.run.options.names_only:
            return None
        ranked = [entry.column for entry in self.univariate]
        return "".join(f"{name}\n" for name in (self.selected if self.stop else ranked))


@dataclass(frozen=True, kw_only=True)
class SelectResult(Selection):
    """The columns that forward selection chose, in `selected`, and the evidence for them.

    `univariate` has each column's own mutual information with the target. `steps` has the columns
    in the order in which the search added them, with the gain from each.
    """

    split: Split
    related: dict[str, TableValue] | None = None
    alone: Alone | None = None
    _findings: Findings = field(compare=False)
    _sufficiency: Sufficiency = field(compare=False)

    def _why_undefined(self, path: Sequence[object]) -> str | None:
        return self._sufficiency.why_undefined(path)

    def _document(self) -> Document:
        from kxray.commands.select.view import view

        return view(self)
