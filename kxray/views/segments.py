"""The table of segments that several reports share."""

from collections.abc import Sequence

from kxray.engine.segments import Segment
from kxray.views.document import Table
from kxray.views.wording import amount, with_interval


def segment_table(segments: Sequence[Segment], title: str, measure: str) -> Table:
    """`measure` heads the column of mean differences."""
    return Table(
        ("segment", "rows", measure, "elsewhere"),
        [
            (s.rule, f"{s.rows:,}", with_interval(s.difference, amount), amount(s.elsewhere))
            for s in segments
        ],
        title,
        "Found on half the rows; confirmed and measured on the other half.",
    )
