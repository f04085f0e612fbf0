"""The options that a baseline carries over to `check`."""

from dataclasses import replace
from typing import Any

from kxray.commands.baseline import COMMAND
from kxray.core.errors import InputError
from kxray.core.options import Options
from kxray.core.result import plain
from kxray.engine.drift.record import Baseline
from kxray.engine.drift.storage import damaged

# These name a machine or another file, which a stored file must not be able to choose.
_NOT_STORED = ("output", "jobs", "scheduler", "join")
_STORED = tuple(option.name for option in COMMAND.options if option.name not in _NOT_STORED)
_ALWAYS_STORED = ("effort", "seed")
_ANY_OPTIONS = replace(COMMAND, options=tuple(replace(o, required=False) for o in COMMAND.options))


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
            "take from a baseline. Upgrade kxray, or make the baseline again with this version."
        )
    try:
        options = Options(**_ANY_OPTIONS.checked(dict(base.settings)))
    except InputError as error:
        raise damaged(path, f"settings: {error}") from None
    return replace(options, target=base.target.name)
