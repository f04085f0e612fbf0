"""The report of `explain`."""

from collections.abc import Iterator

from kxray.commands.explain.result import ExplainResult
from kxray.commands.select import view as selection
from kxray.core import listed
from kxray.reporting.document import Document, Paragraph
from kxray.reporting.wording import counted, metric_prose_formatter, score_phrase

_FAITHFUL = 0.9  # a lower fidelity gets a sentence on its likely causes
_MOST_NAMED = 8


def view(result: ExplainResult) -> Document:
    caveat = Paragraph(
        f"The tables are for the prediction cut into {result.resolution} bins. A selected column "
        "may only be correlated with one that the model uses. To tell them apart, explain rows "
        "from `kxray scenario --independent`.",
        "faint",
    )
    return Document(
        f"Which inputs account for '{result.target}'",
        " ".join(_headline(result)),
        [*selection.blocks(result), caveat],
    )


def _headline(result: ExplainResult) -> Iterator[str]:
    if not (result.fidelity and result.selected):
        yield selection.headline(result)
        return
    ((metric, score),) = result.fidelity.items()
    write, count = metric_prose_formatter(metric), len(result.selected)
    yield (
        f"'{result.target}' can be reproduced with {score_phrase(metric, score.value)} "
        f"({write(score.low)} to {write(score.high)}) from {count:,} of "
        f"{counted(len(result.univariate), 'column')}: {listed(result.selected, _MOST_NAMED)}."
    )
    if result.stop == "limit":
        yield "The search stopped at --max-columns."
    elif result.stop == "spread_thin":
        yield "The other columns add more together, though too little each to be selected."
    elif score.high < _FAITHFUL:
        yield "The model may use inputs that the file lacks, or be too complex for so few rows."
