"""Reads the latest version of a Delta table, whose log says which files and rows count."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from kxray.core import InputError
from kxray.core.installation import optional_library
from kxray.io.databases.database import quoted
from kxray.io.formats.arrow import TypedReader
from kxray.io.formats.files import File
from kxray.io.formats.reader import SMALL_BYTES, batch_rows


class DeltaReader(TypedReader):
    """A reader of the version that was the latest when it was opened."""

    def __init__(self, folder: File) -> None:
        super().__init__(folder.name, small=False)
        self._library = optional_library("deltalake", "delta", "A Delta table")
        with self._errors():
            self._table = self._library.DeltaTable(Path(folder.path).as_uri())
            sizes = pa.table(self._table.get_add_actions())["size_bytes"]
            self.small = sum(sizes.to_pylist()) <= SMALL_BYTES
            self.set_schema(pa.schema(self._table.schema().to_arrow()))
        self.note(f"Version {self._table.version()} of a Delta table.")

    def batches(self, names: Sequence[str]) -> Iterator[pa.Table]:
        settings = {
            "datafusion.execution.target_partitions": "1",  # keeps the order of rows the same
            "datafusion.execution.batch_size": str(min(batch_rows(len(names)), 100_000)),
        }
        columns = ", ".join(map(quoted, self.stored_names(names)))
        with self._errors():
            engine = self._library.QueryBuilder(settings).register("source", self._table)
            rows = engine.execute(f"SELECT {columns} FROM source")
            for batch in pa.RecordBatchReader.from_stream(rows):
                yield self.conformed(batch, names)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (self._library.exceptions.DeltaError, OSError, pa.ArrowException) as error:
            cause = str(error).partition("\n")[0].rstrip(".")
            raise InputError(
                f"Cannot read the Delta table '{self.name}': {cause}. Check that the whole folder "
                "was copied."
            ) from None
