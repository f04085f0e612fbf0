"""The sentences that open the report of `achievable`. All quote the same, headline metric.

`report` uses the public ones on its page for managers, so those name no option.
"""

from collections.abc import Iterator

from kxray.commands.achievable.goals import rests_on_outliers
from kxray.commands.achievable.result import AchievableResult, Gain, Goal, Unseen
from kxray.core import listed
from kxray.information.score_curve import GROWTH_FACTOR
from kxray.io.cells.labels import row_name
from kxray.metrics.table import metric_named
from kxray.reporting import series
from kxray.reporting.precautions import as_given_clause, precaution_sentences, undoing_options
from kxray.reporting.related_tables import TableReport, table_reports
from kxray.reporting.two_tables import on_test_table
from kxray.reporting.wording import about, metric_formatter, metric_prose_formatter, score_phrase

_NEARLY_PERFECT = 0.005  # the distance from a perfect score, as a share of the metric's scale


def headline(result: AchievableResult) -> str:
    return " ".join(_sentences(result))


def _sentences(result: AchievableResult) -> Iterator[str]:
    findings = result._findings
    is_decided_by_outliers = findings.outliers and findings.outliers.dominate
    yield score_sentences(result)
    if result.test:
        yield from on_test_table(result.test, is_scored=result.split.kind == "test")
    yield from precautions(result, f" ({undoing_options(findings)})")
    yield from related_sentences(result)
    if findings.own_past:
        yield "Its own past values, which were not used, predict it far better: pass --horizon."
    elif result.unseen and not findings.held_out_entities:
        yield _unseen_sentence(result, result.unseen)
    elif findings.order and not findings.splitting_order:
        yield "The rows look ordered in time, so these scores may be far too high."
    elif result._has_inputs and not (result.goal or result.horizon or is_decided_by_outliers):
        yield from _more_rows(result)
    if result.goal:
        yield goal_sentence(result, result.goal)
    if result.gain:
        yield _gain_sentence(result, result.gain)


def score_sentences(result: AchievableResult, given: str = "these columns") -> str:
    """Sentences on the score reached, the baseline, and the ceiling with what is `given`."""
    metric, target = result.headline_metric, f"'{result.target}'"
    scores, write = result.metrics[metric], metric_prose_formatter(metric)
    best = (
        f"With {given}, the best possible model should reach {about(scores.ceiling, write)}"
        f"{_open_top_clause(result)}."
    )
    if horizon := result.horizon:
        finding = series.forecast_headline(horizon, result.target, scores)
        return f"{finding} {best}" if horizon.gain.low > 0 else finding
    if result.as_given and not result._has_inputs:
        return f"No input is left to predict {target} from."
    reached = score_phrase(metric, scores.reached.value)
    reached += " on the test rows" * (result.split.kind == "test")
    reached += f", against {write(scores.baseline.value)} with no inputs"
    if not is_no_better(result):
        return f"{target} can be predicted with {reached}. {best}"
    if result.mutual_information.low <= 0:
        return f"These rows do not show that {target} can be predicted: models reach {reached}."
    return (
        f"The inputs are related to {target}, but models reach only {reached}. "
        f"{_why_no_better(result)}"
    )


def _open_top_clause(result: AchievableResult) -> str:
    """A clause of caution if the best achievable score may be underestimated.

    Otherwise it is empty. It is also empty if the verdict is that progress takes new columns, in
    which case the report's notes give the caveat.
    """
    needs_columns = (
        result.goal.verdict == "new_columns" if result.goal else result.more_rows == "little_help"
    )
    is_open = result.top_is_open and not needs_columns
    return ", though that estimate may be too cautious" * is_open


def is_no_better(result: AchievableResult) -> bool:
    """Whether the interval of the headline score includes the score with no inputs."""
    scores = result.metrics[result.headline_metric]
    signed = metric_named(result.headline_metric).signed_estimate
    return signed(scores.reached).low <= signed(scores.baseline).value


def _why_no_better(result: AchievableResult) -> str:
    if result.headline_metric not in ("r2", "rmse", "accuracy"):
        return "That difference could be chance."
    if result.task == "classification":
        return "The inputs change the probabilities, but seldom which class is the likeliest."
    if result._findings.outliers:
        return "A few extreme values decide that score."
    return "The inputs may affect its spread more than its mean."


def precautions(result: AchievableResult, how_to_undo: str = "") -> Iterator[str]:
    """Yields sentences on the precautions against leakage, and on the score without them.

    The precautions are excluding suspect columns, and splitting by entity or time. `how_to_undo` is
    text that names the options which turn them off.
    """
    findings, metric = result._findings, result.headline_metric
    yield from precaution_sentences(findings)
    if result.as_given and metric in result.as_given.metrics:
        score = score_phrase(metric, result.as_given.metrics[metric].reached.value)
        yield (
            f"W{as_given_clause(findings)[1:]}{how_to_undo}, a model would show {score}, which may "
            "not hold in use."
        )


def related_reports(result: AchievableResult) -> list[TableReport]:
    return table_reports(result.related, result.alone, result.deciding_metric)


def notable_related_reports(result: AchievableResult) -> Iterator[TableReport]:
    """Yields the reports on what related tables add to the score, omitting misleading ones.

    A report is omitted if its tables help, yet the score is still worse than with no inputs.
    """
    for tables in related_reports(result):
        scores, sign = result.metrics[tables.metric], metric_named(tables.metric).sign
        if sign * scores.reached.value >= sign * scores.baseline.value or not tables.helpful:
            yield tables


def related_sentences(result: AchievableResult) -> Iterator[str]:
    return (each for tables in notable_related_reports(result) for each in tables.sentences())


def _more_rows(result: AchievableResult) -> Iterator[str]:
    if is_nearly_perfect(result):
        return
    if result.more_rows == "would_help":
        yield f"More rows would help: {growth_clause(result)}."
    elif result.more_rows == "unclear":
        yield "It is not clear whether more rows would help."
    else:
        yield "More rows would add little, so a better score needs new columns."


def growth_clause(result: AchievableResult) -> str:
    """The forecast for ten times the rows, as a clause."""
    metric, rows = result.headline_metric, GROWTH_FACTOR * result.run.input.rows_used
    then = next(each for each in result.projection if each.rows == rows).metrics[metric]
    now, write = result.metrics[metric].reached, metric_prose_formatter(metric)
    return (
        f"{GROWTH_FACTOR} times as many should take the {metric_named(metric).label} from "
        f"{write(now.value)} to about {write(then.value)}"
    )


def is_nearly_perfect(result: AchievableResult) -> bool:
    metric, scores = metric_named(result.headline_metric), result.metrics[result.headline_metric]
    scale = metric.perfect if metric.higher_is_better else scores.baseline.value
    return abs(metric.perfect - scores.reached.value) <= _NEARLY_PERFECT * scale


def _unseen_sentence(result: AchievableResult, unseen: Unseen) -> str:
    metric = result.headline_metric
    return (
        f"These scores are for more rows of the same {unseen.entities:,} or so entities (see "
        f"{listed(unseen.columns, most=3)}). On new ones, models reach "
        f"{score_phrase(metric, unseen.metrics[metric].value)}."
    )


def goal_sentence(result: AchievableResult, goal: Goal) -> str:
    subject = goal_subject(goal)
    if result.unseen and not result._findings.held_out_entities:
        subject = f"For the same entities, t{subject[1:]}"
    return f"{subject} {_goal_verdict(result, goal)}."


def goal_subject(goal: Goal) -> str:
    return f"The goal, {score_phrase(goal.metric, goal.value)},"


def _goal_verdict(result: AchievableResult, goal: Goal) -> str:
    if goal.rows:
        return f"probably needs {about(goal.rows, _rounded)} rows"
    if goal.verdict == "reached":
        return "is in reach with this table"
    if goal.verdict == "new_columns":
        return "is out of reach with these columns and labels, however many rows there are"
    if is_probably_met(result, goal):
        return "is probably in reach: models meet it here, by a margin that could be chance"
    if (outliers := result._findings.outliers) and rests_on_outliers(goal.metric, result._findings):
        return (
            f"cannot be judged until the extreme values of '{result.target}' are checked, such as "
            f"{outliers.furthest:.6g} in {row_name(outliers.row)}"
        )
    if tenths := min(round(10 * (goal.chance or 0)), 9):
        return f"has a chance of about {10 * tenths}% to be reached with more rows"
    return "is unlikely to be reached with more rows, though that cannot be ruled out"


def is_probably_met(result: AchievableResult, goal: Goal) -> bool:
    """Whether the point estimate of the held-out score meets the goal, ignoring sampling error."""
    return goal.is_met_by(result.metrics[goal.metric].reached.value)


def _gain_sentence(result: AchievableResult, gain: Gain) -> str:
    inputs = {
        column.name for column in result.run.input.columns if column.role in ("input", "time")
    }
    if inputs.isdisjoint(gain.columns):
        return f"The gain from {listed(gain.columns)} was therefore not measured."
    metric, adding = result.headline_metric, f"Adding {listed(gain.columns)}"
    label, change = metric_named(metric).label, gain.metrics[metric]
    if gain.verdict == "little_help":
        return f"{adding} shows no gain."
    if gain.verdict == "unclear":
        return f"{adding} shows no clear gain, though these rows cannot rule one out."
    if change.low <= 0:
        return f"{adding} brings information about the target, but no clear gain in {label}."
    return f"{adding} improves the {label} by {about(change, metric_formatter(metric))}."


def _rounded(rows: float) -> str:
    """A number of rows, to two significant digits."""
    return f"{float(f'{rows:.2g}'):,.0f}"
