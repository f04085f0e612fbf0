from kxray.analyses.check.result import CheckResult
from kxray.core.errors import listed
from kxray.core.vocabulary import Status
from kxray.views.document import Block, Cell, Document, IntervalChart, Paragraph, Table, Tone
from kxray.views.wording import counted, percent, with_interval

_MOST_FINDINGS = 20
_MOST_COLUMNS = 10
_TONES: dict[Status, Tone] = {"pass": "good", "fail": "bad", "undefined": "faint"}


def view(result: CheckResult) -> Document:
    blocks = [*_findings(result), *_columns(result), *_information(result)]
    return Document(f"Check of {result.target} against its baseline", _headline(result), blocks)


def _headline(result: CheckResult) -> str:
    checked = (
        f"{counted(len(result.columns), 'column')} of {counted(result.run.input.rows_used, 'row')}"
    )
    if result.status == "fail":
        worst, count = result.findings[0], len(result.findings)
        place = (
            f" in {listed(worst.columns[:1] if result.target in worst.columns else worst.columns)}"
        )
        where = place if worst.columns else " in the inputs as a whole"
        return f"Failed: {counted(count, 'finding')}{', the worst' if count > 1 else ','}{where}."
    if result.status == "undefined":
        return f"Undecided: nothing wrong was found in {checked}. {' '.join(result.undecided)}"
    if result.run.settings["inputs_only"]:
        return f"Passed: nothing wrong was found in {checked}. The target was not looked at."
    return f"Passed: {checked} relate to {result.target} as they did in the baseline."


def _findings(result: CheckResult) -> list[Block]:
    if not result.findings:
        return []
    blocks: list[Block] = [
        Paragraph(f"{place}. {finding.message} (size {finding.size:.2f})", "bad")
        for place, finding in enumerate(result.findings[:_MOST_FINDINGS], 1)
    ]
    if hidden := len(result.findings) - len(blocks):
        blocks.append(Paragraph(f"{counted(hidden, 'more finding')}: see --json.", "faint"))
    return [*blocks, *(Paragraph(reason, "faint") for reason in result.undecided)]


def _columns(result: CheckResult) -> list[Block]:
    if all(column.baseline is None for column in result.columns):
        return []
    rows = [
        (c.column, _share(c.baseline), _share(c.current), Cell(c.status, _TONES[c.status]))
        for c in result.columns[:_MOST_COLUMNS]
    ]
    note = f"The generalized R² of each column alone, from its bins, for {result.target}."
    if hidden := len(result.columns) - len(rows):
        note += f" {counted(hidden, 'more column')}: see --json."
    return [Table(("column", "baseline", "now", "status"), rows, note=note, align="lrrl")]


def _information(result: CheckResult) -> list[Block]:
    if not (joint := result.information):
        return []
    title = f"Joint information on {counted(joint.rows, 'row')}"
    points = [("baseline", joint.baseline), ("now", joint.current)]
    return [
        Table((title, "nats"), [(label, with_interval(figure)) for label, figure in points]),
        IntervalChart(title, "nats", points),
    ]


def _share(share: float | None) -> str:
    return "" if share is None else percent(share)
