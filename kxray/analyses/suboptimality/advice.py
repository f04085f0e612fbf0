"""What to do next, and with which columns. A step needs a gain that is sure, and that matters."""

from kxray.analyses.suboptimality.fits import PairedFits, merit
from kxray.analyses.suboptimality.result import NextStep, Unused
from kxray.core import Effort, Estimate, PredictionKind
from kxray.metrics.table import METRICS, MetricName
from kxray.selection.trials import Trial, Trials
from kxray.stats.information import generalized_r2

_DECIDING: dict[PredictionKind, MetricName] = {
    "number": "r2",
    "probability": "log_loss",
    "score": "auc",
    "label": "accuracy",
}
# Judgements, which benchmarks/audit.py checks as a set.
# As shares of the loss that the model still has:
_WORTH_HAVING, _TOO_WIDE_TO_STOP, _CLEARLY_BEYOND = 0.01, 0.1, 0.02
# Each column tried costs a light fit.
_MOST_TRIED: dict[Effort, int] = {"quick": 3, "normal": 4, "thorough": 12}
_FAINTEST_PROMISE = 0.05  # of the leader's


def deciding_metric(fits: PairedFits) -> MetricName:
    """The metric that this kind of prediction is made for."""
    return _DECIDING[fits.model.kind]


def next_steps(fits: PairedFits, left: Estimate) -> tuple[NextStep, ...]:
    """The most rewarding first. `left` is the suboptimality."""
    metric = deciding_metric(fits)
    if _beats_ceiling(fits, metric):
        return ("check_predictions",)
    start, gain = fits.best_alone(metric), fits.columns_gain(metric)
    bounds, signed = fits.from_inputs.metrics[metric], METRICS[metric].signed
    remaining = METRICS[metric].perfect - start.value
    best = max(start.value, merit(fits.combined.metrics, metric).value)
    # Where little can be predicted at all, a gain counts against that little.
    worth = _WORTH_HAVING * min(remaining, max(best - signed(bounds.baseline).value, 0))
    gains: dict[NextStep, Estimate | None] = {
        "recalibrate": _recalibration_gain(fits, metric),
        "use_columns": gain,
    }
    shown = {step: g.value for step, g in gains.items() if g and g.low > 0 and g.value > worth}
    if shown:
        return tuple(sorted(shown, key=lambda step: -shown[step]))
    has_room = fits.headroom(metric, start).value > 2 * _WORTH_HAVING * remaining
    rising = has_room and fits.from_inputs.more_rows(metric) == "would_help"
    unsure = gain.high > _TOO_WIDE_TO_STOP * remaining
    if metric == "r2":
        # A long tail blurs R² however many rows there are, but not the information.
        unsure = unsure and generalized_r2(left.high) > _TOO_WIDE_TO_STOP
    return ("gather_rows",) if remaining > 0 and (rising or unsure) else ("stop",)


def _recalibration_gain(fits: PairedFits, metric: MetricName) -> Estimate | None:
    """Giving up a rare class raises accuracy, but whoever predicts it has chosen otherwise."""
    given, kept = fits.given.decisions, fits.recalibrated.prediction.decisions
    is_labels = fits.model.kind == "label"
    if is_labels and given is not None and kept is not None and len(set(kept)) < len(set(given)):
        return None
    return fits.score(metric).recalibration_gain


def _beats_ceiling(fits: PairedFits, metric: MetricName) -> bool:
    """Whether even the low end of the model's score is clear of the ceiling's high end."""
    ceiling = METRICS[metric].signed(fits.from_inputs.metrics[metric].ceiling)
    remaining = METRICS[metric].perfect - ceiling.high
    score = fits.problem.sampling.interval(fits.best_alone(metric))
    return score.low > ceiling.high + _CLEARLY_BEYOND * remaining


def unused_columns(fits: PairedFits, metric: MetricName) -> tuple[Unused, ...]:
    """Columns with a held-out gain over the predictions, alone or only together; best first."""
    trials, sampling = Trials(fits.joint, {}), fits.problem.sampling
    base = Trial(fits.prediction_columns, fits.recalibrated)
    if not (rest := trials.candidates(base.names)):
        return ()

    def tried(columns: tuple[str, ...]) -> list[Unused]:
        trial = trials.run(base.names + columns).fit
        gain, score = sampling.interval(trial.information - fits.start), fits.gain(trial, metric)
        others = {name: tuple(other for other in columns if other != name) for name in columns}
        return [Unused(name, gain, score, others[name]) for name in columns if gain.low > 0]

    promises = trials.promises(base, rest)
    ranked = sorted(rest, key=lambda name: -promises[name])
    least = max(_FAINTEST_PROMISE * promises[ranked[0]], 0)
    most = _MOST_TRIED[fits.problem.options.effort]
    shortlist = [name for name in ranked[:most] if promises[name] > least]
    found = {each.column: each for name in shortlist for each in tried((name,))}
    alone = sum(each.gain.value for each in found.values())
    if alone < fits.shown.value / 2:
        sets = trials.screen.products(base.fit) or trials.screen.pairs(base.fit, base.names, rest)
        if sets and (together := tuple(name for name in sets[0] if name in rest)):
            found |= {each.column: each for each in tried(together) if each.gain.low > alone}
    return tuple(sorted(found.values(), key=lambda each: (-each.gain.value, each.column)))
