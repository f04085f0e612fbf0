from kxray.commands.check.result import CheckResult
from kxray.core import Status
from kxray.metrics.table import metric_named
from kxray.monitor.findings import Finding, Trace, named_in
from kxray.reporting.document import (
    Bar,
    Block,
    Cell,
    Document,
    IntervalChart,
    LineChart,
    Paragraph,
    ReportTable,
    Series,
    Tone,
)
from kxray.reporting.wording import counted, metric_formatter, percent, score_phrase, with_interval

_MOST_FINDINGS = 20
_MOST_COLUMNS = 10
_MOST_CHARTS = 6
_TONES: dict[Status, Tone] = {"pass": "good", "fail": "bad", "undefined": "faint"}
_RULE_CODES = ("broken_rule", "duplicate_key", "unknown_reference")
_ACCEPTANCE = {None: "", True: " Added to the baseline.", False: " Not added to the baseline."}


def view(result: CheckResult) -> Document:
    blocks = [*_findings(result), *_history(result), *_model(result), *_metrics(result)]
    blocks += [*_columns(result), *_information(result)]
    has_changed = any(finding.code not in _RULE_CODES for finding in result.findings)
    # A date far ahead has a remedy of its own, which its finding gives.
    is_ahead = any(finding.code == "future_period" for finding in result.findings)
    if has_changed and not is_ahead and result.run.input.rows and result.run.options.baseline:
        remedy = (
            "add this delivery with `baseline --update`"
            if result.row_count
            else "make the baseline again"
        )
        blocks.append(
            Paragraph(f"If a change is intended, {remedy}, or --drop the column.", "faint")
        )
    subject = result.period or result.target or "a table"
    return Document(
        f"Check of {subject} against its {'baseline' if result.run.options.baseline else 'rules'}",
        _headline(result) + _model_sentence(result) + _ACCEPTANCE[result.accepted],
        blocks,
    )


def _headline(result: CheckResult) -> str:
    rows = counted(result.run.input.rows_used, "row")
    checked = f"{counted(len(result.columns), 'column')} of {rows}"
    if result.status == "fail":
        first, count = result.findings[0], len(_causes(result))
        if count == 1:
            has_size = result.baseline_rows and not (result.row_count or first.code in _RULE_CODES)
            size = f" (The change has size {first.size:.2f}, from 0 to 1.)" if has_size else ""
            return f"Failed: {first.message}{size}"
        return f"Failed, with {count:,} findings. The first: {first.message}"
    if result.status == "undefined":
        return f"Undecided: no fault was found in {checked}. {' '.join(result.undecided)}"
    if not result.run.options.baseline:
        return f"Passed: every rule holds in {rows}."
    unseen = " The target was not checked." * bool(result.target and _is_inputs_only(result))
    if usual := result.row_count:
        ends = " to ".join(dict.fromkeys(f"{end:,.0f}" for end in (usual.low, usual.high)))
        return (
            f"Passed: {result.period or 'this delivery'} is within the history's limits, with "
            f"{counted(round(usual.value), 'row')} (usually {ends}).{unseen}"
        )
    if _is_inputs_only(result):
        return f"Passed: no fault was found in {checked}.{unseen}"
    return f"Passed: no fault was found in {checked}, or in their relation to the target."


def _is_inputs_only(result: CheckResult) -> bool:
    return bool(result.run.options.inputs_only) or result.target is None


def _causes(result: CheckResult) -> list[Finding]:
    return [finding for finding in result.findings if finding.echo_of is None]


def _model_sentence(result: CheckResult) -> str:
    """The watched model's score: in the first --metric, or else the AUC where it is defined."""
    if result.findings:
        return ""
    for scores, verb in ((result.realised, "has"), (result.expected, "should reach")):
        for name in (*result._requested_metrics, "auc", *(scores or ())):
            if scores and (score := scores.get(name)):
                return f" The model {verb} {score_phrase(name, score.value)}."
    return ""


def _findings(result: CheckResult) -> list[Block]:
    if not result.findings:
        return []
    causes, notes = _causes(result), list(result.undecided)
    if consequences := result.findings[len(causes) :]:
        names = (f.columns[0] if f.columns else f.code.replace("_", " ") for f in consequences)
        unusual = ", ".join(dict.fromkeys(names))
        first = consequences[0].message
        notes.insert(0, f"Also unusual, probably as a consequence: {unusual}. {first}")
    blocks: list[Block] = [Paragraph(note, "faint") for note in notes]
    if len(causes) == 1:
        return blocks
    rows = [(Cell(f"{f.size:.2f}", "bad"), f.message) for f in causes[:_MOST_FINDINGS]]
    note = "Sizes run from 0 to 1. --tolerance lets changes up to a given size pass."
    if hidden := len(causes) - len(rows):
        note += f" {counted(hidden, 'more finding')}: see --json."
    return [ReportTable(("size", "finding"), rows, "Findings", note, "rl"), *blocks]


def _history(result: CheckResult) -> list[Block]:
    traces = [*(finding.trace for finding in result.findings), result.row_count]
    distinct = list({trace.label: trace for trace in traces if trace}.values())
    return [_chart(trace, result.period or "now") for trace in distinct[:_MOST_CHARTS]]


def _chart(trace: Trace, period: str) -> LineChart:
    unit, last = 100 if trace.is_share else 1, len(trace.history) + 1
    usual = [unit * trace.low] * 2, [unit * trace.high] * 2
    series = [
        Series("history", range(1, last), [unit * x for x in trace.history]),
        Series(period, [last], [unit * trace.value], style="points"),
        Series(
            "usual now", [last - 1, last + 1], [sum(usual[0] + usual[1]) / 4] * 2, usual, "dashed"
        ),
    ]
    return LineChart(
        trace.label, "", "%" if trace.is_share else "", series, (*trace.periods, period)
    )


def _model(result: CheckResult) -> list[Block]:
    sides = {"expected": result.expected, "realised": result.realised}
    known = {heading: scores for heading, scores in sides.items() if scores}
    rows = [
        (
            metric_named(name).label,
            *(with_interval(s.get(name), metric_formatter(name)) for s in known.values()),
        )
        for name in next(iter(known.values()), ())
    ]
    note = (
        "Expected scores need no labels. They assume that the model is calibrated as it was in the "
        "baseline, so they miss a change in how the target depends on the inputs."
    )
    predictions = {c.name for c in result.run.input.columns if c.role == "prediction"}
    if predictions & named_in(result.findings):
        note += " The predictions have a finding, so the assumption may not hold here."
    return (
        [ReportTable(("", *known), rows, "The model", note * bool(result.expected))] if rows else []
    )


def _metrics(result: CheckResult) -> list[Block]:
    rows = []
    for name, scores in (result.metrics or {}).items():
        if scores:
            pair = (
                with_interval(e, metric_formatter(name)) for e in (scores.baseline, scores.current)
            )
            rows.append((metric_named(name).label, *pair))
    note = "On held-out rows, from tables of the same size. --require can gate on them."
    title = "Scores of quick learners"
    return [ReportTable(("", "baseline", "now"), rows, title, note)] if rows else []


def _columns(result: CheckResult) -> list[Block]:
    # A feed's findings carry their own figures, and its signal varies from day to day.
    if result.row_count or all(column.current is None for column in result.columns):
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
    note = f"The generalized R² for {result.target}. The hatched part of a bar is what was lost."
    if hidden := len(result.columns) - len(rows):
        note += f" {counted(hidden, 'more column')}: see --json."
    header = ("column", "baseline", "now", "", "status")
    return [ReportTable(header, rows, "Each column alone", note, "lrrll")]


def _information(result: CheckResult) -> list[Block]:
    if not (joint := result.information):
        is_expected = result.status == "pass" and not (_is_inputs_only(result) or result.row_count)
        return [Paragraph("The joint information was not compared.", "faint")] * is_expected
    title = f"Joint information on {counted(joint.rows, 'row')}"
    points = [("baseline", joint.baseline), ("now", joint.current)]
    rows = [(label, with_interval(estimate)) for label, estimate in points]
    note = (
        "The mutual information between all the inputs together and the target. More is found in "
        "more rows, so both figures are for the same number of rows."
    )
    return [ReportTable(("table", "nats"), rows, title, note), IntervalChart(title, "nats", points)]


def _share(share: float | None) -> str:
    return "" if share is None else percent(share)
