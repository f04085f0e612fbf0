"""The one screen of `report` that a terminal shows."""

import math
from collections.abc import Iterator

from kxray.commands.achievable import view as achievable
from kxray.commands.achievable.result import AchievableResult
from kxray.commands.achievable.sentences import notable_related_reports
from kxray.commands.bias import sentences as bias
from kxray.commands.report import columns_view, risks
from kxray.commands.report.result import ReportResult
from kxray.commands.suboptimality import sentences as suboptimality
from kxray.commands.suboptimality.result import SuboptimalityResult
from kxray.core import listed
from kxray.metrics.table import MetricName
from kxray.reporting.document import Block, Paragraph, WarningList
from kxray.reporting.wording import counted

_MOST_WARNINGS, _MOST_COLUMNS = 2, 6


def brief(result: ReportResult) -> Iterator[Block]:
    ceiling, shown = result.sections.get("achievable"), risks.risky_warnings(result)
    shown = shown[:_MOST_WARNINGS]
    if shown:
        yield WarningList(shown)
    if ceiling:
        yield achievable.main_scores_table(ceiling)
    if search := result.sections.get("select"):
        if search.horizon or not search.selected:
            yield Paragraph(columns_view.summary(search))
        else:
            yield Paragraph(
                f"The columns that matter are {listed(search.selected, most=_MOST_COLUMNS)}. Check "
                "that each is known at the time of predicting."
            )
    yield from map(Paragraph, risks.leak_patterns(result.target, result._effects))
    if model := result.sections.get("suboptimality"):
        yield Paragraph(model_summary(model, ceiling))
    if groups := result.sections.get("bias"):
        yield Paragraph(" ".join(bias.findings(groups)))
    yield from map(Paragraph, analyst_steps(result))
    for name, reason in result.skipped.items():
        yield Paragraph(f"There is no section from {name}. {reason}", "bad")
    rest = [each for each in result.warnings if each not in shown and each.code != "skipped"]
    codes = ", ".join(dict.fromkeys(each.code for each in rest))
    more = f" It also has {counted(len(rest), 'more warning')} ({codes})." * bool(rest)
    yield Paragraph(f"-o report.html writes the whole page, with its charts.{more}", "faint")


def analyst_steps(result: ReportResult) -> Iterator[str]:
    """Yields sentences that name the kxray commands or options for acting on the report's advice.

    The advice itself is written for managers, and names none.
    """
    achievable, model = result.sections.get("achievable"), result.sections.get("suboptimality")
    if result.next_effort == "labels":
        yield "`kxray labels` lists the rows whose labels should be checked."
    related = notable_related_reports(achievable) if achievable else ()
    if result.next_effort == "new_columns" and any(tables.adds_enough for tables in related):
        yield "`kxray select --save-sql FILE` writes the query that builds the new columns."
    if model and "add_train" in model.next_steps:
        yield "--train FILE gives kxray the rows that the model learned from."
    if (groups := result.sections.get("bias")) and bias.is_favourable_assumed(groups):
        yield "--favourable names the decision that people want."


def model_summary(model: SuboptimalityResult, ceiling: AchievableResult | None) -> str:
    """A paragraph with the user's model's score, the best achievable score, and advice."""
    metric = model_metric(model, ceiling)
    scores = [*suboptimality.score_sentences(model, metric)]
    above = ceiling.metrics.get(metric) if ceiling else None
    if (
        scores
        and above
        and not math.isclose(above.reached.value, model.metrics[metric].reached.value, rel_tol=1e-3)
    ):
        scores.append("These figures rest on other rows than those above.")
    return " ".join([*scores, *suboptimality.advice(model, metric)])


def model_metric(model: SuboptimalityResult, ceiling: AchievableResult | None) -> MetricName:
    """The metric in which to quote the user's model: the one that the report's opening quotes.

    If `ceiling` is None, or the model's predictions cannot be scored in that metric, it is the
    headline metric of `model`.
    """
    score = ceiling and model.metrics.get(ceiling.headline_metric)
    if ceiling and score and score.model:
        return ceiling.headline_metric
    return suboptimality.headline_metric(model)
