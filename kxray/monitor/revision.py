"""Edits a feed's baseline without its rows: renames a column, or changes or removes its bins."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import TypeVar

import numpy as np

from kxray.core import Floats
from kxray.monitor.profiles import rounded
from kxray.monitor.record import Baseline, ColumnProfile, ColumnStatistics, Feed, MonitoredModel

Value = TypeVar("Value")
Effects = dict[str, tuple[float, ...]]
NumbersByColumn = dict[str, tuple[float | None, ...]]
_TARGET_OPTIONS = (
    *("target", "target_where", "task", "positive", "metric"),
    *("prediction", "proba", "prediction_kind", "threshold"),
)


def with_labels(base: Baseline, name: str, labels: Sequence[str]) -> Baseline:
    """A copy of the baseline in which the column `name` has a bin for each of these labels.

    The counts of a removed label move to the catch-all bin for unlisted labels. An added label
    starts with counts of 0. Its entries in each `Link.pattern` and in the model's `effects` are
    copied from the catch-all bin.
    """
    assert base.feed
    old, unlisted = base.profiles[name], len(labels)
    places = [labels.index(label) if label in labels else unlisted for label in old.labels or ()]
    merging = np.eye(unlisted + 2)[[*places, unlisted, unlisted + 1]]
    averaging = _averaging(old, merging)

    def statistics(past: ColumnStatistics) -> ColumnStatistics:
        return past.model_copy(update={"counts": _merged(past.counts, merging)})

    links = []
    for link in base.feed.links:
        pattern = np.array(link.pattern)
        pattern = averaging.T @ pattern if link.columns[0] == name else pattern
        pattern = pattern @ averaging if link.columns[1] == name else pattern
        links.append(link.model_copy(update={"pattern": tuple(map(rounded, pattern))}))
    feed = base.feed.model_copy(update={"links": tuple(links)})
    new = old.model_copy(update={"labels": tuple(labels), "counts": rounded(old.counts @ merging)})
    return _with_profile(base, new, _with_statistics(feed, name, statistics), averaging)


def with_regular_labels(base: Baseline, name: str, labels: tuple[str, ...]) -> Baseline:
    """A copy of the baseline in which the column `name` has `labels` as its `regular_labels`.

    These are labels that are counted in each delivery although they have no bin. A newly added one
    gets a count of 0 in past deliveries.
    """
    assert base.feed
    old = base.profiles[name]

    def statistics(past: ColumnStatistics) -> ColumnStatistics:
        if past.regular_counts is None:
            return past
        rows = dict(zip(old.regular_labels, past.regular_counts, strict=True))
        return past.model_copy(update={"regular_counts": tuple(rows.get(x, 0) for x in labels)})

    new = old.model_copy(update={"regular_labels": labels})
    feed = _with_statistics(base.feed, name, statistics)
    return _with_profile(base, new, feed, np.eye(len(old.counts)))


def without_values(base: Baseline, name: str) -> Baseline:
    """A copy of the baseline that keeps only the counts of filled and blank cells of a column."""
    assert base.feed
    old = base.profiles[name]
    merging = np.eye(2)[[0] * (old.bins + 1) + [1]]

    def statistics(past: ColumnStatistics) -> ColumnStatistics:
        return ColumnStatistics(counts=_merged(past.counts, merging), commonest=past.commonest)

    feed = _with_statistics(_without_links(base.feed, name), name, statistics)
    feed = _with_last_values(feed, partial(_without, name))
    new = ColumnProfile(
        name=name, kind=old.kind, counts=rounded(old.counts @ merging), personal=True
    )
    return _with_profile(base, new, feed, _averaging(old, merging))


def without_target(base: Baseline) -> Baseline:
    """A copy of the baseline without its target and its model, which watches only the inputs."""
    assert base.feed
    name = base.target_name
    feed = _without_links(base.feed, name) if name else base.feed
    feed = _with_last_values(feed, partial(_without, name))
    deliveries = []
    for delivery in feed.deliveries:
        kept = (item for item in delivery.columns.items() if item[0] != name)
        columns = {n: past.model_copy(update={"r2": None}) for n, past in kept}
        deliveries.append(delivery.model_copy(update={"columns": columns, "errors": {}}))
    is_column = "target_where" not in base.settings
    return base.revised(
        settings={key: value for key, value in base.settings.items() if key not in _TARGET_OPTIONS},
        ignored=(*base.ignored, name) if name and is_column else base.ignored,
        feed=feed.model_copy(update={"deliveries": tuple(deliveries)}),
        target=None,
        task=None,
        curve=(),
        model=None,
    )


def renamed(base: Baseline, new_names: Mapping[str, str]) -> Baseline:
    """A copy of the baseline with these inputs renamed. They keep their history."""
    feed, reading = base.feed, base.reading
    assert feed

    def names(old: Iterable[str]) -> tuple[str, ...]:
        return tuple(new_names.get(name, name) for name in old)

    def keys(by_name: Mapping[str, Value]) -> dict[str, Value]:
        return dict(zip(names(by_name), by_name.values(), strict=True))

    feed = _with_last_values(feed, keys)
    links = (link.model_copy(update={"columns": names(link.columns)}) for link in feed.links)
    deliveries = (
        d.model_copy(update={"columns": keys(d.columns), "skipped": names(d.skipped)})
        for d in feed.deliveries
    )
    conventions = {
        "columns": keys(reading.columns),
        "missing_codes": keys(reading.missing_codes),
        "serial_dates": names(reading.serial_dates),
        "case_sensitive": names(reading.case_sensitive),
    }
    return base.revised(
        columns=tuple(
            p.model_copy(update={"name": new_names.get(p.name, p.name)}) for p in base.columns
        ),
        feed=feed.model_copy(update={"links": tuple(links), "deliveries": tuple(deliveries)}),
        model=base.model and _with_effects(base.model, keys),
        reading=reading.model_copy(update=conventions),
    )


def _merged(counts: Sequence[int], merging: Floats) -> tuple[int, ...]:
    return tuple((counts @ merging).astype(int).tolist())


def _averaging(profile: ColumnProfile, merging: Floats) -> Floats:
    """A matrix, [old bins, new bins], that turns a value per old bin into a value per new bin.

    `merging` is the 0/1 matrix that assigns old bins to new ones. A new bin gets the mean over its
    old bins, weighted by their counts. If it has none, it gets the value of the old catch-all bin
    for unlisted labels.
    """
    weights = merging * (np.array(profile.counts)[:, None] + 1e-9)
    weights[-2, ~merging.any(axis=0)] = 1
    return np.asarray(weights / weights.sum(axis=0))


def _with_profile(base: Baseline, new: ColumnProfile, feed: Feed, averaging: Floats) -> Baseline:
    def averaged(effects: Effects) -> Effects:
        return {
            name: tuple(float(f"{x:.3g}") for x in by_bin @ averaging)
            if name == new.name
            else by_bin
            for name, by_bin in effects.items()
        }

    return base.revised(
        target=new if new.name == base.target_name else base.target,
        columns=tuple(new if profile.name == new.name else profile for profile in base.columns),
        feed=feed,
        model=base.model and _with_effects(base.model, averaged),
    )


def _with_statistics(
    feed: Feed, name: str, change: Callable[[ColumnStatistics], ColumnStatistics]
) -> Feed:
    deliveries = (
        d.model_copy(update={"columns": d.columns | {name: change(d.columns[name])}})
        if name in d.columns
        else d
        for d in feed.deliveries
    )
    return feed.model_copy(update={"deliveries": tuple(deliveries)})


def _with_last_values(feed: Feed, change: Callable[[NumbersByColumn], NumbersByColumn]) -> Feed:
    if not (last := feed.last_values):
        return feed
    changed = last.model_copy(update={"numbers": change(last.numbers)})
    return feed.model_copy(update={"last_values": changed})


def _without(name: str | None, numbers: NumbersByColumn) -> NumbersByColumn:
    return {other: column for other, column in numbers.items() if other != name}


def _without_links(feed: Feed, name: str) -> Feed:
    kept = [name not in link.columns for link in feed.links]
    deliveries = (
        d.model_copy(update={"links": tuple(compress(d.links, kept))}) for d in feed.deliveries
    )
    links = tuple(compress(feed.links, kept))
    return feed.model_copy(update={"links": links, "deliveries": tuple(deliveries)})


def _with_effects(model: MonitoredModel, change: Callable[[Effects], Effects]) -> MonitoredModel:
    lines = tuple(c.model_copy(update={"effects": change(c.effects)}) for c in model.calibration)
    errors = model.errors
    errors = errors and errors.model_copy(update={"effects": change(errors.effects)})
    return model.model_copy(update={"calibration": lines, "errors": errors})
