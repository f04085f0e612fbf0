"""What `explain` returns."""

from dataclasses import dataclass

from kxray.commands.explain.options import ExplainOptions
from kxray.commands.select.result import Selection
from kxray.core import Estimate
from kxray.metrics.table import MetricName
from kxray.reporting.document import Document
from kxray.reporting.result import Run


@dataclass(frozen=True, kw_only=True)
class ExplainResult(Selection):
    """A selection whose target is the prediction, cut into `resolution` levels.

    `fidelity` is how well the selected columns reproduce the uncut prediction on held-out rows:
    `r2` for numbers and scores, `accuracy` for classes.
    """

    run: Run[ExplainOptions]
    resolution: int
    fidelity: dict[MetricName, Estimate] | None = None

    def _document(self) -> Document:
        from kxray.commands.explain.view import view

        return view(self)
