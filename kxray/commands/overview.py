"""The command that runs several others on one table."""

from dataclasses import replace

from kxray.commands import shared
from kxray.commands.command import Command, Option
from kxray.commands.models import BIAS, SUBOPTIMALITY
from kxray.commands.tables import ACHIEVABLE, SELECT


def _from(command: Command, *names: str) -> list[Option]:
    return [replace(option, required=False) for option in command.options if option.name in names]


REPORT = Command(
    name="report",
    summary="Is this project worth starting, and where does the next effort belong?",
    details="One page: the decision, what could make it wrong, the ceiling and the columns that "
    "matter. -p adds what a model leaves, and --by its bias. A terminal shows one screen, and "
    "-o report.html writes the whole.",
    examples=(
        "kxray report sample_data/churn.csv -t churn --drop 'model_*'",
        "kxray report sample_data/churn.csv -t churn -p model_linear --drop model_trees "
        "--by gender --favourable no -o report.html",
        "kxray report sample_data/diabetes.csv --target-where 'progression > 200' --goal auc=0.8",
    ),
    options=(
        *_from(ACHIEVABLE, "new", "rows", "goal"),
        *_from(SELECT, "max_columns", "keep"),
        *_from(SUBOPTIMALITY, "model_features", "train"),
        *_from(BIAS, "by", "favourable", "reference", "intersect", "bands"),
        shared.METRIC,
        shared.TARGET.needed(),
        shared.TARGET_WHERE,
        *shared.PREDICTIONS,
        *shared.SERIES,
        *shared.LEARNING,
    ),
    package="kxray.overview",
    view="kxray.overview.view",
)
