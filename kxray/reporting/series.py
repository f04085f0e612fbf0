"""What the reports of a forecast share: its headline, the naive forecasts, and charts."""

from collections.abc import Collection, Iterator

from kxray.forecasting.horizon import Horizon, Track
from kxray.information.ceiling import MetricRange
from kxray.metrics.table import MetricName, metric_named
from kxray.reporting.document import LineChart, Paragraph, ReportTable, Series
from kxray.reporting.wording import counted, metric_formatter, metric_prose_formatter, score_phrase


def naive_forecast_name(horizon: Horizon) -> str:
    """The baseline forecast in words, as in "last week's value"."""
    if horizon.baseline == "average":
        is_number = metric_named(horizon.metric).task == "regression"
        return "the plain average" if is_number else "the classes' usual shares"
    if (season := horizon.baseline_season) is None:
        return "the last value"
    if season == "day":
        return "yesterday's value"
    return f"the value a season of {season} earlier" if " " in season else f"last {season}'s value"


def forecast_headline(horizon: Horizon, target: str, scores: MetricRange) -> str:
    metric, gain, formatted = horizon.metric, horizon.gain, metric_prose_formatter(horizon.metric)
    reached, naive = score_phrase(metric, scores.reached.value), naive_forecast_name(horizon)
    baseline = formatted(scores.baseline.value)
    if gain.low <= 0:
        return (
            f"These rows do not show that '{target}' can be forecast {horizon.span} ahead better "
            f"than by {naive}: models reach {reached}, against {baseline}."
        )
    sentences = (
        f"'{target}' can be forecast {horizon.span} ahead with {reached}, against {baseline} for "
        f"{naive}. That is {gain.value:.0%} ({gain.low:.0%} to {gain.high:.0%}) less error"
    )
    if horizon.gain_over_average.low > 0:
        return f"{sentences}."
    is_number = metric_named(metric).task == "regression"
    average = "the plain average" if is_number else "a constant guess"
    score = formatted(horizon.average[metric].value)
    return f"{sentences}, though not clearly better than {average}, which has {score}."


def series_summary(horizon: Horizon) -> Paragraph:
    step = horizon.step if horizon.step[0].isdigit() else f"one {horizon.step}"
    seasons = [
        name if name == counted(steps, "step") else f"{name} ({steps:,} steps)"
        for name, steps in zip(horizon.season_names, horizon.seasons, strict=True)
    ]
    repeats = f"Season{'s' * (len(seasons) > 1)}: {', '.join(seasons) or 'none found'}."
    return Paragraph(
        f"{horizon.series:,} series, in steps of {step}. {repeats} Tested on "
        f"{counted(horizon.tested_rows, 'row')} from {horizon.tested_from} to {horizon.tested_to}, "
        f"each from what was known {horizon.span} before."
    )


def naive_table(horizon: Horizon, metrics: Collection[MetricName]) -> ReportTable:
    forecasts = {"last value": horizon.baselines.naive}
    if horizon.baselines.seasonal != horizon.baselines.naive:
        forecasts["last season's"] = horizon.baselines.seasonal
    forecasts["average"] = horizon.average
    rows = [
        [
            metric_named(m).label,
            *(metric_formatter(m)(each[m].value) for each in forecasts.values()),
        ]
        for m in metrics
    ]
    note = ""
    if "r2" in metrics:
        note = "R² compares with each period's mean, so a trend inflates it."
        if horizon.series > 1:
            note += " The largest series dominate the RMSE, while MASE weighs all series equally."
    return ReportTable(["", *forecasts], rows, "Naive forecasts", note)


def track_charts(horizon: Horizon, target: str, model: str = "") -> Iterator[LineChart]:
    for track in horizon.tracks:
        title = f"Held-out forecasts{f': {track.series}' if track.series else ''}"
        axis = target if track.label is None else f"chance of {track.label}"
        yield LineChart(title, "", axis, list(_lines(track, model)), track.times)


def _lines(track: Track, model: str) -> Iterator[Series]:
    positions = range(1, len(track.times) + 1)
    yield Series("truth", positions, track.truth)
    yield Series("kxray", positions, track.forecast, style="dashed")
    if track.model:
        yield Series(model, positions, track.model, style="dashed")
