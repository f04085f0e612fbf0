"""What to do next, and with which columns. A step's gain must be significant and material."""

from collections.abc import Iterator
from dataclasses import dataclass

from kxray.commands.suboptimality.comparison import MetricComparison
from kxray.commands.suboptimality.result import NextStep, Unused
from kxray.core import Estimate, PredictionKind
from kxray.metrics.table import MetricName, metric_named
from kxray.stats.information import generalized_r2
from kxray.study.paired_fits import PairedFits

_DEFAULT_METRICS: dict[PredictionKind, MetricName] = {
    "number": "r2",
    "probability": "log_loss",
    "score": "auc",
    "label": "accuracy",
}


@dataclass(frozen=True)
class AdviceThresholds:
    """How large a possible gain must be to change the advice on a model.

    The values are set by judgement, and checked by audit.py and advice.py in benchmarks/.
    """

    # As shares of the loss that the model still has.
    least_gain: float = 0.01
    gain_to_rule_out: float = 0.1  # before advising to stop
    headroom_for_training_rows: float = 0.06  # at the high end of its interval, to advise --train
    fewest_groups_to_stop: int = 10  # an effective number; fewer may all show no gain by chance


ADVICE = AdviceThresholds()


def deciding_comparison(fits: PairedFits) -> MetricComparison:
    """The comparison of the user's model with kxray's fits, in the metric that the advice rests on.

    That is the user's first metric, or else the default for this kind of prediction.
    """
    name = next(iter(fits.problem.truth.leading_metrics), _DEFAULT_METRICS[fits.given.kind])
    return MetricComparison(fits, metric_named(name))


def next_steps(comparison: MetricComparison, so: Estimate) -> tuple[NextStep, ...]:
    """The recommended next steps, in decreasing order of estimated gain."""
    fits, metric, start = comparison.fits, comparison.metric, comparison.best_alone
    usual = MetricComparison(fits, metric_named(_DEFAULT_METRICS[fits.given.kind]))
    if comparison.beats_ceiling or usual.beats_ceiling:
        return ("check_predictions",)
    remaining, gain = comparison.perfect - start.value, comparison.gain(comparison.with_inputs)
    # The least gain that matters is relative to the remaining loss or, if it is smaller, to the
    # best improvement over the baseline.
    baseline = metric.signed_estimate(comparison.bounds.baseline).value
    least_gain = ADVICE.least_gain * min(remaining, max(comparison.best.value - baseline, 0))
    gains: dict[NextStep, Estimate | None] = {
        "recalibrate": _recalibration_gain(comparison),
        "use_columns": gain,
    }
    shown = {step: g.value for step, g in gains.items() if g and g.low > 0 and g.value > least_gain}
    if shown:
        return tuple(sorted(shown, key=lambda step: -shown[step]))
    if remaining <= 0:
        return ("stop",)
    headroom = comparison.headroom(start)
    unsure = gain.high > ADVICE.gain_to_rule_out * remaining
    is_open = headroom.high > ADVICE.headroom_for_training_rows * remaining
    if metric.name == "r2":
        # Heavy tails keep the interval of R² wide at any sample size, so require the mutual
        # information to be inconclusive too.
        unsure = unsure and generalized_r2(so.high) > ADVICE.gain_to_rule_out
    sampling = fits.problem.sampling
    unsure = unsure or (sampling.has_design and sampling.size < ADVICE.fewest_groups_to_stop)
    if is_open and not unsure and fits.combiner.lacks_training_rows:
        return ("add_train",)
    has_room = headroom.value > 2 * ADVICE.least_gain * remaining
    rising = has_room and fits.from_inputs.more_rows(metric.name) == "would_help"
    return ("gather_rows",) if rising or unsure else ("stop",)


def _recalibration_gain(comparison: MetricComparison) -> Estimate | None:
    """The gain from recalibration, or None if it would stop a class from being predicted.

    Never predicting a rare class can raise accuracy, but the model presumably predicts it on
    purpose. The exception applies only to hard labels, and only when no --metric is given.
    """
    fits = comparison.fits
    given, kept = fits.given.decisions, fits.combiner.recalibrated.predictions.usual.decisions
    is_unasked = fits.given.kind == "label" and not fits.problem.options.metric
    if is_unasked and given is not None and kept is not None and len(set(kept)) < len(set(given)):
        return None
    return comparison.summary(is_trusted=True).recalibration_gain


def unused_columns(comparison: MetricComparison) -> tuple[Unused, ...]:
    """The input columns that significantly improve on the model's predictions, largest gain first.

    Gains are measured on held-out rows. Columns are tried one at a time and, if those gains sum to
    less than half of the gain from all inputs, also as a set that may interact.
    """
    fits, combiner = comparison.fits, comparison.fits.combiner

    def deciding_gain(unused: Unused) -> Estimate:
        return unused.metric_gain if combiner.needs_paired_scores else unused.gain

    def sure_gains(columns: tuple[str, ...]) -> Iterator[Unused]:
        fit, reference = combiner.try_columns(columns)
        before = reference.information if reference else fits.reference_information
        gain = fits.problem.sampling.interval(fit.information - before).clip(0)
        metric_gain = comparison.gain(fit, comparison.score(reference) if reference else None)
        for name in columns:
            unused = Unused(name, gain, metric_gain, tuple(c for c in columns if c != name))
            if deciding_gain(unused).low > 0:
                yield unused

    gains = {name: each for name in combiner.promising_columns() for each in sure_gains((name,))}
    separately = sum(each.gain.value for each in gains.values())
    if separately < fits.information_gain.value / 2 and (columns := combiner.interacting_columns()):
        gains |= {each.column: each for each in sure_gains(columns) if each.gain.low > separately}
    return tuple(sorted(gains.values(), key=lambda each: (-deciding_gain(each).value, each.column)))
