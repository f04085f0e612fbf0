"""The commands that ask about a table and its columns."""

from dataclasses import replace

from kxray.commands import shared
from kxray.commands.command import NOT_NEGATIVE, POSITIVE, TWO_TO_100, Bound, Command, Option

TABLE_SIZE = Bound(lambda rows: 20 <= rows <= 10**12, "from 20 to a trillion")

INSPECT = Command(
    name="inspect",
    summary="How was this file read, and what in it could mislead?",
    details="Lists each column's kind, role, blanks, distinct values and examples, and each "
    "decision about the layout. With a target it also looks for leaks, copied rows, rows in time "
    "order, repeated entities, rare classes and outliers, as every analysis does.",
    examples=(
        "kxray inspect sample_data/churn.csv",
        "kxray inspect sample_data/churn.csv -t churn --where 'age >= 40'",
    ),
    options=(
        replace(shared.TARGET, help="The column to predict; turns on the search for leaks."),
        shared.TARGET_WHERE,
        shared.TASK,
        shared.POSITIVE_LABEL,
        *shared.INPUTS,
        *shared.DESIGN,
        replace(shared.EFFORT, help="Sets how many rows are sampled. Default: normal."),
        shared.SEED,
        *shared.READING,
    ),
)

ACHIEVABLE = Command(
    name="achievable",
    summary="How well can any model predict the target?",
    details="Gives each metric with no inputs (baseline), as kxray's own learners scored on "
    "held-out rows (reached), and as estimated for the best model with unlimited rows (ceiling).",
    examples=(
        "kxray achievable sample_data/churn.csv -t churn --drop 'model_*'",
        "kxray achievable sample_data/churn.csv -t churn --drop 'model_*' --new support_calls",
        "kxray achievable sample_data/diabetes.csv -t progression --rows 5000 --goal r2=0.5",
        "kxray achievable sample_data/sales.csv -t units --time date --series store --horizon 7 "
        "--known promotion --drop plan",
    ),
    options=(
        Option("new", list[str], "Also report what these columns add to the rest.", "COLS"),
        Option("rows", list[int], "Forecast the scores with N rows.", "N", bound=TABLE_SIZE),
        Option(
            "goal",
            str,
            "Can we get there? As in auc=0.85, or 0.85 for the first --metric.",
            "METRIC=VALUE",
        ),
        Option("save_predictions", str, "Write held-out predictions, as CSV or Parquet.", "FILE"),
        shared.METRIC,
        shared.TARGET.needed(),
        shared.TARGET_WHERE,
        *shared.SERIES,
        *shared.LEARNING,
    ),
)

SEARCH = (
    Option(
        "max_columns",
        int,
        "Stop at this many columns; 0 only measures each alone. Default: 60.",
        "N",
        bound=NOT_NEGATIVE,
    ),
    Option("keep", list[str], "Start from these columns, in this order.", "COLS"),
    Option("rank_all", bool, "Go on past the stop, until every column is ranked."),
    Option("names_only", bool, "Print only the selected names, one a line."),
)

SELECT = Command(
    name="select",
    summary="Which columns carry the information, and where can I stop?",
    details="Measures each column alone, then orders them by what each adds to those before it, "
    "and stops at noise. No model of yours is needed.",
    examples=(
        "kxray select sample_data/churn.csv -t churn --drop 'model_*'",
        "kxray select sample_data/diabetes.csv -t progression --keep age --names-only",
    ),
    options=(
        *SEARCH,
        shared.METRIC,
        shared.TARGET.needed(),
        shared.TARGET_WHERE,
        *shared.SERIES,
        *shared.LEARNING,
    ),
)

SCENARIO = Command(
    name="scenario",
    summary="Rows for a stress test, as CSV.",
    details="Draws rows from the file and changes the columns you name. Score them with any "
    "model, and pipe them into `kxray explain -`.",
    examples=(
        "kxray scenario sample_data/churn.csv --rows 5 --set contract=monthly --range age=70:95",
        "kxray scenario sample_data/churn.csv --rows 5 --independent -t churn --drop 'model_*'",
    ),
    options=(
        Option("rows", int, "How many rows to write. Default: 1000.", "N", bound=POSITIVE),
        Option("set", list[str], "Give every row this value; none for a blank.", "COL=VALUE"),
        Option("range", list[str], "Draw numbers or dates uniformly from a range.", "COL=LOW:HIGH"),
        Option("independent", bool, "Draw each column apart, which breaks their correlations."),
        Option(
            "exact",
            bool,
            "For a model, not a spreadsheet: no apostrophe before text such as =1+1, and no byte "
            "order mark.",
        ),
        replace(shared.TARGET, help="The target, to leave out: changed rows have none."),
        shared.TARGET_WHERE,
        *shared.INPUTS,
        shared.SEED,
        *shared.READING,
    ),
)

EXPLAIN = Command(
    name="explain",
    summary="Which inputs do a model's predictions track?",
    details="Selects columns as `select` does, with the prediction as the target, and says how "
    "faithfully they reproduce it. --where explains a slice.",
    examples=(
        "kxray explain sample_data/churn.csv -p model_linear -t churn --drop model_trees",
        "kxray explain sample_data/churn.csv -p model_linear -t churn --drop model_trees "
        "--where \"contract == 'monthly'\"",
    ),
    options=(
        Option(
            "resolution",
            int,
            "How many levels of the prediction to tell apart. Default: 32, or 12 for --proba.",
            "N",
            bound=TWO_TO_100,
        ),
        *SEARCH,
        *shared.PREDICTIONS,
        replace(shared.TARGET, help="The true target, to keep out of the inputs."),
        shared.TARGET_WHERE,
        *shared.LEARNING,
    ),
)
