"""What several reports say of free text."""

from collections.abc import Iterator, Mapping, Sequence

from kxray.core import Run, listed
from kxray.information.words import Word
from kxray.models.text.embedding import MOST_TOKENS
from kxray.views.document import Block, Paragraph, Table
from kxray.views.wording import amount, percent

_NOTE = "Each adds to those above it. A word that is written once the outcome is known is a leak."


def word_tables(words: Mapping[str, Sequence[Word]] | None) -> Iterator[Table]:
    for column, found in (words or {}).items():
        if not found:
            continue
        title = f"Telling words in '{column}'"
        if found[0].label is None:
            rows = [[w.text, f"{w.rows:,}", amount(w.mean), amount(w.elsewhere)] for w in found]
            yield Table(["words", "rows", "mean with", "without"], rows, title, _NOTE)
        else:
            rows = [
                [w.text, f"{w.rows:,}", str(w.label), percent(w.mean), percent(w.elsewhere)]
                for w in found
            ]
            header = ["words", "rows", "point to", "its share with", "without"]
            yield Table(header, rows, title, _NOTE, "lrlrr")


def ceiling_caveat(run: Run) -> Iterator[Block]:
    """Nothing without free text."""
    if names := [c.name for c in run.input.columns if (c.kind, c.role) == ("text", "input")]:
        model = run.settings["embedding"]
        reading = f", and by {model} up to {MOST_TOKENS} tokens" if model else ""
        better = "A larger language model" if model else "A language model (see --embedding)"
        yield Paragraph(
            f"The ceiling is that of {listed(names)} read as words, word pairs and runs of "
            f"characters{reading}. {better} may pass it."
        )
