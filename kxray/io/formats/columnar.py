"""Parquet files, folders of them, and Feather."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import parquet

from kxray.core import InputError, listed
from kxray.io.formats.arrow import TypedReader, pandas_metadata
from kxray.io.formats.buckets import REQUEST_BYTES
from kxray.io.formats.files import File, reading
from kxray.io.formats.reader import SMALL_BYTES, batch_rows

_BLANK_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class ParquetReader(TypedReader):
    def __init__(self, file: File) -> None:
        files = _parquet_members(file) if file.is_folder else [file]
        super().__init__(file.name, small=sum(each.size for each in files) <= SMALL_BYTES)
        self._parts = [_Part.of(each, _partition(each) if file.is_folder else {}) for each in files]
        schema = self._unified()
        for key in dict.fromkeys(key for part in self._parts for key in part.keys):
            if key not in schema.names:
                schema = schema.append(pa.field(key, pa.string()))
        self.take_schema(schema)
        self.note(f"A folder of {len(files):,} Parquet files." if file.is_folder else "Parquet.")

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        wanted = self.stored_names(names)
        for part in self._parts:
            for batch in part.batches(wanted):
                yield self.conformed(batch, names)

    def _unified(self) -> pa.Schema:
        if len(self._parts) == 1:
            return self._parts[0].schema
        holders: dict[str, dict[pa.DataType, list[_Part]]] = defaultdict(lambda: defaultdict(list))
        for part in self._parts:
            for field in part.schema:
                holders[field.name][field.type].append(part)
        counts = {name: sum(map(len, by_type.values())) for name, by_type in holders.items()}
        if partial := sorted(name for name in holders if counts[name] < len(self._parts)):
            message = f"Some files lack {listed(partial)}, so their rows are blank there."
            self.warn(message, columns=partial)
        fields = [(name, self._common_type(name, by_type)) for name, by_type in holders.items()]
        return pa.schema(fields, max(self._parts, key=lambda part: part.file.size).schema.metadata)

    def _common_type(self, name: str, by_type: dict[pa.DataType, list["_Part"]]) -> pa.DataType:
        """A writer has to guess the type of a column without values, so that one has no say."""
        if len(by_type) == 1:
            return next(iter(by_type))
        found = {k: next((p for p in parts if p.fills(name)), None) for k, parts in by_type.items()}
        filled = {kind: part for kind, part in found.items() if part}
        if len(filled) < 2:
            return next(iter(filled), pa.null())
        bare = (kind.value_type if pa.types.is_dictionary(kind) else kind for kind in filled)
        schemas = [pa.schema([(name, kind)]) for kind in bare]
        try:
            return pa.unify_schemas(schemas, promote_options="permissive")[0].type
        except pa.ArrowException:
            held = " and ".join(f"{kind} in '{part.file.name}'" for kind, part in filled.items())
            raise InputError(
                f"The files in '{self.name}' disagree about '{name}', which is {held}. Write them "
                "with one schema."
            ) from None


@dataclass(frozen=True)
class _Part:
    """One Parquet file, with the columns that only its path or pandas's notes hold."""

    file: File
    schema: pa.Schema
    keys: dict[str, str | None]
    ranges: dict[str, range]  # an index such as the years 1990 to 2020, stored as its ends

    @classmethod
    def of(cls, file: File, keys: dict[str, str | None]) -> "_Part":
        with _opened(file) as content:
            schema, rows = content.schema_arrow, content.metadata.num_rows
        ranges = {}
        for index in pandas_metadata(schema).get("index_columns", ()):
            if isinstance(index, dict) and (name := index.get("name")) not in (None, *schema.names):
                steps = range(index["start"], index["stop"], index["step"])
                if len(steps) == rows:  # other writers pass the notes on with other rows
                    schema = schema.append(pa.field(str(name), pa.int64()))
                    ranges = {str(name): steps}
        return cls(file, schema, keys, ranges)

    def batches(self, names: Sequence[str]) -> Iterator[pa.RecordBatch]:
        present, done = set(self.schema.names) - set(self.ranges), 0
        columns = [name for name in names if name in present]
        with _opened(self.file) as content:
            for batch in content.iter_batches(
                batch_rows(len(names)), columns=columns, use_threads=False
            ):
                for key in self.keys.keys() - present:
                    value = pa.scalar(self.keys[key], pa.string())
                    batch = batch.append_column(key, pa.repeat(value, len(batch)))
                for name, steps in self.ranges.items():
                    batch = batch.append_column(name, pa.array(steps[done : done + len(batch)]))
                done += len(batch)
                yield batch

    def fills(self, name: str) -> bool:
        """Whether a column has any value."""
        return any(batch[name].null_count < len(batch) for batch in self.batches([name]))


class FeatherReader(TypedReader):
    def __init__(self, file: File, *, is_stream: bool) -> None:
        super().__init__(file.name, small=file.size <= SMALL_BYTES)
        self._file, self._is_stream = file, is_stream
        with file.stored() as stored:
            self.take_schema((pa.ipc.open_stream if is_stream else pa.ipc.open_file)(stored).schema)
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


def _parquet_members(folder: File) -> list[File]:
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


def _partition(part: File) -> dict[str, str | None]:
    """The columns that a path such as year=2024/region=east/0.parquet stands for."""
    pairs = (folder.partition("=") for folder in part.name.split("/")[:-1])
    return {
        unquote(key): None if value == _BLANK_PARTITION else unquote(value)
        for key, equals, value in pairs
        if equals
    }
