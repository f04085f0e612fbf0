"""The options that mean the same in every command that takes them."""

from dataclasses import dataclass, fields
from functools import partial
from typing import Literal

from kxray.core.declarations import FRACTION, NOT_NEGATIVE, POSITIVE, Bound, OptionSet, option
from kxray.core.option_types import (
    ColumnName,
    ColumnOrValues,
    ColumnPattern,
    Expression,
    FolderOrName,
    Label,
    RelatedTable,
    TableFile,
    Threshold,
)
from kxray.core.vocabulary import DateOrder, Effort, Every, PredictionKind, SplitChoice, Task

_ROW_CAPS: dict[Effort, int] = {"quick": 20_000, "normal": 100_000, "thorough": 500_000}
_JOBS = Bound(lambda jobs: 0 < jobs <= 1024, "above 0 and at most 1,024")
_CONFIDENCE = Bound(lambda level: 0 < level <= 0.999999, "between 0 and 1, and at most 0.999999")

_reading = partial(option, panel="Reading the file")
_column = partial(option, panel="Columns")
_series = partial(option, panel="Series")
_related = partial(option, panel="Related tables")
_prediction = partial(option, panel="Predictions")
_estimation = partial(option, panel="Estimation")
_cost = partial(option, panel="Costs")


@dataclass(frozen=True, kw_only=True)
class Options(OptionSet):
    """The shared options. Each command has a subclass, which adds its own and lists those it takes.

    If `target_where` is given, `target` holds the same text.
    """

    delimiter: str | None = _reading("What separates the cells; 'tab' for a tab.", metavar="CHAR")
    decimal: str | None = _reading("The decimal mark: . or ,", metavar="CHAR")
    encoding: str | None = _reading("The text encoding, such as cp1252.", metavar="NAME")
    date_order: DateOrder | None = _reading("Whether 01/02/2024 is day or month first.")
    skip_rows: int | None = _reading("Lines above the header to skip.", bound=NOT_NEGATIVE)
    header: bool = _reading("The first row holds names, even if it looks like data.", default=False)
    no_header: bool = _reading("The first row is data; columns become column_1, ...", default=False)
    na: tuple[Label, ...] = _reading(
        "A word that stands for a blank; COL=WORD for one column. Up to 10,000.",
        default=(),
        metavar="WORD",
        most=10_000,
    )
    sheet: str | None = _reading("The sheet of an Excel workbook.", metavar="NAME")
    table: str | None = _reading("The table or view of a database.", metavar="NAME", once=True)
    query: str | None = _reading(
        "Read the rows of this SELECT from a database.", metavar="SQL", once=True
    )
    where: Expression | None = _reading("Keep matching rows: \"age >= 18 and plan in ('a', 'b')\".")
    max_rows: int | None = _reading("Use a seeded sample of rows.", bound=POSITIVE)
    join: TableFile | None = _reading("Bring in the columns of another file, one to one.")
    on: tuple[ColumnPattern, ...] = _reading("The key that --join matches rows by.", default=())

    prediction: tuple[ColumnOrValues, ...] = _prediction(
        "A model's column of numbers, labels or scores.", default=(), short="-p"
    )
    proba: tuple[ColumnOrValues, ...] = _prediction(
        "A model's probabilities, a column a class.", default=(), metavar="[NAME=]GLOB"
    )
    prediction_kind: PredictionKind | None = _prediction("Override what -p is read as.")
    threshold: Threshold | Literal["median"] | None = _prediction(
        "Scores from here up are positive; 'median' for those above the rows' median. Default: "
        "0.5 for probabilities."
    )
    labelled_only: bool = option(
        "Some labels have yet to come: score the rest, and count those.", default=False
    )

    target: ColumnName | None = _column("The column to predict.", short="-t")
    target_where: Expression | None = _column(
        'In place of -t: whether this holds, as in "delay > 15". Its columns are no inputs.'
    )
    task: Task | None = _column("Override the task inferred from the target.")
    positive: Label | None = _column("The positive class. Default: 1, true or yes, else the rarer.")
    features: tuple[ColumnPattern, ...] = _column(
        "Use only these inputs: names, comma lists or globs.", default=()
    )
    drop: tuple[ColumnPattern, ...] = _column("Leave these columns out.", default=())
    categorical: tuple[ColumnPattern, ...] = _column("Read these columns as labels.", default=())
    numeric: tuple[ColumnPattern, ...] = _column(
        "Read these columns as numbers, and keep their codes, such as -999, and day numbers.",
        default=(),
    )
    text: tuple[ColumnPattern, ...] = _column("Read these columns as free text.", default=())
    group: ColumnOrValues | None = _column(
        "Rows that share this column's value are not independent."
    )
    time: ColumnOrValues | None = _column("Learn from earlier rows and test on later ones.")
    weight: ColumnOrValues | None = _column("How much each row counts.")
    split: SplitChoice = _column(
        "Pass random if new rows will come from the same entities and period. Default: auto, "
        "which holds out entities or later rows where that matters.",
        default="auto",
    )
    trust: tuple[ColumnPattern, ...] = _column(
        "These columns are known at the time of predicting, however much they tell.", default=()
    )
    duration: ColumnOrValues | None = _column(
        "The target is an event, and this is the time until it, or until observation ended."
    )
    within: float | None = _column(
        "With --duration, predict whether the event comes within this time.",
        metavar="N",
        bound=POSITIVE,
    )
    private: tuple[ColumnPattern, ...] = _column(
        "Mask these columns' values, as those of personal data are.", default=()
    )
    public: tuple[ColumnPattern, ...] = _column(
        "Show these columns' values, even if they look personal.", default=()
    )

    horizon: int | None = _series(
        "Forecast this many steps of --time ahead.", metavar="STEPS", bound=POSITIVE
    )
    series: tuple[ColumnOrValues, ...] = _series(
        "The columns that name each row's series.", default=(), metavar="COLS"
    )
    known: tuple[ColumnPattern, ...] = _series(
        "Inputs that are known ahead, such as prices or holidays.", default=()
    )
    season: tuple[int, ...] = _series(
        "A season's length; up to 10 seasons. Default: found.",
        default=(),
        metavar="STEPS",
        bound=POSITIVE,
        most=10,
    )

    related: tuple[RelatedTable, ...] = _related(
        "A table of events, or one that describes another's keys. Its name is the file's stem. "
        "With a database as the source, name one of its tables.",
        default=(),
    )
    as_of: str | None = _related(
        "Each row's cutoff: a column, or one date for all. Only earlier events count.",
        metavar="COL|DATE",
        once=True,
    )
    link: tuple[str, ...] = _related(
        "A related table's key and the column that it matches, as in 'orders.cust=id'. Default: "
        "the column that the tables share.",
        default=(),
        metavar="TABLE.COL=COL",
    )
    when: tuple[str, ...] = _related(
        "A related table's times, as in orders.paid_on. Default: its one column of dates.",
        default=(),
        metavar="TABLE.COL",
    )
    gap: str | None = _related(
        "How long after its cutoff an outcome is known, as in 90d. Give it if cutoffs lie closer "
        "than that, so that no model learns from outcomes that were not yet known.",
        metavar="SPAN",
    )

    period: ColumnOrValues | None = option(
        "The table is a history, with a delivery for each value here."
    )
    every: Every | None = option("The span of a delivery, if --period holds dates. Default: day.")

    cost_fp: float | None = _cost(
        "What a false alarm costs. Default: 1.", metavar="C", bound=NOT_NEGATIVE
    )
    cost_fn: float | None = _cost(
        "What a missed positive costs. Default: 1.", metavar="C", bound=NOT_NEGATIVE
    )
    cost_matrix: TableFile | None = _cost("A CSV: a row per true class, a column per decision.")
    prevalence: float | None = _cost(
        "The share of positives where it will run.", metavar="P", bound=FRACTION
    )

    metric: tuple[str, ...] = option(
        "Also score by this; the first one given decides the verdicts. For numbers: r2, rmse, "
        "mae, pinball@Q, mape, rmsle, poisson, and mase with --horizon. For classes: accuracy, "
        "log_loss, auc, brier, balanced_accuracy, macro_f1. For two: average_precision, f1, "
        "lift@S, recall@S, recall_at_precision@P. Up to 50.",
        default=(),
        metavar="NAME",
        most=50,
    )
    embedding: FolderOrName | None = _estimation(
        "Also read free text with this sentence encoder: a folder, or a Hugging Face name to "
        "download."
    )
    effort: Effort = _estimation("Trades time for tightness. Default: normal.", default="normal")
    seed: int = _estimation("Seeds every random choice. Default: 0.", default=0, bound=NOT_NEGATIVE)
    confidence: float = _estimation(
        "The level of the intervals. Default: 0.95.", default=0.95, metavar="P", bound=_CONFIDENCE
    )
    jobs: int | None = _estimation(
        "Fits to run at once, up to 1,024. Default: one a core.", bound=_JOBS
    )
    scheduler: str | None = _estimation("Run the fits on this Dask scheduler.", metavar="ADDRESS")

    @property
    def row_cap(self) -> int:
        """The most rows that models are fitted on. Exact statistics obey `max_rows` alone."""
        return self.max_rows or _ROW_CAPS[self.effort]

    def shared(self) -> "Options":
        """Without a command's own options, which may hold whole tables."""
        return Options(**{each.name: getattr(self, each.name) for each in fields(Options)})

    def asks_for(self, metric: str) -> bool:
        """Whether these options add a metric to those that are always reported."""
        return metric in self.metric or (metric == "mase" and self.horizon is not None)
