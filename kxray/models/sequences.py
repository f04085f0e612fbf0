"""Numbered columns of one alphabet, such as the bases of a gene or the answers to a survey."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from kxray.core import Floats

# Tuning constants: benchmarks/constants.py measures how far each moves a result.
_SHORTEST, _COUNTED_SYMBOLS, _STRETCHES = 12, 5, 4

_NUMBERED = re.compile(r"(?P<stem>.*?)(?P<place>-?\d{1,9})")


def compositions(
    matrix: Floats, names: Sequence[str], symbols: Mapping[str, Sequence[str]]
) -> Iterator[Floats]:
    """[rows, k]: how often each common symbol occurs in each quarter and half of a sequence.

    Trees would need a split for every place to count so. `symbols` spells each column's codes.
    """
    for columns in _sequences(names, symbols):
        spelled = [symbols[names[at]] for at in columns]
        # Codes go by frequency, so the first few of each column are its common symbols.
        usage = Counter(symbol for own in spelled for symbol in own[:_COUNTED_SYMBOLS])
        for symbol, count in usage.most_common(_COUNTED_SYMBOLS):
            if 2 * count > len(columns):
                codes = [own.index(symbol) if symbol in own else -1 for own in spelled]
                stretches = np.array_split(matrix[:, columns] == codes, _STRETCHES, axis=1)
                counts = np.column_stack([stretch.sum(axis=1) for stretch in stretches])
                yield np.hstack([counts, counts[:, ::2] + counts[:, 1::2]], dtype=np.float32)


def _sequences(names: Sequence[str], symbols: Mapping[str, Sequence[str]]) -> Iterator[list[int]]:
    by_stem = defaultdict(list)
    for at, name in enumerate(names):
        if name in symbols and (parts := _NUMBERED.fullmatch(name)):
            by_stem[parts["stem"]].append((int(parts["place"]), at))
    for _, places in sorted(by_stem.items()):
        if len(places) >= _SHORTEST:
            yield [at for _, at in sorted(places)]
