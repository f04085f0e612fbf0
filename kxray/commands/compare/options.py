"""The help and the options of `kxray compare`."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.commands.prediction_options import CLUSTERING
from kxray.core import Options
from kxray.core.declarations import POSITIVE, option, option_list
from kxray.core.option_types import InputTable


@dataclass(frozen=True, kw_only=True)
class CompareOptions(Options):
    margin: float | None = option(
        "Call two models equivalent if their difference is shown to be smaller than this, in the "
        "metric's units.",
        metavar="D",
        bound=POSITIVE,
    )
    train: InputTable | None = option(
        "The table that the model was trained on. Test rows that copy its rows are not scored."
    )

    takes = option_list(
        Options.declared(
            "metric",
            help=f"{shared.METRIC.help} You can also name a loss: zero_one, log, squared, absolute "
            "or cost. Default: cost if costs are given, accuracy for labels or with --threshold, "
            "auc for scores of two classes, log_loss for more classes, and squared for numbers.",
            split=partial(shared.metric_names, with_losses=True),
        ),
        *("margin", "labelled_only"),
        *shared.TRUTH,
        *("task", "positive", *shared.INPUTS, *CLUSTERING, "weight"),
        *shared.PREDICTIONS,
        *shared.COSTS,
        *("seed", "confidence"),
        *shared.READING,
    )

    def settings(self) -> dict[str, Any]:
        """The options' values for the report, with a single --metric as a string and not a list.

        Programs that read the report rely on that form.
        """
        metric = self.metric if len(self.metric) > 1 else next(iter(self.metric), None)
        return super().settings() | {"metric": metric}


COMMAND = Command(
    name="compare",
    summary="Is one model really better than another on this test set?",
    details="Repeat -p for each model. Every pair gets a paired test, with Holm's correction for "
    "the number of pairs. The report also shows in which rows, and at which costs of errors, each "
    "model wins.",
    examples=(
        "kxray compare sample_data/churn.csv -t churn -p model_linear -p model_trees",
        "kxray compare sample_data/churn.csv -t churn -p 'model_*' --metric accuracy --margin 0.02",
    ),
    options_type=CompareOptions,
    trend_paths=("pairs[*].difference",),
)
