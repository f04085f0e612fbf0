"""How a command and its options are declared, and how given values are checked against that."""

import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from importlib import import_module
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from kxray.core import InputError, Options, did_you_mean
from kxray.core.safe_text import without_secrets


@dataclass(frozen=True)
class Bound:
    """What a number must satisfy, and how to say so."""

    holds: Callable[[float], bool]
    wording: str


NOT_NEGATIVE = Bound(lambda number: number >= 0, "0 or more")
POSITIVE = Bound(lambda number: number > 0, "above 0")
FRACTION = Bound(lambda number: 0 < number < 1, "between 0 and 1")
TWO_TO_100 = Bound(lambda number: 2 <= number <= 100, "from 2 to 100")


@dataclass(frozen=True)
class Option:
    """One option. `type` is str, int, float, bool, a Literal, or a list if it can repeat.

    `allowed` gives the choices of a str whose list is too slow to load for every `--help`.
    `split` turns a word of a list into its members, and refuses what is none.
    """

    name: str
    type: Any
    help: str
    metavar: str | None = None
    short: str | None = None
    panel: str = "This command"
    bound: Bound | None = None
    required: bool = False
    allowed: Callable[[], Iterable[str]] | None = None
    split: Callable[[str], Iterable[str]] | None = None

    @property
    def choices(self) -> tuple[str, ...]:
        """The only words that it takes, if it has such a list."""
        if self.allowed:
            return tuple(self.allowed())
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    def needed(self, help: str | None = None) -> "Option":
        return replace(self, required=True, help=help or self.help)

    def checked(self, value: Any) -> Any:
        """The value in its declared type, with repeats as a tuple."""
        if get_origin(self.type) is list:
            several = isinstance(value, Iterable) and not isinstance(value, str | dict)
            each = replace(self, type=get_args(self.type)[0])
            given = tuple(map(each.checked, value if several else [value]))
            if self.split is None:
                return given
            return tuple(dict.fromkeys(member for word in given for member in self.split(word)))
        if choices := self.choices:
            if value not in choices:
                raise self._refusal(value, f"one of {', '.join(choices)}")
            return value
        if self.type is bool:
            if not isinstance(value, bool):
                raise self._refusal(value, "true or false")
            return value
        return self._text(value) if self.type is str else self._number(value)

    def _text(self, value: Any) -> str:
        if not isinstance(value, str | Real | os.PathLike):
            raise self._refusal(value, "text")
        return str(value)

    def _number(self, value: Any) -> Any:
        whole = self.type is int
        if isinstance(value, bool) or not isinstance(value, Integral if whole else Real):
            raise self._refusal(value, "a whole number" if whole else "a number")
        number = self.type(value)
        if not whole and not math.isfinite(number):
            raise self._refusal(value, "a finite number")
        if self.bound and not self.bound.holds(number):
            raise self._refusal(value, self.bound.wording)
        return number

    def _refusal(self, value: Any, expected: str) -> InputError:
        return InputError(f"{self.flag} must be {expected}, not {value!r}.")


@dataclass(frozen=True)
class Command:
    """A command. Its work is the function `name` in the module of that name in `package`."""

    name: str
    summary: str
    details: str
    examples: tuple[str, ...]
    options: tuple[Option, ...]
    package: str = "kxray.analyses"
    view: str | None = None  # the module that words its result, if not the usual one

    def function(self) -> Callable[..., Any]:
        work: Callable[..., Any] = getattr(import_module(f"{self.package}.{self.name}"), self.name)
        return work

    def checked(self, given: dict[str, Any]) -> dict[str, Any]:
        """Check names, types and bounds. None stands for an option that was not given."""
        declared = {option.name: option for option in self.options}
        for name in given.keys() - declared.keys():
            raise InputError(f"{self.name} has no option '{name}'. {did_you_mean(name, declared)}")
        values = {n: declared[n].checked(value) for n, value in given.items() if value is not None}
        if expression := values.get("target_where"):
            if values.setdefault("target", expression) != expression:
                raise InputError("--target and --target-where both name the target. Give one.")
        elif expression is not None:
            raise InputError('--target-where is empty. Give a comparison, as in "delay > 15".')
        for option in self.options:
            if option.required and values.get(option.name, ()) == ():
                raise InputError(f"{self.name} needs {option.flag}. {option.help}")
        return values

    def requiring(self, name: str | None) -> "Command":
        """The same command, with no other option required."""
        return replace(
            self, options=tuple(replace(o, required=o.name == name) for o in self.options)
        )

    def resolve(self, **given: Any) -> tuple[Options, dict[str, Any]]:
        """The shared options, and every option's checked value for the report's `settings`."""
        values = self.checked(given)
        shared = {field.name for field in fields(Options)}
        options = Options(**{name: value for name, value in values.items() if name in shared})
        if options.join:
            values["join"] = without_secrets(options.join)
        return options, {
            option.name: values.get(option.name, getattr(options, option.name, None))
            for option in self.options
        }
