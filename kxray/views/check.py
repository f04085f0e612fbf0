from kxray.analyses.check.result import CheckResult
from kxray.core import Status
from kxray.metrics.table import metric_named
from kxray.views.document import Bar, Block, Cell, Document, IntervalChart, Paragraph, Table, Tone
from kxray.views.wording import counted, percent, with_interval, writer

_MOST_FINDINGS = 20
_MOST_COLUMNS = 10
_TONES: dict[Status, Tone] = {"pass": "good", "fail": "bad", "undefined": "faint"}


def view(result: CheckResult) -> Document:
    blocks = [*_findings(result), *_metrics(result), *_columns(result), *_information(result)]
    if result.findings:
        step = "If a change is intended, make the baseline again, or --drop the column."
        blocks.append(Paragraph(step, "faint"))
    return Document(f"Check of {result.target} against its baseline", _headline(result), blocks)


def _headline(result: CheckResult) -> str:
    rows = counted(result.run.input.rows_used, "row")
    checked = f"{counted(len(result.columns), 'column')} of {rows}"
    if result.status == "fail":
        worst, count = result.findings[0], len(result.findings)
        if count == 1:
            return f"Failed: {worst.message} (Size {worst.size:.2f}, from 0 to 1.)"
        return f"Failed, with {count:,} findings. The worst: {worst.message}"
    if result.status == "undefined":
        return f"Undecided: no damage was found in {checked}. {' '.join(result.undecided)}"
    if result.run.settings["inputs_only"]:
        return f"Passed: no damage was found in {checked}. The target was not looked at."
    return f"Passed: no damage was found in {checked}, and no signal lost or gained."


def _findings(result: CheckResult) -> list[Block]:
    if not result.findings:
        return []
    blocks: list[Block] = [Paragraph(reason, "faint") for reason in result.undecided]
    if len(result.findings) == 1:
        return blocks
    rows = [(Cell(f"{f.size:.2f}", "bad"), f.message) for f in result.findings[:_MOST_FINDINGS]]
    note = "Size runs from 0 to 1, on the scale of --tolerance."
    if hidden := len(result.findings) - len(rows):
        note += f" {counted(hidden, 'more finding')}: see --json."
    return [Table(("size", "finding"), rows, "Findings, worst first", note, "rl"), *blocks]


def _metrics(result: CheckResult) -> list[Block]:
    rows = [
        (
            metric_named(name).label,
            *(with_interval(e, writer(name)) for e in (s.baseline, s.current)),
        )
        for name, s in (result.metrics or {}).items()
        if s
    ]
    note = "On held-out rows, from tables of the same size. --require can gate on them."
    return [Table(("", "baseline", "now"), rows, "Scores of quick learners", note)] if rows else []


def _columns(result: CheckResult) -> list[Block]:
    if all(column.current is None for column in result.columns):
        return []
    shown = result.columns[:_MOST_COLUMNS]
    best = max(max(c.baseline or 0, c.current or 0) for c in shown) or 1
    rows = [
        (
            c.column,
            _share(c.baseline),
            _share(c.current),
            "" if c.current is None else Bar(c.current / best, (c.baseline or 0) / best),
            Cell(c.status, _TONES[c.status]),
        )
        for c in shown
    ]
    note = f"Generalized R² for {result.target}, from the column's bins. Hatched: the fall."
    if hidden := len(result.columns) - len(rows):
        note += f" {counted(hidden, 'more column')}: see --json."
    header = ("column", "baseline", "now", "", "status")
    return [Table(header, rows, "Each column alone", note, "lrrll")]


def _information(result: CheckResult) -> list[Block]:
    if not (joint := result.information):
        is_expected = result.status == "pass" and not result.run.settings["inputs_only"]
        return [Paragraph("The joint information was not compared.", "faint")] * is_expected
    title = f"Joint information on {counted(joint.rows, 'row')}"
    points = [("baseline", joint.baseline), ("now", joint.current)]
    return [
        Table(("table", "nats"), [(label, with_interval(e)) for label, e in points], title),
        IntervalChart(title, "nats", points),
    ]


def _share(share: float | None) -> str:
    return "" if share is None else percent(share)
