"""A result judged against its requirements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kxray.core import Status, did_you_mean
from kxray.core.safe_text import printable
from kxray.reporting.gates.paths import Every, Found, follow, gated, is_estimate, spell
from kxray.reporting.gates.rules import Rule
from kxray.reporting.gates.status import EXIT_STATUS, gravest
from kxray.reporting.result import Requirement, Result, plain

_NAMED_AT_MOST = 3


@dataclass(frozen=True)
class Judgement:
    requirement: Requirement
    evidence: str  # what was found, for people

    @property
    def status(self) -> Status:
        return self.requirement.status

    @property
    def text(self) -> str:
        return f"{self.requirement.expression}: {self.evidence}"


@dataclass(frozen=True)
class Report:
    result: Result
    judgements: tuple[Judgement, ...] = ()

    @property
    def exit_status(self) -> int:
        statuses = (EXIT_STATUS[judgement.status] for judgement in self.judgements)
        return gravest([self.result._exit_status(), *statuses])

    def to_dict(self) -> dict[str, Any]:
        requirements = [plain(judgement.requirement) for judgement in self.judgements]
        # Whoever reads only the headline must learn that the gate did not pass.
        unmet = (f"{j.status.upper()} {j.text}." for j in self.judgements if j.status != "pass")
        headline = printable(" ".join([*unmet, self.result.headline]))
        return self.result.to_dict() | {"headline": headline, "requirements": requirements}


def judge(result: Result, rules: Sequence[Rule], fail_on: Sequence[str] = ()) -> Report:
    figures = gated(result.to_dict()) if rules else {}
    required = (
        _judge(rule, figures, rule.path[0] == "input" or result._can_be_judged(rule.path))
        for rule in rules
    )
    return Report(result, (*required, *(_judge_warnings(result, code) for code in fail_on)))


def _judge_warnings(result: Result, code: str) -> Judgement:
    messages = [notice.message for notice in result._all_warnings() if notice.code == code]
    status: Status = "fail" if messages else "pass"
    evidence = messages[0].rstrip(".") if messages else "no such warning"
    return Judgement(Requirement(f"--fail-on {code}", len(messages), status), evidence)


def _judge(rule: Rule, figures: dict[str, Any], trusted: bool) -> Judgement:
    places = [_at_value(place) for place in follow(figures, rule.path)]
    if trusted and all(place.known is not None for place in places):
        *parent, name = places[0].path
        advice = did_you_mean(str(name), places[0].known or ())
        raise rule.refusal(f"in this run '{spell(parent) or 'result'}' has no '{name}'. {advice}")
    unknown = [place for place in places if place.value is None]
    broken = [place for place in places if place.value is not None and not rule.holds(place.value)]
    status: Status
    if not trusted:
        status, evidence = "undefined", "the figures cannot be trusted; see the warnings"
    elif broken:
        status, evidence = "fail", f"found {_named(broken, rule)}"
    elif unknown:
        status, evidence = "undefined", f"found {_named(unknown, rule)}"
    elif len(places) > 1:
        status, evidence = "pass", f"holds for all {len(places):,}"
    else:
        status, evidence = "pass", f"found {_named(places, rule)}"
    values = [place.value for place in places if Every.MEMBER not in place.path]
    value = values if Every.MEMBER in rule.path else values[0]
    return Judgement(Requirement(rule.expression, value, status), evidence)


def _at_value(place: Found) -> Found:
    return Found(place.path, place.value["value"]) if is_estimate(place.value) else place


def _named(places: Sequence[Found], rule: Rule) -> str:
    """Each value, with the member that [*] stood for."""
    parts = []
    for place in places[:_NAMED_AT_MOST]:
        pairs = zip(rule.path, place.path, strict=False)
        names = [repr(key) for step, key in pairs if step is Every.MEMBER and key is not step]
        parts.append(_written(place, rule) + (f" at {', '.join(names)}" if names else ""))
    more = len(places) - len(parts)
    return "; ".join(parts) + (f"; and {more:,} more" if more else "")


def _written(place: Found, rule: Rule) -> str:
    """Short, yet with enough digits to show on which side of the limit a number lies."""
    value = place.value
    if value is None:
        return "no members" if place.path[-1] is Every.MEMBER else "no value"
    if not isinstance(value, float):
        return str(value).lower() if isinstance(value, bool) else str(value)
    short = f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return short if rule.holds(float(short.replace(",", ""))) == rule.holds(value) else repr(value)
