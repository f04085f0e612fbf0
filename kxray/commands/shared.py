"""The options that mean the same wherever they apply. `Options` holds their defaults."""

from functools import partial

from kxray.commands.command import FRACTION, NOT_NEGATIVE, POSITIVE, Option
from kxray.core import Effort, PredictionKind, Task
from kxray.core.vocabulary import DateOrder

_reading = partial(Option, panel="Reading the file")
_column = partial(Option, panel="Columns")
_series = partial(Option, panel="Series")
_prediction = partial(Option, panel="Predictions")
_estimation = partial(Option, panel="Estimation")

LAYOUT = (
    _reading("delimiter", str, "What separates the cells; 'tab' for a tab.", "CHAR"),
    _reading("decimal", str, "The decimal mark: . or ,", "CHAR"),
    _reading("encoding", str, "The text encoding, such as cp1252.", "NAME"),
    _reading("date_order", DateOrder, "Whether 01/02/2024 is day or month first."),
    _reading("skip_rows", int, "Lines above the header to skip.", "N", bound=NOT_NEGATIVE),
    _reading("header", bool, "The first row holds names, even if it looks like data."),
    _reading("no_header", bool, "The first row is data; columns become column_1, ..."),
    _reading("na", list[str], "A word that stands for a blank; COL=WORD for one column.", "WORD"),
    _reading("sheet", str, "The sheet of an Excel workbook.", "NAME"),
)
WHERE = _reading("where", str, "Keep matching rows: \"age >= 18 and plan in ('a', 'b')\".", "EXPR")
MAX_ROWS = _reading("max_rows", int, "Use a seeded uniform sample of rows.", "N", bound=POSITIVE)
JOINING = (
    _reading("join", str, "Bring in the columns of another file, one to one.", "FILE"),
    _reading("on", list[str], "The key that --join matches rows by.", "COLS"),
)
READING = (*LAYOUT, WHERE, MAX_ROWS, *JOINING)

TARGET = _column("target", str, "The column to predict.", "COL", "-t")
TARGET_WHERE = _column(
    "target_where",
    str,
    'In place of -t: whether this holds, as in "delay > 15". Its columns are no inputs.',
    "EXPR",
)
TASK = _column("task", Task, "Override the task inferred from the target.")
POSITIVE_LABEL = _column(
    "positive", str, "The positive class. Default: 1, true or yes, else the rarer.", "LABEL"
)
INPUTS = (
    _column("features", list[str], "Use only these inputs: names, comma lists or globs.", "COLS"),
    _column("drop", list[str], "Leave these columns out.", "COLS"),
    _column("categorical", list[str], "Read these columns as labels.", "COLS"),
    _column("numeric", list[str], "Read these columns as numbers.", "COLS"),
    _column("text", list[str], "Read these columns as free text.", "COLS"),
)
GROUP = _column("group", str, "Rows that share this column's value are not independent.", "COL")
TIME = _column("time", str, "Learn from earlier rows and test on later ones.", "COL")
WEIGHT = _column("weight", str, "How much each row counts.", "COL")
DESIGN = (GROUP, TIME, WEIGHT)

SERIES = (
    _series("horizon", int, "Forecast this many steps of --time ahead.", "STEPS", bound=POSITIVE),
    _series("series", list[str], "The columns that name each row's series.", "COLS"),
    _series("known", list[str], "Inputs that are known ahead, such as prices or holidays.", "COLS"),
    _series("season", list[int], "A season's length. Default: found.", "STEPS", bound=POSITIVE),
)

PREDICTION = _prediction(
    "prediction", list[str], "A model's column of numbers, labels or scores.", "COL", "-p"
)
PROBA = _prediction("proba", list[str], "A model's probabilities, a column a class.", "[NAME=]GLOB")
PREDICTION_KIND = _prediction("prediction_kind", PredictionKind, "Override what -p is read as.")
THRESHOLD = _prediction(
    "threshold", float, "Scores from here up are positive. Default: 0.5 for probabilities.", "T"
)
PREDICTIONS = (PREDICTION, PROBA, PREDICTION_KIND, THRESHOLD)


def metric_names(word: str, with_losses: bool = False) -> list[str]:
    from kxray.metrics.requests import check_name
    from kxray.metrics.table import LOSS_NAMES

    names = [name.strip() for name in word.split(",")]
    for name in names:
        check_name(name, others=LOSS_NAMES if with_losses else ())
    return names


METRIC = Option(
    "metric",
    list[str],
    "Also score by this; the first one given decides the verdicts. For numbers: r2, rmse, mae, "
    "pinball@Q, mape, rmsle, poisson, and mase with --horizon. For "
    "classes: accuracy, log_loss, auc, brier, "
    "balanced_accuracy, macro_f1. For two: average_precision, f1, lift@S, recall@S, "
    "recall_at_precision@P.",
    "NAME",
    split=metric_names,
)

EMBEDDING = _estimation(
    "embedding",
    str,
    "Also read free text with this sentence encoder: a folder, or a Hugging Face name to download.",
    "MODEL",
)
EFFORT = _estimation("effort", Effort, "Trades time for tightness. Default: normal.")
SEED = _estimation("seed", int, "Seeds every random choice. Default: 0.", "N", bound=NOT_NEGATIVE)
CONFIDENCE = _estimation(
    "confidence", float, "The level of the intervals. Default: 0.95.", "P", bound=FRACTION
)
JOBS = _estimation("jobs", int, "Fits to run at once. Default: one a core.", "N", bound=POSITIVE)
SCHEDULER = _estimation("scheduler", str, "Run the fits on this Dask scheduler.", "ADDRESS")
ESTIMATION = (EFFORT, SEED, CONFIDENCE, JOBS, SCHEDULER)

MODELLING = (TASK, POSITIVE_LABEL, *INPUTS, *DESIGN, *ESTIMATION, *READING)
LEARNING = (*MODELLING, EMBEDDING)
