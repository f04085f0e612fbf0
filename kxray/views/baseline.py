from kxray.analyses.baseline import BaselineResult
from kxray.stats.information import generalized_r2
from kxray.views.document import Bar, Block, Document, Paragraph, Table
from kxray.views.wording import counted, percent, with_interval

_MOST_COLUMNS = 15


def view(result: BaselineResult) -> Document:
    done = f"Stored in {result.file}:" if result.file else "Not stored:"
    headline = (
        f"{done} a baseline of {counted(len(result.columns), 'column')} and their relation to "
        f"{result.target}, from {counted(result.rows, 'row')}."
    )
    blocks: list[Block] = [_columns(result)]
    if information := result.information:
        share = percent(generalized_r2(information.value))
        joint = f"Joint information: {with_interval(information)} nats (generalized R² {share})."
        blocks.append(Paragraph(joint))
    if result.file:
        blocks.append(Paragraph(f"Next: kxray check FILE --baseline {result.file}", "faint"))
    return Document(f"Baseline for {result.target}", headline, blocks)


def _columns(result: BaselineResult) -> Table:
    rows = [
        (
            column.column,
            column.kind,
            percent(column.blank) if column.blank else "",
            "" if column.r2 is None else percent(column.r2),
            Bar(column.r2 or 0),
            ", ".join(column.partners),
        )
        for column in result.columns[:_MOST_COLUMNS]
    ]
    hidden = len(result.columns) - len(rows)
    note = "Alone: the generalized R² of the column's bins."
    if hidden:
        note += f" {counted(hidden, 'more column')}: see --json."
    return Table(
        ("column", "kind", "blank", "alone", "", "tied to"), rows, note=note, align="llrrll"
    )
