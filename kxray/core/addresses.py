"""The parts of a PostgreSQL address, and the spelling DATABASE#TABLE for a table of a database."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

_POSTGRES_SCHEME = re.compile(r"(?i)postgres(ql)?(\+\w+)?://")  # SQLAlchemy adds +DRIVER
_HOST = r"(\[[^]@]*\]|[^@/?#:,\[]*)(:\d*)?"
_OPTION = r"((user|\w*password)=[^&]*|\w+=[^&@#]*)"
# This is stricter than the server's client library. If a password has an @ or a / that is not
# percent-encoded, that library takes a part of it for the host, and quotes it in its errors.
_POSTGRES_PARTS = (
    rf"(?P<login>(?![^@]*[?&](user|password)=)[^@/]*@)?(?P<hosts>{_HOST}(,{_HOST})*)"
    r"(/(?P<database>[^@?#]*))?(#(?P<table>[^@?]*))?"
    rf"(\?(?P<options>({_OPTION}(&{_OPTION})*)?)(#(?P<last_table>[^@?]*))?)?"
)


@dataclass(frozen=True)
class PostgresAddress:
    """The parts of an address, percent-encoded as they were written, except for the `table`."""

    login: str = field(repr=False)  # USER:PASSWORD@, or empty
    place: str  # HOST:PORT/DATABASE
    options: str = field(repr=False)
    table: str | None

    @classmethod
    def of(cls, address: str) -> "PostgresAddress | None":
        """The parts of a PostgreSQL address, or None if it is malformed."""
        if not (parts := re.fullmatch(_POSTGRES_PARTS, address.partition("://")[2])):
            return None
        table = parts["table"] or parts["last_table"]
        place = f"{parts['hosts']}/{parts['database'] or ''}"
        return cls(parts["login"] or "", place, parts["options"] or "", table and unquote(table))

    def written(self, table: str | None = None) -> str:
        """The full address as text, password included, naming `table` in place of its own."""
        named = "#" + re.sub("[%@?]", lambda sign: f"%{ord(sign[0]):X}", table) if table else ""
        return f"postgresql://{self.login}{self.place}{named}{self.options and '?'}{self.options}"

    @property
    def shown(self) -> str:
        """The address without its user, password and options."""
        return f"postgresql://{self.place}" + (f"#{self.table}" if self.table else "")


def is_postgres(source: str) -> bool:
    return bool(_POSTGRES_SCHEME.match(source))


def split_table(source: str) -> tuple[str, str | None]:
    """The database and the table in DATABASE#TABLE, or else the source itself and None.

    A file whose own name has a # is not split.
    """
    if is_postgres(source) and (address := PostgresAddress.of(source)):
        return address.written(), address.table or None
    if "#" in source and not exists(source):
        for sign in re.finditer("#", source):
            if os.path.isfile(os.path.expanduser(file := source[: sign.start()])):  # noqa: PTH111, PTH113
                return file, source[sign.end() :]
    return source, None


def with_table(source: str, table: str) -> str:
    """The text DATABASE#TABLE that names another table of the source's database."""
    if is_postgres(source) and (address := PostgresAddress.of(source)):
        return address.written(table)
    return f"{split_table(source)[0]}#{table}"


def exists(path: str) -> bool:
    """Whether there is a file or folder of this name. Any text may be given."""
    return os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111 (Path's own can raise)
