"""The sentences that open the report of `achievable`."""

from collections.abc import Callable, Iterator

from kxray.commands.achievable.goals import rests_on_outliers
from kxray.commands.achievable.result import AchievableResult, Gain, Goal, Unseen
from kxray.core import Estimate, listed
from kxray.information.score_curve import GROWTH_FACTOR
from kxray.io.cells.labels import row_name
from kxray.metrics.table import metric_named
from kxray.reporting import series
from kxray.reporting.precautions import as_given_clause, precaution_sentences, undoing_options
from kxray.reporting.related_tables import TableReport, table_reports
from kxray.reporting.two_tables import on_test_table
from kxray.reporting.wording import metric_formatter, metric_prose_formatter, number, score_phrase


def headline(result: AchievableResult) -> str:
    return " ".join(_sentences(result))


def is_no_better(result: AchievableResult) -> bool:
    """Whether the headline score might be reached with no inputs."""
    scores = result.metrics[result.headline_metric]
    signed = metric_named(result.headline_metric).signed_estimate
    return signed(scores.reached).low <= signed(scores.baseline).value


def precautions(result: AchievableResult) -> Iterator[str]:
    """Sentences on what was set aside or held out, and on the score without that precaution."""
    findings, metric = result._findings, result.headline_metric
    yield from precaution_sentences(findings)
    if result.as_given and metric in result.as_given.metrics:
        score = score_phrase(metric, result.as_given.metrics[metric].reached.value)
        clause = as_given_clause(findings)
        yield f"W{clause[1:]} ({undoing_options(findings)}), a quick fit reaches {score}."


def related_reports(result: AchievableResult) -> list[TableReport]:
    metric = result.goal.metric if result.goal else result.deciding_metric
    return table_reports(result.related, result.alone, metric)


def notable_related_reports(result: AchievableResult) -> Iterator[TableReport]:
    """The same, unless the score is below the baseline's, so that a gain only makes it less bad."""
    for tables in related_reports(result):
        scores, sign = result.metrics[tables.metric], metric_named(tables.metric).sign
        if sign * scores.reached.value >= sign * scores.baseline.value or not tables.helpful:
            yield tables


def related_sentences(result: AchievableResult) -> Iterator[str]:
    return (each for tables in notable_related_reports(result) for each in tables.sentences())


def is_probably_met(result: AchievableResult, goal: Goal) -> bool:
    """Whether the score meets the goal, if only by a margin within its error."""
    reached = result.metrics[goal.metric].reached.value
    return metric_named(goal.metric).sign * (reached - goal.value) >= 0


def outlier_clause(result: AchievableResult, goal: Goal) -> str | None:
    """Why a goal cannot be judged, if a few extreme values decide its metric."""
    outliers = result._findings.outliers
    if outliers is None or not rests_on_outliers(goal.metric, result._findings):
        return None
    return (
        f"cannot be judged until the extreme values of '{result.target}' are checked, such as "
        f"{outliers.furthest:.6g} in {row_name(outliers.row)}"
    )


def _sentences(result: AchievableResult) -> Iterator[str]:
    findings = result._findings
    is_decided_by_outliers = findings.outliers and findings.outliers.dominate
    yield _main_sentence(result)
    if result.test:
        yield from on_test_table(result.test, is_scored=result.split.kind == "test")
    yield from precautions(result)
    yield from related_sentences(result)
    if findings.own_past:
        yield "Its own past would predict it far better, and is left out: pass --horizon."
    elif result.unseen and not findings.held_out_entities:
        yield _unseen_sentence(result, result.unseen)
    elif findings.order and not findings.splitting_order:
        yield "But the rows look ordered in time, so this may be far too high: see the warning."
    elif result._has_inputs and not (result.goal or result.horizon or is_decided_by_outliers):
        yield from _more_rows(result)
    if result.goal:
        yield _goal_sentence(result, result.goal)
    if result.gain:
        yield _gain_sentence(result, result.gain)


def _main_sentence(result: AchievableResult) -> str:
    metric, target = result.headline_metric, f"'{result.target}'"
    scores, write = result.metrics[metric], metric_prose_formatter(metric)
    caveat = ", but the top is open" if result.top_is_open else ""
    best = f"The best possible model should reach {about(scores.ceiling, write)}{caveat}."
    if result.horizon:
        return f"{series.forecast_headline(result.horizon, result.target, scores)} {best}"
    if result.as_given and not result._has_inputs:
        return f"No input is left to predict {target} from."
    reached = score_phrase(metric, scores.reached.value)
    reached += " on the test rows" * (result.split.kind == "test")
    reached += f", against {write(scores.baseline.value)}"
    if is_no_better(result) and result.mutual_information.low <= 0:
        return (
            f"These rows do not show that {target} can be predicted: models reach {reached} with "
            "no inputs."
        )
    if is_no_better(result) and metric != "auc":
        return (
            f"The inputs say something about {target} ({number(result.mutual_information.value)} "
            f"nats), but models reach only {reached} with no inputs. {_why_no_better(result)}"
        )
    return f"{target} can be predicted with {reached} with no inputs. {best}"


def _why_no_better(result: AchievableResult) -> str:
    if result.headline_metric not in ("r2", "rmse", "accuracy"):
        return "That is within the error of this score."
    if result.task == "classification":
        return "They shift the odds, but seldom change the likeliest class."
    if result._findings.outliers:
        return "A few extreme values decide that score: see the warning."
    return "They may tell its spread or shape more than its average."


def _more_rows(result: AchievableResult) -> Iterator[str]:
    metric = result.deciding_metric
    if result.more_rows == "would_help":
        rows, now = GROWTH_FACTOR * result.run.input.rows_used, result.metrics[metric].reached.value
        then = next(each for each in result.projection if each.rows == rows).metrics[metric]
        label, write = metric_named(metric).label, metric_formatter(metric)
        yield (
            f"More rows would help: {GROWTH_FACTOR} times as many should take {label} from "
            f"{write(now)} to about {write(then.value)}."
        )
    elif not is_nearly_perfect(result):
        yield (
            "These rows cannot tell whether more would help."
            if result.more_rows == "unclear"
            else "More rows would add little; doing better takes new columns."
        )


def is_nearly_perfect(result: AchievableResult) -> bool:
    metric, scores = metric_named(result.headline_metric), result.metrics[result.headline_metric]
    scale = metric.perfect if metric.higher_is_better else scores.baseline.value
    return abs(metric.perfect - scores.reached.value) <= 0.005 * scale


def _unseen_sentence(result: AchievableResult, unseen: Unseen) -> str:
    metric = result.headline_metric
    return (
        f"But that is for more rows of the same {unseen.entities:,} or so entities (see "
        f"{listed(unseen.columns, most=3)}): on new ones, models reach "
        f"{score_phrase(metric, unseen.metrics[metric].value)}."
    )


def _goal_sentence(result: AchievableResult, goal: Goal) -> str:
    subject = f"The goal, {score_phrase(goal.metric, goal.value)},"
    if result.unseen and not result._findings.held_out_entities:
        subject = f"For the same entities, t{subject[1:]}"
    if goal.rows:
        return f"{subject} probably takes {about(goal.rows, rounded)} rows."
    if goal.verdict == "reached":
        return f"{subject} is already reached."
    if goal.verdict == "new_columns":
        return f"{subject} lies beyond the ceiling: it takes new columns, or better labels."
    if is_probably_met(result, goal):
        return f"{subject} is probably met, though the margin is within the error."
    if clause := outlier_clause(result, goal):
        return f"{subject} {clause}."
    return f"{subject} {chance_clause(goal)}."


def chance_clause(goal: Goal) -> str:
    """What is said of an unclear goal that the current rows fall short of."""
    tenths = min(round(10 * (goal.chance or 0)), 9)
    if not tenths:
        return "is unlikely to come with more rows, though that cannot be ruled out"
    return f"may or may not come with more rows: the chance is about {10 * tenths}%"


def _gain_sentence(result: AchievableResult, gain: Gain) -> str:
    inputs = {
        column.name for column in result.run.input.columns if column.role in ("input", "time")
    }
    if inputs.isdisjoint(gain.columns):
        return f"The gain from {listed(gain.columns)} was therefore not measured."
    metric = result.deciding_metric
    adding, label = f"Adding {listed(gain.columns)}", metric_named(metric).label
    change = gain.metrics[metric]
    if gain.verdict == "little_help":
        return f"{adding} shows no gain."
    if gain.verdict == "unclear":
        return f"{adding} shows no sure gain, but these rows cannot rule one out."
    moved = metric_named(metric).sign * change.value
    return (
        f"{adding} changes {label} by {'+' * (moved >= 0)}{metric_formatter(metric)(moved)} "
        f"and information by {gain.mutual_information.value:+.3f} nats."
    )


def about(estimate: Estimate, write: Callable[[float], str]) -> str:
    return f"about {write(estimate.value)} ({write(estimate.low)} to {write(estimate.high)})"


def rounded(rows: float) -> str:
    """A number of rows, to two significant digits."""
    return f"{float(f'{rows:.2g}'):,.0f}"
