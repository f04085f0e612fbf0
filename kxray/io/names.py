"""How what a user types finds columns: by name in any case, by comma list or by glob."""

import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase

from kxray.core import InputError, did_you_mean, listed


def find_column(typed: str, names: Sequence[str], flag: str) -> str:
    """The one column that `typed` names."""
    found = _named(typed, names)
    if len(found) != 1:
        raise _refusal(typed, found, names, flag)
    return found[0]


def match_columns(patterns: Sequence[str], names: Sequence[str], flag: str) -> tuple[str, ...]:
    """The columns that the patterns mean, in the order asked for. Each must mean at least one."""
    matched: list[str] = []
    for part in _parts(patterns, names):
        found = _named(part, names)
        if len(found) > 1 or not (found := found or _globbed(part, names)):
            raise _refusal(part, found, names, flag)
        matched += found
    return tuple(dict.fromkeys(matched))


def matching_columns(patterns: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    """As `match_columns`, but a pattern may mean no column."""
    found = (_named(part, names) or _globbed(part, names) for part in _parts(patterns, names))
    return tuple(dict.fromkeys(name for several in found for name in several))


def named_outright(patterns: Sequence[str], names: Sequence[str]) -> set[str]:
    """The columns that the patterns name one by one, and not through a glob."""
    return {name for part in _parts(patterns, names) for name in _named(part, names)}


def _parts(patterns: Sequence[str], names: Sequence[str]) -> list[str]:
    parts = []
    for pattern in patterns:
        if "," in pattern and not _named(pattern, names):
            parts += [part.strip() for part in pattern.split(",") if part.strip()] or [pattern]
        else:
            parts.append(pattern)
    return parts


def _named(typed: str, names: Sequence[str]) -> list[str]:
    if typed in names:
        return [typed]
    wanted = _loosely(typed)
    return [name for name in names if _loosely(name) == wanted]


def _globbed(pattern: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if fnmatchcase(name, pattern)] or [
        name for name in names if fnmatchcase(_loosely(name), _loosely(pattern))
    ]


def _loosely(name: str) -> str:
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def _refusal(typed: str, found: Sequence[str], names: Sequence[str], flag: str) -> InputError:
    if found:
        return InputError(f"{flag} '{typed}' could be {listed(found)}. Type it as the table does.")
    step = did_you_mean(typed, names)
    if len(names) == 1:
        step = (
            f"The table has one column, '{names[0][:60]}'; should it have more, pass --delimiter."
        )
    return InputError(f"{flag}: there is no column '{typed}'. {step}")
