"""Groups of the shared options, for each command's `takes`. `kxray.core.Options` declares them."""

from kxray.core import Options


def metric_names(word: str, with_losses: bool = False) -> list[str]:
    """The metrics in a comma list. An unknown name is refused."""
    from kxray.metrics.requests import check_name
    from kxray.metrics.table import LOSS_NAMES

    names = [name.strip() for name in word.split(",")]
    for name in names:
        check_name(name, others=LOSS_NAMES if with_losses else ())
    return names


METRIC = Options.declared("metric", split=metric_names)

# A required target, named by either option.
TARGET = (Options.declared("target", required=True), "target_where")
TRUTH = (
    Options.declared("target", required=True, help="The column of true outcomes."),
    "target_where",
)

LAYOUT = (
    "delimiter", "decimal", "encoding", "date_order", "skip_rows", "header", "no_header", "na",
    "sheet", "table", "query",
)  # fmt: skip
PRIVACY = ("private", "public")
READING = (*LAYOUT, "where", "max_rows", "join", "on", *PRIVACY)
INPUTS = ("features", "drop", "categorical", "numeric", "text")
DESIGN = ("group", "time", "weight")
CAUTION = ("split", "trust")
EVENTS = ("duration", "within")
SERIES = ("horizon", "series", "known", "season")
RELATED = ("related", "as_of", "link", "when", "gap")
PREDICTIONS = ("prediction", "proba", "prediction_kind", "threshold")
COSTS = ("cost_fp", "cost_fn", "cost_matrix", "prevalence")
ESTIMATION = ("effort", "seed", "confidence", "jobs", "scheduler")

MODELLING = ("task", "positive", *INPUTS, *DESIGN, *ESTIMATION, *READING)
LEARNING = (*MODELLING, "embedding")
