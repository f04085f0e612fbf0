"""The base of what every command returns, and its JSON form."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from kxray.core import InputSummary, Notice, Options, Status
from kxray.core.version import __version__
from kxray.reporting import display
from kxray.reporting.document import Document
from kxray.reporting.gates.status import EXIT_STATUS

if TYPE_CHECKING:
    import pandas as pd

    from kxray.reporting.page import Page

SCHEMA_VERSION = 1
# The metadata of a field that keeps personal values, since no report shows it or it holds the rows
# that the user asked for.
UNMASKED = {"unmasked": True}

OptionsType = TypeVar("OptionsType", bound=Options, covariant=True)


@dataclass(frozen=True)
class Reading:
    """A sensitivity analysis: the result recomputed under another plausible `assumption`.

    A requirement passes only if it holds on the main result and on every such alternative.
    """

    result: "Result"
    assumption: str  # a clause, such as "if 0 is the favourable decision"
    remedy: str  # a sentence without its full stop, which names the option that settles the matter


@dataclass(frozen=True)
class Run(Generic[OptionsType]):
    """How a result came about: the command, its options, the table it read and any warnings."""

    command: str
    options: OptionsType = field(compare=False, repr=False)  # they may hold tables and credentials
    input: InputSummary
    warnings: tuple[Notice, ...]
    # Computed only if `options.is_gated`, since each can cost as much as the result itself.
    other_readings: tuple[Reading, ...] = field(
        default=(), compare=False, repr=False, metadata=UNMASKED
    )


@dataclass(frozen=True)
class Requirement:
    expression: str
    value: Any
    status: Status


@dataclass(frozen=True, kw_only=True)
class Result:
    """The base of every result. A subclass's own fields are the keys of `result` in JSON.

    A field that defaults to None does not always apply, and is then left out of the JSON.
    Any other None is a figure that could not be measured, and is written as null.

    A subclass implements `_document`, and may override `to_frame` and the other methods that
    start with an underscore. Those serve the front ends, and are not part of the public API.
    """

    run: Run[Options]

    def __init_subclass__(cls) -> None:
        # Otherwise each dataclass would write its own, a wall of fields.
        cls.__repr__ = Result.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        return display.as_summary(self)

    def __str__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)

    @cached_property
    def headline(self) -> str:
        """The finding, on one line."""
        return display.headline(self)

    def to_frame(self) -> "pd.DataFrame":
        """The main figures. An estimate has three columns: NAME, NAME_low and NAME_high."""
        from kxray.reporting.frames import frame_by_path

        return frame_by_path(plain(self))

    @property
    def warnings(self) -> tuple[Notice, ...]:
        return self.run.warnings

    def to_dict(self) -> dict[str, Any]:
        """The whole report, as `--json` prints it."""
        return {
            "schema_version": SCHEMA_VERSION,
            "kxray_version": __version__,
            "command": self.run.command,
            "headline": self.headline,
            "settings": plain(self.run.options.settings()),
            "input": plain(self.run.input),
            "result": plain(self),
            "warnings": plain(self.warnings),
            "requirements": [],
        }

    def _with_readings(self, readings: Iterable[Reading]) -> Self:
        """A copy of this result with the sensitivity analyses `readings` added to its `run`.

        If there is no requirement to judge, the result is returned unchanged and `readings` is not
        iterated, so a generator does no work.
        """
        if not self.run.options.is_gated:
            return self
        every = (*self.run.other_readings, *readings)
        return replace(self, run=replace(self.run, other_readings=every))

    def _document(self) -> Document:
        """The report for people: a headline, tables and charts."""
        raise NotImplementedError

    def _raw_text(self) -> str | None:
        """What the command prints in place of a report, if anything: rows, or names for a pipe."""
        return None

    def _is_for_spreadsheets(self) -> bool:
        """Whether a CSV file of this result may start with the byte order mark that Excel needs."""
        return True

    def _parts(self) -> tuple["Page", ...]:
        """The pages of any reports that this result collects."""
        return ()

    def _urgent_warnings(self) -> tuple[Notice, ...]:
        """The warnings that are printed even under --quiet."""
        return ()

    def _all_warnings(self) -> tuple[Notice, ...]:
        """The warnings that --fail-on checks: this result's and those of any nested results."""
        return self.warnings

    def _exit_status(self) -> int:
        """The exit status before any requirement is judged."""
        return EXIT_STATUS["pass"]

    def _stored_if(self, has_passed: bool) -> Self:
        """The final result, after writing any pending output file if `has_passed` is true.

        `has_passed` says whether the run met its requirements. By default there is no file to
        write.
        """
        return self

    def _why_undefined(self, path: Sequence[object]) -> str | None:
        """The reason why a requirement on the value at `path` cannot be judged, or None if it can.

        `path` is the sequence of keys to the value in the JSON report. The reason includes a
        remedy.
        """
        return None

    def _why_unchecked(self, code: str) -> str | None:
        """The reason why the check behind the warning `code` was not made, or None if it was.

        The absence of that warning is then no evidence. The reason includes a remedy.
        """
        return None


def is_public(owner: type, name: str) -> bool:
    """Whether the field `name` of the dataclass `owner` is written to JSON under its own name.

    Fields that start with an underscore are not. Nor is `Result.run`, whose contents become
    top-level keys of the report.
    """
    return not name.startswith("_") and not (name == "run" and issubclass(owner, Result))


def plain(node: Any) -> Any:
    """Turn dataclasses, tuples and NumPy scalars into what strict JSON can hold."""
    if is_dataclass(node):
        members = (
            (member, getattr(node, member.name))
            for member in fields(node)
            if is_public(type(node), member.name)
        )
        return {
            member.name: plain(value)
            for member, value in members
            if value is not None or member.default is not None
        }
    if isinstance(node, Mapping):
        return {str(key): plain(value) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [plain(member) for member in node]
    if hasattr(node, "item"):
        node = node.item()
    return None if isinstance(node, float) and not math.isfinite(node) else node
