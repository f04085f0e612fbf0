"""What a report says of a test table beside its training rows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from kxray.core import listed
from kxray.reporting.document import Paragraph
from kxray.reporting.wording import counted, with_interval

if TYPE_CHECKING:
    from kxray.design.two_tables import Shift, TableComparison


def on_test_table(test: "TableComparison", is_scored: bool = True) -> Iterator[str]:
    """Yields headline caveats on a test table: no labels, copied training rows, or a shift.

    `is_scored` is false if the test table has no labels. A shift is a clear difference between the
    distributions of the test and training inputs.
    """
    if not is_scored:
        yield "The test table has no labels, so these scores are from folds of the main table."
    elif test.copies:
        yield (
            f"The scores leave out {counted(test.copies, 'test row')} of {test.rows:,} that the "
            "training rows already hold."
        )
    if test.shift.is_clear:
        columns = f" in {listed(test.shift.columns, most=3)}" * bool(test.shift.columns)
        yield f"The test rows differ from the training rows{columns}."


def shift_paragraph(shift: "Shift") -> Paragraph:
    if not shift.was_tested:
        return Paragraph("Whether the test rows differ from the training rows could not be tested.")
    auc = f"AUC {with_interval(shift.auc)}, where 0.5 is chance"
    if shift.auc.low <= 0.5:
        return Paragraph(f"A model did not tell the test rows from the training rows: {auc}.")
    columns = f" They differ in {listed(shift.columns)}." * bool(shift.columns)
    return Paragraph(f"A model can tell the test rows from the training rows: {auc}.{columns}")
