"""What to do next. Each step needs a gain that is beyond noise and large enough to matter."""

from kxray.analyses.suboptimality.contest import Contest, merit, signed
from kxray.analyses.suboptimality.result import NextStep
from kxray.core.estimate import Estimate
from kxray.core.vocabulary import Metric, PredictionKind
from kxray.stats import metrics
from kxray.stats.information import generalized_r2

_DECIDING: dict[PredictionKind, Metric] = {
    "number": "r2",
    "probability": "log_loss",
    "score": "auc",
    "label": "accuracy",
}
# As shares of the loss that the model still has:
_WORTH_HAVING, _TOO_WIDE_TO_STOP, _CLEARLY_BEYOND = 0.01, 0.1, 0.02


def deciding_metric(contest: Contest) -> Metric:
    """The metric that this kind of prediction is made for."""
    return _DECIDING[contest.model.kind]


def next_steps(contest: Contest, left: Estimate) -> tuple[NextStep, ...]:
    """The most rewarding first. `left` is the suboptimality."""
    metric = deciding_metric(contest)
    if _beats_ceiling(contest, metric):
        return ("check_predictions",)
    start, gain = contest.best_alone(metric), contest.columns_gain(metric)
    bounds = contest.from_inputs.metrics[metric]
    remaining = (0 if metric in metrics.LOSSES else 1) - start.value
    best = max(start.value, merit(contest.combined.metrics, metric).value)
    # Where little can be predicted at all, a gain counts against that little.
    worth = _WORTH_HAVING * min(remaining, max(best - signed(bounds.baseline, metric).value, 0))
    gains: dict[NextStep, Estimate | None] = {
        "recalibrate": _recalibration_gain(contest, metric),
        "use_columns": gain,
    }
    shown = {step: g.value for step, g in gains.items() if g and g.low > 0 and g.value > worth}
    if shown:
        return tuple(sorted(shown, key=lambda step: -shown[step]))
    rise = signed(bounds.ceiling, metric).value - signed(bounds.reached, metric).value
    rising = min(rise, contest.headroom(metric, start).value) > 2 * _WORTH_HAVING * remaining
    unsure = gain.high > _TOO_WIDE_TO_STOP * remaining
    if metric == "r2":
        # A long tail blurs R² however many rows there are, but not the information.
        unsure = unsure and generalized_r2(left.high) > _TOO_WIDE_TO_STOP
    return ("gather_rows",) if remaining > 0 and (rising or unsure) else ("stop",)


def _recalibration_gain(contest: Contest, metric: Metric) -> Estimate | None:
    """Giving up a rare class raises accuracy, but whoever predicts it has chosen otherwise."""
    decisions = contest.model.decisions
    if contest.model.kind == "label" and decisions is not None:
        kept = set(contest.recalibrated.predictions.argmax(axis=1).tolist())
        if len(kept) < len(set(decisions[contest.rows].tolist())):
            return None
    return contest.standing(metric).recalibration_gain


def _beats_ceiling(contest: Contest, metric: Metric) -> bool:
    """Whether even the low end of the model's score is clear of the ceiling's high end."""
    ceiling = signed(contest.from_inputs.metrics[metric].ceiling, metric)
    remaining = (0 if metric in metrics.LOSSES else 1) - ceiling.high
    score = contest.problem.sampling.interval(contest.best_alone(metric))
    return score.low > ceiling.high + _CLEARLY_BEYOND * remaining
