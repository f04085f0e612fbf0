"""What several reports say of free text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from kxray.core import Options, listed
from kxray.information.words import Word
from kxray.models.text.model_settings import MOST_TOKENS
from kxray.reporting.document import Block, Paragraph, ReportTable
from kxray.reporting.result import Run
from kxray.reporting.wording import amount, percent

_NOTE = "Each adds to those above it. A word that is written after the outcome is a leak."


def word_tables(words: Mapping[str, Sequence[Word]] | None) -> list[ReportTable]:
    tables = [
        _word_table(column, column_words)
        for column, column_words in (words or {}).items()
        if column_words
    ]
    return [*tables[:-1], *(replace(last, note=_NOTE) for last in tables[-1:])]


def _word_table(column: str, words: Sequence[Word]) -> ReportTable:
    title = f"Predictive words in '{column}'"
    if words[0].label is None:
        rows = [[w.text, f"{w.rows:,}", amount(w.mean), amount(w.elsewhere)] for w in words]
        return ReportTable(["words", "rows", "mean with", "without"], rows, title)
    rows = [
        [w.text, f"{w.rows:,}", str(w.label), percent(w.mean), percent(w.elsewhere)] for w in words
    ]
    return ReportTable(
        ["words", "rows", "point to", "its share with", "without"], rows, title, align="lrlrr"
    )


def ceiling_caveat(run: Run[Options], hint: str = " (see --embedding)") -> Iterator[Block]:
    """Yield a paragraph that says how text inputs were encoded; nothing if there are none.

    It warns that a language model may beat the ceiling, the estimate of the best achievable score.
    """
    if names := [c.name for c in run.input.columns if (c.kind, c.role) == ("text", "input")]:
        model = run.options.embedding
        reading = f", and by {model} up to {MOST_TOKENS} tokens" if model else ""
        better = "A larger language model" if model else f"A language model{hint}"
        yield Paragraph(
            f"The text in {listed(names)} was read as words, word pairs and runs of "
            f"characters{reading}. {better} may beat the ceiling."
        )
