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
    margin: float | None = option("A smaller difference is no matter.", metavar="D", bound=POSITIVE)
    train: InputTable | None = option(
        "The model's training rows. Test rows that copy them are left out of the scores."
    )

    takes = option_list(
        Options.declared(
            "metric",
            help=f"{shared.METRIC.help} Or a loss: zero_one, log, squared, absolute, cost. "
            "Default: cost if costs are given, auc for scores, log_loss for --proba of many "
            "classes, accuracy for decisions, squared for numbers.",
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
        """A single --metric is a word here, not a list of one: programs read it so."""
        metric = self.metric if len(self.metric) > 1 else next(iter(self.metric), None)
        return super().settings() | {"metric": metric}


COMMAND = Command(
    name="compare",
    summary="Do these models really differ on this test set, and where?",
    details="Tests every pair of models with the test that fits the metric and the rows, corrects "
    "for the number of pairs, and names the segments and costs under which each model wins.",
    examples=(
        "kxray compare sample_data/churn.csv -t churn -p model_linear -p model_trees",
        "kxray compare sample_data/churn.csv -t churn -p 'model_*' --metric accuracy --margin 0.02",
    ),
    options_type=CompareOptions,
    trend_paths=("pairs[*].difference",),
)
