"""The leaks, repeated entities, time order and outliers that were found in a table."""

from dataclasses import dataclass, replace

from kxray.core import Notice
from kxray.design.entities import Entities
from kxray.design.leaks import Leak
from kxray.design.order import RowOrder
from kxray.design.own_past import OwnPast
from kxray.design.target import Outliers
from kxray.design.time_at_risk import TimeAtRisk


@dataclass(frozen=True)
class Findings:
    leaks: tuple[Leak, ...] = ()
    time_at_risk: TimeAtRisk | None = None
    entities: Entities | None = None
    order: RowOrder | None = None
    outliers: Outliers | None = None
    own_past: OwnPast | None = None  # known only after a fit
    # Whether entities or categories have effects of their own, which more rows would reveal.
    has_group_effects: bool = False
    notes: tuple[Notice, ...] = ()  # warnings on which no decision rests

    @property
    def leaking_columns(self) -> tuple[str, ...]:
        return tuple(sorted({name for leak in self.leaks for name in leak.columns}))

    @property
    def leak_names(self) -> tuple[str, ...]:
        """The sorted names of the leaking columns for messages, as given by `Leak.names`.

        Columns that were derived from a related table are named by that table or its column.
        """
        return tuple(sorted({name for leak in self.leaks for name in leak.names}))

    @property
    def set_aside_names(self) -> tuple[str, ...]:
        derived = {name: leak.source for leak in self.leaks if leak.source for name in leak.columns}
        return tuple(sorted({derived.get(name, name) for name in self.set_aside}))

    @property
    def set_aside(self) -> tuple[str, ...]:
        """The names of the columns that are not used: leaks, and measures of the time at risk."""
        at_risk = self.time_at_risk.columns if self.time_at_risk else ()
        leaking = (name for leak in self.leaks if leak.is_set_aside for name in leak.columns)
        return tuple(sorted({*leaking, *at_risk}))

    def with_leaks_set_aside(self) -> "Findings":
        return replace(self, leaks=tuple(replace(leak, is_set_aside=True) for leak in self.leaks))

    @property
    def held_out_entities(self) -> Entities | None:
        return self.entities if self.entities and self.entities.are_held_out else None

    @property
    def splitting_order(self) -> RowOrder | None:
        return self.order if self.order and self.order.splits_rows else None

    @property
    def changes_split(self) -> bool:
        return bool(self.held_out_entities or self.splitting_order)

    @property
    def notices(self) -> tuple[Notice, ...]:
        """The findings as warnings, the most serious first."""
        outliers = self.outliers if self.outliers and self.outliers.dominate else None
        typed = (self.own_past, *self.leaks, self.time_at_risk, self.entities, self.order, outliers)
        return (*(finding.notice() for finding in typed if finding), *self.notes)
