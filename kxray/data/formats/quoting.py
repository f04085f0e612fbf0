"""Finds where the rows of a block of text end, without parsing their cells."""

from typing import NamedTuple

import numpy as np

from kxray.core.arrays import Ints
from kxray.data.formats.dialect import Dialect

_LINE_FEED = ord("\n")


class RowEnds(NamedTuple):
    """For each whole row, how many bytes and how many lines have gone by at its end."""

    offsets: Ints
    lines: Ints


def row_ends(content: bytes, dialect: Dialect) -> RowEnds | None:
    """None if there is no whole row, or if some quote is not at the edge of a cell.

    `content` ends with a line feed.
    """
    codes = np.frombuffer(content, np.uint8)
    feeds = np.flatnonzero(codes == _LINE_FEED)
    outside = np.arange(len(feeds))
    if dialect.quote.encode() in content:
        quotes = np.flatnonzero(codes == ord(dialect.quote))
        # A doubled quote closes and opens again. Position -1 wraps round to the last line feed.
        neighbours = np.r_[codes[quotes[::2] - 1], codes[quotes[1::2] + 1]]
        if not np.isin(neighbours, [_LINE_FEED, ord(dialect.delimiter), ord(dialect.quote)]).all():
            return None
        outside = np.flatnonzero(np.searchsorted(quotes, feeds) % 2 == 0)
    return RowEnds(feeds[outside] + 1, outside + 1) if len(outside) else None
