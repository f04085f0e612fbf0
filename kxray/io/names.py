"""Finds the columns that an option refers to: by name in any case, by comma list or by glob."""

import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase

from kxray.core import InputError, did_you_mean, listed
from kxray.core.errors import NotFoundError


def find_column(typed: str, names: Sequence[str], flag: str) -> str:
    """The name of the one column that matches `typed`. If there is none, the error cites `flag`."""
    candidates = _by_name(typed, names)
    if len(candidates) != 1:
        raise _no_single_match_error(typed, candidates, names, flag)
    return candidates[0]


def column_if_present(typed: str, names: Sequence[str], flag: str) -> str:
    """The one column that `typed` names, or `typed` itself if there is none."""
    return find_column(typed, names, flag) if _by_name(typed, names) else typed


def match_columns(patterns: Sequence[str], names: Sequence[str], flag: str) -> tuple[str, ...]:
    """The columns that the patterns match, in the order given. Each must match at least one."""
    matched: list[str] = []
    for part in split_at_commas(patterns, names):
        candidates = _by_name(part, names)
        if len(candidates) > 1 or not (candidates := candidates or _by_glob(part, names)):
            raise _no_single_match_error(part, candidates, names, flag)
        matched += candidates
    return tuple(dict.fromkeys(matched))


def matching_columns(patterns: Sequence[str], names: Sequence[str]) -> tuple[str, ...]:
    """The columns that the patterns match, in the order given. A pattern may match none."""
    parts = split_at_commas(patterns, names)
    per_pattern = (_by_name(part, names) or _by_glob(part, names) for part in parts)
    return tuple(dict.fromkeys(name for matched in per_pattern for name in matched))


def named_without_glob(patterns: Sequence[str], names: Sequence[str]) -> set[str]:
    """The columns that the patterns give by name, and not through a glob."""
    return {name for part in split_at_commas(patterns, names) for name in _by_name(part, names)}


def split_at_commas(patterns: Sequence[str], names: Sequence[str]) -> list[str]:
    """The patterns with comma lists split, unless the whole list is itself a column's name."""
    parts = []
    for pattern in patterns:
        if "," in pattern and not _by_name(pattern, names):
            parts += [part.strip() for part in pattern.split(",") if part.strip()] or [pattern]
        else:
            parts.append(pattern)
    return parts


def _by_name(typed: str, names: Sequence[str]) -> list[str]:
    """The column with exactly this name, or else all that differ only in case or spacing."""
    if typed in names:
        return [typed]
    wanted = normalized_name(typed)
    return [name for name in names if normalized_name(name) == wanted]


def _by_glob(pattern: str, names: Sequence[str]) -> list[str]:
    return [name for name in names if fnmatchcase(name, pattern)] or [
        name for name in names if fnmatchcase(normalized_name(name), normalized_name(pattern))
    ]


def normalized_name(name: str) -> str:
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip().casefold())


def _no_single_match_error(
    typed: str, candidates: Sequence[str], names: Sequence[str], flag: str
) -> InputError:
    if candidates:
        return InputError(
            f"{flag} '{typed}' could be {listed(candidates)}. Type it as the table does."
        )
    next_step = did_you_mean(typed, names)
    if len(names) == 1:
        only = names[0][:60]
        next_step = f"The table has one column, '{only}'; should it have more, pass --delimiter."
    return NotFoundError(f"{flag}: there is no column '{typed}'. {next_step}")
