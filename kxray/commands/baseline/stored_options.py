"""The options that a baseline stores, and carries over to `check` and to --update."""

from dataclasses import replace
from typing import Any

from kxray.commands.baseline.options import COMMAND
from kxray.commands.rule_options import RULE_OPTIONS
from kxray.commands.shared import PRIVACY, READING
from kxray.core import InputError, Options
from kxray.monitor.record import Baseline
from kxray.monitor.storage import damaged
from kxray.reporting.result import plain

ACTIONS = ("output", "update", "forget", "replace")  # what to do with the file
# These name a machine or another file, which a stored file must not be able to choose. Nor
# may it choose which values a report shows. The rules are stored apart, in `Baseline.rules`, and
# the table in `Baseline.reading`. A query may hold personal values, and is never stored.
_NOT_STORED = (*ACTIONS, "jobs", "scheduler", "join", "table", "query", *PRIVACY, *RULE_OPTIONS)
_STORED = tuple(option.name for option in COMMAND.options if option.name not in _NOT_STORED)
OVERRIDING = (*READING, "seed", "confidence", "jobs", "scheduler")
_ALWAYS_STORED = ("effort", "seed")


def stored_settings(options: Options) -> dict[str, Any]:
    return {
        name: plain(getattr(options, name))
        for name in _STORED
        if name in _ALWAYS_STORED or getattr(options, name) != getattr(Options, name)
    }


def restored_options(base: Baseline, path: str) -> Options:
    if unknown := base.settings.keys() - set(_STORED):
        raise InputError(
            f"The baseline '{path}' has the setting '{min(unknown)}', which this kxray does not "
            "take from a baseline. Upgrade kxray, or make the baseline again with --replace."
        )
    try:
        options = COMMAND.read_options(base.settings, require_outputs=False)
    except InputError as error:
        raise damaged(path, f"settings: {error}") from None
    if options.period != (base.feed and base.feed.column):
        raise damaged(path, "its feed does not match its settings")
    return replace(options, target=base.target_name)


def options_in_force(base: Baseline, path: str, stated: Options) -> Options:
    """The baseline's stored options, overridden by the reading and run options in `stated`."""
    if base.needs_where and "where" not in stated.given:
        raise InputError(
            f"'{path}' was made with a --where that has a personal value, and so is not stored. "
            "Give it again, or --where '' for every row."
        )
    stored = restored_options(base, path)
    overrides = {name: getattr(stated, name) for name in OVERRIDING if name in stated.given}
    if overrides.keys() & {"header", "no_header"}:
        stored = replace(stored, header=False, no_header=False)
    options = replace(stored, **overrides)
    if options.on and not options.join:
        raise InputError("The baseline was made with --join. Name the file to join with --join.")
    return replace(options, where=options.where or None)
