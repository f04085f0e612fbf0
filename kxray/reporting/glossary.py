"""What the metrics mean, for a reader who is no statistician."""

from kxray.metrics.table import MetricName

_MEANINGS = {
    "r2": "R² is the share of the target's variance that a model explains: 0 is no better than "
    "the average, and 1 is perfect.",
    "rmse": "RMSE is the typical size of an error, in the target's own unit, with more weight on "
    "large errors. Lower is better.",
    "mae": "MAE is the average size of an error, in the target's own unit. Lower is better.",
    "mape": "MAPE is the average size of an error, as a share of the true value. Lower is better.",
    "mase": "MASE is the average error over that of a naive forecast. Lower is better.",
    "accuracy": "Accuracy is the share of rows that get the right class.",
    "balanced_accuracy": "Balanced accuracy is the share of rows that get the right class, "
    "averaged over the classes so that rare ones count equally.",
    "auc": "AUC is how often a model ranks a positive row above a negative one: 0.5 is guessing, "
    "and 1 is perfect.",
    "log_loss": "Log loss penalizes a model for giving a low probability to what happened. Lower "
    "is better, and 0 is perfect.",
    "brier": "The Brier score is the mean squared error of the predicted probabilities. Lower is "
    "better, and 0 is perfect.",
    "f1": "F1 balances how many positive rows are found against how many alarms are right: 1 is "
    "perfect.",
}


def metric_meaning(metric: MetricName) -> str:
    """A sentence on a common metric, or nothing for one that only a specialist would ask for."""
    return _MEANINGS.get(metric, "")
