"""Writes files atomically, and refuses to overwrite an input."""

import os
import shutil
import stat
import sys
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from glob import iglob
from pathlib import Path
from tempfile import TemporaryDirectory

from kxray.core.addresses import split_table
from kxray.core.errors import InputError
from kxray.core.stopping import cleanups, with_cleanup

PathLike = str | os.PathLike[str]

_OPEN_DESCRIPTORS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
_DATABASE_LOGS = ("-wal", "-shm", "-journal", ".wal")  # SQLite and DuckDB add these to a name


def check_writable(path: PathLike, inputs: Iterable[object] = ()) -> None:
    """Refuse a path that cannot be written or is one of `inputs`. Call it before long work.

    An input may be a file, a folder, a glob, DATABASE#TABLE or "-". Any other, such as a DataFrame,
    is skipped.
    """
    target = Path(path).expanduser()
    with writing(path):
        if not os.fspath(path):
            raise InputError("The name of the file to write is empty. Name one.")
        if target.is_dir() or os.fspath(path).endswith(os.sep):
            raise InputError(f"'{path}' is a folder. Name a file to write.")
        is_device = target.exists() and not target.is_file()
        if not is_device and any(_is_part_of(target, source) for source in inputs):
            raise InputError(
                f"'{path}' is an input or another output of this run, and would be overwritten. "
                "Name another file."
            )
        if is_stream(path):
            return
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"'{path}' is read-only. Name another file.")
        with _temporary_beside(target.resolve()) as temporary:
            temporary.touch()


def check_all_writable(paths: Iterable[PathLike], inputs: Iterable[PathLike]) -> None:
    """Refuse any path that cannot be written, is or lies in an input, or is given twice."""
    paths_by_identity: dict[object, PathLike] = {
        _identity(file): file for source in inputs for file in _files_of(source)
    }
    for path in paths:
        target = Path(path).expanduser().absolute()
        identities = map(_identity, (target, *Path(os.path.realpath(target)).parents))
        check_writable(
            path,
            [
                paths_by_identity[identity]
                for identity in identities
                if identity in paths_by_identity
            ],
        )
        paths_by_identity[_identity(target)] = path


def write_file(path: PathLike, content: str | bytes, inputs: Iterable[object] = ()) -> None:
    """Write bytes, or text as UTF-8, atomically: an interruption leaves the old file intact."""
    check_writable(path, inputs)
    data = content.encode(errors="replace") if isinstance(content, str) else content
    target = Path(path).expanduser()
    with writing(path):
        if is_stream(path):
            with target.open("ab") as stream:
                stream.write(data)
        else:
            _replace(target.resolve(), data)


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """A context that turns an OSError into an InputError. A closed pipe's error passes through."""
    try:
        yield
    except BrokenPipeError:
        raise
    except FileNotFoundError:
        raise InputError(f"Cannot write '{path}': its folder does not exist. Make it.") from None
    except OSError as error:
        raise InputError(f"Cannot write '{path}': {error.strerror or error}.") from None


def _replace(target: Path, data: bytes) -> None:
    with _temporary_beside(target) as temporary:
        with temporary.open("xb") as file:
            if target.exists():
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)


@contextmanager
def _temporary_beside(target: Path) -> Iterator[Path]:
    temporary = target.with_name(f".kxray-{os.urandom(6).hex()}.part")
    with with_cleanup(temporary.unlink):
        yield temporary


def scratch_folder() -> TemporaryDirectory[str]:
    """A private folder, which is deleted once the object is unused or a signal ends the process."""
    folder = TemporaryDirectory(prefix="kxray-")
    cleanups.add(remove := partial(shutil.rmtree, folder.name))
    weakref.finalize(folder, cleanups.discard, remove)
    return folder


def is_stream(path: PathLike) -> bool:
    """Whether a path is a device, pipe or open descriptor, which must be written in place."""
    target = Path(path).expanduser()
    return str(target).startswith(_OPEN_DESCRIPTORS) or (target.exists() and not target.is_file())


def _identity(path: Path) -> object:
    """A key that is the same for every name of one file: its device and inode, if it exists."""
    with suppress(OSError, ValueError):
        status = path.expanduser().stat()
        return status.st_dev, status.st_ino
    return os.path.realpath(path.expanduser())


def _files_of(source: PathLike) -> list[Path]:
    """The path of an input, followed by the paths that a database's journal files would have."""
    named = Path(os.path.expanduser(split_table(os.fspath(source))[0]))  # noqa: PTH111
    real = os.path.realpath(named)
    return [named, *(Path(real + ending) for ending in _DATABASE_LOGS)]


def _is_part_of(target: Path, source: object) -> bool:
    """Whether writing `target` would overwrite `source`, its journal or a file in its folder."""
    if not isinstance(source, str | os.PathLike):
        return False
    with suppress(OSError, ValueError):
        if source == "-":
            return os.path.samestat(target.stat(), os.fstat(sys.stdin.fileno()))
        named, *logs = _files_of(source)
        if target.resolve() in logs:
            return True
        if not target.exists():
            return named.resolve() == target.resolve()
        matches = [named] if named.exists() else map(Path, iglob(str(named), recursive=True))  # noqa: PTH207
        return any(
            target.samefile(match) or match.resolve() in target.resolve().parents
            for match in matches
        )
    return False
