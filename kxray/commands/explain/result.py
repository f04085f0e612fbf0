"""What `explain` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kxray.commands.explain.options import ExplainOptions
from kxray.commands.select.result import Selection
from kxray.core import Estimate
from kxray.design.sufficiency import Sufficiency
from kxray.metrics.table import MetricName
from kxray.reporting.document import Document
from kxray.reporting.result import Run


@dataclass(frozen=True, kw_only=True)
class ExplainResult(Selection):
    """The columns selected for a model's prediction, which is cut into `resolution` bins.

    `fidelity` is how well those columns reproduce the unbinned prediction on held-out rows: `r2`
    for numbers and scores, and `accuracy` for classes.
    """

    run: Run[ExplainOptions]
    resolution: int
    fidelity: dict[MetricName, Estimate] | None = None
    _sufficiency: Sufficiency = field(compare=False)

    def _why_undefined(self, path: Sequence[object]) -> str | None:
        return self._sufficiency.why_undefined(path)

    def _document(self) -> Document:
        from kxray.commands.explain.view import view

        return view(self)
