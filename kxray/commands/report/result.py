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

    def _can_be_judged(self, path: Sequence[object]) -> bool:
        if path[0] != "sections" or len(path) < 2:
            return True
        section = self.sections.get(str(path[1]))
        if isinstance(section, Result):
            return section._can_be_judged(path[2:])
        return path[1] not in self.skipped

    def _document(self) -> Document:
        from kxray.commands.report.view import view

        return view(self)
