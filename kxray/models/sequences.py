"""Counts symbols in numbered columns of one alphabet, such as the bases of a gene."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kxray.core import Floats


@dataclass(frozen=True)
class SequenceConstants:
    """Constants set by judgement. benchmarks/constants.py measures the sensitivity to each."""

    fewest_columns: int = 12
    counted_symbols: int = 5
    segments: int = 4  # an even number


SEQUENCES = SequenceConstants()

_NUMBERED = re.compile(r"(?P<stem>.*?)(?P<place>-?\d{1,9})")


def compositions(
    matrix: Floats, names: Sequence[str], symbols: Mapping[str, Sequence[str]]
) -> Iterator[Floats]:
    """Yields the counts of a symbol in each quarter and each half of a sequence, as [rows, 6].

    There is one array for each common symbol of each sequence of columns. Trees would need a split
    per position to form these counts. `symbols` gives the label of each code in each column.
    """
    for columns in _sequences(names, symbols):
        alphabets = [symbols[names[at]] for at in columns]
        # Codes go by frequency, so the first few of each column are its common symbols.
        usage = Counter(
            symbol for labels in alphabets for symbol in labels[: SEQUENCES.counted_symbols]
        )
        for symbol, count in usage.most_common(SEQUENCES.counted_symbols):
            if 2 * count > len(columns):
                codes = [labels.index(symbol) if symbol in labels else -1 for labels in alphabets]
                segments = np.array_split(matrix[:, columns] == codes, SEQUENCES.segments, axis=1)
                counts = np.column_stack([segment.sum(axis=1) for segment in segments])
                yield np.hstack([counts, counts[:, ::2] + counts[:, 1::2]], dtype=np.float32)


def _sequences(names: Sequence[str], symbols: Mapping[str, Sequence[str]]) -> Iterator[list[int]]:
    by_stem = defaultdict(list)
    for at, name in enumerate(names):
        if name in symbols and (parts := _NUMBERED.fullmatch(name)):
            by_stem[parts["stem"]].append((int(parts["place"]), at))
    for _, places in sorted(by_stem.items()):
        if len(places) >= SEQUENCES.fewest_columns:
            yield [at for _, at in sorted(places)]
