"""What `report` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from kxray.analyses.achievable.result import AchievableResult
from kxray.analyses.bias.result import BiasResult
from kxray.analyses.select import SelectResult
from kxray.analyses.suboptimality.result import SuboptimalityResult
from kxray.core import Result

NextEffort = Literal["check_data", "model", "more_rows", "new_columns", "none", "unclear"]


class Sections(TypedDict, total=False):
    achievable: AchievableResult
    select: SelectResult
    suboptimality: SuboptimalityResult
    bias: BiasResult


@dataclass(frozen=True, kw_only=True)
class ReportResult(Result):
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
