"""The options that several commands share, with their defaults."""

from dataclasses import dataclass

from kxray.core.vocabulary import DateOrder, Effort, Every, PredictionKind, Task

_ROW_CAPS: dict[Effort, int] = {"quick": 20_000, "normal": 100_000, "thorough": 500_000}


@dataclass(frozen=True, kw_only=True)
class Options:
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    date_order: DateOrder | None = None
    skip_rows: int | None = None
    header: bool = False
    no_header: bool = False
    na: tuple[str, ...] = ()
    sheet: str | None = None
    where: str | None = None
    max_rows: int | None = None
    join: str | None = None
    on: tuple[str, ...] = ()

    target: str | None = None
    target_where: str | None = None  # if given, `target` is the same text
    features: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    horizon: int | None = None
    series: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    season: tuple[int, ...] = ()
    period: str | None = None
    every: Every | None = None
    task: Task | None = None
    positive: str | None = None

    prediction: tuple[str, ...] = ()
    proba: tuple[str, ...] = ()
    prediction_kind: PredictionKind | None = None
    threshold: float | None = None
    labelled_only: bool = False

    metric: tuple[str, ...] = ()
    embedding: str | None = None
    effort: Effort = "normal"
    seed: int = 0
    confidence: float = 0.95
    jobs: int | None = None
    scheduler: str | None = None

    @property
    def row_cap(self) -> int:
        """The most rows that models are fitted on. Exact statistics obey `max_rows` alone."""
        return self.max_rows or _ROW_CAPS[self.effort]
