"""What `achievable` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import pandas as pd

from kxray.commands.achievable.held_out import HeldOut
from kxray.commands.achievable.options import AchievableOptions
from kxray.core import Estimate, Task
from kxray.design.choice import Split
from kxray.design.findings import Findings
from kxray.design.sufficiency import Sufficiency, is_exact
from kxray.design.two_tables import TableComparison
from kxray.forecasting.horizon import Horizon
from kxray.information.ceiling import CurvePoint, MetricRange
from kxray.information.generalized import Generalized
from kxray.information.score_curve import GoalVerdict, MoreRows
from kxray.information.words import Word
from kxray.metrics.table import MetricName, metric_named
from kxray.reporting.document import Document
from kxray.reporting.frames import frame_by_key
from kxray.reporting.result import UNMASKED, Result, Run
from kxray.study.table_values import Alone, TableValue

GainVerdict = Literal["helps", "little_help", "unclear"]


@dataclass(frozen=True)
class Gain:
    """The improvement in held-out scores from adding `columns` to the other inputs.

    Both fits are scored on the same rows. Positive is better in every metric, and
    `mutual_information` is in nats.
    """

    columns: tuple[str, ...]
    mutual_information: Estimate
    metrics: dict[MetricName, Estimate]
    verdict: GainVerdict


@dataclass(frozen=True)
class AsGiven:
    """The scores of a quick fit to the table as given, without kxray's precautions against leaks.

    It keeps the columns that were excluded as suspected leaks, and splits the rows as the options
    say, not by any entities or time order that kxray detected.
    """

    metrics: dict[MetricName, MetricRange]


@dataclass(frozen=True)
class WithoutLeaks:
    """The scores without `columns`, the suspected leaks, with rows split as the options say."""

    columns: tuple[str, ...]
    mutual_information: Estimate
    metrics: dict[MetricName, MetricRange]


@dataclass(frozen=True)
class Forecast:
    """The held-out scores to expect with `rows` rows, according to the fitted learning curve."""

    rows: int
    metrics: dict[MetricName, Estimate]


@dataclass(frozen=True)
class Goal:
    """A score that the user wants to reach, `value` in `metric`, and whether that is feasible.

    `rows` is the estimated sample size needed, if more rows would be enough, and otherwise None.
    """

    metric: MetricName
    value: float
    verdict: GoalVerdict
    rows: Estimate | None
    chance: float | None = None  # that these rows, or up to 1,000 times as many, meet the goal

    def is_met_by(self, score: float) -> bool:
        return metric_named(self.metric).sign * (score - self.value) >= 0


@dataclass(frozen=True)
class Unseen:
    """The scores on entities with no training rows. `columns` identify the entities."""

    columns: tuple[str, ...]
    metrics: dict[MetricName, Estimate]
    entities: int


@dataclass(frozen=True)
class LearnerWeight:
    """A learner's weight in the ensemble whose held-out score is reported as `reached`."""

    name: str
    weight: float


@dataclass(frozen=True, kw_only=True)
class AchievableResult(Result):
    run: Run[AchievableOptions]
    target: str
    task: Task
    positive: str | None = None
    mutual_information: Estimate
    target_entropy: Estimate
    generalized: Generalized
    metrics: dict[MetricName, MetricRange]
    as_given: AsGiven | None  # None if `metrics` already uses every column and the user's split
    split: Split
    test: TableComparison | None = None
    learners: tuple[LearnerWeight, ...]
    headline_metric: MetricName  # the one that the sentences quote
    deciding_metric: MetricName  # the one that the verdicts rest on
    more_rows: MoreRows
    top_is_open: bool
    learning_curve: tuple[CurvePoint, ...]
    projection: tuple[Forecast, ...]
    forecast: tuple[Forecast, ...] = ()
    goal: Goal | None = None
    gain: Gain | None = None
    related: dict[str, TableValue] | None = None
    alone: Alone | None = None
    without_leaks: WithoutLeaks | None = None
    unseen: Unseen | None = None
    strongest: tuple[str, ...] = ()
    words: dict[str, tuple[Word, ...]] | None = None  # by column of free text
    horizon: Horizon | None = None
    _held_out: HeldOut = field(compare=False, metadata=UNMASKED)
    _findings: Findings = field(compare=False)
    _sufficiency: Sufficiency = field(compare=False)
    _is_saturated: bool
    _is_sample: bool
    _has_inputs: bool  # whether any input is left after columns were set aside

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The held-out predictions, indexed like the input table, or like `test` if it was given.

        Rows that were not predicted are blank if that table was a DataFrame, and absent if a file.
        """
        return self._held_out.like_source()

    def to_frame(self) -> pd.DataFrame:
        return frame_by_key(self.metrics, "metric")

    def _why_undefined(self, path: Sequence[object]) -> str | None:
        if path[0] == "test":
            return self.test.why_unmeasured(path) if self.test else None
        if self._is_saturated and not self.run.options.trust and not is_exact(path):
            return (
                f"the inputs almost determine '{self.target}', as they would with a leak. --drop "
                "any that is computed from it, or pass --trust '*'"
            )
        return self._sufficiency.why_undefined(path)

    def _why_unchecked(self, code: str) -> str | None:
        return self._why_undefined(("test", "shift")) if code == "test_shift" else None

    def _document(self) -> Document:
        from kxray.commands.achievable.view import view

        return view(self)
