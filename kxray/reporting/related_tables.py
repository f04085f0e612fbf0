"""What a report says of related tables: how they were linked, and what each adds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from kxray.core import Estimate, listed
from kxray.metrics.table import MetricName, metric_named
from kxray.reporting.document import Block, Cell, IntervalChart, ReportTable
from kxray.reporting.wording import metric_formatter, with_interval
from kxray.study.table_values import NEGLIGIBLE_GAIN, Alone, TableValue

# A judgement: the share of all the tables' gain that one must bring by itself to be mentioned.
_NOTABLE_SHARE = 0.25


@dataclass(frozen=True)
class TableReport:
    """The sentences, tables and chart that report each related table's gain in one `metric`."""

    tables: Mapping[str, TableValue]
    alone: Alone
    metric: MetricName

    @property
    def helpful(self) -> list[str]:
        """The names of the tables that significantly improve the score, largest gain first."""
        sure = (name for name in self.tables if self._gain(name).low > 0)
        return sorted(sure, key=lambda name: -self._gain(name).value)

    @property
    def redundant(self) -> list[str]:
        """The names of the tables that improve the score alone, but not given the other tables.

        The lower confidence bound of a table's gain alone must exceed `_NOTABLE_SHARE` times the
        gain from all tables. The list is empty unless `adds_enough` holds.
        """
        alone = {n: t.gain_alone[self.metric] for n, t in self.tables.items() if t.gain_alone}
        least = _NOTABLE_SHARE * self.alone.gain[self.metric].value
        sure = (n for n in alone if n not in self.helpful and alone[n].low > least)
        return sorted(sure, key=lambda name: -alone[name].value) if self.adds_enough else []

    @property
    def adds_enough(self) -> bool:
        """Whether the related tables jointly bring a significant and non-negligible gain."""
        gain = self.alone.gain[self.metric]
        return gain.low > 0 and gain.value > self._negligible

    def sentences(self, with_total: bool = True) -> Iterator[str]:
        """Sentences such as "'orders' raises the AUC by 0.110; 'tickets' adds nothing." """
        label, write = metric_named(self.metric).label, metric_formatter(self.metric)
        clauses = []
        for name in self.helpful:
            size, through = write(self._gain(name).value), self.tables[name].through
            if through in self.helpful:
                clauses.append(f"{size} of the gain from '{through}' needs '{name}'")
            elif metric_named(self.metric).higher_is_better:
                clauses.append(f"'{name}' raises the {label} by {size}")
            else:
                clauses.append(f"'{name}' lowers the {label} by {size}")
        if redundant := self.redundant:
            how = "each help alone, but add" if redundant[1:] else "helps alone, but adds"
            clauses.append(f"{listed(redundant)} {how} no clear gain to the other tables")
        rest = [
            n
            for n, t in self.tables.items()
            if n not in (*self.helpful, *redundant) and t.derived_columns
        ]
        useless = [name for name in rest if self._gain(name).high < self._negligible]
        if useless:
            clauses.append(f"{listed(useless)} add{'' if useless[1:] else 's'} nothing")
        if unclear := [name for name in rest if name not in useless]:
            clauses.append(f"{listed(unclear)} show{'' if unclear[1:] else 's'} no clear gain")
        if clauses:
            yield "; ".join(clauses) + "."
        if with_total and self.adds_enough:
            alone = self.alone.metrics[self.metric].reached.value
            change = metric_named(self.metric).sign * self.alone.gain[self.metric].value
            yield (
                f"With the related tables the {label} is {write(alone + change)}, and with the "
                f"main table alone {write(alone)}."
            )

    def blocks(self, title: str = "What each related table adds") -> Iterator[Block]:
        yield self._gain_table(title)
        yield self._link_table()
        points = [(name, self._gain(name)) for name in self.tables]
        yield IntervalChart(
            title, f"gain in {metric_named(self.metric).label}", points, reference=0
        )

    def _gain_table(self, title: str) -> ReportTable:
        label, tables = metric_named(self.metric).label, self.tables.values()
        header, note = (
            ["table", f"gain in {label}"],
            (
                "The gain is what the score loses without that table and those that link to it, on "
                "the same held-out rows."
            ),
        )
        rows = [[Cell(name), self._cell(table.gain)] for name, table in self.tables.items()]
        if any(table.gain_alone for table in tables):
            header.append("as the only table")
            note += " As the only table, it is added to the main table alone, in a quick fit."
            for row, table in zip(rows, tables, strict=True):
                row.append(self._cell(table.gain_alone))
        return ReportTable(header, rows, title, note)

    def _link_table(self) -> ReportTable:
        rows = [
            [
                name,
                table.key + (f" of {table.through}" if table.through else ""),
                table.when or "none",
                f"{table.matched:,} of {table.rows:,}",
                f"{table.derived_columns:,}",
            ]
            for name, table in self.tables.items()
        ]
        header = ["table", "key", "time", "rows matched", "columns"]
        note = "The ceiling is for the columns that kxray derived. Others may predict better."
        return ReportTable(header, rows, "How they were linked", note, "lll")

    def _cell(self, gains: Mapping[MetricName, Estimate] | None) -> Cell:
        if gains is None:
            return Cell("")
        gain = gains[self.metric]
        return Cell(
            with_interval(gain, metric_formatter(self.metric)), "good" if gain.low > 0 else "faint"
        )

    def _gain(self, table: str) -> Estimate:
        return self.tables[table].gain[self.metric]

    @property
    def _negligible(self) -> float:
        """The size below which an improvement in this metric is too small to matter.

        It is `NEGLIGIBLE_GAIN` or, for a loss, that share of the baseline's loss.
        """
        is_loss = not metric_named(self.metric).higher_is_better
        return NEGLIGIBLE_GAIN * (self.alone.metrics[self.metric].baseline.value if is_loss else 1)


def table_reports(
    tables: Mapping[str, TableValue] | None, alone: Alone | None, metric: MetricName | None
) -> list[TableReport]:
    """A list of one `TableReport`, or an empty list if there are no related tables.

    It reports `metric` or, if that was not measured, the first available of R², AUC and log loss.
    """
    if not (tables and alone):
        return []
    usual = (name for name in (metric, "r2", "auc", "log_loss") if name in alone.gain)
    return [TableReport(tables, alone, str(next(usual)))]
