"""Reads and writes a baseline's JSON file, and converts the table's schema to and from it."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any, get_args

import pyarrow as pa
from pydantic import ValidationError

from kxray.core import InputError
from kxray.data.dataset import RawTable
from kxray.data.schema import Schema, only_one
from kxray.io.cells.dates import may_be_dates
from kxray.io.cells.days import ORDERS
from kxray.io.cells.numbers import DECIMAL_MARKS, may_be_numbers
from kxray.io.personal.record import current_record
from kxray.io.table_format import ColumnFormat, Convention, NumberRange
from kxray.monitor.record import FORMAT, FORMAT_VERSION, Baseline, StoredConvention, StoredSchema

_LARGEST_FILE = 256 * 2**20
_REMAKE = "Make one with: kxray baseline FILE -o BASE.json"


def as_text(baseline: Baseline) -> str:
    body = baseline.model_dump(mode="json", exclude_defaults=True)
    return _indented_json({"format": FORMAT, "format_version": FORMAT_VERSION} | body) + "\n"


def read_baseline(path: str) -> Baseline:
    text = baseline_text(path)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"'{path}' is not a baseline: it is not valid JSON. {_REMAKE}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"'{path}' is JSON, but not a kxray baseline. {_REMAKE}")
    version = document.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"'{path}' is a baseline of format version {version}, newer than this kxray reads "
            f"({FORMAT_VERSION}). Upgrade kxray, or make the baseline again with --replace."
        )
    try:
        baseline = Baseline.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        fault = first["msg"].removeprefix("Value error, ")
        raise damaged(path, f"{place}: {fault}" if place else fault) from None
    personal = (profile.name for profile in baseline.columns if profile.personal)
    current_record().stored_private = (*baseline.private, *personal)
    for name, profile in baseline.profiles.items():
        span = (profile.span.low, profile.span.high) if profile.span else ()
        numbers = (*(profile.edges or ()), *span) if profile.kind == "numeric" else ()
        labels = (*(profile.labels or ()), *profile.regular_labels)
        current_record().note_stored(name, labels, numbers)
    return baseline


def damaged(path: str, fault: str) -> InputError:
    """The error to raise for a baseline file that is inconsistent in the way that `fault` says."""
    return InputError(
        f"The baseline '{path}' is damaged ({fault.rstrip('.')}). {_REMAKE} --replace"
    )


def baseline_text(path: str) -> str:
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST_FILE)
            if file.read(1):
                raise InputError(f"'{path}' is too large to be a baseline. {_REMAKE}")
    except FileNotFoundError:
        raise InputError(f"There is no baseline '{path}'. {_REMAKE}") from None
    except OSError as error:
        raise InputError(f"Cannot read the baseline '{path}': {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"'{path}' is not a baseline: it is not UTF-8 text. {_REMAKE}") from None
    return text


def _indented_json(value: Any, indent: str = "") -> str:
    """Indented JSON, with each innermost list or object on one line to keep tables legible."""
    members = value.values() if isinstance(value, dict) else value
    is_summary = isinstance(value, dict) and next(iter(value), None) == "counts"
    if is_summary or not (
        isinstance(value, dict | list) and any(isinstance(m, dict | list) for m in members)
    ):
        return json.dumps(_whole_floats_as_ints(value), ensure_ascii=False, allow_nan=False)
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [
            f"{inner}{json.dumps(key)}: {_indented_json(v, inner)}" for key, v in value.items()
        ]
    else:
        lines = [inner + _indented_json(member, inner) for member in value]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n" + ",\n".join(lines) + f"\n{indent}{closing}"


def _whole_floats_as_ints(value: Any) -> Any:
    if isinstance(value, list):
        return [_whole_floats_as_ints(member) for member in value]
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return int(value) if whole else value


def stored_schema(table: RawTable) -> StoredSchema:
    """The table's parsing conventions, as a baseline stores them. They include no labels."""
    columns = {name: used for name in table.schema.columns if (used := _conventions(table, name))}
    formats = table.schema.columns.items()
    return StoredSchema(
        sheet=table.schema.sheet,
        header=table.schema.header,
        columns=columns,
        missing_codes={name: codes for name, f in formats if (codes := f.number_range.codes)},
        serial_dates=tuple(name for name, f in formats if "serial" in f.conventions),
        case_sensitive=tuple(name for name, f in formats if "cased" in f.conventions),
    )


def with_conventions(stored: StoredSchema, table: RawTable, names: Collection[str]) -> StoredSchema:
    """The stored schema, extended by the parsing conventions of the table's columns `names`."""
    shown = stored_schema(table)
    columns = {name: used for name, used in shown.columns.items() if name in names}
    cased = (name for name in shown.case_sensitive if name in names)
    return stored.model_copy(
        update={
            "columns": stored.columns | columns,
            "case_sensitive": (*stored.case_sensitive, *cased),
        }
    )


def restored_schema(baseline: Baseline) -> Schema:
    """The schema for parsing a later table with the baseline's conventions, such as decimal marks.

    It is not binding: a table that departs from it is read without an error. Labels are not
    respelled to match the baseline's, since the user's model would see a new spelling as a new
    label. Whether a column is numeric is inferred anew, so that codes such as 007 show as a change.
    """
    stored = baseline.reading
    kinds = {name: profile.kind for name, profile in baseline.profiles.items()}
    formats = {}
    with_format = (
        *stored.columns,
        *stored.missing_codes,
        *stored.serial_dates,
        *stored.case_sensitive,
    )
    for name in dict.fromkeys((*kinds, *with_format)):
        conventions: tuple[Convention, ...] = stored.columns.get(name, ())
        conventions += ("serial",) if name in stored.serial_dates else ()
        conventions += ("cased",) if name in stored.case_sensitive else ()
        formats[name] = ColumnFormat(
            type="dates" if kinds.get(name) == "datetime" else None,
            conventions=conventions,
            decimal_mark=only_one(DECIMAL_MARKS, conventions),
            date_order=only_one(ORDERS, conventions),
            number_range=NumberRange(codes=stored.missing_codes.get(name, ())),
        )
    return Schema(
        sheet=stored.sheet,
        table=stored.table,
        is_query=stored.is_query,
        header=stored.header,
        columns=formats,
        kinds=kinds,
        binding=False,
    )


def _conventions(table: RawTable, name: str) -> tuple[StoredConvention, ...]:
    """The parsing conventions to store for one column, such as its decimal mark.

    For a categorical column the result is ("labels",) if a later table with only some of its labels
    could be mistaken for numbers or dates, and is otherwise empty.
    """
    known = table.schema.columns[name]
    if known.type == "labels":
        labels = pa.array(table.frame[name].cat.categories, pa.string())
        return ("labels",) if may_be_numbers(labels) or may_be_dates(labels) else ()
    storable = {convention: convention for convention in get_args(StoredConvention)}
    return tuple(storable[convention] for convention in known.conventions if convention in storable)
