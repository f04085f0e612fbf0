"""Parquet files, folders of them, and Feather."""

from collections.abc import Iterator, Sequence
from urllib.parse import unquote

import pyarrow as pa
from pyarrow import parquet

from kxray.core import InputError, listed
from kxray.io.formats.arrow import TypedReader
from kxray.io.formats.buckets import REQUEST_BYTES
from kxray.io.formats.files import File, reading
from kxray.io.formats.reader import SMALL_BYTES, batch_rows

_BLANK_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class ParquetReader(TypedReader):
    def __init__(self, file: File) -> None:
        self._parts = _parquet_members(file) if file.is_folder else [file]
        super().__init__(file.name, small=sum(part.size for part in self._parts) <= SMALL_BYTES)
        self._keys = [_partition(part) if file.is_folder else {} for part in self._parts]
        schema = self._unified([_schema(part) for part in self._parts])
        for key in dict.fromkeys(key for keys in self._keys for key in keys):
            if key not in schema.names:
                schema = schema.append(pa.field(key, pa.string()))
        self.take_schema(schema)
        self.note(
            f"A folder of {len(self._parts):,} Parquet files." if file.is_folder else "Parquet."
        )

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        wanted = self.stored_names(names)
        for part, keys in zip(self._parts, self._keys, strict=True):
            with part.stored() as stored:
                # Small buffers, so that a row group larger than memory can be streamed.
                size = 1 << 16 if part.filesystem is None else REQUEST_BYTES
                content = parquet.ParquetFile(stored, pre_buffer=False, buffer_size=size)
                present = set(content.schema_arrow.names)
                columns = [name for name in wanted if name in present]
                for batch in content.iter_batches(
                    batch_rows(len(names)), columns=columns, use_threads=False
                ):
                    for key in keys.keys() - present:
                        value = pa.scalar(keys[key], pa.string())
                        batch = batch.append_column(key, pa.repeat(value, len(batch)))
                    yield self.conformed(batch, names)

    def _unified(self, schemas: list[pa.Schema]) -> pa.Schema:
        if len(schemas) == 1:
            return schemas[0]
        try:
            schema = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(
                f"The files in '{self.name}' disagree about a column ({error}). Write them with "
                "one schema."
            ) from None
        if partial := sorted(
            set(schema.names) - set.intersection(*(set(s.names) for s in schemas))
        ):
            message = f"Some files lack {listed(partial)}, so their rows are blank there."
            self.warn(message, columns=partial)
        return schema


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


def _schema(part: File) -> pa.Schema:
    with reading(part.name), part.stored() as stored:
        return parquet.read_schema(stored)


def _partition(part: File) -> dict[str, str | None]:
    """The columns that a path such as year=2024/region=east/0.parquet stands for."""
    pairs = (folder.partition("=") for folder in part.name.split("/")[:-1])
    return {
        unquote(key): None if value == _BLANK_PARTITION else unquote(value)
        for key, equals, value in pairs
        if equals
    }
