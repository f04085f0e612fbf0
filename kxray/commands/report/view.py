"""The page of `report`, for a manager. Only its notes name options, warning codes or nats."""

from collections.abc import Iterator

from kxray.commands.achievable import view as achievable
from kxray.commands.achievable.result import AchievableResult
from kxray.commands.bias import view as bias
from kxray.commands.labels import view as labels
from kxray.commands.report import columns_view, risks
from kxray.commands.report.brief import analyst_steps, brief, model_metric, model_summary
from kxray.commands.report.result import ReportResult
from kxray.commands.suboptimality import view as suboptimality
from kxray.reporting.document import Block, Document, Heading, Paragraph, WarningList
from kxray.reporting.glossary import metric_meaning
from kxray.reporting.wording import strongest_hint

_MOST_TO_CHECK = 4  # columns that the reader is asked to check for a leak


def view(result: ReportResult) -> Document:
    blocks: list[Block] = []
    if ceiling := result.sections.get("achievable"):
        blocks += [Paragraph(_how_to_read(ceiling), "faint")]
    blocks += [Heading("What could make this wrong"), *map(Paragraph, _doubts(result))]
    blocks += _sections(result)
    if notes := list(_notes(result)):
        blocks += [Heading("Notes for the analyst"), *notes]
    title = f"Can '{result.target}' be predicted?"
    return Document(title, result.decision, blocks, list(brief(result)))


def _how_to_read(ceiling: AchievableResult) -> str:
    level = f"{100 * ceiling.run.options.confidence:g}%"
    meaning = metric_meaning(ceiling.headline_metric)
    if ceiling.positive is not None and "positive" in meaning:
        meaning += f" A positive row is one where '{ceiling.target}' is '{ceiling.positive}'."
    return f"{meaning} The ranges in brackets show the uncertainty ({level} intervals).".strip()


def _doubts(result: ReportResult) -> Iterator[str]:
    ceiling = result.sections.get("achievable")
    found = [*risks.risk_sentences(result), *risks.leak_patterns(result.target, result._effects)]
    yield from found
    if not ceiling:
        return
    if not found and (signs := _signs_looked_for(ceiling)):
        yield f"The checks found no {', and no '.join(signs)}."
    if ceiling.top_is_open:
        yield (
            "The best possible score is an estimate. A far larger table may reveal a pattern that "
            "these rows do not show."
        )
    search = result.sections.get("select")
    if strongest := (search.selected[:_MOST_TO_CHECK] if search else ()) or ceiling.strongest:
        yield strongest_hint(strongest).text


def _signs_looked_for(ceiling: AchievableResult) -> list[str]:
    options = ceiling.run.options
    signs = ["column that gives the answer away"] * (not options.trust)
    if options.split == "auto" and not options.horizon:
        signs += ["rows that repeat the same people or things"] * (not options.group)
        signs += ["order in time that would inflate the scores"] * (not options.time)
    return signs


def _sections(result: ReportResult) -> Iterator[Block]:
    def opening(name: str, title: str) -> Iterator[Block]:
        if name in result.sections or name in result.skipped:
            yield Heading(title)
        if name in result.skipped:
            yield Paragraph("This could not be computed. The notes below say why.", "bad")

    yield from opening("achievable", "What is reachable")
    if ceiling := result.sections.get("achievable"):
        yield from achievable.page_section(ceiling)
    if ceiling and result.labels and result.next_effort == "labels":
        metric = ceiling.headline_metric
        yield Heading("What wrong labels cost")
        yield labels.scores_table({metric: result.labels.reached[metric]}, result.labels.corrected)
        yield Paragraph(labels.ASSUMPTIONS)
    yield from opening("select", "The columns that matter")
    if search := result.sections.get("select"):
        yield from columns_view.section(search, ceiling, result._effects)
    yield from opening("suboptimality", "What the model leaves unused")
    if model := result.sections.get("suboptimality"):
        yield Paragraph(model_summary(model, ceiling))
        yield from suboptimality.page_figures(model, model_metric(model, ceiling))
    yield from opening("bias", "Whether the model treats groups alike")
    if groups := result.sections.get("bias"):
        yield from bias.page_section(groups)


def _notes(result: ReportResult) -> Iterator[Block]:
    yield from map(Paragraph, analyst_steps(result))
    if result.warnings:
        risky = risks.risky_warnings(result)
        yield WarningList([*risky, *(each for each in result.warnings if each not in risky)])
