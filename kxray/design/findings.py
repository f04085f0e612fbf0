"""Everything that the guards found in a table, as typed values."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import Notice, Options, listed
from kxray.data.dataset import Dataset
from kxray.design.entities import Entities, find_group_effects
from kxray.design.identities import follows_changes
from kxray.design.leaks import Leak, find_leaks
from kxray.design.order import ORDER, RowOrder, find_row_order
from kxray.design.own_past import OwnPast
from kxray.design.periods import find_period_effects
from kxray.design.target import Outliers, few_rows, find_outliers, rare_classes
from kxray.design.time_at_risk import TimeAtRisk, find_time_at_risk
from kxray.io.names import match_columns
from kxray.models.encoded import EncodedDataset

_REPEATS_WORTH_A_WARNING = 0.01  # a judgement, as a share of the rows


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
    def set_aside(self) -> tuple[str, ...]:
        """The columns that would flatter any score: leaks, and measures of the time at risk."""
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
    def notices(self) -> tuple[Notice, ...]:
        """As warnings, gravest first."""
        outliers = self.outliers if self.outliers and self.outliers.dominate else None
        typed = (self.own_past, *self.leaks, self.time_at_risk, self.entities, self.order, outliers)
        return (*(finding.notice() for finding in typed if finding), *self.notes)


def review(dataset: Dataset, data: EncodedDataset) -> Findings:
    """Checks for leaks, dependent rows, outliers and small samples, before the main fit.

    Each of the first two can pass for the other, or hide it. A leak leaves no residuals in which
    dependence could show. And among dependent rows, a column that only tells the entities or the
    times apart seems to determine the target.
    """
    leaks = untrusted_leaks(dataset, data)
    effects, entities, grouped = _group_effects(dataset, data, ())
    if leaks and entities:
        leaks = untrusted_leaks(dataset, grouped)
    if leaks:
        effects, entities, grouped = _group_effects(dataset, data, Findings(leaks).leaking_columns)
        leaks = untrusted_leaks(dataset, grouped) if entities else leaks
    order = find_row_order(dataset, grouped)
    is_smooth = order and (order.autocorrelation or 0) >= ORDER.near_unit_root
    if leaks and order and is_smooth and not data.target.class_count:
        leaks = tuple(_leaks_beyond_trends(leaks, order, dataset, data))
    leaking = Findings(leaks).leaking_columns
    time_at_risk = None if order else _untrusted_time_at_risk(dataset, data, leaking)
    if not ((order and order.date) or entities or time_at_risk) and dataset.times is None:
        order = find_period_effects(dataset, data.without(leaking)) or order
    return Findings(
        leaks=leaks,
        time_at_risk=time_at_risk,
        entities=entities,
        order=order,
        outliers=find_outliers(dataset),
        has_group_effects=bool(effects),
        notes=(*repeat_notices(data), *rare_classes(dataset), *few_rows(dataset)),
    )


def _group_effects(
    dataset: Dataset, data: EncodedDataset, unused: Collection[str]
) -> tuple[list[Entities], Entities | None, EncodedDataset]:
    """The groupings that have effects, the entities among them, and the data grouped by those."""
    if dataset.groups is not None:
        return [], None, data
    effects = find_group_effects(dataset, data.without(unused))
    candidates = [each for each in effects if not each.are_categories]
    if any(not each.identifier for each in candidates) and (order := find_row_order(dataset, data)):
        candidates = [
            each
            for each in candidates
            if each.identifier or not order.continues_across(each.codes, dataset, data)
        ]
    entities = next(iter(candidates), None)
    grouped = data.split_by(entities.codes, data.splitter.times) if entities else data
    return effects, entities, grouped


def trusted_columns(dataset: Dataset, options: Options) -> set[str]:
    return set(match_columns(options.trust, list(dataset.kinds), "--trust"))


def untrusted_leaks(dataset: Dataset, data: EncodedDataset) -> tuple[Leak, ...]:
    """The leaks, less the columns of --trust."""
    trusted = trusted_columns(dataset, data.options)
    if trusted.issuperset(data.inputs.names):
        return ()
    return tuple(filter(None, (leak.without(trusted) for leak in find_leaks(dataset, data))))


def _untrusted_time_at_risk(
    dataset: Dataset, data: EncodedDataset, leaking: Collection[str]
) -> TimeAtRisk | None:
    dataset = replace(dataset, inputs=dataset.inputs.drop(columns=list(leaking)))
    found, trusted = find_time_at_risk(dataset, data), trusted_columns(dataset, data.options)
    if found is None or found.date in trusted:
        return None
    return replace(found, proxies=tuple(name for name in found.proxies if name not in trusted))


def _leaks_beyond_trends(
    leaks: Iterable[Leak], order: RowOrder, dataset: Dataset, data: EncodedDataset
) -> Iterator[Leak]:
    """The leaks less the columns that share only a trend with the target, or mark its eras."""
    rows = order.rows(dataset, data)
    target = 1.0 * data.target.outcomes[rows]

    def follows(names: Iterable[str], is_discrete: bool = False) -> bool:
        inputs = data.inputs.columns(names)
        values = inputs.matrix[rows]
        if is_discrete or np.any(inputs.levels):
            runs = 1 + np.count_nonzero(np.diff(np.nan_to_num(values), axis=0).any(axis=1))
            return bool(runs > 2 * len(np.unique(values, axis=0)))
        return follows_changes(values, target)

    for leak in leaks:
        if leak.kind in ("each", "bands"):
            cleared = [name for name in leak.columns if not follows([name], leak.kind == "bands")]
            yield from filter(None, [leak.without(cleared)])
        elif leak.kind != "together" or follows((*leak.columns, *leak.trusted_partners)):
            yield leak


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
