"""The decision that opens a report: what is reachable, and where the next effort belongs."""

from collections.abc import Mapping

from kxray.commands.achievable.goals import is_dominated_by_outliers
from kxray.commands.achievable.result import AchievableResult, Goal
from kxray.commands.achievable.sentences import (
    about,
    chance_clause,
    is_nearly_perfect,
    is_no_better,
    is_probably_met,
    notable_related_reports,
    outlier_clause,
    precautions,
    related_sentences,
    rounded,
)
from kxray.commands.labels.view import rate_phrase
from kxray.commands.report.label_cost import LabelCost
from kxray.commands.report.result import NextEffort, Sections
from kxray.commands.suboptimality.result import SuboptimalityResult
from kxray.core import listed
from kxray.information.score_curve import GROWTH_FACTOR
from kxray.metrics.table import MetricName, metric_named
from kxray.reporting import series
from kxray.reporting.related_tables import table_reports
from kxray.reporting.wording import metric_prose_formatter, score_phrase

Advice = tuple[NextEffort, str]


def decide(sections: Sections, skipped: Mapping[str, str], labels: LabelCost | None) -> Advice:
    if (achievable := sections.get("achievable")) is None:
        return "check_data", f"What is reachable could not be estimated. {skipped['achievable']}"
    model = sections.get("suboptimality")
    effort, advice = (
        _data_problem(achievable, model)
        or _label_advice(achievable, labels)
        or _related_advice(achievable, model)
        or _model_advice(model, achievable.headline_metric)
        or _table_advice(achievable, model)
    )
    return effort, " ".join(
        [
            _reachable(achievable, effort),
            *precautions(achievable),
            *related_sentences(achievable),
            advice,
        ]
    )


def _reachable(achievable: AchievableResult, effort: NextEffort) -> str:
    metric, opening = achievable.headline_metric, ""
    scores, write = achievable.metrics[metric], metric_prose_formatter(metric)
    target = f"'{achievable.target}'"
    baseline = f"{write(scores.baseline.value)} with no inputs"
    if horizon := achievable.horizon:
        opening = f"{horizon.span} ahead, "
        baseline = f"{write(scores.baseline.value)} for {series.naive_forecast_name(horizon)}"
    where = " on the test rows" * (achievable.split.kind == "test")
    reached = f"{score_phrase(metric, scores.reached.value)}{where}, against {baseline}"
    if not _beats_baseline(achievable):
        return f"{opening}{target} shows no sure gain from a model: {reached}."
    with_these = " with these labels" * (effort == "labels")
    best = f"; the best possible{with_these} is {about(scores.ceiling, write)}"
    caveat = ", though more rows may lift that" * achievable.top_is_open
    verb = "forecast" if horizon else "predicted"
    return f"{opening}{target} can be {verb} with {reached}{best}{caveat}."


def _beats_baseline(achievable: AchievableResult) -> bool:
    if horizon := achievable.horizon:
        return horizon.gain.low > 0
    return not is_no_better(achievable)


def _data_problem(achievable: AchievableResult, model: SuboptimalityResult | None) -> Advice | None:
    """The gravest problem with the data, if there is one that would invalidate other advice."""
    findings = achievable._findings
    order = None if findings.splitting_order else findings.order
    if findings.own_past:
        step = "it as a forecast, with --horizon: its own past predicts it far better"
    elif order and order.has_test_table:
        step = "that the test rows are the latest: the rows are in time order"
    elif order:
        flag = "--horizon" if achievable.run.options.time else "--time"
        step = f"it with {flag}: the rows are in time order, so this may be far too high"
    elif (unseen := achievable.unseen) and not findings.held_out_entities:
        score = score_phrase(
            achievable.headline_metric, unseen.metrics[achievable.headline_metric].value
        )
        step = (
            f"whether you will meet the same entities again (see {listed(unseen.columns, most=3)})"
            f": on new ones, models reach only {score}"
        )
    elif is_dominated_by_outliers(achievable.deciding_metric, findings):
        step = "the few extreme values that decide this score"
    elif model and "check_predictions" in model.next_steps:
        step = f"how '{model.prediction}' was made: it scores beyond what the inputs allow"
    else:
        return None
    return "check_data", f"First check {step}."


def _label_advice(achievable: AchievableResult, labels: LabelCost | None) -> Advice | None:
    """Advice to correct the labels, if wrong ones cause most of the error and no goal is met."""
    goal = achievable.goal
    metric = goal.metric if goal else achievable.headline_metric
    if labels is None or metric not in labels.corrected:
        return None
    is_worthwhile = any(map(labels.is_worth_mending, (metric, achievable.deciding_metric)))
    if not is_worthwhile or (goal and is_probably_met(achievable, goal)):
        return None
    score, outcome = score_phrase(metric, labels.corrected[metric].value), ""
    if goal:
        verb = "meets" if labels.meets(goal) else "still falls short of"
        outcome = f", which {verb} the goal of {metric_prose_formatter(metric)(goal.value)}"
    return "labels", (
        f"The next effort belongs in the labels: {rate_phrase(labels.rate)} look wrong, and "
        f"against correct ones a model should reach {score}{outcome}. `kxray labels` lists the "
        "rows to check."
    )


def _model_advice(model: SuboptimalityResult | None, metric: MetricName) -> Advice | None:
    if not model or model.suited_metric:  # a quantile would be advised for the wrong metric
        return None
    steps = {"recalibrate": "recalibrating it", "use_columns": "using the inputs better"}
    if not (ways := [steps[step] for step in model.next_steps if step in steps]):
        return None
    score = model.metrics[metric].model if metric in model.metrics else None
    has = f"has {score_phrase(metric, score.value)}, and " if score else ""
    gains = f"'{model.prediction}' {has}would gain from {' and '.join(ways)}"
    return "model", f"The next effort belongs in the model: {gains}."


def _related_advice(
    achievable: AchievableResult, model: SuboptimalityResult | None
) -> Advice | None:
    """Advice to derive columns from related tables, if they add enough and no model has it yet."""
    goal = achievable.goal
    for tables in notable_related_reports(achievable):
        if not tables.adds_enough or (model and not _gains_from_tables(model)):
            return None
        opening = "The"
        if goal:
            alone = tables.alone.metrics[goal.metric].reached.value
            is_met_alone = metric_named(goal.metric).sign * (alone - goal.value) >= 0
            if is_met_alone or not is_probably_met(achievable, goal):
                return None
            met = "in reach" if goal.verdict == "reached" else "probably met"
            subject = f"The goal, {score_phrase(goal.metric, goal.value)},"
            opening = f"{subject} is {met} with the related tables: the"
        names = listed(tables.helpful or tables.redundant[:1]) or "the related tables"
        return "new_columns", (
            f"{opening} next effort belongs in columns from {names}, which `kxray select "
            "--save-sql` writes."
        )
    return None


def _gains_from_tables(model: SuboptimalityResult) -> bool:
    reports = table_reports(model.related, model.alone, model.deciding_metric)
    return any(tables.adds_enough for tables in reports)


def _table_advice(achievable: AchievableResult, model: SuboptimalityResult | None) -> Advice:
    if achievable.goal:
        return _goal_advice(achievable, achievable.goal, model)
    rows = "a longer history" if achievable.horizon else "more rows"
    if is_nearly_perfect(achievable):
        return "none", "That leaves next to nothing for more rows or new columns to add."
    if achievable.more_rows == "would_help":
        metric, size = achievable.deciding_metric, GROWTH_FACTOR * achievable.run.input.rows_used
        then = next(each for each in achievable.projection if each.rows == size).metrics[metric]
        now, write = achievable.metrics[metric].reached.value, metric_prose_formatter(metric)
        if achievable._is_sample:
            rows += f" than the sample of {achievable.run.input.rows_used:,}"
        return "more_rows", (
            f"The next effort belongs in {rows}: {GROWTH_FACTOR} times the rows should take "
            f"{metric_named(metric).label} from {write(now)} to about {write(then.value)}."
        )
    if achievable.more_rows == "little_help":
        return "new_columns", f"The next effort belongs in new columns, as {rows} would add little."
    return "unclear", f"These rows cannot tell whether {rows} or new columns would help more."


def _goal_advice(
    achievable: AchievableResult, goal: Goal, model: SuboptimalityResult | None
) -> Advice:
    subject = f"The goal, {score_phrase(goal.metric, goal.value)},"
    if goal.verdict == "reached":
        score = model.metrics[goal.metric].model if model and goal.metric in model.metrics else None
        if model and score and metric_named(goal.metric).sign * (score.value - goal.value) >= 0:
            return "none", f"{subject} is already met by '{model.prediction}'."
        return (
            "model",
            f"{subject} is in reach with this table: the next effort belongs in the model.",
        )
    if is_probably_met(achievable, goal):
        return (
            "model",
            f"{subject} is probably met with this table: the next effort belongs in the model.",
        )
    if clause := outlier_clause(achievable, goal):
        return "check_data", f"{subject} {clause}."
    if goal.rows:
        needed = about(goal.rows, rounded)
        return (
            "more_rows",
            f"{subject} probably takes {needed} rows: the next effort belongs in gathering them.",
        )
    if goal.verdict == "new_columns":
        return "new_columns", f"{subject} lies beyond that: the next effort belongs in new columns."
    return "unclear", f"{subject} {chance_clause(goal)}."
