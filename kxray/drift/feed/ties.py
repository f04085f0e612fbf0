"""Which column has come loose from the others.

A column's tie is the weighted agreement of its links: 1 as usual, 0 if it is scrambled and -1 if it
is reversed. One loose column loosens its partners too, so they are measured again without it.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from kxray.core import listed
from kxray.drift.feed.history import Arrival
from kxray.drift.feed.links import level_and_deviation
from kxray.drift.feed.measures import PLAIN, Measure
from kxray.drift.findings import Code, Finding

# Judgements, which benchmarks/feeds.py checks as a set.
_LOOSE, _REVERSED = 0.35, -0.4  # columns drift apart for honest reasons too
_SWAPPED = 0.3  # of the rows
_SURE = 3  # errors above 0, for a tie to clear its column
# A strong link does not vanish with the season, so its limit need not be as far out.
_STRONG, _STRONG_LEEWAY = 0.4, 0.8


@dataclass(frozen=True)
class _Known:
    """A link, with the usual level and deviation of its agreement."""

    at: int
    columns: tuple[str, str]
    level: float
    deviation: float


@dataclass(frozen=True)
class _Web:
    arrival: Arrival
    links: tuple[_Known, ...]

    def without(self, name: str) -> "_Web":
        return replace(self, links=tuple(x for x in self.links if name not in x.columns))

    def partners(self, name: str) -> list[str]:
        """The steadiest first."""
        own = (link for link in self.links if name in link.columns)
        ordered = sorted(own, key=lambda link: -link.level / link.deviation)
        return [other for link in ordered for other in link.columns if other != name]

    def tie(self, name: str) -> Measure | None:
        if not (own := [link for link in self.links if name in link.columns]):
            return None
        arrival, history = self.arrival, self.arrival.history
        courses = arrival.so_far(history.links)[:, [link.at for link in own]]
        levels, deviations = np.array([(link.level, link.deviation) for link in own]).T
        weights = np.where(np.isnan(courses), 0, levels / deviations**2)
        whole = weights @ levels
        course = np.nansum(weights * courses, axis=1) / np.where(whole > 0, whole, np.nan)
        rows = [min(map(self._filled, link.columns)) for link in own]
        noise = float(np.sqrt((weights[-1] ** 2 / rows).sum()) / whole[-1])
        leeway = _STRONG_LEEWAY if levels.max() >= _STRONG else 1
        # Only a loss is watched, so days of a closer tie must not widen the limits.
        course = course.clip(max=1)
        return arrival.measure(f"tie of {name}", course, PLAIN, 0.5, noise, leeway).unheard_of()

    def is_loose(self, name: str) -> bool:
        tie = self.tie(name)
        if not tie or tie.value >= _LOOSE:
            return False
        return tie.side < 0 or (tie.value < 0 and self.has_swapped_shares(name))

    def is_held(self, name: str) -> bool:
        tie = self.tie(name)
        return bool(tie and tie.value > max(_LOOSE, _SURE * tie.noise))

    def suspicion(self, name: str) -> tuple[bool, int, bool]:
        """Whether no one partner accounts for it; how many partners are in order without it; and
        whether it is loose even without its closest."""
        partners = self.partners(name)
        is_excused = any(self.without(other).is_held(name) for other in partners)
        mended = sum(self.without(name).is_held(other) for other in partners)
        return not is_excused, mended, self.without(partners[0]).is_loose(name)

    def has_swapped_shares(self, name: str) -> bool:
        """Of a column with two values. A bad day can do that, but does not turn its ties round."""
        counts = self.arrival.so_far(self.arrival.history.of(name, "counts"))[:, :-2]
        if counts.shape[1] != 2:
            return False
        usual, now = (x[0] / max(x.sum(), 1) - 0.5 for x in (counts[:-1].sum(axis=0), counts[-1]))
        return bool(usual * now < 0 and abs(usual - now) > _SWAPPED)

    def _filled(self, name: str) -> float:
        return max(float(self.arrival.history.of(name, "counts")[self.arrival.at, :-1].sum()), 1)


def loose_columns(arrival: Arrival, sound: Collection[str]) -> Iterator[Finding]:
    courses = arrival.so_far(arrival.history.links)
    known = (
        _Known(at, link.columns, *level_and_deviation(courses[:-1, at]))
        for at, link in enumerate(arrival.history.feed.links)
        if not np.isnan(courses[-1, at]) and all(name in sound for name in link.columns)
    )
    web = _Web(arrival, tuple(link for link in known if link.level > 0))
    while loose := [name for name in sound if web.is_loose(name)]:
        first = max(loose, key=web.suspicion)
        closest, rest = web.partners(first)[0], web.without(first)
        # Two columns that have little but each other cannot be told apart.
        is_either = not (
            rest.is_held(closest) or web.is_held(closest) or web.without(closest).is_loose(first)
        )
        yield _finding(web, [first, closest][: 1 + is_either])
        web = rest


def _finding(web: _Web, names: list[str]) -> Finding:
    tie, target = web.tie(names[0]), web.arrival.history.base.target_name
    assert tie
    partners = [name for name in web.partners(names[0]) if name not in names]
    others = listed(names[1:] or partners, most=3)
    figures = f"a tie of {tie.value:z.2f}, where 1 is usual and 0 is none"
    code: Code = "lost_signal" if target in names or partners == [target] else "broken_link"
    news = f"has come apart from {others} ({figures}): on the wrong rows, as after a broken join?"
    if tie.value < _REVERSED or web.has_swapped_shares(names[0]):
        code = "reversed"
        news = f"goes with {others} the other way round ({figures}): flipped or recoded?"
    either = " Either may be at fault." * bool(names[1:])
    return web.arrival.finding(code, names, f"'{names[0]}' {news}{either}", 1 - tie.value, tie)
