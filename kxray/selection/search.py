"""Forward selection, and its stopping rule.

A column is added when its held-out gain is significant. When none is, interactions are sought.
Weaker gains are accepted only while all the columns together hold more than the chosen ones.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from scipy import special

from kxray.core import Estimate
from kxray.core.progress import as_part
from kxray.metrics.table import MetricName
from kxray.selection.constants import SELECTION
from kxray.selection.drift import drift_step
from kxray.selection.remainder import Remainder, RemainderGain
from kxray.selection.trials import Trial, Trials
from kxray.stats.information import generalized_r2
from kxray.stats.sampling import Statistic

# Why a column was added: "kept" at the user's request, "clear" for a significant gain, "together"
# as part of an interaction, "faint" for a weak gain while the unselected columns jointly add
# information, "drift" for a significant gain in R² alone under a split by time, and "noise" if it
# was only ranked after the selection had stopped.
Basis = Literal["kept", "clear", "together", "faint", "drift", "noise"]
Stop = Literal["noise", "spread_thin", "limit", "exhausted"]


@dataclass(frozen=True)
class PathStep:
    """One added column, why it was added, and the held-out scores of all columns added so far."""

    column: str
    basis: Basis
    information: Statistic
    metrics: dict[MetricName, Statistic]


class ForwardSelection:
    """The state of a forward selection: `path` lists its steps, and `current` is their fit."""

    def __init__(self, trials: Trials) -> None:
        self.trials, self.current = trials, trials.run(())
        self.path: list[PathStep] = []
        self._reference = self.current.fit.information
        self._sampling, self._names = trials.problem.sampling, trials.problem.inputs.names
        self._rejected: set[frozenset[str]] = set()
        self._remainder = Remainder(trials)
        self._cached_gains: list[RemainderGain] | None = None

    def keep(self, names: Sequence[str]) -> None:
        self._take(self.trials.run(names), "kept")

    def remainder(self) -> Estimate:
        """The information, in nats, that the unselected columns jointly add."""
        return self._remainder.estimate(self._remainder_gains(), len(self._others()))

    def advance(self, most: int) -> Stop:
        """Adds columns while they add information, up to `most` in all. Returns why it stopped."""
        while rest := self.trials.candidates(self.current.names):
            if len(self.path) >= most:
                return "limit"
            with as_part(f"step {len(self.path) + 1}"):
                move = self._next_step(rest) or self._drift_step(rest)
            if move is None:
                return "spread_thin" if self._is_spread_thin() else "noise"
            trial, basis = move
            if len(trial.names) > most and basis == "together":
                return "limit"
            self._take(self.trials.run(trial.names[:most]), basis)
        return "exhausted" if len(self.path) == len(self._names) else "noise"

    def rank_rest(self, most: int) -> list[str]:
        """Fit a few more steps after the selection stops, and return the other columns, ranked.

        They are ranked by the gain that the screening statistics predict. Duplicates of a selected
        column come last.
        """
        end = min(most, len(self._names), len(self.path) + SELECTION.fits_past_stop)
        while len(self.path) < end:
            rest = self.trials.candidates(self.current.names) or self._others()
            self._take(self.trials.best_next(self.current, rest, most=1), "noise")
        rest = self.trials.candidates(self.current.names)
        expected = self.trials.expected_gains(self.current, rest) if rest else {}
        ranked = sorted(self._others(), key=lambda name: -expected.get(name, -math.inf))
        return ranked[: most - len(self.path)]

    def _others(self) -> list[str]:
        return [name for name in self._names if name not in self.current.names]

    def _next_step(self, rest: Sequence[str]) -> tuple[Trial, Basis] | None:
        screen, current = self.trials.screen, self.current
        z = _critical_z(len(rest))
        single = self.trials.screened_next(current, rest)
        if single and self._is_clear(single, z):
            return single, "clear"
        if self.trials.problem.options.effort == "thorough":
            # The best of all the fits may lead by chance, and hide the screens' first choice.
            single = self.trials.best_next(current, rest, most=1)
            if self._is_clear(single, z):
                return single, "clear"
        joint = self._together(screen.products(current.fit), rest)
        if joint := joint or self._together(screen.pairs(current.fit, current.names, rest), rest):
            return joint, "together"
        if not self.trials.problem.shows_faint_gains:
            return None
        if single and len(rest) == 1 and self._is_spread_thin():
            return single, "faint"  # the only candidate left must hold the remainder
        if not self._rest_holds_more():
            return None
        single = single or self.trials.best_next(current, rest)
        faint = self._faint(single, z - SELECTION.faint_discount)
        return (faint, "faint") if faint else None

    def _drift_step(self, rest: Sequence[str]) -> tuple[Trial, Basis] | None:
        trial = drift_step(self.trials, self.current, rest, SELECTION.clear_z)
        return (trial, "drift") if trial else None

    def _faint(self, single: Trial, z: float) -> Trial | None:
        """A fit that adds one or more weak columns to the selection, or None if none is justified.

        It starts from `single`, the best fit with one more column, and adds further columns. They
        are accepted if their joint gain exceeds `z` standard errors and has independent support, or
        if each is informative alone and they hold most of the information left in the unselected
        columns.
        """
        linear, *whole = self._remainder_gains()
        remainder = max([linear, *whole], key=lambda gain: gain.nats)
        enough = self._reference.value + SELECTION.remainder_share * remainder.nats
        for trial in self._look_ahead(single, far=remainder.exceeds(SELECTION.far_z)):
            new = trial.names[len(self.path) :]
            informative = all(map(self.trials.is_informative_alone, new))
            if self._is_significant(trial, z):
                # The ridge's gain cannot come from chance in tuning the learners.
                is_supported = informative or linear.exceeds(SELECTION.ridge_z)
                return self._pruned(trial) if is_supported or self._is_confirmed(trial, 1) else None
            if informative and remainder.exceeds(SELECTION.far_z) and trial.nats >= enough:
                return self._pruned(trial)
        return None

    def _is_clear(self, trial: Trial, z: float) -> bool:
        return self._is_significant(trial, z) and self._is_confirmed(trial, 2)

    def _is_confirmed(self, trial: Trial, z: float) -> bool:
        """Whether the information gained by the columns that `trial` adds is unlikely to be chance.

        It is if no information was found before, if a screening test predicted the gain, or if on
        new folds the gain exceeds both `z` standard errors and a third of its first estimate.

        Otherwise, as a side effect, the information of `trial` becomes the level that later fits
        must beat.
        """
        if trial.passed_screen or self.current.nats <= 0:
            return True
        repeated = self.trials.replication(trial.names, trial.names[len(self.path) :])
        first = trial.nats - self._reference.value
        if repeated.value > max(self._margin(repeated, z), first / 3):
            return True
        self._reference, self._cached_gains = trial.fit.information, None
        return False

    def _together(self, groups: Sequence[tuple[str, ...]], rest: Sequence[str]) -> Trial | None:
        """A fit that adds the first of `groups` to bring a significant gain, or None if none does.

        Each group is a set of columns that may interact. Only its members in `rest` are added.
        """
        for group in groups:
            new = [name for name in group if name in rest]
            if new and frozenset(new) not in self._rejected:
                trial = self.trials.run((*self.current.names, *new))
                # The screen that proposed the columns is trusted only if their gain is large.
                is_large = trial.nats > (1 + SELECTION.replicated_gain) * self.current.nats
                trial = replace(trial, passed_screen=is_large)
                if self._is_clear(trial, _critical_z(math.comb(len(rest), len(new)))):
                    return self._pruned(trial)
                self._rejected.add(frozenset(new))
        return None

    def _look_ahead(self, single: Trial, far: bool) -> Iterator[Trial]:
        """Yields `single`, a fit with one added column, and then fits that add several columns.

        Each fit extends the last by a number of columns from `strides`. With `far`, a second
        sequence follows, which adds only columns that are informative alone, in the numbers
        `far_strides`.
        """
        trial = single
        yield trial
        for more in SELECTION.strides:
            if not (rest := self.trials.candidates(trial.names)):
                return
            trial = self.trials.extended(trial, rest, more)
            yield trial
        # The best of many useless columns could be jointly significant through selection bias, so
        # the longer strides add only columns that are informative alone.
        trial = single if self.trials.is_informative_alone(single.names[-1]) else self.current
        for more in SELECTION.far_strides if far else ():
            rest = [*filter(self.trials.is_informative_alone, self.trials.candidates(trial.names))]
            if not rest:
                return
            trial = self.trials.extended(trial, rest, more)
            yield trial

    def _pruned(self, trial: Trial) -> Trial:
        """The fit `trial` after one pass of backward elimination over its newly added columns.

        Each but the last is dropped if the information does not fall without it. If there are more
        than 1 + sum(`strides`) new columns, `trial` is returned unchanged.
        """
        new = trial.names[len(self.path) :]
        for name in new[:-1] if len(new) <= 1 + sum(SELECTION.strides) else ():
            fewer = [other for other in trial.names if other != name]
            if self.trials.nats(fewer) >= trial.nats:
                trial = self.trials.run(fewer)
        return trial

    def _take(self, trial: Trial, basis: Basis) -> None:
        names = trial.names
        for count in range(len(self.path) + 1, len(names) + 1):
            fit = trial.fit if count == len(names) else self.trials.run(names[:count]).fit
            self.path.append(PathStep(names[count - 1], basis, fit.information, fit.metrics))
        if basis != "drift" or trial.nats > self._reference.value:
            self._reference = trial.fit.information
        self.current, self._cached_gains = trial, None

    def _is_significant(self, trial: Trial, z: float) -> bool:
        """Whether the columns that `trial` adds to the selection gain significant information.

        The gain must exceed `z` standard errors, and `min_relative_gain` times the information so
        far.
        """
        gain = trial.fit.information - self._reference
        least = max(self._margin(gain, z), SELECTION.min_relative_gain * self.current.nats)
        return gain.value > max(least, 1e-9)

    def _margin(self, gain: Statistic, z: float) -> float:
        return self._sampling.t_equivalent(z) * self._sampling.standard_error(gain)

    def _remainder_gains(self) -> list[RemainderGain]:
        if self._cached_gains is None:
            self._cached_gains = self._remainder.gains(self.current, self._reference)
        return self._cached_gains

    def _rest_holds_more(self) -> bool:
        start = self._reference.value
        # Useless columns can only lower a held-out score, which biases the remainder downwards. So
        # once some signal has been found, a low z-score is enough.
        limits = (SELECTION.ridge_z, SELECTION.all_columns_z) if start > 0 else (2.0, 2.0)
        least = generalized_r2(start) + SELECTION.min_remainder
        return any(
            remainder.exceeds(z) and generalized_r2(start + remainder.nats) > least
            for remainder, z in zip(self._remainder_gains(), limits, strict=False)
        )

    def _is_spread_thin(self) -> bool:
        """Whether the unselected columns together add significant information."""
        remainder, least = self.remainder(), SELECTION.min_relative_gain * self.current.nats
        return remainder.low > 0 and remainder.value > least


def _critical_z(candidates: int) -> float:
    """The z-score that the best of `candidates` gains must exceed to be significant.

    It is the one-sided Bonferroni critical value at the 10% level, or `clear_z` if that is larger.
    """
    return max(SELECTION.clear_z, float(-special.ndtri(0.1 / candidates)))
