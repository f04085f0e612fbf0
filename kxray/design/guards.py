"""Runs the checks for what would make scores optimistic, and reconciles their findings."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from kxray.core import Notice, Options, listed
from kxray.data.dataset import Dataset
from kxray.design.entities import Entities, find_group_effects
from kxray.design.findings import Findings
from kxray.design.identities import follows_changes
from kxray.design.leaks import Leak, find_leaks
from kxray.design.order import ORDER, RowOrder, find_row_order
from kxray.design.periods import find_period_effects
from kxray.design.target import few_rows, find_outliers, rare_classes
from kxray.design.time_at_risk import TimeAtRisk, find_time_at_risk
from kxray.io.names import match_columns
from kxray.models.encoded import EncodedDataset

_REPEATS_WORTH_A_WARNING = 0.01  # a judgement, as a share of the rows


def review(dataset: Dataset, data: EncodedDataset) -> Findings:
    """Check the data for leaks, dependent rows, outliers and small samples, before the main fit.

    Rows are dependent if they repeat entities or are autocorrelated. The checks for leaks and for
    dependence are rerun on each other's results, since each problem distorts the other's test. A
    leak leaves no residuals in which dependence could show. And among dependent rows, a column that
    only identifies the entity or the time can look like a leak.
    """
    leaks = untrusted_leaks(dataset, data)
    of_target = Findings(
        leaks=leaks,
        outliers=find_outliers(dataset),
        notes=(*repeat_notices(data), *rare_classes(dataset), *few_rows(dataset)),
    )
    # Rows with several cutoffs are split by them, and their keys are expected to recur.
    if not data.inputs.names or (dataset.keys is not None and dataset.times is not None):
        return of_target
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
    return replace(
        of_target,
        leaks=leaks,
        time_at_risk=time_at_risk,
        entities=entities,
        order=order,
        has_group_effects=bool(effects),
    )


def _group_effects(
    dataset: Dataset, data: EncodedDataset, unused: Collection[str]
) -> tuple[list[Entities], Entities | None, EncodedDataset]:
    """The tuple (groupings that affect the target, best entity grouping, data split by entity).

    The second is the most convincing grouping that is of entities, such as patients, and not of
    ordinary categories. If there is none, it is None and `data` is returned unchanged. The columns
    `unused` are left out of the search.
    """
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
    """The leaks found in the data, without the columns that --trust names."""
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
    """Yields the leaks again, without the columns that only share a time trend with the target.

    A numeric column stays a leak if it also determines the target's changes along `order`. A
    discrete column is dropped if its values form few runs in time, and so only mark periods.
    """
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
            "No row was predicted from its own copies, so they do not inflate the scores. Keep "
            "copies together in your own splits too."
        )
        yield Notice("duplicate_rows", (), message)
    if alike >= _REPEATS_WORTH_A_WARNING * len(data):
        message = (
            f"In {listed(texts)}, {alike:,} {'more ' * bool(copies)}rows repeat the text of "
            "another, or its template. They were held out together, so the scores are for texts "
            "that are new. If the same ones will come again, use --categorical."
        )
        yield Notice("repeated_text", texts, message)
