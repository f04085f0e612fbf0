from kxray.commands.explain.result import ExplainResult
from kxray.commands.select import view as selection
from kxray.reporting.document import Document, Paragraph
from kxray.reporting.wording import percent, with_interval

_FAITHFUL = 0.9


def view(result: ExplainResult) -> Document:
    caveat = Paragraph(
        f"The tables measure the prediction at {result.resolution} levels. A column that it tracks "
        "need not be one that the model uses: `kxray scenario --independent` tells the two apart.",
        "faint",
    )
    return Document(
        f"What '{result.target}' tracks",
        f"{selection.headline(result)} {_fidelity(result)}".strip(),
        [*selection.blocks(result), caveat],
    )


def _fidelity(result: ExplainResult) -> str:
    if not (result.fidelity and result.selected):
        return ""
    ((metric, score),) = result.fidelity.items()
    if metric == "r2":
        sentence = f"The selection reproduces the prediction with R² {with_interval(score)}."
    else:
        sentence = f"The selection gives the same class on {with_interval(score, percent)} of rows."
    if score.high < _FAITHFUL and result.stop in ("noise", "exhausted"):
        sentence += " The model may use inputs that the file lacks, or need more rows to be traced."
    return sentence
