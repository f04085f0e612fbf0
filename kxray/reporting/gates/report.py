"""A result judged against its requirements."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from kxray.core import Status, did_you_mean
from kxray.core.safe_text import printable
from kxray.reporting.gates.paths import (
    PathMatch,
    Wildcard,
    format_path,
    gated_figures,
    is_estimate,
    resolve_path,
)
from kxray.reporting.gates.rules import GateRule
from kxray.reporting.gates.searches import why_unchecked
from kxray.reporting.gates.status import EXIT_STATUS, most_severe
from kxray.reporting.result import Requirement, Result, plain

_MOST_MATCHES_DESCRIBED = 3


@dataclass(frozen=True)
class Judgement:
    """The outcome of one --require or --fail-on."""

    requirement: Requirement
    evidence: str  # the values that decided it, in words

    @property
    def status(self) -> Status:
        return self.requirement.status

    @property
    def text(self) -> str:
        return f"{self.requirement.expression}: {self.evidence}"


@dataclass(frozen=True)
class JudgedResult:
    """A result with the outcomes of its requirements. Every output format is made from one."""

    result: Result
    judgements: tuple[Judgement, ...] = ()

    @property
    def exit_status(self) -> int:
        statuses = (EXIT_STATUS[judgement.status] for judgement in self.judgements)
        return most_severe([self.result._exit_status(), *statuses])

    def to_dict(self) -> dict[str, Any]:
        requirements = [plain(judgement.requirement) for judgement in self.judgements]
        # Whoever reads only the headline must learn that the gate did not pass.
        unmet = (f"{j.status.upper()} {j.text}." for j in self.judgements if j.status != "pass")
        headline = printable(" ".join([*unmet, self.result.headline]))
        return self.result.to_dict() | {"headline": headline, "requirements": requirements}


def judge(result: Result, rules: Sequence[GateRule], fail_on: Sequence[str] = ()) -> JudgedResult:
    every = (result, *(reading.result for reading in result.run.other_readings)) if rules else ()
    figures = [gated_figures({"result": plain(r), "input": plain(r.run.input)}) for r in every]
    required = (_judge_rule(rule, result, figures) for rule in rules)
    return JudgedResult(result, (*required, *(_judge_warnings(result, code) for code in fail_on)))


def _judge_warnings(result: Result, code: str) -> Judgement:
    """The outcome of --fail-on `code`: "fail" if the result has a warning with that code.

    Otherwise it is "pass", or "undefined" if the command could not make the check for that warning.
    """
    messages = [notice.message for notice in result._all_warnings() if notice.code == code]
    status: Status
    if messages:
        status, evidence = "fail", messages[0].rstrip(".")
    elif reason := why_unchecked(result, code):
        status, evidence = "undefined", reason.rstrip(".")
    else:
        status, evidence = "pass", "no such warning"
    return Judgement(Requirement(f"--fail-on {code}", len(messages), status), evidence)


def _judge_rule(rule: GateRule, result: Result, figures: Sequence[dict[str, Any]]) -> Judgement:
    """The outcome of one --require: pass, fail or undefined.

    Where a result rests on a guess, such as whether a column is a leak, the command also computed
    it under each alternative (`other_readings`). The outcome is undefined unless they all agree.
    `figures` holds the main result's figures, and then those of each alternative.
    """
    readings = () if rule.path[0] == "input" else result.run.other_readings
    every = (result, *(reading.result for reading in readings))
    matches = [_matches(rule, each) for each in figures[: len(every)]]
    is_unknown = all(match.available_names is not None for some in matches for match in some)
    if is_unknown and not _why_undefined(rule, result):
        *parent, name = matches[0][0].path
        advice = did_you_mean(str(name), matches[0][0].available_names or ())
        raise rule.error(
            f"in this run '{format_path(parent) or 'result'}' has no '{name}'. {advice}"
        )
    main, *others = (_judge_reading(rule, *pair) for pair in zip(every, matches, strict=True))
    for reading, other in zip(readings, others, strict=True):
        if other.status != main.status and not _why_undefined(rule, result):
            evidence = f"{main.evidence}, but {reading.assumption}, {other.evidence}"
            undefined = replace(main.requirement, status="undefined")
            return Judgement(undefined, f"{evidence}. {reading.remedy}")
    return main


def _matches(rule: GateRule, figures: dict[str, Any]) -> list[PathMatch]:
    return [_point_value(match) for match in resolve_path(figures, rule.path)]


def _why_undefined(rule: GateRule, result: Result) -> str | None:
    return None if rule.path[0] == "input" else result._why_undefined(rule.path)


def _judge_reading(rule: GateRule, result: Result, matches: Sequence[PathMatch]) -> Judgement:
    missing = [match for match in matches if match.value is None]
    violations = [
        match for match in matches if match.value is not None and not rule.holds(match.value)
    ]
    status: Status
    if reason := _why_undefined(rule, result):
        status, evidence = "undefined", reason.rstrip(".")
    elif violations:
        status, evidence = "fail", f"found {_describe_matches(violations, rule)}"
    elif missing:
        status, evidence = "undefined", f"found {_describe_matches(missing, rule)}"
    elif len(matches) > 1:
        status, evidence = "pass", f"holds for all {len(matches):,}"
    else:
        status, evidence = "pass", f"found {_describe_matches(matches, rule)}"
    values = [match.value for match in matches if Wildcard.ANY_MEMBER not in match.path]
    value = values if Wildcard.ANY_MEMBER in rule.path else values[0]
    return Judgement(Requirement(rule.expression, value, status), evidence)


def _point_value(match: PathMatch) -> PathMatch:
    return PathMatch(match.path, match.value["value"]) if is_estimate(match.value) else match


def _describe_matches(matches: Sequence[PathMatch], rule: GateRule) -> str:
    """The first three matched values as text for a message, such as "0.71 at 'a'; 0.64 at 'b'".

    "at" gives the keys or indices that [*] matched, and is left out if the rule's path has no [*].
    """
    parts = []
    for match in matches[:_MOST_MATCHES_DESCRIBED]:
        pairs = zip(rule.path, match.path, strict=False)
        names = [
            repr(key) for step, key in pairs if step is Wildcard.ANY_MEMBER and key is not step
        ]
        parts.append(_format_value(match, rule) + (f" at {', '.join(names)}" if names else ""))
    more = len(matches) - len(parts)
    return "; ".join(parts) + (f"; and {more:,} more" if more else "")


def _format_value(match: PathMatch, rule: GateRule) -> str:
    """The value to four digits, or in full if rounding would move it across the rule's limit."""
    value = match.value
    if value is None:
        return "no members" if match.path[-1] is Wildcard.ANY_MEMBER else "no value"
    if not isinstance(value, float):
        return str(value).lower() if isinstance(value, bool) else str(value)
    short = f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return short if rule.holds(float(short.replace(",", ""))) == rule.holds(value) else repr(value)
