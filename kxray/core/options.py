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
_target = partial(option, panel="Target")
_input = partial(option, panel="Input columns")
_design = partial(option, panel="Splits and weights")
_event = partial(option, panel="Time to an event")
_privacy = partial(option, panel="Personal values")
_series = partial(option, panel="Series")
_related = partial(option, panel="Related tables")
_prediction = partial(option, panel="Predictions")
_estimation = partial(option, panel="Estimation")
_cost = partial(option, panel="Costs")


@dataclass(frozen=True, kw_only=True)
class Options(OptionSet):
    """The values of the options that several commands share.

    Each command has a subclass, which adds its own options and lists in `takes` the shared ones
    that it accepts. If `target_where` is given, `target` is set to the same expression.
    """

    delimiter: str | None = _reading(
        "The character between cells. Write 'tab' for a tab.", metavar="CHAR"
    )
    decimal: str | None = _reading("The decimal mark, '.' or ','.", metavar="CHAR")
    encoding: str | None = _reading("The text encoding, such as cp1252.", metavar="NAME")
    date_order: DateOrder | None = _reading("Whether 01/02/2024 has the day or the month first.")
    skip_rows: int | None = _reading("Skip this many lines above the header.", bound=NOT_NEGATIVE)
    header: bool = _reading(
        "Read the first row as column names, even if it looks like data.", default=False
    )
    no_header: bool = _reading(
        "Read the first row as data, and name the columns column_1 and so on.", default=False
    )
    na: tuple[Label, ...] = _reading(
        "Read this word as a missing value. COL=WORD does so in one column.",
        default=(),
        metavar="WORD",
        most=10_000,
    )
    sheet: str | None = _reading("The sheet to read from a workbook.", metavar="NAME")
    table: str | None = _reading(
        "The table or view to read from a database.", metavar="NAME", once=True
    )
    query: str | None = _reading(
        "Read the rows of this SELECT from a database.", metavar="SQL", once=True
    )
    where: Expression | None = _reading(
        "Keep only the rows that match, as in \"age >= 18 and plan in ('a', 'b')\"."
    )
    max_rows: int | None = _reading(
        "Use a random sample of at most this many rows.", bound=POSITIVE
    )
    join: TableFile | None = _reading(
        "Add the columns of a second file, matching rows one to one by --on."
    )
    on: tuple[ColumnPattern, ...] = _reading("The key columns for --join.", default=())

    prediction: tuple[ColumnOrValues, ...] = _prediction(
        "The column that holds a model's predictions: numbers, labels, scores or probabilities.",
        default=(),
        short="-p",
    )
    proba: tuple[ColumnOrValues, ...] = _prediction(
        "The columns that hold a model's probability of each class, as in 'p_*' for p_cat and "
        "p_dog.",
        default=(),
        metavar="[NAME=]GLOB",
    )
    prediction_kind: PredictionKind | None = _prediction(
        "What the -p column holds. Default: inferred from its values."
    )
    threshold: Threshold | Literal["median"] | None = _prediction(
        "Count scores at or above T as positive, or with 'median' those above the median. "
        "Default: 0.5 for probabilities."
    )
    labelled_only: bool = option(
        "Expect some rows to have no label yet. They are counted, and the others are scored.",
        default=False,
    )

    target: ColumnName | None = _target("The column to predict.", short="-t")
    target_where: Expression | None = _target(
        'In place of -t, predict whether this condition holds, as in "delay > 15". Its columns '
        "are not used as inputs."
    )
    task: Task | None = _target(
        "Whether the target holds classes or numbers. Default: inferred from its values."
    )
    positive: Label | None = _target(
        "The positive class. Default: 1, true or yes, or else the rarer class. A column of scores "
        "needs it if nothing shows which class they are for."
    )
    features: tuple[ColumnPattern, ...] = _input(
        "Use only these columns as inputs. Default: all that have no other role.", default=()
    )
    drop: tuple[ColumnPattern, ...] = _input(
        "Leave these columns out, as in id,notes or 'model_*'.", default=()
    )
    categorical: tuple[ColumnPattern, ...] = _input("Read these columns as categories.", default=())
    numeric: tuple[ColumnPattern, ...] = _input(
        "Read these columns as numbers, even values that look like dates or like codes for "
        "missing, such as -999.",
        default=(),
    )
    text: tuple[ColumnPattern, ...] = _input("Read these columns as free text.", default=())
    group: ColumnOrValues | None = _design(
        "The column that names each row's group, such as a patient. Splits keep a group together, "
        "and intervals are clustered on it."
    )
    time: ColumnOrValues | None = _design(
        "The column of dates or times. Models then learn from earlier rows and are tested on "
        "later ones."
    )
    weight: ColumnOrValues | None = _design("The column of sample weights.")
    split: SplitChoice = _design(
        "By default (auto), whole entities or later rows are held out if a random split would "
        "overstate the scores. Pass random if new rows will come from the same entities and "
        "period.",
        default="auto",
    )
    trust: tuple[ColumnPattern, ...] = _design(
        "Keep these columns even if they look like leaks, because they are known when a "
        "prediction is made.",
        default=(),
    )
    duration: ColumnOrValues | None = _event(
        "The column with the time until the event in -t, or until observation ended without it."
    )
    within: float | None = _event(
        "Predict whether the event comes within this time, in the unit of --duration.",
        metavar="N",
        bound=POSITIVE,
    )
    private: tuple[ColumnPattern, ...] = _privacy(
        "Treat these columns as personal, and mask their values in reports.", default=()
    )
    public: tuple[ColumnPattern, ...] = _privacy(
        "Show these columns' values, even if they look personal.", default=()
    )

    horizon: int | None = _series(
        "Forecast the target this many steps of --time ahead, such as 7 for a week of daily rows.",
        metavar="STEPS",
        bound=POSITIVE,
    )
    series: tuple[ColumnOrValues, ...] = _series(
        "The columns that say which series a row belongs to, such as a store.",
        default=(),
        metavar="COLS",
    )
    known: tuple[ColumnPattern, ...] = _series(
        "Inputs whose future values are known, such as prices or holidays. Other inputs are "
        "lagged by the horizon.",
        default=(),
    )
    season: tuple[int, ...] = _series(
        "The length of a seasonal cycle. Repeat it for up to 10 cycles. Default: detected.",
        default=(),
        metavar="STEPS",
        bound=POSITIVE,
        most=10,
    )

    related: tuple[RelatedTable, ...] = _related(
        "Another table to derive inputs from, such as each customer's orders. Repeat it for "
        "several. If the main table is in a database, this can name another table there.",
        default=(),
    )
    as_of: str | None = _related(
        "When each prediction is made, as a column or as one date for all rows. Only earlier "
        "events are used.",
        metavar="COL|DATE",
        once=True,
    )
    link: tuple[str, ...] = _related(
        "A related table's key and the column that it matches, as in orders.cust=id for "
        "orders.csv. Default: the column that the tables share.",
        default=(),
        metavar="TABLE.COL=COL",
    )
    when: tuple[str, ...] = _related(
        "The column that dates a related table's rows, as in orders.paid_on. Default: its only "
        "column of dates.",
        default=(),
        metavar="TABLE.COL",
    )
    gap: str | None = _related(
        "How long after --as-of an outcome becomes known, as in 90d. Models then learn only from "
        "outcomes that were known in time.",
        metavar="SPAN",
    )

    period: ColumnOrValues | None = option(
        "The column that divides a history into deliveries, such as a date."
    )
    every: Every | None = option(
        "How much time one delivery covers, if --period holds dates. Default: day."
    )

    cost_fp: float | None = _cost(
        "The cost of a false positive. Default: 1.", metavar="C", bound=NOT_NEGATIVE
    )
    cost_fn: float | None = _cost(
        "The cost of a false negative. Default: 1.", metavar="C", bound=NOT_NEGATIVE
    )
    cost_matrix: TableFile | None = _cost(
        "A CSV of costs, with a row for each true class and a column for each decision."
    )
    prevalence: float | None = _cost(
        "The share of positives where the model will be used. Default: their share in the table.",
        metavar="P",
        bound=FRACTION,
    )

    metric: tuple[str, ...] = option(
        "Also report this metric. Repeat it for several, and the first decides the verdicts. For "
        "numbers: r2, rmse, mae, pinball@Q, mape, rmsle, poisson, and mase with --horizon. For "
        "classes: accuracy, log_loss, auc, brier, balanced_accuracy, macro_f1. For two classes "
        "also: average_precision, f1, lift@S, recall@S, recall_at_precision@P. Q is a quantile, S "
        "the top share of rows and P a precision, as in lift@0.1.",
        default=(),
        metavar="NAME",
        most=50,
        panel="Metrics",
    )
    embedding: FolderOrName | None = _estimation(
        "Also encode free text with this sentence embedding model: a folder, or a name to "
        "download from Hugging Face."
    )
    effort: Effort = _estimation(
        "More effort takes longer, tunes models further and samples more rows of a large table. "
        "Default: normal.",
        default="normal",
    )
    seed: int = _estimation("The random seed. Default: 0.", default=0, bound=NOT_NEGATIVE)
    confidence: float = _estimation(
        "The confidence level of the intervals. Default: 0.95.",
        default=0.95,
        metavar="P",
        bound=_CONFIDENCE,
    )
    jobs: int | None = _estimation(
        "How many fits to run at once. Default: one for each core.", bound=_JOBS
    )
    scheduler: str | None = _estimation(
        "Run the fits on the Dask cluster with this scheduler.", metavar="ADDRESS"
    )

    @property
    def row_cap(self) -> int:
        """The most rows that models are fitted on: `max_rows`, or else a default set by `effort`.

        Statistics that need no fitted model use every row unless `max_rows` is given.
        """
        return self.max_rows or _ROW_CAPS[self.effort]

    def shared(self) -> "Options":
        """A copy with only the shared options, since a command's own may hold whole tables."""
        return Options(**{each.name: getattr(self, each.name) for each in fields(Options)})

    def asks_for(self, metric: str) -> bool:
        """Whether these options add a metric to those that are always reported."""
        return metric in self.metric or (metric == "mase" and self.horizon is not None)
