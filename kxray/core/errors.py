"""The errors that a user can cause, and help for wording them."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from kxray.core.safe_text import without_passwords


class InputError(ValueError):
    """Bad usage or input. The message gives the cause, then the next step."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


class NotFoundError(InputError):
    """An option names a file, a column or a label that is not there, as after a typing error."""


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence that suggests the known name most like `typed`, or lists some if none is close."""
    names = list(known)
    choices = f"Choose from {listed(names, most=12)}." if names else ""
    return likely_meant(typed, names).rstrip() or choices


def likely_meant(typed: str, known: Iterable[str]) -> str:
    """The question "Did you mean 'x'? " for the nearest known name, or nothing if none is near."""
    by_folded = {name.casefold(): name for name in known}
    nearest = get_close_matches(typed.casefold(), by_folded, n=1, cutoff=0.5)
    return f"Did you mean '{by_folded[nearest[0]]}'? " if nearest else ""


def listed(names: Iterable[str], most: int = 5) -> str:
    """The names as a quoted list for a message, such as 'a', 'b' and 3 more."""
    quoted = [f"'{name}'" for name in names]
    if len(quoted) > most:
        return f"{', '.join(quoted[:most])} and {len(quoted) - most:,} more"
    return joined_with_and(quoted)


def joined_with_and(words: Sequence[str]) -> str:
    """The words as a list in a sentence, such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
