"""Tests whether the inputs together, or any text column, predict the target as well as before."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from scipy import special

from kxray.core import Estimate, Options
from kxray.information.problem import Problem
from kxray.information.univariate import univariate_information
from kxray.metrics.table import MetricName
from kxray.monitor.findings import Finding, FindingCode, named_in
from kxray.monitor.joint import information_at, measure, problem_of, scores_at
from kxray.monitor.power import POWER
from kxray.monitor.record import Baseline, StoredCurvePoint
from kxray.monitor.relation_changes import RelationChange
from kxray.monitor.table import MonitoredTable
from kxray.stats.information import generalized_r2

_CRITICAL_Z = -float(special.ndtri(POWER.alpha / 2))


@dataclass(frozen=True)
class JointTestConstants:
    """Thresholds set by judgement, and checked by monitoring.py and text.py in benchmarks/."""

    least_information: float = 0.01  # nats: a floor on the figure by which a change is divided
    # Learners vary more than their standard errors show, so a table passes if it scores as the
    # baseline did with this factor fewer or more rows.
    row_factor: float = 1.5
    text_factor: float = 1.5  # a finding needs a text's two intervals to be this factor apart
    notable_text: float = 0.02  # nats
    detectable_text: int = 12  # nats times rows; losing less than this cannot be told from noise


JOINT = JointTestConstants()


@dataclass(frozen=True)
class JointInformation:
    """The mutual information of all inputs with the target, in nats, in the baseline and now.

    Both are estimated by fast learners, at a sample size of `rows`.
    """

    rows: int
    baseline: Estimate
    current: Estimate


@dataclass(frozen=True)
class ScoreComparison:
    """The score of fast learners on one metric, in the baseline and in this table."""

    baseline: Estimate
    current: Estimate


@dataclass(frozen=True)
class TextSignal:
    """A text column's mutual information with the target, in nats, in the baseline and now.

    `now` is estimated on `rows` rows of the checked table. `then` is the baseline's estimate at
    that same sample size, and `whole` is the baseline's estimate from its largest sample.
    """

    name: str
    rows: int
    then: Estimate
    now: Estimate
    whole: Estimate

    @property
    def is_underpowered(self) -> bool:
        """Whether the text is informative, but there are too few rows to detect its shuffling."""
        least_detectable = max(JOINT.detectable_text / self.rows, JOINT.notable_text)
        return self.whole.low > JOINT.notable_text and self.then.low < least_detectable

    def finding(self) -> Finding | None:
        then, now = self.then, self.now
        code: FindingCode
        if then.low > max(JOINT.text_factor * now.high, JOINT.notable_text):
            code, detail, step = "lost_signal", "has lost signal", "Check the join."
        elif now.low > JOINT.text_factor * then.high + JOINT.notable_text:
            code, detail, step = "gained_signal", "has gained signal", "Check for a leak."
        else:
            return None
        before, after = generalized_r2(then.value), generalized_r2(now.value)
        message = (
            f"'{self.name}' {detail}: on {self.rows:,} rows its words explained {before:.1%} of "
            f"the target, and now explain {after:.1%}. {step}"
        )
        size = abs(now.value - then.value) / max(now.value, then.value)
        return Finding(code, (self.name,), message, size, None)


def text_signals(curve: Sequence[StoredCurvePoint], now: StoredCurvePoint) -> Iterator[TextSignal]:
    for name, then in scores_at(curve, now.rows, "texts").items():
        if name in now.texts:
            figures = then, Estimate(*now.texts[name]), Estimate(*curve[-1].texts[name])
            yield TextSignal(name, now.rows, *figures)


@dataclass(frozen=True)
class JointOutcome:
    """The result of `JointCheck.run`.

    `is_detectable` is whether there were enough rows to detect a loss of half of the information.
    """

    information: JointInformation
    is_detectable: bool
    findings: tuple[Finding, ...]
    scores: dict[MetricName, ScoreComparison]
    texts: tuple[TextSignal, ...]


@dataclass(frozen=True)
class JointCheck:
    """The test of whether all inputs together predict the target as well as in the baseline."""

    base: Baseline
    monitored: MonitoredTable
    inputs: Sequence[str]
    options: Options
    tolerance: float

    def run(
        self, relations: Sequence[RelationChange], earlier: Sequence[Finding]
    ) -> JointOutcome | None:
        """Compare the inputs' mutual information with the target in the baseline and in this table.

        The result has both estimates and any findings, or is None if this table allows no estimate.
        A significant fall is a finding only if nothing else has been found, in `earlier` or in a
        text column. A significant rise is a finding unless there is already a "gained_signal".
        """
        if not (problem := self._problem(self.options.seed)):
            return None
        now = measure(problem)
        then, error = information_at(self.base.curve, now.rows)
        texts = tuple(text_signals(self.base.curve, now))
        changed = (text.finding() for text in texts if text.name not in named_in(earlier))
        findings = [finding for finding in changed if finding and finding.size > self.tolerance]
        is_loss = now.information < then
        is_explained = any(is_loss or f.code == "gained_signal" for f in (*earlier, *findings))
        if not is_explained and self._is_replicated(now):
            findings.append(self._finding(now, problem, relations))
        matched = StoredCurvePoint(rows=now.rows, information=then, standard_error=error)
        level = self.options.confidence
        information = JointInformation(now.rows, matched.estimate(level), now.estimate(level))
        lowest = information_at(self.base.curve, now.rows / JOINT.row_factor)[0]
        scores = {
            name: ScoreComparison(stored, Estimate(*now.metrics[name]))
            for name, stored in scores_at(self.base.curve, now.rows).items()
            if name in now.metrics
        }
        is_detectable = lowest - then / 2 > _CRITICAL_Z * math.sqrt(2) * error
        return JointOutcome(information, is_detectable, tuple(findings), scores, texts)

    def _problem(self, seed: int) -> Problem | None:
        curve = self.base.curve
        if not (curve and self.inputs and self.base.task):
            return None
        options = replace(self.options, seed=seed)
        problem = problem_of(self.monitored, self.inputs, self.base.task, curve[-1].rows, options)
        is_large_enough = problem and len(problem.order) * JOINT.row_factor >= curve[0].rows
        return problem if is_large_enough else None

    def _is_replicated(self, now: StoredCurvePoint) -> bool:
        """Whether the change in information is significant, and is so again with another seed.

        Both changes must have the same sign. This guards against a fit that is poor by chance.
        """
        sign = self._significant_sign(now)
        again = self._problem(self.options.seed + 1) if sign else None
        return again is not None and self._significant_sign(measure(again)) == sign

    def _significant_sign(self, now: StoredCurvePoint) -> int:
        """-1 if the joint information has fallen significantly, 1 if it has risen, and else 0."""
        sign, size, z = self._change(now)
        return sign if size > self.tolerance and z > _CRITICAL_Z else 0

    def _change(self, now: StoredCurvePoint) -> tuple[int, float, float]:
        """The sign (1 for a rise, else -1), relative size and z-score of the change in information.

        The change is the distance of `now` from the range of values that the baseline's learning
        curve takes within a factor `JOINT.row_factor` of the same sample size. The relative size is
        that distance divided by the larger of the baseline's and the current information.
        """
        then, error = information_at(self.base.curve, now.rows)
        factors = 1, 1 / JOINT.row_factor, JOINT.row_factor
        allowed = [information_at(self.base.curve, now.rows * factor)[0] for factor in factors]
        if self.options.time:
            # A short stretch of time is easier to learn than as many rows spread over a long one.
            allowed += [point.information for point in self.base.curve[-1:]]
        # Below zero there is only noise, and nothing to lose or regain.
        current = max(now.information, 0)
        beyond = max(min(allowed) - current, current - max(*allowed, 0), 0)
        size = beyond / max(then, current, JOINT.least_information)
        z = beyond / max(math.hypot(error, now.standard_error), 1e-9)
        return (1 if current > then else -1), size, z

    def _finding(
        self, now: StoredCurvePoint, problem: Problem, relations: Sequence[RelationChange]
    ) -> Finding:
        sign, size, z = self._change(now)
        then = max(information_at(self.base.curve, now.rows)[0], 0)
        suspects = self._suspects(problem, relations, sign, abs(now.information - then))
        detail = (
            f"The inputs together predict the target {'better' if sign > 0 else 'worse'} than in "
            f"the baseline: on {now.rows:,} rows, their mutual information with it went from "
            f"{then:.3f} to {max(now.information, 0):.3f} nats."
        )
        names = " or ".join(f"'{name}'" for name in suspects)
        clue = f"The likeliest cause is {names}." if suspects else "No one column explains it."
        p_value = 2 * float(special.ndtr(-z))
        code: FindingCode = "gained_signal" if sign > 0 else "lost_signal"
        return Finding(code, suspects, f"{detail} {clue}", size, p_value)

    def _suspects(
        self, problem: Problem, relations: Sequence[RelationChange], sign: int, change: float
    ) -> tuple[str, ...]:
        """The columns that most likely caused a significant change in joint information.

        This is a best guess, and not a test. It is empty if no column stands out.
        """
        stored = {profile.name: profile.information or 0.0 for profile in self.base.columns}
        changes = {
            name: estimate.low - stored.get(name, 0.0)
            if sign > 0
            else stored.get(name, 0.0) - estimate.high
            for name, estimate in univariate_information(problem).items()
        }
        furthest = max(changes, key=changes.__getitem__)
        if changes[furthest] > change / 4:
            return (furthest,)
        likeliest = min(
            relations,
            key=lambda relation: (relation.kind != "alone", relation.p_value),
            default=None,
        )
        if likeliest and likeliest.p_value < 0.2:
            return likeliest.columns
        new = tuple(name for name in changes if name not in stored)
        return new if sign > 0 else ()
