"""Reads JSON Lines, or a JSON array of objects. The keys may differ from row to row."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from types import NoneType
from typing import Any

import pyarrow as pa

from kxray.core import InputError, Options
from kxray.io.formats.arrow import as_text
from kxray.io.formats.encoding import find_encoding, open_text
from kxray.io.formats.files import File
from kxray.io.formats.reader import SMALL_BYTES, Reader, batch_rows


class JsonReader(Reader):
    def __init__(self, file: File, options: Options) -> None:
        super().__init__(file.name, small=file.size <= SMALL_BYTES)
        self._file = file
        self._encoding, self.warnings = find_encoding(file, options.encoding)
        types_by_key: defaultdict[str, set[type]] = defaultdict(set)
        for record in self._records():
            for key, cell in record.items():
                types_by_key[key].add(type(cell))
        self.name_columns(list(types_by_key))
        self._keys = dict(zip(self.names, types_by_key, strict=True))
        self.nested = {name for name, key in self._keys.items() if types_by_key[key] & {list, dict}}
        self._float_keys = {k for k, t in types_by_key.items() if t - {int, NoneType} == {float}}
        self.note(f"JSON records in {self._encoding}.")

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        records = self._records()
        while batch := list(islice(records, batch_rows(8 * len(self.names)))):
            yield pa.table({name: self._column(batch, self._keys[name]) for name in names})

    def _column(self, records: list[dict[str, Any]], key: str) -> pa.Array:
        cells = pa.array([as_text(record.get(key)) for record in records], pa.string())
        return cells.cast(pa.float64()) if key in self._float_keys else cells

    def _records(self) -> Iterator[dict[str, Any]]:
        with open_text(self._file, self._encoding) as text:
            first = text.readline().removeprefix("\ufeff")
            if first.lstrip().startswith("["):
                yield from self._objects(self._parsed(first + text.read(), 1), 1)
                return
            for number, line in enumerate(chain([first], text), 1):
                if line.strip():
                    yield from self._objects([self._parsed(line.rstrip(), number)], number)

    def _parsed(self, text: str, line: int) -> Any:
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            raise self._not_an_object_error(line + getattr(error, "lineno", 1) - 1) from None

    def _objects(self, values: list[Any], line: int) -> list[dict[str, Any]]:
        if not all(isinstance(value, dict) for value in values):
            raise self._not_an_object_error(line)
        return values

    def _not_an_object_error(self, line: int) -> InputError:
        return InputError(
            f"Line {line} of '{self.name}' is not a whole JSON object. Write one object on each "
            "line, or one array of objects."
        )
