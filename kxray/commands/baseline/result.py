"""What `baseline` returns."""

from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd

from kxray.commands.baseline.options import BaselineOptions
from kxray.core import Estimate, Kind, Task
from kxray.core.files import write_file
from kxray.metrics.table import MetricName
from kxray.monitor.findings import FindingCode
from kxray.monitor.record import Unit
from kxray.reporting.document import Document
from kxray.reporting.frames import frame_of
from kxray.reporting.gates.searches import is_searched_for
from kxray.reporting.result import UNMASKED, Result, Run


@dataclass(frozen=True)
class BaselineColumn:
    """A watched column, with its share of blanks and its univariate generalized R².

    `partners` are the inputs that it is associated with, or interacts with in predicting the
    target.
    """

    column: str
    kind: Kind
    blank: float
    r2: float | None
    partners: tuple[str, ...]


@dataclass(frozen=True)
class Alarm:
    """A past delivery that would have failed `check`, with the first problem found in it."""

    period: str
    code: FindingCode
    columns: tuple[str, ...]
    message: str


@dataclass(frozen=True)
class Replay:
    """A backtest, in which each delivery but the first few is checked against those before it.

    After --update or --forget it covers only the latest deliveries.
    """

    checked: int
    failed: int
    rate: Estimate
    alarms: tuple[Alarm, ...]


@dataclass(frozen=True)
class FeedSummary:
    """The extent of a feed's history. `rows` is the median number of rows in a delivery.

    `added` and `forgotten` are the periods that this run added and removed.
    """

    column: str
    unit: Unit
    periods: int
    first: str
    last: str
    rows: int
    added: tuple[str, ...] | None = None
    forgotten: tuple[str, ...] | None = None


@dataclass(frozen=True, kw_only=True)
class BaselineResult(Result):
    """A summary of the stored baseline.

    `information` is the mutual information, in nats, between the target and all inputs except
    dates, as estimated by fast learners. `rows_needed` is about how many labelled rows a table
    needs to pass `check`. It is None if no number is enough, and for a feed, whose history says how
    many rows to expect. `written` is whether `file` was written, which a failed --require or
    --fail-on prevents. `hashed_keys` is the number of --key values for which the file stores the
    numeric cells of the latest delivery. `suggested_rules` are command-line options for rules that
    every row read satisfies, quoted for a POSIX shell.
    """

    run: Run[BaselineOptions]
    task: Task | None
    target: str | None
    rows: int
    rows_needed: int | None
    file: str | None
    written: bool
    information: Estimate | None
    columns: tuple[BaselineColumn, ...]
    headline_metric: MetricName | None = None
    metrics: dict[MetricName, Estimate] | None = None  # each --metric, from the same learners
    realised: dict[MetricName, Estimate] | None = None  # the watched model's, on these rows
    feed: FeedSummary | None = None
    replay: Replay | None = None
    hashed_keys: int | None = None
    suggested_rules: tuple[str, ...] | None = None
    _is_revised: bool = False  # whether --update or --forget changed a stored baseline
    _text: str = field(default="", compare=False, metadata=UNMASKED)  # of the file, until written

    def _why_unchecked(self, code: str) -> str | None:
        if not is_searched_for(code):
            return None
        if self.target is None:
            return "nothing was looked for, as there is no target. Name it with -t"
        if self._is_revised:
            return "only a new baseline is searched for that. Use `kxray inspect` on the table"
        if self.feed and code != "leak":
            return "a feed is searched only for leaks. Use `kxray inspect` on the table"
        return None

    def _stored_if(self, has_passed: bool) -> Self:
        if has_passed and (file := self.file) is not None:
            write_file(file, self._text)
        return replace(self, written=self.written and has_passed, _text="")

    def to_frame(self) -> pd.DataFrame:
        return frame_of(self.columns, "column")

    def _document(self) -> Document:
        from kxray.commands.baseline.view import view

        return view(self)
