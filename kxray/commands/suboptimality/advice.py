"""What to do next, and with which columns. A step needs a gain that is sure, and that matters."""

from kxray.commands.suboptimality.fits import PairedFits
from kxray.commands.suboptimality.result import NextStep, Unused
from kxray.commands.suboptimality.standing import Standing
from kxray.core import Effort, Estimate, PredictionKind
from kxray.metrics.table import MetricName, metric_named
from kxray.selection.trials import Trial, Trials
from kxray.stats.information import generalized_r2

_MADE_FOR: dict[PredictionKind, MetricName] = {
    "number": "r2",
    "probability": "log_loss",
    "score": "auc",
    "label": "accuracy",
}
# Judgements, which benchmarks/audit.py and advice.py check as a set.
# As shares of the loss that the model still has:
_WORTH_HAVING, _TOO_WIDE_TO_STOP, _OPEN = 0.01, 0.1, 0.06
_FEWEST_TO_STOP = 10  # effective groups. Fewer can agree on no gain by luck
# Each column tried costs a light fit.
_MOST_TRIED: dict[Effort, int] = {"quick": 3, "normal": 4, "thorough": 12}
_FAINTEST_PROMISE = 0.05  # of the leader's


def deciding(fits: PairedFits) -> Standing:
    """On the user's first metric, or else the one that this kind of prediction is made for."""
    name = next(iter(fits.problem.truth.leading_metrics), _MADE_FOR[fits.model.kind])
    return Standing(fits, metric_named(name))


def next_steps(standing: Standing, left: Estimate) -> tuple[NextStep, ...]:
    """The most rewarding first. `left` is the suboptimality."""
    fits, metric, start = standing.fits, standing.metric, standing.best_alone
    usual = Standing(fits, metric_named(_MADE_FOR[fits.model.kind]))
    if standing.beats_ceiling or usual.beats_ceiling:
        return ("check_predictions",)
    remaining, gain = standing.perfect - start.value, standing.gain(standing.rival)
    # Where little can be predicted at all, a gain counts against that little.
    predictable = max(
        standing.best.value - metric.signed_estimate(standing.bounds.baseline).value, 0
    )
    worth = _WORTH_HAVING * min(remaining, predictable)
    gains: dict[NextStep, Estimate | None] = {
        "recalibrate": _recalibration_gain(standing),
        "use_columns": gain,
    }
    shown = {step: g.value for step, g in gains.items() if g and g.low > 0 and g.value > worth}
    if shown:
        return tuple(sorted(shown, key=lambda step: -shown[step]))
    if remaining <= 0:
        return ("stop",)
    room = standing.headroom(start)
    unsure, is_open = gain.high > _TOO_WIDE_TO_STOP * remaining, room.high > _OPEN * remaining
    if metric.name == "r2":
        # A long tail blurs R² however many rows there are, but not the information.
        unsure = unsure and generalized_r2(left.high) > _TOO_WIDE_TO_STOP
    sampling = fits.problem.sampling
    unsure = unsure or (sampling.has_design and sampling.size < _FEWEST_TO_STOP)
    if is_open and not (unsure or fits.taught or fits.problem.options.horizon):
        return ("add_train",)
    has_room = room.value > 2 * _WORTH_HAVING * remaining
    rising = has_room and fits.from_inputs.more_rows(metric.name) == "would_help"
    return ("gather_rows",) if rising or unsure else ("stop",)


def _recalibration_gain(standing: Standing) -> Estimate | None:
    """Giving up a rare class raises accuracy, but whoever predicts it has chosen otherwise."""
    fits = standing.fits
    given, kept = fits.given.decisions, fits.recalibrated.predictions.usual.decisions
    is_unasked = fits.model.kind == "label" and not fits.problem.options.metric
    if is_unasked and given is not None and kept is not None and len(set(kept)) < len(set(given)):
        return None
    return standing.score(is_trusted=True).recalibration_gain


def unused_columns(standing: Standing) -> tuple[Unused, ...]:
    """Columns with a held-out gain over the predictions, alone or only together; best first."""
    fits = standing.fits
    trials, sampling = Trials(fits.joint, {}), fits.problem.sampling
    base = Trial(fits.prediction_columns, fits.recalibrated)
    if not (rest := trials.candidates(base.names)):
        return ()

    def tried(columns: tuple[str, ...]) -> list[Unused]:
        trial = trials.run(base.names + columns).fit
        gain = sampling.interval(trial.information - fits.start)
        score = standing.gain(fits.restored(trial))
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
