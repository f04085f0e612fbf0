"""The report of `achievable`."""

from collections.abc import Iterator

from kxray.analyses.achievable import AchievableResult, Gain, MoreRows
from kxray.core import listed
from kxray.information.ceiling import MetricRange
from kxray.metrics.table import METRICS, MetricName
from kxray.views import document
from kxray.views.document import Bar, Block, Document, Paragraph, Series, Table
from kxray.views.wording import amount, counted, number, percent, with_interval, writer

_MORE_ROWS: dict[MoreRows, str] = {
    "would_help": "More rows would help.",
    "little_help": "More rows would add little; doing better takes new columns.",
    "unclear": "These rows cannot tell whether more would help.",
}


def view(result: AchievableResult) -> Document:
    blocks: list[Block] = [_scores(result), _information(result)]
    if result.gain:
        blocks.append(_gains(result.gain))
    blocks += _charts(result)
    if path := result.run.settings["save_predictions"]:
        blocks.append(Paragraph(f"The held-out predictions are in {path}."))
    return Document(f"Achievable: {result.target}", " ".join(_sentences(result)), blocks)


def _phrase(metric: MetricName, figure: float) -> str:
    if METRICS[metric].unit == "share":
        return f"{percent(figure)} {METRICS[metric].label}"
    return f"an {METRICS[metric].label} of {number(figure)}"


def _sentences(result: AchievableResult) -> Iterator[str]:
    metric, target = result.headline_metric, f"'{result.target}'"
    scores = result.metrics[metric]
    write = percent if METRICS[metric].unit == "share" else number
    if result.mutual_information.low <= 0 and scores.reached.low <= scores.baseline.value:
        yield (
            f"These rows do not show that {target} can be predicted: models reach "
            f"{_phrase(metric, scores.reached.value)}, against {write(scores.baseline.value)} "
            "with no inputs."
        )
    elif scores.reached.low <= scores.baseline.value and metric != "auc":
        yield (
            f"The inputs say something about {target} "
            f"({number(result.mutual_information.value)} nats), but models reach only "
            f"{_phrase(metric, scores.reached.value)}, against {write(scores.baseline.value)} "
            f"with no inputs. {_why_unseen(result)}"
        )
    else:
        yield (
            f"{target} can be predicted with {_phrase(metric, scores.reached.value)}, against "
            f"{write(scores.baseline.value)} with no inputs. The best possible model should reach "
            f"about {write(scores.ceiling.value)} ({write(scores.ceiling.low)} to "
            f"{write(scores.ceiling.high)})."
        )
    if leaks := result.without_leaks:
        yield (
            f"But {listed(leaks.columns)} may give the answer away: otherwise models reach "
            f"{_phrase(metric, leaks.metrics[metric].reached.value)}."
        )
    elif _warned(result, "ordered_rows"):
        yield "But the rows look ordered in time, so this may be far too high: see the warning."
    elif scores.reached.value < 0.995 and not _warned(result, "outlier"):
        yield _MORE_ROWS[result.more_rows]
    if gain := result.gain:
        change = gain.metrics[metric]
        if change.low > 0 or gain.mutual_information.low > 0:
            yield (
                f"Adding {listed(gain.columns)} changes {METRICS[metric].label} by "
                f"{change.value:+.3f} and information by {gain.mutual_information.value:+.3f} nats."
            )
        else:
            yield f"Adding {listed(gain.columns)} shows no gain."


def _why_unseen(result: AchievableResult) -> str:
    if result.task == "classification":
        return "They shift the odds, but seldom change the likeliest class."
    if _warned(result, "outlier"):
        return "A few extreme values decide that score: see the warning."
    return "They may tell its spread or shape more than its average."


def _warned(result: AchievableResult, code: str) -> bool:
    return any(warning.code == code for warning in result.warnings)


def _scores(result: AchievableResult) -> Table:
    summary = result.run.input
    inputs = sum(column.role == "input" for column in summary.columns)
    title = f"{result.task.capitalize()}, {counted(summary.rows_used, 'row')}, "
    title += counted(inputs, "input")
    if result.positive is not None:
        title += f", positive class '{result.positive}'"
    rows: list[list[str | Bar]] = [
        [
            METRICS[metric].label,
            writer(metric)(scores.baseline.value),
            with_interval(scores.reached, writer(metric)),
            with_interval(scores.ceiling, writer(metric)),
            _bar(metric, scores),
        ]
        for metric, scores in result.metrics.items()
    ]
    level = f"{100 * result.run.settings['confidence']:g}%"
    note = f"Reached is on held-out rows; {level} intervals. Bars run from baseline to perfect."
    return Table(["", "baseline", "reached", "ceiling", ""], rows, title, note)


def _bar(metric: MetricName, scores: MetricRange) -> Bar:
    start = scores.baseline.value
    span = METRICS[metric].perfect - start
    filled, reach = (
        min(max((score.value - start) / span, 0), 1) if span else 0
        for score in (scores.reached, scores.ceiling)
    )
    return Bar(filled, reach)


def _information(result: AchievableResult) -> Table:
    information, figures = result.mutual_information, result.generalized
    saturated = _warned(result, "saturated")
    shown = f"at least {number(information.low)}" if saturated else with_interval(information)
    rows = [
        ["mutual information", shown, "nats"],
        ["target entropy", with_interval(result.target_entropy), "nats"],
        ["generalized R²", with_interval(figures.r2), "not the ordinary R²"],
    ]
    if figures.rmse:
        rmse = with_interval(figures.rmse, amount)
        rows.append(["generalized RMSE", rmse, "if errors were normal"])
    if figures.accuracy:
        rows.append(["accuracy bound", with_interval(figures.accuracy), "a loose upper limit"])
    rows.append(["log-likelihood", with_interval(figures.log_likelihood), "per row"])
    return Table(["Information", "estimate", ""], rows, align="lrl")


def _gains(gain: Gain) -> Table:
    rows = [["mutual information", with_interval(gain.mutual_information)]]
    rows += [
        [METRICS[metric].label, with_interval(change, writer(metric))]
        for metric, change in gain.metrics.items()
    ]
    return Table(["", "gain (positive is better)"], rows, f"Adding {listed(gain.columns)}")


def _charts(result: AchievableResult) -> list[Block]:
    metric = result.headline_metric
    name, scores = METRICS[metric].label, result.metrics[metric]
    points = [
        ("baseline", scores.baseline),
        ("reached", scores.reached),
        ("ceiling", scores.ceiling),
    ]
    if result.without_leaks:
        points.append(("reached without leaks", result.without_leaks.metrics[metric].reached))
    rows = [0, *(point.rows for point in result.learning_curve)]
    curve = [scores.baseline, *(point.metrics[metric] for point in result.learning_curve)]
    series = [
        Series.banded("reached", rows, curve),
        Series("ceiling", [0, 1.2 * rows[-1]], [scores.ceiling.value] * 2, style="dashed"),
    ]
    return [
        document.IntervalChart("Baseline, reached and ceiling", name, points),
        document.LineChart("Learning curve", "training rows", name, series),
    ]
