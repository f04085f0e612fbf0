"""Everything that the guards found in a table, as typed values."""

from collections.abc import Iterator
from dataclasses import dataclass

from kxray.core import Notice, listed
from kxray.data.dataset import Dataset
from kxray.design.entities import Entities, find_entities
from kxray.design.leaks import Leak, find_leaks
from kxray.design.order import RowOrder, find_row_order
from kxray.design.own_past import OwnPast
from kxray.design.target import Outliers, few_rows, find_outliers, rare_classes
from kxray.models.encoded import EncodedDataset

_REPEATS_WORTH_A_WARNING = 0.01  # a judgement, as a share of the rows


@dataclass(frozen=True)
class Findings:
    leaks: tuple[Leak, ...] = ()
    entities: Entities | None = None
    order: RowOrder | None = None
    outliers: Outliers | None = None
    own_past: OwnPast | None = None  # known only after a fit
    notes: tuple[Notice, ...] = ()  # warnings on which no decision rests

    @property
    def leaking_columns(self) -> tuple[str, ...]:
        return tuple(sorted({name for leak in self.leaks for name in leak.columns}))

    @property
    def notices(self) -> tuple[Notice, ...]:
        """As warnings, gravest first."""
        typed = (self.own_past, *self.leaks, self.entities, self.order, self.outliers)
        return (*(finding.notice() for finding in typed if finding), *self.notes)


def review(dataset: Dataset, data: EncodedDataset) -> Findings:
    """Checks for leaks, dependent rows, outliers and small samples, before the main fit."""
    return Findings(
        leaks=tuple(find_leaks(dataset, data)),
        entities=None if dataset.groups is not None else find_entities(data),
        order=find_row_order(dataset, data),
        outliers=find_outliers(dataset),
        notes=(*repeat_notices(data), *rare_classes(dataset), *few_rows(dataset)),
    )


def repeat_notices(data: EncodedDataset) -> Iterator[Notice]:
    copies, alike, texts = data.repeats.copies, data.repeats.alike_texts, (*data.inputs.free_text,)
    if copies >= _REPEATS_WORTH_A_WARNING * len(data):
        message = (
            f"{copies:,} of {len(data):,} rows repeat an earlier row, more than chance explains. "
            "No row was predicted from its own copies, so they cannot pass for signal; do the same "
            "in your splits."
        )
        yield Notice("duplicate_rows", (), message)
    if alike >= _REPEATS_WORTH_A_WARNING * len(data):
        message = (
            f"In {listed(texts)}, {alike:,} {'more ' * bool(copies)}rows repeat the text of "
            "another, or its template. They were held out together, so the scores are for texts "
            "that are new. If the same ones will come again, use --categorical."
        )
        yield Notice("repeated_text", texts, message)
