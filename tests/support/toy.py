"""A small result with every kind of field, for testing gates and formats without an analysis."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from kxray.core import InputSummary, Options
from kxray.core.estimate import Estimate
from kxray.core.vocabulary import Status
from kxray.metrics.table import MetricName
from kxray.reporting.gates.status import EXIT_STATUS
from kxray.reporting.result import Result, Run


@dataclass(frozen=True, kw_only=True)
class ToyOptions(Options):
    takes = ("target", "drop", "prediction")


RUN = Run("toy", ToyOptions(target="y"), InputSummary("toy.csv", 100, 90, ()), ())


@dataclass(frozen=True)
class Group:
    rows: int
    rate: Estimate | None
    extra: float | None = None


@dataclass(frozen=True)
class Step:
    column: str
    gain: Estimate


def _groups():
    return {"a": Group(60, Estimate(0.1, 0.0, 0.2), 1.0), "b.c": Group(30, Estimate(0.3, 0.2, 0.4))}


@dataclass(frozen=True, kw_only=True)
class Toy(Result):
    run: Run = RUN
    verdict: Literal["a_better", "inconclusive"] = "a_better"
    positive: str = "1"
    saturated: bool = False
    p_value: float | None = 0.0499999
    metrics: Mapping[MetricName, Estimate] = field(
        default_factory=lambda: {"r2": Estimate(0.8, 0.7, 0.9)}
    )
    groups: Mapping[str, Group] = field(default_factory=_groups)
    steps: tuple[Step, ...] = (Step("x", Estimate(0.5, 0.4, 0.6)), Step("z", Estimate(0.1, 0, 1)))
    gain: Estimate | None = None
    status: Status = "pass"
    trusted: bool = True

    headline = "A toy."

    def _exit_status(self):
        return EXIT_STATUS[self.status]

    def _why_undefined(self, path):
        return None if self.trusted else "the figures cannot be trusted"
