"""The sentences that open the report of `suboptimality`: the score, the ceiling and the advice."""

from collections.abc import Iterator, Sequence

from kxray.commands.suboptimality.result import NextStep, SuboptimalityResult, Unused
from kxray.core import Estimate, listed
from kxray.metrics.table import MetricName, metric_named
from kxray.reporting import series
from kxray.reporting.precautions import precaution_sentences
from kxray.reporting.related_tables import table_reports
from kxray.reporting.wording import (
    about,
    amount,
    metric_formatter,
    metric_prose_formatter,
    score_phrase,
)

_MOST_NAMED = 3


def headline(result: SuboptimalityResult) -> str:
    metric, order = headline_metric(result), result._findings.order
    sentences = [*advice(result, metric), *precaution_sentences(result._findings)]
    if "add_train" in result.next_steps:
        sentences.append("Pass those rows as --train to find out.")
    if "check_predictions" in result.next_steps:
        return " ".join(sentences)
    if suited := result.suited_metric:
        sentences.append(
            f"This advice is for a prediction of the mean. These predictions look like a "
            f"{'median' if suited == 'mae' else 'quantile'}: if they are meant to be one, pass "
            f"--metric {suited} instead."
        )
    if "use_columns" in result.next_steps and order and not order.splits_rows:
        sentences.append("The rows look ordered in time, so the gain may not hold on later ones.")
    return " ".join([*score_sentences(result, metric), *sentences])


def headline_metric(result: SuboptimalityResult) -> MetricName:
    """The metric that the opening sentences quote, which as a rule is the one the advice rests on.

    If that is R², the user named no metric, and the model's R² is outside [0, 0.95], it is RMSE.
    """
    model = result.metrics[result.deciding_metric].model
    unreadable = result.deciding_metric == "r2" and model and not 0 <= model.value <= 0.95
    return "rmse" if unreadable and not result.run.options.metric else result.deciding_metric


def score_sentences(result: SuboptimalityResult, metric: MetricName) -> Iterator[str]:
    """The model's score beside the ceiling and, in a forecast, beside the naive forecast's."""
    score, write = result.metrics[metric], metric_prose_formatter(metric)
    if score.model is None or "check_predictions" in result.next_steps:
        return
    ceiling = score.ceiling
    yield (
        f"The model '{result.prediction}' has {score_phrase(metric, score.model.value)}, and the "
        f"best possible model would have {about(ceiling, write)}."
    )
    if horizon := result.horizon:
        baseline = write(horizon.baseline_scores[metric].value)
        naive = series.naive_forecast_name(horizon)
        yield f"That is {horizon.span} ahead, where {naive} has {baseline}."


def advice(result: SuboptimalityResult, metric: MetricName) -> Iterator[str]:
    """The next steps, with their gains in `metric`. The sentences name no option."""
    yield from (_step(step, metric, result) for step in result.next_steps)
    if "check_predictions" in result.next_steps:
        return
    for tables in table_reports(result.related, result.alone, metric):
        if clauses := " ".join(tables.sentences(with_total=False)):
            yield f"Added to the model, {clauses}"


def _step(step: NextStep, metric: MetricName, result: SuboptimalityResult) -> str:
    score, label = result.metrics[metric], metric_named(metric).label
    is_first = step == result.next_steps[0]
    if step == "check_predictions":
        return (
            f"Check how '{result.prediction}' was made before trusting any figure. It scores "
            "better than the inputs seem to allow, as a model does on its own training rows"
            f"{', or with data from inside the horizon' * bool(result.horizon)}."
        )
    if step == "recalibrate":
        verbs = {"label": "relabel its classes", "score": "reorder its scores"}
        action = verbs.get(result.prediction_kind, "recalibrate its predictions")
        if score.threshold is not None:
            action = f"move its threshold to about {score.threshold:.3g}"
        opening = action.capitalize() if is_first else f"Also {action}"
        return f"{opening}{_gain_clause(score.recalibration_gain, metric)}."
    if step == "use_columns":
        return _on_columns(metric, result, is_first)
    if step == "add_train":
        return (
            f"These rows show no clear way to improve the {label}. There may still be one, since "
            "kxray has not seen the rows that the model learned from."
        )
    if step == "gather_rows":
        return (
            f"Gather more rows. These show no clear way to improve the {label}, and are too few to "
            "rule one out."
        )
    return (
        "Stop tuning: only new columns are likely to help. Neither recalibrating nor another use "
        "of these inputs gained enough to matter."
    )


def _on_columns(metric: MetricName, result: SuboptimalityResult, is_first: bool) -> str:
    columns, target = listed(_most_useful(result.unused)), result.run.options.target
    if result.horizon:
        columns = columns.replace(f"'{target}'", f"the past of '{target}'")
    score, retraining = result.metrics[metric], result.metrics[metric].retraining_gain
    is_further = "recalibrate" in result.next_steps
    strongest = f" (above all {columns})" if columns else ""
    sentence = (
        f"{'Make' if is_first else 'Then make'} better use of the inputs{strongest}"
        f"{_gain_clause(score.columns_gain, metric, is_further)}."
    )
    if retraining and retraining.low > 0:
        if score.columns_gain and retraining.value >= score.columns_gain.low:
            return f"{sentence} Training a new model on these inputs is enough for that."
        return f"{sentence} Training a new model on these inputs gains {_size(retraining, metric)}."
    return f"{sentence} That took a second model, fitted on the inputs and these predictions."


def _gain_clause(gain: Estimate | None, metric: MetricName, is_further: bool = False) -> str:
    """A clause that gives the gain, or nothing if its interval in this metric includes 0."""
    if gain is None or gain.low <= 0:
        return ""
    named = metric_named(metric)
    verb, further = "raise" if named.higher_is_better else "lower", "a further " * is_further
    return f", which would {verb} the {named.label} by {further}{_size(gain, metric)}"


def _size(gain: Estimate, metric: MetricName) -> str:
    write = amount if gain.value < 0.002 else metric_formatter(metric)  # so that it is not 0.000
    return f"{write(gain.value)} ({write(gain.low)} to {write(gain.high)})"


def _most_useful(unused: Sequence[Unused]) -> list[str]:
    """The names of up to three columns that significantly improve the metric, largest gain first.

    If no column does, they are the first three in `unused`.
    """
    scoring = [each for each in unused if each.metric_gain.low > 0]
    ranked = sorted(scoring, key=lambda each: -each.metric_gain.value) or unused
    return [each.column for each in ranked[:_MOST_NAMED]]
