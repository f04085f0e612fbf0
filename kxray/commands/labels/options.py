"""The help and the options of `kxray labels`."""

from dataclasses import dataclass

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.core import Options
from kxray.core.declarations import option, option_list
from kxray.core.option_types import OutputFile


@dataclass(frozen=True, kw_only=True)
class LabelsOptions(Options):
    save: OutputFile | None = option(
        "Write every row's doubt and suggested label, most doubtful first, as CSV or Parquet."
    )

    takes = option_list(
        shared.METRIC,
        *shared.TARGET,
        Options.declared(
            "prediction", help="Your model's held-out predictions, to use in place of a fit."
        ),
        *("proba", "prediction_kind"),
        *shared.CAUTION,
        *shared.LEARNING,
    )


COMMAND = Command(
    name="labels",
    summary="Which labels are probably wrong, and what do they cost?",
    details="Ranks the rows by the probability that their label is wrong (doubt), and flags those "
    "above a half. It also estimates the rate of wrong labels, and the scores to expect against "
    "correct ones. It finds random mistakes: a systematic one looks like signal.",
    examples=(
        "kxray labels sample_data/parts.csv -t grade",
        "kxray labels sample_data/parts.csv -t grade --save suspects.csv",
        "kxray labels sample_data/churn.csv -t churn -p model_trees --drop model_linear",
    ),
    options_type=LabelsOptions,
    trend_paths=("rate", "flagged"),
    metric_trend_path="corrected.{}",
)
