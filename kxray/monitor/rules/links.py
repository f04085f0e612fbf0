"""Rules for a column that has lost its association with the others, as after a broken join.

A link is a pair of columns that are associated in every delivery, and its agreement is the strength
of that association in one delivery. A column's retention is the precision-weighted mean of its
links' agreements, each divided by its usual value: 1 if nothing changed, 0 if the column is
shuffled, -1 if it is reversed. A damaged column lowers its partners' retention too, so they are
measured again without it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import listed
from kxray.data.kinds import has_identifier_name
from kxray.monitor.control_charts import IDENTITY, ControlChart, Measure
from kxray.monitor.feed.history import HistoryComparison
from kxray.monitor.feed.links import median_and_deviation
from kxray.monitor.findings import Finding, FindingCode, named_in
from kxray.monitor.power import POWER


@dataclass(frozen=True)
class LinkRuleConstants:
    """Thresholds set by judgement, which benchmarks/feeds.py checks together."""

    # A column is broken below this retention. It is low because healthy associations weaken too.
    broken_below: float = 0.35
    # The same for an identifier. Its bins pool unrelated entities, whose rows come in clusters, so
    # its association varies with the entities that a delivery happens to have.
    identifier_broken_below: float = 0.15
    reversed_below: float = -0.4
    swapped_share: float = 0.3  # the least change in a binary value's share that counts as a swap
    # A column is intact only if its retention is this many standard errors above 0.
    intact_errors: int = 3
    strong_agreement: float = 0.4  # a link this strong does not vanish with the season
    strong_widening: float = 0.8  # a factor that narrows the limits of a column with such a link


RETENTION = LinkRuleConstants()


@dataclass(frozen=True)
class _LinkStatistics:
    """A linked pair of columns, with the median and standard deviation of its agreement."""

    at: int
    columns: tuple[str, str]
    level: float
    deviation: float


@dataclass(frozen=True)
class _LinkGraph:
    current: HistoryComparison
    links: tuple[_LinkStatistics, ...]

    def without(self, name: str) -> "_LinkGraph":
        return replace(self, links=tuple(x for x in self.links if name not in x.columns))

    def partners(self, name: str) -> list[str]:
        """The columns linked to this one, the most stable link first."""
        links = (link for link in self.links if name in link.columns)
        ordered = sorted(links, key=lambda link: -link.level / link.deviation)
        return [other for link in ordered for other in link.columns if other != name]

    def retention(self, name: str) -> ControlChart | None:
        """The control chart of the share of its usual association that a column retains.

        It is None if the column has no links.
        """
        if not (links := [link for link in self.links if name in link.columns]):
            return None
        current = self.current
        agreements = current.history.links[: current.at + 1, [link.at for link in links]]
        levels, deviations = np.array([(link.level, link.deviation) for link in links]).T
        weights = np.where(np.isnan(agreements), 0, levels / deviations**2)
        total = weights @ levels
        series = np.nansum(weights * agreements, axis=1) / np.where(total > 0, total, np.nan)
        rows = [min(map(self._filled, link.columns)) for link in links]
        error = float(np.sqrt((weights[-1] ** 2 / rows).sum()) / total[-1])
        widening = RETENTION.strong_widening if levels.max() >= RETENTION.strong_agreement else 1
        # Only a loss is a fault, so stronger associations must not widen the limits.
        label, series = f"retained association of {name}", series.clip(max=1)
        measure = Measure(label, series, IDENTITY, least=0.5, widening=widening, lenient=True)
        return current.chart(replace(measure, standard_error=error))

    def is_broken(self, name: str) -> bool:
        retention = self.retention(name)
        if not retention:
            return False
        is_of_ids = any(map(self._is_binned_identifier, (name, self.partners(name)[0])))
        limit = RETENTION.identifier_broken_below if is_of_ids else RETENTION.broken_below
        if retention.value >= limit:
            return False
        return retention.side < 0 or (retention.value < 0 and self.has_swapped_shares(name))

    def is_intact(self, name: str) -> bool:
        if not (chart := self.retention(name)):
            return False
        return chart.value > max(
            RETENTION.broken_below, RETENTION.intact_errors * chart.measure.standard_error
        )

    def suspicion(self, name: str) -> tuple[bool, int, bool]:
        """A sort key that is largest for the column most likely to be the damaged one.

        A partner is a column that is linked to `name`. The key's three parts are: whether there is
        no partner whose removal leaves `name` intact; how many partners are intact once `name` is
        removed; and whether `name` is still broken once its most stable link is removed.
        """
        partners = self.partners(name)
        is_explained = any(self.without(other).is_intact(name) for other in partners)
        intact_partners = sum(self.without(name).is_intact(other) for other in partners)
        return not is_explained, intact_partners, self.without(partners[0]).is_broken(name)

    def has_swapped_shares(self, name: str) -> bool:
        """Whether the two values of a binary column have exchanged their frequencies."""
        counts = self.current.series("counts", name)[:, :-2]
        if counts.shape[1] != 2:
            return False
        usual, now = (x[0] / max(x.sum(), 1) - 0.5 for x in (counts[:-1].sum(axis=0), counts[-1]))
        return bool(usual * now < 0 and abs(usual - now) > RETENTION.swapped_share)

    def _is_binned_identifier(self, name: str) -> bool:
        return self.current.base.profiles[name].kind == "numeric" and has_identifier_name(name)

    def _filled(self, name: str) -> float:
        return max(float(self.current.series("counts", name)[-1, :-1].sum()), 1)


def broken_links(current: HistoryComparison, earlier: Sequence[Finding]) -> Iterator[Finding]:
    """A finding for each column whose association with the others is lost or reversed.

    Columns that already have a finding are skipped, unless it is only a shift.
    """
    if (
        (checked := current.checked)
        and checked.is_sample
        and len(checked.table.frame) < POWER.fewest_rows
    ):
        return  # too few rows to fill a contingency table
    shifts = [finding for finding in earlier if finding.code in ("shifted", "changed_total")]
    damaged = named_in([finding for finding in earlier if finding not in shifts])
    undamaged, shifted = sorted(set(current.names) - damaged), named_in(shifts)
    agreements = current.history.links[: current.at + 1]
    statistics = (
        _LinkStatistics(at, link.columns, *median_and_deviation(agreements[:-1, at]))
        for at, link in enumerate(current.history.feed.links)
        if not np.isnan(agreements[-1, at]) and all(name in undamaged for name in link.columns)
    )
    graph = _LinkGraph(current, tuple(link for link in statistics if link.level > 0))
    while broken := [name for name in undamaged if graph.is_broken(name)]:
        first = max(broken, key=graph.suspicion)
        closest, rest = graph.partners(first)[0], graph.without(first)
        # If two columns are linked mainly to each other, either could be the damaged one.
        is_cleared = rest.is_intact(closest) or graph.is_intact(closest)
        is_ambiguous = not (is_cleared or graph.without(closest).is_broken(first))
        finding = _finding(graph, [first, closest][: 1 + is_ambiguous])
        # A shift weakens a column's links too, and so they add a finding only if they are reversed.
        if finding.code == "reversed" or shifted.isdisjoint(finding.columns):
            yield finding
        graph = rest


def _finding(graph: _LinkGraph, names: list[str]) -> Finding:
    retention, target = graph.retention(names[0]), graph.current.history.base.target_name
    assert retention
    partners = [name for name in graph.partners(names[0]) if name not in names]
    others = listed(names[1:] or partners, most=3)
    code: FindingCode = "lost_signal" if target in names or partners == [target] else "broken_link"
    detail = (
        f"no longer predicts {others}: {max(retention.value, 0):.0%} of their usual association is "
        "left. Check the join."
    )
    if retention.value < RETENTION.reversed_below or graph.has_swapped_shares(names[0]):
        code = "reversed"
        detail = f"has reversed its usual association with {others}. Check how it is coded."
    either = " Either column may be at fault." * bool(names[1:])
    return retention.finding(code, names, f"'{names[0]}' {detail}{either}", 1 - retention.value)
