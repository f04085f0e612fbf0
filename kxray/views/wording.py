"""How figures are written for people."""

from collections.abc import Callable

from kxray.core.estimate import Estimate
from kxray.core.vocabulary import Metric

METRIC_NAMES: dict[Metric, str] = {
    "r2": "R²",
    "rmse": "RMSE",
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "auc": "AUC",
    "average_precision": "avg precision",
}


def number(figure: float) -> str:
    """Three decimals near 1, and about three digits elsewhere."""
    size = abs(figure)
    if size >= 1e7:
        return f"{figure:.2e}"
    decimals = 0 if size >= 1000 else 1 if size >= 100 else 2 if size >= 10 else 3
    return f"{figure:z,.{decimals}f}"


def amount(figure: float) -> str:
    """A figure in the user's own unit, which may be tiny."""
    return f"{figure:.3g}" if 0 < abs(figure) < 0.01 else number(figure)


def percent(share: float) -> str:
    return f"{share:z.1%}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def with_interval(estimate: Estimate | None, write: Callable[[float], str] = number) -> str:
    if estimate is None:
        return "undefined"
    return f"{write(estimate.value)} [{write(estimate.low)}, {write(estimate.high)}]"


def writer(metric: Metric) -> Callable[[float], str]:
    return amount if metric == "rmse" else number


def counted(count: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"
