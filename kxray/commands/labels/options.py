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
        "Write every row's doubt and suggested label to this CSV or Parquet file, most doubtful "
        "first."
    )

    takes = option_list(
        shared.METRIC,
        *shared.TARGET,
        Options.declared(
            "prediction",
            help="The column of your model's held-out predictions. Default: kxray fits its own "
            "models.",
        ),
        *("proba", "prediction_kind"),
        *shared.CAUTION,
        *shared.LEARNING,
    )


COMMAND = Command(
    name="labels",
    summary="Which labels are probably wrong, and how much do they lower the scores?",
    details="Ranks the rows by 'doubt', the probability that the label is wrong, and flags those "
    "above 50%. Also estimates the share of wrong labels, and the scores to expect against "
    "correct ones. It finds random mistakes, and not systematic ones.",
    examples=(
        "kxray labels sample_data/parts.csv -t grade",
        "kxray labels sample_data/parts.csv -t grade --save suspects.csv",
        "kxray labels sample_data/churn.csv -t churn -p model_trees --drop model_linear",
    ),
    options_type=LabelsOptions,
    trend_paths=("rate", "flagged"),
    metric_trend_path="corrected.{}",
)
