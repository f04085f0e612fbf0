"""Reads the files of Stata, SPSS and SAS, with their value labels, missing values and dates."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyreadstat

from kxray.core import InputError, Notice, Options, listed
from kxray.io.cells.blanks import na_values_for
from kxray.io.formats.arrow import TypedReader, as_text
from kxray.io.formats.files import File
from kxray.io.formats.package_dates import date_scale
from kxray.io.formats.reader import SMALL_BYTES, batch_rows
from kxray.io.names import matching_columns
from kxray.io.table_format import ColumnFormat, TableFormat

_Labels = dict[Any, str]  # a column's value labels, by code
_TRANSPORT_MEMBER = b"HEADER RECORD*******MEMB"  # starts each table of a SAS transport file
_TRANSPORT_ROWS = b"HEADER RECORD*******OBS"  # starts the record before its rows
_TRANSPORT_RECORD_BYTES = 80
_STORED_TYPES = {"string": pa.string(), "float": pa.float32()}  # any other is read as a double


class PackageReader(TypedReader):
    """A reader of a file of this `package`, which pyreadstat's function `read_{ending}` parses.

    A column is read as its value labels if every one of its values has a label. Otherwise it keeps
    its codes. An earlier table's `known` format, --numeric and --categorical overrule that.
    """

    def __init__(
        self, file: File, package: str, ending: str, options: Options, known: TableFormat
    ) -> None:
        super().__init__(file.name, small=file.size <= SMALL_BYTES)
        self._file, self._package, self._options = file.on_disk(), package, options
        self._read: Callable[..., Any] = getattr(pyreadstat, f"read_{ending}")
        declares_missing: dict[str, Any] = {"user_missing": True} if ending == "sav" else {}
        _, described = self._parsed(self._read, metadataonly=True, **declares_missing)
        if ending == "xport":
            self._check_transport_file(sum(described.variable_storage_width.values()))
        self._rows, stored = described.number_rows, described.column_names
        formats, storage = described.original_variable_types, described.readstat_variable_types
        self._types = {name: _STORED_TYPES.get(storage[name], pa.float64()) for name in stored}
        numeric = (name for name in stored if storage[name] != "string")
        self._scales = {n: scale for n in numeric if (scale := date_scale(package, formats[n]))}
        self.note(f"A file of {package}.")
        if described.missing_ranges:
            self.note(
                f"Read the declared missing values of {listed(described.missing_ranges)} as blanks."
            )
        declared = described.variable_value_labels | self._catalogue_labels(formats)
        self._labels = self._labels_in_use(declared, known)
        types = {n: pa.float64() if t == pa.float32() else t for n, t in self._types.items()}
        types |= dict.fromkeys(self._scales, pa.timestamp("us"))
        types |= dict.fromkeys(self._labels, pa.dictionary(pa.int32(), pa.string()))
        self.set_schema(pa.schema(types))

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        for chunk in self._chunks(self.stored_names(names)):
            yield pa.table([self._converted(*column) for column in chunk.items()], names=names)

    def rows_at_least(self, enough: int) -> int:
        return int(self._rows or 0)

    def _chunks(self, names: Sequence[str]) -> Iterator[dict[str, pa.Array]]:
        """Yields batches of rows, each as a map from column name to the stored values.

        Value labels and date formats are not applied. Every kind of missing value is null.
        """
        size, done = batch_rows(len(names)), 0
        while self._rows is None or done < self._rows:  # not every format states its rows
            cells, _ = self._parsed(self._read, usecols=[*names], row_offset=done, row_limit=size)
            done += (rows := len(cells[names[0]]))
            yield {n: pa.array(cells[n], self._types[n], from_pandas=True) for n in names}
            if rows < size:
                break
        if done < (self._rows or 0):
            raise self._error(f"it ends after {done:,} of its {self._rows:,} rows")

    def _converted(self, name: str, cells: pa.Array) -> pa.Array:
        if name in self._labels:
            coded, labels = cells.dictionary_encode(), self._labels[name]
            blank = na_values_for(self._options.na, name)
            codes = ((code, as_text(code)) for code in coded.dictionary.to_pylist())
            words = [None if text in blank else labels.get(code, text) for code, text in codes]
            return pa.array(words, pa.string()).take(coded.indices)
        if name not in self._scales:
            # By way of text, a 32-bit 0.1 becomes the 0.1 of a CSV, and not 0.10000000149.
            is_single = cells.type == pa.float32()
            return cells.cast(pa.string()).cast(pa.float64()) if is_single else cells
        if (dates := self._scales[name].timestamps(cells)) is None:
            raise InputError(
                f"'{name}' of '{self.name}' is formatted as dates, and has a number that is too "
                f"large for one. Correct its format in {self._package}."
            )
        return dates

    def _labels_in_use(
        self, declared: dict[str, _Labels], known: TableFormat
    ) -> dict[str, _Labels]:
        """The value labels of the columns that are to be read as labels."""
        as_codes = {*matching_columns(self._options.numeric, [*declared]), *self._scales}
        names = [name for name in self._types if declared.get(name) and name not in as_codes]
        found: dict[str, set[Any]] = {name: set() for name in names}
        for chunk in self._chunks(names) if names else ():
            for name, cells in chunk.items():
                found[name].update(pc.unique(cells.drop_null()).to_pylist())
                found[name] = _with_one_unlabelled(found[name] - {""}, declared[name])
        asked = matching_columns(self._options.categorical, names)
        in_use, partly = {}, {}
        for name in names:
            labels, earlier = declared[name], known.columns.get(name, ColumnFormat()).type
            is_complete = found[name] <= labels.keys() or self._types[name] == pa.string()
            if name in asked or (earlier == "labels" if earlier else is_complete):
                in_use[name] = _told_apart(labels)
            elif not earlier and (labelled := found[name] & labels.keys()):
                partly[name] = max(labelled)
        if in_use:
            self.note(f"Read the value labels of {listed(in_use)}. --numeric COL keeps the codes.")
        if partly:
            name, code = next(iter(partly.items()))
            message = (
                f"Kept the codes of {listed(partly)} as numbers, since only some have a value "
                f"label, such as '{declared[name][code]}' for {as_text(code)} in '{name}'. "
                "--na COL=CODE makes a code blank, and --categorical COL reads the labels."
            )
            self.warnings.append(Notice("layout", tuple(partly), message))
        return in_use

    def _catalogue_labels(self, formats: dict[str, str | None]) -> dict[str, _Labels]:
        """The value labels of a SAS file, which are in a catalogue beside it, if there is one."""
        path = Path(self._file.path)
        beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
        if self._package != "SAS" or not (catalogue := next(filter(Path.is_file, beside), None)):
            return {}
        stored = self._parsed(pyreadstat.read_sas7bcat, catalogue)[1].value_labels
        by_format = {_without_width(name): labels for name, labels in stored.items()}
        self.note(f"Value labels come from '{catalogue.name}'.")
        names = {column: _without_width(name or "") for column, name in formats.items()}
        return {column: by_format[name] for column, name in names.items() if name in by_format}

    def _check_transport_file(self, row_bytes: int) -> None:
        """Refuse a SAS transport file that has several tables or was cut short.

        pyreadstat would notice neither. The file states no number of rows, but it consists of whole
        records, and only spaces follow its last row.
        """
        with self._file.stored() as stored, mmap(stored.fileno(), 0, access=ACCESS_READ) as content:
            if content.find(_TRANSPORT_MEMBER) != content.rfind(_TRANSPORT_MEMBER):
                raise InputError(
                    f"The SAS transport file '{self.name}' holds several tables. Export one alone."
                )
            size, start = len(content), content.find(_TRANSPORT_ROWS) + _TRANSPORT_RECORD_BYTES
            after_rows = content[size - (size - start) % max(row_bytes, 1) :]
        if size % _TRANSPORT_RECORD_BYTES or after_rows.strip(b" \0"):
            raise self._error("it ends before its last row does")

    def _parsed(self, read: Callable[..., Any], path: Path | None = None, **settings: Any) -> Any:
        """The (cells by column, metadata) that the pyreadstat function `read` returns."""
        if path is None:
            settings["disable_datetime_conversion"] = True
        if read is not pyreadstat.read_por:  # a portable file has its own table of characters
            settings["encoding"] = self._options.encoding
        try:
            return read(str(path or self._file.path), output_format="dict", **settings)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise self._error(f"{error} in '{path.name}'" if path else str(error)) from None

    def _error(self, cause: str) -> InputError:
        return InputError(
            f"Cannot read the {self._package} file '{self.name}': {cause.rstrip('.')}. Check that "
            "it is whole, or name the encoding of its text with --encoding."
        )


def _without_width(sas_format: str) -> str:
    return sas_format.rstrip("0123456789.").upper()


def _with_one_unlabelled(codes: set[Any], labels: _Labels) -> set[Any]:
    """The subset of `codes` that have a value label, plus the smallest code that has none, if any.

    One such code is enough to show that a column is only partly labelled.
    """
    return (codes & labels.keys()) | {*sorted(codes - labels.keys())[:1]}


def _told_apart(labels: _Labels) -> _Labels:
    """The value labels made unique: an empty or shared one gets its code, as in "Other (7)"."""
    uses = Counter(label.strip().casefold() for label in labels.values())
    uses[""] += 1
    return {
        code: label if uses[label.strip().casefold()] == 1 else f"{label} ({as_text(code)})".strip()
        for code, label in labels.items()
    }
