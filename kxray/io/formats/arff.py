"""Reads ARFF, the format of Weka and OpenML, in its dense and its sparse form."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import arff
import pyarrow as pa

from kxray.core import InputError, Options
from kxray.io.formats.arrow import TypedReader
from kxray.io.formats.encoding import find_encoding, open_text
from kxray.io.formats.files import File
from kxray.io.formats.reader import SMALL_BYTES, batch_rows

_ATTRIBUTE = re.compile(r"""(?i)\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(.*)""")
_FAULTS = {
    arff.BadAttributeType: "declares a type other than numeric, nominal, string or date",
    arff.BadAttributeName: "repeats the name of an attribute",
    arff.BadDataFormat: "does not have one value for each attribute",
    arff.BadNominalValue: "has a label that its attribute does not declare",
    arff.BadNumericalValue: "has a word in a numeric attribute",
}


class ArffReader(TypedReader):
    def __init__(self, file: File, options: Options) -> None:
        super().__init__(file.name, small=file.size <= SMALL_BYTES)
        self._file = file
        self._encoding, self.warnings = find_encoding(file, options.encoding)
        with self._decoded() as content:
            attributes = content["attributes"]
        self._types = [pa.float64() if kind == "NUMERIC" else pa.string() for _, kind in attributes]
        labels = pa.dictionary(pa.int32(), pa.string())
        declared = zip(attributes, self._types, strict=True)
        self.set_schema(pa.schema((n, labels if type(k) is list else t) for (n, k), t in declared))
        self.note(f"ARFF in {self._encoding}.")

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        positions = {name: at for at, name in enumerate(self.names)}
        with self._decoded() as content:
            # Python's objects take about eight times the memory of Arrow's.
            while rows := list(islice(content["data"], batch_rows(8 * len(self.names)))):
                wanted = (positions[name] for name in names)
                arrays = [pa.array([row[at] for row in rows], self._types[at]) for at in wanted]
                yield pa.table(arrays, names=list(names))

    @contextmanager
    def _decoded(self) -> Iterator[dict[str, Any]]:
        """A context that gives the parsed file as a dictionary, whose "data" yields the rows."""
        lines = _Lines()
        with open_text(self._file, self._encoding) as text:
            try:
                yield arff.load(lines.of(text), return_type=arff.DENSE_GEN)
            except (InputError, UnicodeError):
                raise
            except (arff.ArffException, ValueError, IndexError) as error:
                fault = _FAULTS.get(type(error), "is not valid ARFF")
                raise InputError(
                    f"Line {lines.count} of the ARFF file '{self.name}' {fault}. Fix that line."
                ) from None


class _Lines:
    """Counts a file's lines, and rewrites the declarations that the library would misread."""

    def __init__(self) -> None:
        self.count = 0

    def of(self, text: Iterable[str]) -> Iterator[str]:
        for line in text:
            self.count += 1
            if attribute := _ATTRIBUTE.match(line):
                # The library knows no dates, and would cut the decimals off an "integer".
                kind = re.sub(r"(?i)^(integer|real|numeric)\b.*", "numeric", attribute[2].strip())
                kind = re.sub(r"(?i)^(date|string)\b.*", "string", kind)
                yield f"@attribute {attribute[1]} {kind}"
            else:
                yield re.sub(r"(?i)^\s*@relation\b.*", "@relation table", line.lstrip("\ufeff"))
