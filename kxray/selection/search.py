"""The greedy search, and the rule that stops it.

A column is taken when its held-out gain is clear. When none is, columns that work only together
are looked for. Fainter gains are taken only while the whole table holds more than the chosen.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from scipy import special

from kxray.core import Estimate
from kxray.core.progress import as_part
from kxray.information.problem import Problem
from kxray.metrics.table import MetricName
from kxray.selection.remainder import Lead, Remainder
from kxray.selection.trials import Trial, Trials
from kxray.stats.information import generalized_r2
from kxray.stats.sampling import Statistic

Basis = Literal["kept", "clear", "together", "faint", "noise"]
Stop = Literal["noise", "spread_thin", "limit", "exhausted"]

# Judgements, which benchmarks/selection.py checks as a set.
_CLEAR = 3.0  # standard errors; more where many columns compete
_FAINT_DISCOUNT = 1.75  # standard errors fewer, when the whole table vouches for more
_MATERIAL = 0.002  # of the information so far; less is within the learners' own noise
_LEAST_REMAINDER = 0.004  # in generalized R²
_STRIDES, _FAR_STRIDES = (1, 2), (3, 4, 8)  # columns added at each look ahead
_SLIM_LEADS = (1.5, 0.5)  # standard errors, of the ridge and of the whole table
_WORTH_PURSUING = 1.0  # standard errors by which the whole table leads
_MOST_OF_THE_LEAD = 0.7
_FITTED_PAST_THE_STOP = 15
_BEYOND_CHANCE = 0.2  # of the information so far; tuning does not gain so much by chance


@dataclass(frozen=True)
class Taken:
    """A step, with the held-out scores of all columns up to it."""

    column: str
    basis: Basis
    information: Statistic
    metrics: dict[MetricName, Statistic]


class Search:
    """Takes steps one after another. `path` holds them, and `current` their fit."""

    def __init__(self, problem: Problem, alone: Mapping[str, Estimate]) -> None:
        self.trials = Trials(problem, alone)
        self.current = self.trials.run(())
        self.path: list[Taken] = []
        self._to_beat = self.current.fit.information
        self._sampling = problem.sampling
        self._names = problem.inputs.names
        self._refused: set[frozenset[str]] = set()
        self._remainder = Remainder(self.trials)
        self._leads: list[Lead] | None = None

    def keep(self, names: Sequence[str]) -> None:
        self._take(self.trials.run(names), "kept")

    def remainder(self) -> Estimate:
        """What the other columns add together."""
        return self._remainder.estimate(self._current_leads(), len(self._others()))

    def advance(self, most: int) -> Stop:
        """Add columns, up to `most` in all, for as long as they add information."""
        while rest := self.trials.candidates(self.current.names):
            if len(self.path) >= most:
                return "limit"
            with as_part(f"step {len(self.path) + 1}"):
                move = self._move(rest)
            if move is None:
                return "spread_thin" if self._is_spread_thin() else "noise"
            trial, basis = move
            if len(trial.names) > most and basis == "together":
                return "limit"
            self._take(self.trials.run(trial.names[:most]), basis)
        return "exhausted" if len(self.path) == len(self._names) else "noise"

    def rank_rest(self, most: int) -> list[str]:
        """Go on past the stop for some steps, and return the others as the screens rank them.

        Columns that restate a chosen one come last.
        """
        end = min(most, len(self._names), len(self.path) + _FITTED_PAST_THE_STOP)
        while len(self.path) < end:
            rest = self.trials.candidates(self.current.names) or self._others()
            self._take(self.trials.best_next(self.current, rest, most=1), "noise")
        rest = self.trials.candidates(self.current.names)
        promises = self.trials.promises(self.current, rest) if rest else {}
        ranked = sorted(self._others(), key=lambda name: -promises.get(name, -math.inf))
        return ranked[: most - len(self.path)]

    def _others(self) -> list[str]:
        return [name for name in self._names if name not in self.current.names]

    def _move(self, rest: Sequence[str]) -> tuple[Trial, Basis] | None:
        screen, current = self.trials.screen, self.current
        bar = _bar(len(rest))
        single = self.trials.promising_next(current, rest)
        if single and self._holds(single, bar):
            return single, "clear"
        if self.trials.problem.options.effort == "thorough":
            # The best of all the fits may lead by chance, and hide the screens' favourite.
            single = self.trials.best_next(current, rest, most=1)
            if self._holds(single, bar):
                return single, "clear"
        joint = self._together(screen.products(current.fit), rest)
        if joint := joint or self._together(screen.pairs(current.fit, current.names, rest), rest):
            return joint, "together"
        if not self.trials.problem.shows_faint_gains:
            return None
        if single and len(rest) == 1 and self._is_spread_thin():
            return single, "faint"  # whatever remains is this column's
        if not self._rest_holds_more():
            return None
        faint = self._faint(single or self.trials.best_next(current, rest), bar - _FAINT_DISCOUNT)
        return (faint, "faint") if faint else None

    def _faint(self, single: Trial, errors: float) -> Trial | None:
        """The step, or it and further ones: gains too faint to see singly may show in sum."""
        linear, *whole = self._current_leads()
        lead = max([linear, *whole], key=lambda each: each.nats)
        enough = self._to_beat.value + _MOST_OF_THE_LEAD * lead.nats
        for trial in self._ahead(single, far=lead.exceeds(_WORTH_PURSUING)):
            new = trial.names[len(self.path) :]
            telling = all(map(self.trials.tells_alone, new))
            if self._gains(trial, errors):
                # The ridge's lead owes nothing to chance in tuning the learners.
                sure = telling or linear.exceeds(_SLIM_LEADS[0]) or self._is_confirmed(trial, 1)
                return self._pruned(trial) if sure else None
            if telling and lead.exceeds(_WORTH_PURSUING) and trial.nats >= enough:
                return self._pruned(trial)
        return None

    def _holds(self, trial: Trial, errors: float) -> bool:
        return self._gains(trial, errors) and self._is_confirmed(trial, 2)

    def _is_confirmed(self, trial: Trial, errors: float) -> bool:
        """A modest gain that no screen foresaw must show a second time.

        If it does not, the chosen columns can evidently score as much, and that is to be beaten.
        """
        if trial.foreseen or trial.nats > (1 + _BEYOND_CHANCE) * self.current.nats:
            return True
        again = self.trials.replication(trial.names, trial.names[len(self.path) :])
        first = trial.nats - self._to_beat.value
        if again.value > max(self._margin(again, errors), first / 3):
            return True
        self._to_beat, self._leads = trial.fit.information, None
        return False

    def _together(self, groups: Sequence[tuple[str, ...]], rest: Sequence[str]) -> Trial | None:
        for group in groups:
            new = [name for name in group if name in rest]
            if new and frozenset(new) not in self._refused:
                trial = self.trials.run((*self.current.names, *new))
                if self._holds(trial, _bar(math.comb(len(rest), len(new)))):
                    return self._pruned(trial)
                self._refused.add(frozenset(new))
        return None

    def _ahead(self, single: Trial, far: bool) -> Iterator[Trial]:
        trial = single
        yield trial
        for more in _STRIDES:
            if not (rest := self.trials.candidates(trial.names)):
                return
            trial = self.trials.extended(trial, rest, more)
            yield trial
        # The best of many useless columns would pass in sum, so only telling ones go far.
        trial = single if self.trials.tells_alone(single.names[-1]) else self.current
        for more in _FAR_STRIDES if far else ():
            rest = [*filter(self.trials.tells_alone, self.trials.candidates(trial.names))]
            if not rest:
                return
            trial = self.trials.extended(trial, rest, more)
            yield trial

    def _pruned(self, trial: Trial) -> Trial:
        """Without those of a few new columns that the others do as well without."""
        new = trial.names[len(self.path) :]
        for name in new[:-1] if len(new) <= 1 + sum(_STRIDES) else ():
            fewer = [other for other in trial.names if other != name]
            if self.trials.nats(fewer) >= trial.nats:
                trial = self.trials.run(fewer)
        return trial

    def _take(self, trial: Trial, basis: Basis) -> None:
        for count in range(len(self.path) + 1, len(trial.names) + 1):
            upto = trial if count == len(trial.names) else self.trials.run(trial.names[:count])
            self.path.append(Taken(upto.names[-1], basis, upto.fit.information, upto.fit.metrics))
        self.current, self._to_beat, self._leads = trial, trial.fit.information, None

    def _gains(self, trial: Trial, errors: float) -> bool:
        """Whether it beats the current columns by so many standard errors, and materially."""
        gain = trial.fit.information - self._to_beat
        least = max(self._margin(gain, errors), _MATERIAL * self.current.nats)
        return gain.value > max(least, 1e-9)

    def _margin(self, gain: Statistic, errors: float) -> float:
        return self._sampling.t_equivalent(errors) * self._sampling.standard_error(gain)

    def _current_leads(self) -> list[Lead]:
        if self._leads is None:
            self._leads = self._remainder.leads(self.current, self._to_beat)
        return self._leads

    def _rest_holds_more(self) -> bool:
        start = self._to_beat.value
        # Useless columns only cost a model, so once there is signal a slim lead is telling.
        bars = _SLIM_LEADS if start > 0 else (2.0, 2.0)
        return any(
            lead.exceeds(errors)
            and generalized_r2(start + lead.nats) - generalized_r2(start) > _LEAST_REMAINDER
            for lead, errors in zip(self._current_leads(), bars, strict=False)
        )

    def _is_spread_thin(self) -> bool:
        remainder = self.remainder()
        return remainder.low > 0 and remainder.value > _MATERIAL * self.current.nats


def _bar(rivals: int) -> float:
    """The standard errors that the best of so many useless candidates rarely reaches."""
    return max(_CLEAR, float(-special.ndtri(0.1 / rivals)))
