"""Reads the files of --references, and converts their paths to and from a baseline's form.

A baseline may come from someone else. So it can name only a regular file, by a path relative to its
own folder, or a table of the database that is checked. No message quotes their content.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from kxray.core import InputError, Options
from kxray.core.addresses import is_postgres, split_table
from kxray.core.files import is_stream
from kxray.core.safe_text import without_secrets
from kxray.io.databases.reader import DatabaseReader
from kxray.io.formats.files import reading
from kxray.io.formats.opening import open_source
from kxray.io.formats.reader import Reader
from kxray.io.joining import comparable_text
from kxray.io.names import find_column
from kxray.io.table_format import TableFormat
from kxray.monitor.record import StoredReference, is_relative_path
from kxray.monitor.storage import baseline_text


@dataclass(frozen=True)
class ForeignKey:
    """A `column` whose values must occur in the `file_column` of a `file`."""

    column: str
    file: str
    file_column: str
    is_stored: bool = False  # whether a baseline named the file, and not the user

    @classmethod
    def restored(cls, stored: StoredReference, baseline: str) -> "ForeignKey":
        """The foreign key that a baseline stores, with its path resolved.

        For a table in the database that is being checked, `file` is just "#TABLE".
        """
        file = stored.file and _beside(baseline, stored.file)
        file += f"#{stored.table}" if stored.table else ""
        return cls(stored.column, file, stored.file_column, True)

    def stored_in(self, baseline: str, main: Reader) -> StoredReference:
        """The reference as a baseline stores it, with its path relative to the baseline's folder.

        For a table in the same PostgreSQL database as the `main` one, only the name is stored.
        """
        source, table = split_table(self.file)
        stored = partial(
            StoredReference, column=self.column, table=table, file_column=self.file_column
        )
        main_database = main.database.name if isinstance(main, DatabaseReader) else None
        if table and is_postgres(source) and without_secrets(source) == main_database:
            return stored(file="")
        if "://" not in source and source != "-" and (path := _absolute(source)).is_file():
            with suppress(ValueError):  # on Windows, no path leads to another drive
                file = Path(os.path.relpath(path, _absolute(baseline).parent)).as_posix()
                if is_relative_path(file):
                    return stored(file=file)
        raise InputError(
            "A baseline stores --references only to a file on its own disk or a table of its own "
            f"database, and '{without_secrets(self.file)}' is neither. Check the path, or give it "
            "to each `check`."
        )

    def allowed_values(self, main: Reader) -> pa.Array:
        """The distinct values of the file's column, as text that does not depend on its format."""
        # The layout options describe the main file; this one's layout is inferred.
        if not self.is_stored:
            return self._values(open_source(self.file, Options(), TableFormat()))
        step = "Keep that file in the same place beside the baseline"
        with suppress(InputError):  # its message could quote the file
            if self.file.startswith("#"):
                step = "It must be a table of the database that is checked"
                if isinstance(main, DatabaseReader):
                    options = Options(table=self.file[1:])
                    return self._values(DatabaseReader(main.database, options, TableFormat()))
            elif os.path.isfile(split_table(self.file)[0]):  # noqa: PTH113 (Path's own can raise)
                return self._values(open_source(self.file, Options(), TableFormat()))
        raise InputError(
            f"The baseline's --references needs the column '{self.file_column}' of '{self.file}', "
            f"which cannot be read. {step}; `kxray inspect` shows what is wrong with it."
        )

    def _values(self, reader: Reader) -> pa.Array:
        name = find_column(self.file_column, reader.names, f"--references in '{reader.name}'")
        with reading(reader.name):
            texts = (comparable_text(batch[name]) for batch in reader.batches([name]))
            values = pa.chunked_array([pc.unique(text) for text in texts], pa.string())
        if values.null_count == len(values):
            raise InputError(f"--references: '{reader.name}' has no values in '{name}'.")
        return pc.unique(values).drop_null()


def files_named_in(baseline: str) -> list[str]:
    """The paths of the files that the baseline's stored --references point to.

    They are listed so that no output overwrites them. If the baseline file cannot be read, the list
    is empty, and the error is left for the command itself to raise.
    """
    with suppress(InputError, OSError, ValueError, LookupError, TypeError, RecursionError):
        if not is_stream(baseline):  # which could be read only once
            stored = json.loads(baseline_text(baseline))["rules"]["references"]
            files = (reference["file"] for reference in stored)
            return [_beside(baseline, file) for file in files if file and is_relative_path(file)]
    return []


def _beside(baseline: str, file: str) -> str:
    return os.path.normpath(_absolute(baseline).parent / file)


def _absolute(path: str) -> Path:
    """The absolute path, with symbolic links unresolved, as one may later point to a newer file."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111
