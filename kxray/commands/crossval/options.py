"""The help and the options of `kxray crossval`."""

from dataclasses import dataclass
from typing import Any

from kxray.commands import shared
from kxray.commands.command import Command
from kxray.core import InputError, Options
from kxray.core.declarations import TWO_TO_100, Bound, option, option_list
from kxray.core.option_types import EstimatorOrName

BUILT_IN = ("baseline", "linear", "trees")
_MOST_LEARNERS = 50  # every pair of them is tested
_REPEATS = Bound(lambda repeats: 1 <= repeats <= 1000, "from 1 to 1,000")


def _costless_losses() -> tuple[str, ...]:
    from kxray.metrics.table import COSTLESS_NAMES

    return COSTLESS_NAMES


@dataclass(frozen=True, kw_only=True)
class CrossvalOptions(Options):
    learner: tuple[EstimatorOrName, ...] = option(
        "A learner to fit: baseline, linear, trees, or a scikit-learn estimator as "
        "package.module:callable. Repeat it for several. Default: the first three.",
        default=(),
    )
    loss: str | None = option(
        "The loss that measures the error. Default: zero_one for classes, and squared for numbers.",
        allowed=_costless_losses,
    )
    folds: int | None = option("The number of folds. Default: 5.", bound=TWO_TO_100)
    repeats: int | None = option(
        "How often to repeat the cross-validation with new folds. Default: 1 to 10, by --effort "
        "and the table's size.",
        bound=_REPEATS,
    )

    takes = option_list(
        shared.METRIC, *shared.TARGET, *shared.EVENTS, *shared.CAUTION, *shared.LEARNING
    )

    def learners_by_name(self) -> dict[str, Any]:
        """Each learner as it was given, under its name in the report."""
        learners: dict[str, Any] = {}
        for entry in self.learner or BUILT_IN:
            for spec in map(str.strip, entry.split(",")) if isinstance(entry, str) else [entry]:
                name = spec if isinstance(spec, str) else type(spec).__name__
                if name in learners and isinstance(spec, str):
                    raise InputError(f"--learner {name} is given twice. Name each learner once.")
                learners[f"{name} {len(learners) + 1}" if name in learners else name] = spec
        if len(learners) > _MOST_LEARNERS:
            raise InputError(f"--learner takes up to {_MOST_LEARNERS} learners. Give fewer.")
        return learners

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"learner": tuple(self.learners_by_name())}


COMMAND = Command(
    name="crossval",
    summary="What error should I expect from this learner on new data?",
    details="Cross-validates each learner on the same folds, gives its error on the training rows "
    "and on held-out rows, and tests whether the learners differ.",
    examples=(
        "kxray crossval sample_data/churn.csv -t churn --drop 'model_*' "
        "--learner linear --learner trees",
        "kxray crossval sample_data/diabetes.csv -t progression "
        "--learner sklearn.linear_model:Ridge --loss absolute",
    ),
    options_type=CrossvalOptions,
    trend_paths=("learners[*].generalization_error",),
    metric_trend_path="learners[*].metrics.{}",
)
