"""Fits sets of columns, and finds the column that adds most to a given set."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np
import pandas as pd

from kxray.core import Estimate, Floats
from kxray.core.parallel import fan_out
from kxray.information.fit import Fit
from kxray.information.problem import Problem
from kxray.models.inputs import Inputs
from kxray.selection.constants import SELECTION
from kxray.selection.screens import Screen
from kxray.stats.sampling import Statistic

_CACHED_FITS = 10


def is_duplicate(inputs: Inputs, name: str, other: str) -> bool:
    """Whether the column `other` is a recoding of the column `name`.

    For numbers it must be a monotone function of `name`, such as a change of unit or a rounding.
    For categories it must be a one-to-one relabelling.
    """
    positions = [inputs.names.index(name), inputs.names.index(other)]
    first, second = inputs.matrix[:, positions].T
    if inputs.levels[positions].any():
        codes, others = (pd.factorize(v, use_na_sentinel=False)[0] for v in (first, second))
        # Columns that differ in every row would match one to one, whatever they hold.
        return bool(np.array_equal(codes, others) and codes.max() < len(first) / 2)
    return _is_nondecreasing(first, second) or _is_nondecreasing(first, -second)


def _is_nondecreasing(first: Floats, second: Floats) -> bool:
    """Whether `second` is a non-decreasing function of `first`, with the same blanks."""
    known = ~np.isnan(first)
    if (known == np.isnan(second)).any():
        return False
    # Ties in the first are sorted by falling second, so any difference within one shows as a fall.
    order = np.lexsort((-second[known], first[known]))
    return bool((np.diff(second[known][order]) >= 0).all())


@dataclass(frozen=True)
class Trial:
    """A set of columns, in the order in which they were added, and a fast fit of them."""

    names: tuple[str, ...]
    fit: Fit
    passed_screen: bool = False  # whether the last column's screening statistic was significant

    @property
    def nats(self) -> float:
        return self.fit.information.value


class Trials:
    """Fits the target on subsets of the input columns for one forward selection, with caching.

    `alone` holds each column's own mutual information with the target, in nats.
    """

    def __init__(
        self,
        problem: Problem,
        alone: Mapping[str, Estimate],
        fit: Callable[[Problem], Fit] = Problem.fit_for_search,
    ) -> None:
        self.problem, self.screen = problem, Screen(problem)
        self._univariate, self._fit = alone, fit
        self._cached_fit = lru_cache(_CACHED_FITS)(self._relative_fit)
        self._without_columns = fit(problem.only(()))
        self._scores: dict[frozenset[str], float] = {}
        self._discounts: dict[str, float] = {}
        self.correlation_ratios = cache(self.screen.correlation_ratios)
        self.duplicates = cache(self._find_duplicates)

    def run(self, names: Iterable[str]) -> Trial:
        names = tuple(names)
        trial = Trial(names, self._cached_fit(frozenset(names)))
        self._scores[frozenset(names)] = trial.nats
        return trial

    def _relative_fit(self, names: frozenset[str]) -> Fit:
        """The fit of these columns, with its information relative to the fit of no columns.

        In a forecast, the fit of no columns already has the information in the target's past.
        """
        start = self._without_columns
        fit = self._fit(self.problem.only(names)) if names else start
        return replace(fit, information=fit.information - start.information)

    def replication(self, names: Sequence[str], new: Sequence[str]) -> Statistic:
        """The information in nats that the columns `new` add, estimated again on fresh folds.

        It is that of a fit of all `names`, minus that of the same fit with `new` randomly permuted.
        A gain from chance in tuning does not repeat, and both fits have the same number of columns.
        """
        rng = np.random.default_rng([self.problem.options.seed, len(names)])
        problem = self.problem.only(names).split_again(rng)
        order = rng.permutation(len(problem.order))
        placebo = problem.with_inputs(problem.inputs.shuffled(new, order))
        return self._fit(problem).information - self._fit(placebo).information

    def was_run(self, names: Iterable[str]) -> bool:
        return frozenset(names) in self._scores

    def nats(self, names: Sequence[str]) -> float:
        return self._scores[frozenset(names)] if self.was_run(names) else self.run(names).nats

    def is_informative_alone(self, name: str) -> bool:
        return self._univariate[name].low > 0

    def _find_duplicates(self, name: str) -> set[str]:
        """The columns that are functions of this one, and so can add nothing to it."""
        ratios, limit = self.correlation_ratios(name), SELECTION.possible_duplicate
        return {
            n for n in ratios if ratios[n] > limit and is_duplicate(self.problem.inputs, name, n)
        }

    def candidates(self, chosen: Sequence[str]) -> list[str]:
        excluded = set(chosen).union(*map(self.duplicates, chosen))
        return [name for name in self.problem.inputs.names if name not in excluded]

    def best_next(self, base: Trial, among: Sequence[str], most: int | None = None) -> Trial:
        """The best fit that adds one column of `among` to those of `base`.

        Only the candidates of highest expected gain are fitted: at most `most`, or by default as
        many as the effort and the table's size allow.
        """
        return self._best_of(base, self.expected_gains(base, among), most)

    def screened_next(self, base: Trial, among: Sequence[str]) -> Trial | None:
        """The best fit that adds one column of `among` to those of `base`, or None.

        It is None, and nothing is fitted, if there are many candidates and screening shows no
        signal even in the most promising one.
        """
        expected = self.expected_gains(base, among)
        leader = max(among, key=expected.__getitem__)
        is_significant = expected[leader] >= self._critical_gain(among)
        if self.is_wide(among) and not (is_significant or self.is_informative_alone(leader)):
            return None
        return self._best_of(base, expected, None)

    def is_wide(self, among: Sequence[str]) -> bool:
        """Whether candidates are so many that one is fitted only if a cheap test shows signal.

        That is so with more than `SELECTION.wide` of them, except under --effort thorough.
        """
        return len(among) > SELECTION.wide and self.problem.options.effort != "thorough"

    def _best_of(self, base: Trial, expected: Mapping[str, float], most: int | None) -> Trial:
        among = list(expected)
        ranked = sorted(among, key=lambda name: -expected[name])
        critical = self._critical_gain(among)
        if most is None and self.problem.options.effort == "thorough":
            ranked, most = self._by_fits(base, among), 1
        share = SELECTION.runner_up if base.names else SELECTION.first_runner_up
        best: Trial | None = None
        for name in ranked[: most or self._shortlist(base)]:
            if best is not None:
                # If the top-ranked candidate gains less than expected, more of the others are worth
                # fitting.
                gained = best.nats - base.nats
                if expected[name] < max(share * min(expected[ranked[0]], gained), critical):
                    break
                # A column unrelated to the best so far keeps its gain, so it can be tried at the
                # next step.
                is_unrelated = self.correlation_ratios(best.names[-1])[name] < SELECTION.unrelated
                if is_unrelated and gained > SELECTION.runner_up * expected[name]:
                    continue
            trial = self.run((*base.names, name))
            if base.names and expected[name] > 0:
                # If a column gains less than expected, as one confounded with the groups can, its
                # later expected gains are discounted.
                ratio = self._discounts.get(name, 1.0) * (trial.nats - base.nats) / expected[name]
                self._discounts[name] = min(max(ratio, 0.2), 1.0)
            if best is None or trial.nats > best.nats:
                best = replace(trial, passed_screen=expected[name] >= critical)
        assert best is not None
        return best

    def extended(self, base: Trial, among: Sequence[str], count: int) -> Trial:
        """A fit of the columns of `base` and up to `count` more from `among`.

        The columns are chosen one at a time by `expected_gains`, without refitting in between.
        """
        names = base.names
        for _ in range(min(count, len(among))):
            rest = [name for name in among if name not in names]
            expected = self.expected_gains(replace(base, names=names), rest)
            names = (*names, max(expected, key=expected.__getitem__))
        return self.run(names)

    def expected_gains(self, base: Trial, among: Sequence[str]) -> dict[str, float]:
        """The nats that each column is expected to add to `base`, estimated without a fit."""
        if not base.names:
            # Mostly the lower bound; the estimate breaks ties among bounds of zero.
            nats = self._univariate
            return {name: 0.9 * nats[name].low + 0.1 * nats[name].value for name in among}
        statistics = self.screen.statistics(base.fit, base.names, among)
        return {
            name: self._as_nats(value) * (self._discounts.get(name, 1.0) if value > 0 else 1.0)
            for name, value in statistics.items()
        }

    def _by_fits(self, base: Trial, among: Sequence[str]) -> list[str]:
        """The candidates, best first, ranked by fitting each one together with `base`."""
        new = [(*base.names, name) for name in among if not self.was_run((*base.names, name))]
        tasks = [(self._fit, self.problem.only(names)) for names in new]
        scores = fan_out(_nats, tasks, "Trying columns")
        start = self._without_columns.information.value
        self._scores |= {frozenset(n): nats - start for n, nats in zip(new, scores, strict=True)}
        return sorted(among, key=lambda name: -self.nats((*base.names, name)))

    def _critical_gain(self, candidates: Sequence[str]) -> float:
        """The critical value, in nats, for the largest of the `expected_gains` of these candidates.

        If none of them is informative, the largest rarely reaches it.
        """
        return self._as_nats(10 + 3 * math.log(len(candidates)))

    def _as_nats(self, statistic: float) -> float:
        return -math.log1p(-min(statistic / self.screen.rows, 0.99)) / 2

    def _shortlist(self, base: Trial) -> int:
        problem = self.problem
        classes = problem.target.class_count
        work = len(problem.order) * (classes if classes > 2 else 1) * (len(base.names) + 3)
        most = 1 if problem.options.effort == "quick" else SELECTION.shortlist
        return max(min(most, SELECTION.max_work // work), 1)


def _nats(fit: Callable[[Problem], Fit], problem: Problem) -> float:
    return fit(problem).information.value
