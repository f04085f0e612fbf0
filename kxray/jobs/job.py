"""One command on one file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from kxray.commands.command import Command, Option
from kxray.core import InputError
from kxray.gates.report import Report, judge
from kxray.gates.rules import Rule, read_rule
from kxray.gates.schema import gated_schema
from kxray.gates.status import BAD_INPUT, FAULT

_WRITTEN = ("output", "decisions", "save_predictions", "history")


@dataclass(frozen=True)
class Job:
    command: Command
    source: str
    options: Mapping[str, Any]
    rules: tuple[Rule, ...]
    fail_on: tuple[str, ...]

    def run(self) -> Report:
        result = self.command.function()(self.source, **self.options)
        return judge(result, self.rules, self.fail_on)

    @property
    def inputs(self) -> list[str]:
        """The files that it reads."""
        read = (o.name for o in self.command.options if names_a_file(o) and o.name not in _WRITTEN)
        return [self.source, *(self.options[name] for name in read if name in self.options)]

    @property
    def outputs(self) -> list[str]:
        """The files that it writes, besides its report."""
        return [self.options[name] for name in _WRITTEN if name in self.options]


def plan(
    command: Command,
    source: str,
    given: dict[str, Any],
    require: Sequence[str],
    fail_on: Sequence[str],
) -> Job:
    """Check all that can be checked before the long work."""
    options = command.checked(given)
    schema = gated_schema(command) if require else {}
    rules = tuple(read_rule(rule, schema) for rule in require)
    if any(option.name == "metric" for option in command.options):
        for rule in rules:
            _check_asked(rule, options)
    return Job(command, source, options, rules, tuple(fail_on))


def _check_asked(rule: Rule, options: Mapping[str, Any]) -> None:
    """A requirement on a metric that is reported only on request needs that request."""
    from kxray.metrics.table import USUAL

    given = (*(metric.name for metric in USUAL), *options.get("metric", ()))
    given += ("mase",) * ("horizon" in options)
    for before, step in pairwise(rule.path):
        is_metric = before == "metrics" and isinstance(step, str)
        if is_metric and step not in given and str(step) not in options.get("goal", "").lower():
            raise rule.refusal(f"{step} is reported only on request. Add --metric {step}.")


def names_a_file(option: Option) -> bool:
    return option.metavar in ("FILE", "BASE.json")


def debugging() -> bool:
    return bool(os.environ.get("KXRAY_DEBUG"))


def diagnose(error: Exception) -> tuple[int, str]:
    """The exit status and message for what stopped a job. While debugging, a fault is raised."""
    if isinstance(error, InputError):
        return BAD_INPUT, str(error)
    if isinstance(error, MemoryError):
        return BAD_INPUT, "Out of memory. Use fewer rows with --max-rows, or --jobs 1."
    if debugging():
        raise error
    cause = str(error).strip().partition("\n")[0][:200]
    return FAULT, (
        f"A fault in kxray ({type(error).__name__}: {cause}). "
        "Please report it, with what KXRAY_DEBUG=1 prints."
    )
