"""The decision that opens a report: what is reachable, and where the next effort belongs.

It is written for a manager, so it quotes one metric and names no option.
"""

from collections.abc import Mapping

from kxray.commands.achievable import sentences
from kxray.commands.achievable.goals import is_dominated_by_outliers, rests_on_outliers
from kxray.commands.achievable.result import AchievableResult, Goal
from kxray.commands.labels.view import rate_phrase
from kxray.commands.report.label_cost import LabelCost
from kxray.commands.report.result import NextEffort, Sections
from kxray.commands.suboptimality.result import SuboptimalityResult
from kxray.core import listed
from kxray.reporting.related_tables import table_reports
from kxray.reporting.wording import metric_prose_formatter, score_phrase

Advice = tuple[NextEffort, str]

_MODEL_STEPS = {
    "recalibrate": "recalibrating its predictions",
    "use_columns": "making better use of the inputs",
}


def decide(sections: Sections, skipped: Mapping[str, str], labels: LabelCost | None) -> Advice:
    """Where the next effort belongs, and the paragraph that says so."""
    if (achievable := sections.get("achievable")) is None:
        return "check_data", f"What is reachable could not be estimated. {skipped['achievable']}"
    model, goal = sections.get("suboptimality"), achievable.goal
    effort, advice = (
        _data_problem(achievable, model)
        or _label_advice(achievable, model, labels)
        or _related_advice(achievable, model)
        or _model_advice(achievable, model)
        or (_goal_advice(achievable, goal, model) if goal else _growth_advice(achievable))
    )
    given = "these columns and labels" if effort == "labels" else "these columns"
    scores = sentences.score_sentences(achievable, given)
    context = *sentences.precautions(achievable), *sentences.related_sentences(achievable)
    return effort, " ".join([scores, *context, advice])


def _data_problem(achievable: AchievableResult, model: SuboptimalityResult | None) -> Advice | None:
    """The gravest problem with the data, if there is one that would invalidate other advice."""
    findings, metric = achievable._findings, achievable.headline_metric
    order = None if findings.splitting_order else findings.order
    if findings.own_past:
        step = "treat it as a forecast: its own past values predict it far better"
    elif order and order.has_test_table:
        step = "check that the test rows are the latest, since the rows are in time order"
    elif order:
        how = "treat it as a forecast" if achievable.run.options.time else "test on later rows"
        step = f"{how}: the rows are in time order, so these scores may be far too high"
    elif (unseen := achievable.unseen) and not findings.held_out_entities:
        step = (
            f"check whether you will meet the same entities again (see "
            f"{listed(unseen.columns, most=3)}): on new ones, models reach only "
            f"{score_phrase(metric, unseen.metrics[metric].value)}"
        )
    elif is_dominated_by_outliers(achievable.deciding_metric, findings):
        step = f"check the few extreme values of '{achievable.target}', which may be mistakes"
    elif model and "check_predictions" in model.next_steps:
        step = f"check how '{model.prediction}' was made: it scores better than the inputs allow"
    else:
        return None
    return "check_data", f"First {step}."


def _label_advice(
    achievable: AchievableResult, model: SuboptimalityResult | None, labels: LabelCost | None
) -> Advice | None:
    """Advice to correct the labels, if wrong ones cause at least half of the error, or else None.

    It is also None if the user set a goal that kxray's score or their model's already meets.
    """
    goal, metric = achievable.goal, achievable.headline_metric
    if labels is None or metric not in labels.corrected:
        return None
    is_worthwhile = any(map(labels.is_worth_mending, (metric, achievable.deciding_metric)))
    is_met = goal and (sentences.is_probably_met(achievable, goal) or _meets_goal(model, goal))
    if is_met or not is_worthwhile:
        return None
    score, outcome = labels.corrected[metric].value, ""
    if goal:
        verb = "meets" if goal.is_met_by(score) else "still falls short of"
        outcome = f", which {verb} the goal of {metric_prose_formatter(metric)(goal.value)}"
    return "labels", (
        f"The next effort belongs in the labels: {rate_phrase(labels.rate)} look wrong. With "
        f"correct labels, a model should reach {score_phrase(metric, score)}{outcome}."
    )


def _model_advice(achievable: AchievableResult, model: SuboptimalityResult | None) -> Advice | None:
    if not model or model.suited_metric:  # a quantile would be advised for the wrong metric
        return None
    if not (ways := [_MODEL_STEPS[step] for step in model.next_steps if step in _MODEL_STEPS]):
        return None
    metric, goal, opening = achievable.headline_metric, achievable.goal, "The next"
    would_gain = f"would gain from {' and from '.join(ways)}"
    if goal and _meets_goal(model, goal):
        further = f"Any further effort belongs in that model, which {would_gain}."
        return "model", f"{_met_sentence(model, goal)} {further}"
    if goal:
        opening = f"{sentences.goal_sentence(achievable, goal)} The next"
    score = model.metrics[metric].model if metric in model.metrics else None
    has = f"has {score_phrase(metric, score.value)}, and " if score else ""
    gains = f"'{model.prediction}' {has}{would_gain}"
    return "model", f"{opening} effort belongs in your model: {gains}."


def _meets_goal(model: SuboptimalityResult | None, goal: Goal) -> bool:
    """Whether the point estimate of the model's score meets the goal, ignoring sampling error."""
    score = model.metrics[goal.metric].model if model and goal.metric in model.metrics else None
    return bool(score and goal.is_met_by(score.value))


def _met_sentence(model: SuboptimalityResult, goal: Goal) -> str:
    """A sentence on a model that meets the goal, with "probably" unless its whole interval does."""
    score = model.metrics[goal.metric].model
    assert score
    is_sure = goal.is_met_by(score.low) and goal.is_met_by(score.high)
    write = metric_prose_formatter(goal.metric)
    return (
        f"{sentences.goal_subject(goal)} is {'already' if is_sure else 'probably'} met by "
        f"'{model.prediction}', which scores {write(score.value)} ({write(score.low)} to "
        f"{write(score.high)})."
    )


def _related_advice(
    achievable: AchievableResult, model: SuboptimalityResult | None
) -> Advice | None:
    """Advice to build new columns from the related tables, or None if that is not the next step.

    The tables must improve the score enough, and improve on the user's `model` too if there is one.
    Any goal must be met with the tables and missed without them.
    """
    goal = achievable.goal
    for tables in sentences.notable_related_reports(achievable):
        if not tables.adds_enough or (model and not _gains_from_tables(model)):
            return None
        opening = ""
        if goal:
            is_met_alone = goal.is_met_by(tables.alone.metrics[goal.metric].reached.value)
            if is_met_alone or not sentences.is_probably_met(achievable, goal):
                return None
            met = "in reach" if goal.verdict == "reached" else "probably in reach"
            opening = f"{sentences.goal_subject(goal)} is {met} with the related tables. "
        names = listed(tables.helpful or tables.redundant[:1]) or "the related tables"
        return "new_columns", f"{opening}The next effort belongs in columns built from {names}."
    return None


def _gains_from_tables(model: SuboptimalityResult) -> bool:
    reports = table_reports(model.related, model.alone, model.deciding_metric)
    return any(tables.adds_enough for tables in reports)


def _growth_advice(achievable: AchievableResult) -> Advice:
    """Whether more rows or new columns would help more, where no goal is given."""
    rows = "a longer history" if achievable.horizon else "more rows"
    if sentences.is_nearly_perfect(achievable):
        return "none", "That leaves next to nothing for more rows or new columns to add."
    if achievable.more_rows == "would_help":
        where, summary = "more rows", achievable.run.input
        where += ", from a longer history" * bool(achievable.horizon)
        advice = f"The next effort belongs in {where}: {sentences.growth_clause(achievable)}."
        if achievable._is_sample:
            advice += (
                f" These scores are from a sample of {summary.rows_used:,} of the table's "
                f"{summary.rows:,} rows, so start with the rest."
            )
        return "more_rows", advice
    if achievable.more_rows == "little_help":
        return "new_columns", f"The next effort belongs in new columns, as {rows} would add little."
    return "unclear", f"It is not yet clear whether {rows} or new columns would help more."


def _goal_advice(
    achievable: AchievableResult, goal: Goal, model: SuboptimalityResult | None
) -> Advice:
    if model and _meets_goal(model, goal):
        return "none", _met_sentence(model, goal)
    verdict = sentences.goal_sentence(achievable, goal)
    if goal.verdict == "reached" or sentences.is_probably_met(achievable, goal):
        return "model", f"{verdict} The next effort belongs in building the model."
    if rests_on_outliers(goal.metric, achievable._findings):
        return "check_data", verdict
    if goal.rows:
        return "more_rows", f"{verdict} The next effort belongs in gathering them."
    if goal.verdict == "new_columns":
        return "new_columns", f"{verdict} The next effort belongs in new columns."
    return "unclear", verdict
