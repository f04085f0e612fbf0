"""Reads Parquet files, folders of Parquet files, and Feather files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
from pyarrow import parquet

from kxray.core import InputError, listed
from kxray.io.formats.arrow import TypedReader, is_utc, pandas_metadata
from kxray.io.formats.buckets import REQUEST_BYTES
from kxray.io.formats.files import File, reading
from kxray.io.formats.reader import SMALL_BYTES, batch_rows

_PartsByType = dict[pa.DataType, list["_ParquetPart"]]


class ParquetReader(TypedReader):
    """A reader of one Parquet file, or of all those below a folder as one table."""

    def __init__(self, file: File) -> None:
        files = _parquet_members(file) if file.is_folder else [file]
        super().__init__(file.name, small=sum(member.size for member in files) <= SMALL_BYTES)
        self._parts = [
            _ParquetPart.of(member, member.partition_values() if file.is_folder else {})
            for member in files
        ]
        schema = self._unified_schema()
        for key in dict.fromkeys(key for part in self._parts for key in part.partition):
            if key not in schema.names:
                schema = schema.append(pa.field(key, pa.string()))
        self.set_schema(schema)
        self.note(f"A folder of {len(files):,} Parquet files." if file.is_folder else "Parquet.")

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        wanted = self.stored_names(names)
        for part in self._parts:
            for batch in part.batches(wanted):
                yield self.conformed(batch, names)

    def rows_at_least(self, enough: int) -> int:
        return sum(part.rows for part in self._parts)

    def _unified_schema(self) -> pa.Schema:
        """A schema with every column of every file, each in a type that holds all its values."""
        if len(self._parts) == 1:
            return self._parts[0].schema
        parts_of: dict[str, _PartsByType] = defaultdict(lambda: defaultdict(list))
        for part in self._parts:
            for field in part.schema:
                parts_of[field.name][field.type].append(part)
        counts = {name: sum(map(len, by_type.values())) for name, by_type in parts_of.items()}
        if incomplete := sorted(name for name in parts_of if counts[name] < len(self._parts)):
            message = f"Some files lack {listed(incomplete)}, so their rows are blank there."
            self.warn(message, columns=incomplete)
        fields = [(name, self._common_type(name, by_type)) for name, by_type in parts_of.items()]
        return pa.schema(fields, max(self._parts, key=lambda part: part.file.size).schema.metadata)

    def _common_type(self, name: str, by_type: _PartsByType) -> pa.DataType:
        """A type that fits this column in all files, ignoring those where it is all null."""
        if len(by_type) == 1:
            return next(iter(by_type))
        witnesses = {
            kind: next((part for part in parts if part.has_values(name)), None)
            for kind, parts in by_type.items()
        }
        filled = {kind: part for kind, part in witnesses.items() if part}
        if len(filled) < 2:
            return next(iter(filled), pa.null())
        if all(map(pa.types.is_nested, filled)):
            return next(iter(filled))  # lists and records are set aside, whatever they hold
        schemas = [pa.schema([(name, _canonical_type(kind))]) for kind in filled]
        try:
            return pa.unify_schemas(schemas, promote_options="permissive")[0].type
        except pa.ArrowException:
            uses = " and ".join(f"{kind} in '{part.file.name}'" for kind, part in filled.items())
            raise InputError(
                f"The files in '{self.name}' disagree about '{name}', which is {uses}. "
                "Write them with one schema."
            ) from None


@dataclass(frozen=True)
class _ParquetPart:
    """One Parquet file of a table, with its schema and its number of rows.

    Its batches include columns that are not stored as data: those in its path, such as year=2024,
    and a named pandas RangeIndex.
    """

    file: File
    schema: pa.Schema
    rows: int
    partition: dict[str, str | None]  # the columns that the path gives, and their values
    range_indexes: dict[str, range]  # a named RangeIndex, of which pandas stores only the ends

    @classmethod
    def of(cls, file: File, partition: dict[str, str | None]) -> "_ParquetPart":
        with _opened(file) as content:
            schema, rows = content.schema_arrow, content.metadata.num_rows
        range_indexes = {}
        for index in pandas_metadata(schema).get("index_columns", ()):
            if isinstance(index, dict) and (name := index.get("name")) not in (None, *schema.names):
                steps = range(index["start"], index["stop"], index["step"])
                if len(steps) == rows:  # other writers copy the metadata but change the rows
                    schema = schema.append(pa.field(str(name), pa.int64()))
                    range_indexes = {str(name): steps}
        return cls(file, schema, rows, partition, range_indexes)

    def batches(self, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        present, rows_read = set(self.schema.names) - set(self.range_indexes), 0
        columns = [name for name in names if name in present]
        with _opened(self.file) as content:
            size = batch_rows(len(names))
            for batch in content.iter_batches(size, columns=columns, use_threads=False):
                for key in self.partition.keys() - present:
                    value = pa.scalar(self.partition[key], pa.string())
                    batch = batch.append_column(key, pa.repeat(value, len(batch)))
                for name, steps in self.range_indexes.items():
                    index = pa.array(steps[rows_read : rows_read + len(batch)])
                    batch = batch.append_column(name, index)
                rows_read += len(batch)
                yield batch

    def has_values(self, name: str) -> bool:
        return any(batch[name].null_count < len(batch) for batch in self.batches([name]))


class FeatherReader(TypedReader):
    """A reader of Arrow's IPC format, as a file (Feather) or as a stream."""

    def __init__(self, file: File, *, is_stream: bool) -> None:
        super().__init__(file.name, small=file.size <= SMALL_BYTES)
        self._file, self._is_stream = file, is_stream
        with file.stored() as stored:
            self.set_schema((pa.ipc.open_stream if is_stream else pa.ipc.open_file)(stored).schema)
        self.note("Feather.")

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        with self._file.stored() as stored:
            if self._is_stream:
                batches = pa.ipc.open_stream(stored)
            else:
                content = pa.ipc.open_file(stored)
                batches = map(content.get_batch, range(content.num_record_batches))
            for batch in batches:
                yield self.conformed(batch, names)


def _canonical_type(kind: pa.DataType) -> pa.DataType:
    """The standard Arrow type for values of this type, so that files can be compared.

    Times are in microseconds, since nanoseconds cannot hold a year such as 9999.
    """
    if pa.types.is_dictionary(kind):
        return _canonical_type(kind.value_type)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        zone = getattr(kind, "tz", None)
        return pa.timestamp("us", "UTC" if is_utc(zone) else zone)
    if pa.types.is_duration(kind):
        return pa.duration("us")
    return {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}.get(kind, kind)


def _parquet_members(folder: File) -> list[File]:
    """The files below a folder, which must all be Parquet."""
    if not (members := folder.members()):
        raise InputError(f"The folder '{folder.name}' holds no Parquet files. Name a file.")
    for member in members:
        if not member.name.endswith((".parquet", ".pq")) and member.start(4) != b"PAR1":
            raise InputError(
                f"'{folder.name}' is a folder, and '{member.name}' in it is not Parquet. Name one "
                "file, or a folder that holds only Parquet."
            )
    return members


@contextmanager
def _opened(file: File) -> Iterator[parquet.ParquetFile]:
    with reading(file.name), file.stored() as stored:
        yield parquet.ParquetFile(
            stored,
            # Small buffers, so that a row group larger than memory can be streamed.
            pre_buffer=False,
            buffer_size=1 << 16 if file.filesystem is None else REQUEST_BYTES,
            coerce_int96_timestamp_unit="us",  # as nanoseconds, Spark's 9999-12-31 wraps round
        )
