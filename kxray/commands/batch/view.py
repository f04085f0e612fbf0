from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import starmap

from kxray.commands.batch.result import BatchResult, JobRecord
from kxray.commands.batch.trends import Trend
from kxray.reporting.document import Block, Cell, Document, LineChart, ReportTable, Series
from kxray.reporting.gates.status import BAD_INPUT, DONE, FAILED, FAULT, STATUS_NAMES, UNDEFINED
from kxray.reporting.wording import amount, counted

_MOST_CHARTS = 12
_OUTCOMES = {
    FAULT: "met a fault in kxray",
    BAD_INPUT: "could not run",
    FAILED: "failed",
    UNDEFINED: "could not be judged",
    DONE: "passed",
}


def view(result: BatchResult) -> Document:
    ranked = sorted(enumerate(result.jobs), key=lambda job: _severity_rank(job[1].exit_status))
    jobs = ReportTable(("job", "status", "finding"), list(starmap(_row, ranked)), align="lll")
    return Document("Batch", _headline(result.jobs), [jobs, *_trends(result.trends or ())])


def _severity_rank(exit_status: int) -> int:
    return list(_OUTCOMES).index(exit_status)


def _headline(jobs: Sequence[JobRecord]) -> str:
    counts = Counter(job.exit_status for job in jobs)
    if counts[DONE] == len(jobs):
        return "The job passed." if len(jobs) == 1 else f"All {len(jobs):,} jobs passed."
    parts = [f"{counts[status]:,} {words}" for status, words in _OUTCOMES.items() if counts[status]]
    return f"Of {counted(len(jobs), 'job')}, {', '.join(parts)}."


def _row(position: int, job: JobRecord) -> list[str | Cell]:
    page = job._page()
    status = Cell(STATUS_NAMES[job.exit_status], "bad" if job.exit_status else "good")
    codes = dict.fromkeys(notice.code for notice in (page.run.warnings if page.run else ()))
    warned = f" Warnings: {', '.join(codes)}." if codes else ""
    return [Cell(page.document.title, part=position), status, page.finding + warned]


def _trends(trends: Sequence[Trend]) -> Iterator[Block]:
    if not trends:
        return
    header = ("job", "figure", "now", "previous", "first", "runs")
    names = [f"{trend.name}: {trend.source}" for trend in trends]
    rows = [
        [
            name if name != above else "",
            trend.path,
            *(_format_figure(trend.points[index].figure.value) for index in (-1, -2, 0)),
            f"{len(trend.points):,}",
        ]
        for trend, name, above in zip(trends, names, ["", *names], strict=False)
    ]
    yield ReportTable(header, rows, "Trends", align="llrrrr")
    # Row counts are drawn only once they move.
    drawn = [t for t in trends if t.path != "rows" or len({p.figure for p in t.points}) > 1]
    drawn.sort(key=lambda trend: (_severity_rank(trend.points[-1].exit_status), not trend.limits))
    yield from map(_chart, drawn[:_MOST_CHARTS])


def _format_figure(figure: float) -> str:
    is_count = figure.is_integer() and abs(figure) < 2**53  # every larger float is whole
    return f"{figure:,.0f}" if is_count else amount(figure)


def _chart(trend: Trend) -> LineChart:
    runs = list(range(1, len(trend.points) + 1))
    figures = [point.figure for point in trend.points]
    series = [Series.banded("", runs, figures)]
    if failed := [run for run in runs if trend.points[run - 1].exit_status]:
        values = [figures[run - 1].value for run in failed]
        series.append(Series("did not pass", failed, values, style="points"))
    series += [
        Series(f"required: {limit:g}", [1, len(runs)], [limit] * 2, style="dashed")
        for limit in trend.limits
    ]
    times = [datetime.fromisoformat(point.time) for point in trend.points]
    is_daily = len({time.date() for time in times}) == len(times)
    labels = [time.strftime("%Y-%m-%d" if is_daily else "%m-%d %H:%M") for time in times]
    return LineChart(f"{trend.name}: {trend.source}", "run (UTC)", trend.path, series, labels)
