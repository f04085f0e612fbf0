"""How losses and ROC space are shown, in every report that has them."""

from collections.abc import Callable, Sequence

from kxray.commands.compare import Criterion
from kxray.core.vocabulary import Task
from kxray.stats.roc import RocPoint
from kxray.views.document import LineChart, Series
from kxray.views.wording import METRIC_NAMES, amount, percent

_NAMES: dict[Criterion, str] = {
    "zero_one": "error rate",
    "log": "log loss",
    "squared": "squared error",
    "absolute": "absolute error",
    "cost": "cost per row",
}
_NAMES.update(METRIC_NAMES.items())


def criterion_name(criterion: Criterion, task: Task) -> str:
    if criterion == "squared" and task == "classification":
        return "Brier score"
    return _NAMES[criterion]


def criterion_writer(criterion: Criterion) -> Callable[[float], str]:
    return share if criterion in ("zero_one", "accuracy") else steady


def steady(figure: float) -> str:
    """An amount that reads the same however it was summed, even when it ends in a 5."""
    return amount(float(f"{figure:.12g}"))


def share(figure: float) -> str:
    """A percentage that does not round a rare event to none, or to all."""
    figure = round(figure, 12)
    if 0 < abs(figure) < 0.001:
        return f"{100 * figure:.2g}%"
    return f"{figure:.3%}" if 0.999 < figure < 1 else percent(figure)


def roc_series(label: str, points: Sequence[RocPoint]) -> Series:
    return Series(label, [point.fpr for point in points], [point.tpr for point in points])


def roc_chart(title: str, series: Sequence[Series]) -> LineChart:
    return LineChart(title, "false positive rate", "true positive rate", series, unit_square=True)
