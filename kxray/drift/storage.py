"""A baseline as a JSON file."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from kxray.core import InputError
from kxray.drift.record import FORMAT, FORMAT_VERSION, Baseline

_LARGEST_FILE = 256 * 2**20
_REMAKE = "Make one with: kxray baseline FILE -o BASE.json"


def as_text(baseline: Baseline) -> str:
    body = baseline.model_dump(mode="json", exclude_defaults=True)
    return _laid_out({"format": FORMAT, "format_version": FORMAT_VERSION} | body) + "\n"


def read_baseline(path: str) -> Baseline:
    text = _text(path)
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"'{path}' is not a baseline: it is not whole JSON. {_REMAKE}") from None
    if not isinstance(found, dict) or found.get("format") != FORMAT:
        raise InputError(f"'{path}' is JSON, but not a kxray baseline. {_REMAKE}")
    version = found.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"'{path}' is a baseline of format version {version}, newer than this kxray reads "
            f"({FORMAT_VERSION}). Upgrade kxray, or make the baseline again with this version."
        )
    try:
        return Baseline.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        fault = first["msg"].removeprefix("Value error, ")
        raise damaged(path, f"{place}: {fault}" if place else fault) from None


def damaged(path: str, fault: str) -> InputError:
    return InputError(f"The baseline '{path}' is damaged ({fault.rstrip('.')}). {_REMAKE}")


def _text(path: str) -> str:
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


def _laid_out(thing: Any, indent: str = "") -> str:
    """Indented JSON, but with each innermost list or object on one line, so that tables read."""
    members = thing.values() if isinstance(thing, dict) else thing
    is_summary = isinstance(thing, dict) and next(iter(thing), None) == "counts"
    if is_summary or not (
        isinstance(thing, dict | list) and any(isinstance(m, dict | list) for m in members)
    ):
        return json.dumps(_without_points(thing), ensure_ascii=False, allow_nan=False)
    inner = indent + "  "
    if isinstance(thing, dict):
        lines = [f"{inner}{json.dumps(key)}: {_laid_out(v, inner)}" for key, v in thing.items()]
    else:
        lines = [inner + _laid_out(member, inner) for member in thing]
    opening, closing = "{}" if isinstance(thing, dict) else "[]"
    return f"{opening}\n" + ",\n".join(lines) + f"\n{indent}{closing}"


def _without_points(thing: Any) -> Any:
    if isinstance(thing, list):
        return [_without_points(member) for member in thing]
    whole = isinstance(thing, float) and thing.is_integer() and abs(thing) < 1e15
    return int(thing) if whole else thing
