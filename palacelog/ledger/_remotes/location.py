"""Telling a folder from a database, and naming either without its password."""

import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from palacelog._errors import RemoteError, UsageError
from palacelog.ledger._remotes.folder import Folder
from palacelog.ledger._remotes.protocol import Remote

_SCHEME = re.compile(r"([a-z][\w+.-]+)://", re.IGNORECASE)
_POSTGRESQL = ("postgres", "postgresql", "postgresql+psycopg")
_SECRET_KEYS = ("password", "sslpassword")


class Location(NamedTuple):
    name: str
    """An absolute path or a URL. It may be stored and shown."""
    secrets: dict[str, str]

    @classmethod
    def of(cls, given: str | os.PathLike[str]) -> "Location":
        if not (text := os.fspath(given).strip()) or "\0" in text:
            raise UsageError("name a folder, or a URL such as postgresql://host/database")
        scheme = found[1].lower() if (found := _SCHEME.match(text)) else None
        if scheme in _POSTGRESQL:
            return cls._of_database(text.partition("://")[2])
        if scheme == "file":
            text = url2pathname(urlsplit(text).path)
        elif scheme or re.search(r"(?i)\b(?:password|dbname)=|^postgres\w*:", text):
            raise UsageError("a remote is a folder, or a URL such as postgresql://host/database")
        return cls(os.path.realpath(Path(text).expanduser()), {})

    @classmethod
    def _of_database(cls, rest: str) -> "Location":
        from sqlalchemy import URL, make_url
        from sqlalchemy.exc import ArgumentError

        try:
            url = make_url(f"postgresql://{rest}")
        except (ArgumentError, ValueError):
            url = None
        if url is None or "@" in f"{url.host}{url.database}":
            raise UsageError(
                "the database's URL cannot be read; write a password's @ as %40, or use PGPASSWORD"
            )
        secrets = {key: str(url.query[key]) for key in _SECRET_KEYS if key in url.query}
        query = url.difference_update_query(_SECRET_KEYS).query
        bare = URL.create("postgresql", url.username, None, url.host, url.port, url.database, query)
        return cls(str(bare), secrets | ({"password": url.password} if url.password else {}))

    @property
    def is_folder(self) -> bool:
        return not self.name.startswith("postgresql://")

    def open(self, writer: str) -> Remote:
        """`writer` tells this copy of the palace from every other."""
        if self.is_folder:
            return Folder(Path(self.name), writer)
        from palacelog.ledger._remotes.hub import Hub  # Loads SQLAlchemy and psycopg.

        try:
            return Hub(self.name, self.secrets)
        except ImportError:
            raise RemoteError(
                "a PostgreSQL remote needs psycopg; install palacelog with its `postgresql` extra"
            ) from None
