"""What `report` returns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict, cast

from kxray.commands.achievable.result import AchievableResult
from kxray.commands.bias.result import BiasResult
from kxray.commands.report.column_effects import ColumnEffect
from kxray.commands.report.label_cost import LabelCost
from kxray.commands.report.options import ReportOptions
from kxray.commands.select.result import SelectResult
from kxray.commands.suboptimality.result import SuboptimalityResult
from kxray.core.vocabulary import GUARD_CODES
from kxray.reporting.document import Document
from kxray.reporting.result import Result, Run
from kxray.study.table_values import Alone, TableValue

NextEffort = Literal["check_data", "labels", "model", "more_rows", "new_columns", "none", "unclear"]


class Sections(TypedDict, total=False):
    achievable: AchievableResult
    select: SelectResult
    suboptimality: SuboptimalityResult
    bias: BiasResult


@dataclass(frozen=True, kw_only=True)
class ReportResult(Result):
    run: Run[ReportOptions]
    target: str
    decision: str
    next_effort: NextEffort
    related: dict[str, TableValue] | None = None  # these two are as in the section `achievable`
    alone: Alone | None = None
    labels: LabelCost | None  # None if these rows cannot tell which labels are wrong
    sections: Sections
    skipped: Mapping[str, str]  # why each other section that was asked for is not there
    _effects: tuple[ColumnEffect, ...] = ()  # of the columns that matter

    def _why_undefined(self, path: Sequence[object]) -> str | None:
        if path[0] in ("skipped", "target"):
            return None
        if path[0] == "labels":
            path = ("sections", "achievable", "metrics")
        if path[0] in ("related", "alone"):
            path = ("sections", "achievable", *path)
        if path[0] != "sections" or len(path) < 2 or not isinstance(name := path[1], str):
            return self._why_incomplete(self.skipped)
        if isinstance(section := self.sections.get(name), Result):
            return section._why_undefined(path[2:])
        return self._why_incomplete([name])

    def _why_unchecked(self, code: str) -> str | None:
        sections = cast(Mapping[str, Result], self.sections).values()
        reasons = (section._why_unchecked(code) for section in sections)
        could_warn = ["achievable"] if code in GUARD_CODES else self.skipped
        return self._why_incomplete(could_warn) or next(filter(None, reasons), None)

    def _why_incomplete(self, needed: Iterable[str]) -> str | None:
        missing = (name for name in needed if name in self.skipped)
        return next((f"the section {n} was left out. {self.skipped[n]}" for n in missing), None)

    def _document(self) -> Document:
        from kxray.commands.report.view import view

        return view(self)
