from kxray.commands.baseline.result import BaselineResult, FeedSummary, Replay
from kxray.core import Estimate
from kxray.core.shell import shell_word
from kxray.metrics.table import MetricName, metric_named
from kxray.reporting.document import Bar, Block, Document, Paragraph, ReportTable
from kxray.reporting.wording import counted, metric_formatter, percent, score_phrase, with_interval
from kxray.stats.information import generalized_r2

_MOST_COLUMNS = 15
_MOST_ALARMS = 10


def view(result: BaselineResult) -> Document:
    headline = _recorded(result)
    blocks: list[Block] = []
    if replay := result.replay:
        latest = "the latest " * bool(result.run.options.update or result.run.options.forget)
        headline += (
            f" In a backtest, {replay.failed:,} of {latest}{replay.checked:,} deliveries would "
            f"have failed (an alarm rate of {percent(replay.rate.low)} to "
            f"{percent(replay.rate.high)})."
        )
        blocks += [_alarms(replay)] if replay.alarms else []
    if result.realised:
        blocks.append(_scores(result.realised, "on these rows", "The model"))
    if result.metrics:
        name, first = next(iter(result.metrics.items()))
        headline += f" Quick learners reach {score_phrase(name, first.value)}."
        blocks.append(_scores(result.metrics, "on held-out rows", "Scores of quick learners"))
    blocks.append(_columns(result) if result.target else _links(result))
    if information := result.information:
        share = percent(generalized_r2(information.value))
        joint = (
            f"All the inputs together have a generalized R² of {share}. Their joint information "
            f"about the target is {with_interval(information)} nats."
        )
        blocks.append(Paragraph(joint))
    if needed := result.rows_needed:
        unit = "labelled rows" if result.target else "rows"
        blocks.append(Paragraph(f"To pass, a table needs about {needed:,} {unit} or more."))
    if result.hashed_keys:
        blocks.append(_hashed_keys(result.hashed_keys))
    if result.suggested_rules:
        blocks.append(_suggestions(result.suggested_rules))
    if result.file and result.written:
        step = f"Next: kxray check FILE --baseline {shell_word(result.file, bare_if_plain=True)}"
        blocks.append(Paragraph(step, "faint"))
    return Document(f"Baseline for {result.target or 'the inputs'}", headline, blocks)


def _recorded(result: BaselineResult) -> str:
    if result.file and not result.written:
        return f"Nothing was written to {result.file}, since a gate did not pass."
    place = f", in {result.file}" if result.file else ""
    if (feed := result.feed) and (feed.added or feed.forgotten):
        changes = f"Removed {', '.join(feed.forgotten)}. " if feed.forgotten else ""
        if feed.added:
            changes += f"Added {' to '.join(dict.fromkeys((feed.added[0], feed.added[-1])))}. "
        return f"{changes}The history is now {_deliveries(feed)}{place}."
    target = f" and the target {result.target}" if result.target else ""
    source = _deliveries(result.feed) if result.feed else counted(result.rows, "row")
    return f"Recorded {counted(len(result.columns), 'column')}{target}, from {source}{place}."


def _deliveries(feed: FeedSummary) -> str:
    rows = counted(feed.rows, "row")
    return f"{feed.periods:,} deliveries of about {rows}, {feed.first} to {feed.last}"


def _hashed_keys(count: int) -> Paragraph:
    return Paragraph(
        f"To compare each row with its last values, the baseline keeps the numbers of "
        f"{counted(count, 'row')} of the latest delivery, under hashed keys. Whoever can guess a "
        "key can find its numbers, so guard the file as you do the table."
    )


def _suggestions(options: tuple[str, ...]) -> ReportTable:
    note = "Every row that was read satisfies these. To enforce one, give it to `baseline`."
    return ReportTable(("",), [(option,) for option in options], "Suggested rules", note)


def _alarms(replay: Replay) -> ReportTable:
    rows = [(alarm.period, alarm.message) for alarm in replay.alarms[-_MOST_ALARMS:]]
    note = "Some of these may be real faults in the history."
    if replay.failed > len(rows):
        note += " The latest are shown: see --json."
    return ReportTable(("period", "first finding"), rows, "Would have failed", note, "ll")


def _scores(scores: dict[MetricName, Estimate], heading: str, title: str) -> ReportTable:
    rows = [
        (metric_named(n).label, with_interval(e, metric_formatter(n))) for n, e in scores.items()
    ]
    return ReportTable(("", heading), rows, title)


def _links(result: BaselineResult) -> ReportTable:
    rows = [
        (c.column, c.kind, percent(c.blank) if c.blank else "", ", ".join(c.partners[:3]))
        for c in result.columns[:_MOST_COLUMNS]
    ]
    note = "A wrong join can be detected only in a column that is associated with another."
    if hidden := len(result.columns) - len(rows):
        note += f" {counted(hidden, 'more column')}: see --json."
    return ReportTable(
        ("column", "kind", "blank", "associated with"), rows, "Watched columns", note, "llrl"
    )


def _columns(result: BaselineResult) -> ReportTable:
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
    note = f"R² is the generalized R² for {result.target} from that column alone."
    if any(column.r2 is None for column in result.columns[:_MOST_COLUMNS]):
        note += " A column without one is watched mainly for blanks."
    if hidden:
        note += f" {counted(hidden, 'more column')}: see --json."
    return ReportTable(
        ("column", "kind", "blank", "R²", ""), rows, "Watched columns", note, "llrrl"
    )
