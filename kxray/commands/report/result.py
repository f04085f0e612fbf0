"""What `report` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from kxray.commands.achievable.result import AchievableResult
from kxray.commands.bias.result import BiasResult
from kxray.commands.report.options import ReportOptions
from kxray.commands.select.result import SelectResult
from kxray.commands.suboptimality.result import SuboptimalityResult
from kxray.reporting.document import Document
from kxray.reporting.result import Result, Run

NextEffort = Literal["check_data", "model", "more_rows", "new_columns", "none", "unclear"]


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
    sections: Sections
    skipped: Mapping[str, str]  # why each other section that was asked for is not there

    def _why_undefined(self, path: Sequence[object]) -> str | None:
        if path[0] != "sections" or len(path) < 2:
            return None
        name = str(path[1])
        if isinstance(section := self.sections.get(name), Result):
            return section._why_undefined(path[2:])
        return (
            f"the section {name} was left out: {self.skipped[name]}"
            if name in self.skipped
            else None
        )

    def _document(self) -> Document:
        from kxray.commands.report.view import view

        return view(self)
