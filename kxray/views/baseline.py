import shlex

from kxray.analyses.baseline import BaselineResult
from kxray.metrics.table import metric_named
from kxray.stats.information import generalized_r2
from kxray.views.document import Bar, Block, Document, Paragraph, Table
from kxray.views.wording import counted, percent, phrase, with_interval, writer

_MOST_COLUMNS = 15


def view(result: BaselineResult) -> Document:
    headline = (
        f"Recorded {counted(len(result.columns), 'column')} and the target {result.target}, from "
        f"{counted(result.rows, 'row')}{f', in {result.file}' if result.file else ''}."
    )
    blocks: list[Block] = [_columns(result)]
    if result.metrics:
        scores = result.metrics.items()
        name, first = next(iter(scores))
        headline += f" Quick learners reach {phrase(name, first.value)}."
        rows = [(metric_named(n).label, with_interval(score, writer(n))) for n, score in scores]
        blocks.append(Table(("", "on held-out rows"), rows, "Scores of quick learners"))
    if information := result.information:
        share = percent(generalized_r2(information.value))
        joint = f"Joint information: {with_interval(information)} nats (generalized R² {share})."
        blocks.append(Paragraph(joint))
    if needed := result.rows_needed:
        blocks.append(Paragraph(f"To pass, a table needs about {needed:,} labelled rows or more."))
    if result.file:
        step = f"Next: kxray check FILE --baseline {shlex.quote(result.file)}"
        blocks.append(Paragraph(step, "faint"))
    return Document(f"Baseline for {result.target}", headline, blocks)


def _columns(result: BaselineResult) -> Table:
    best = max(column.r2 or 0 for column in result.columns) or 1
    rows = [
        (
            column.column,
            column.kind,
            percent(column.blank) if column.blank else "",
            "" if column.r2 is None else percent(column.r2),
            Bar((column.r2 or 0) / best),
        )
        for column in result.columns[:_MOST_COLUMNS]
    ]
    hidden = len(result.columns) - len(rows)
    note = f"Alone: the generalized R² of the column for {result.target}, from its bins."
    if any(column.r2 is None for column in result.columns[:_MOST_COLUMNS]):
        note += " A column without one is watched mainly for going blank."
    if hidden:
        note += f" {counted(hidden, 'more column')}: see --json."
    return Table(("column", "kind", "blank", "alone", ""), rows, "Watched columns", note, "llrrl")
