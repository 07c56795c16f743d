"""The cache of what projectors work out from text, so that a replay analyses nothing twice.

A result is kept under a hash of the function's arguments and of all the source code that the
function can reach. So it is never stale, and no version has to be raised for its sake. The cache
only saves time: when it is missing, busy or damaged, the function runs.
"""

import hashlib
import re
import sqlite3
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec, TypeVar, get_type_hints

import msgspec
from sqlalchemy import Column, Integer, LargeBinary, MetaData, Table, bindparam, select
from sqlalchemy.schema import CreateTable

from palacelog.errors import PalaceError
from palacelog.layout import Layout
from palacelog.ledger.store import Ledger
from palacelog.locks import file_lock
from palacelog.projections.database import Damaged, DerivedFile

_P = ParamSpec("_P")
_R = TypeVar("_R")

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(r"\n *(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*|.*))")
_KEY_BYTES = 16
# Another writer holds the file for milliseconds. Waiting longer would cost more than it saves.
_BUSY_SECONDS = 0.5

_results = Table(
    "results",
    MetaData(),
    Column("code", LargeBinary, nullable=False),
    Column("key", LargeBinary, nullable=False, unique=True),
    Column("checksum", Integer, nullable=False),
    Column("value", LargeBinary, nullable=False),
)
# A replay looks up thousands of keys one by one, and SQLAlchemy would take longer than SQLite.
_LOOK_UP = str(
    select(_results.c.checksum, _results.c.value).where(_results.c.key == bindparam("key"))
)
_encode = msgspec.msgpack.Encoder().encode
_codes: set[bytes] = set()
"""The hash of each cached function's code. What is kept under any other is of no more use."""


class _Open(NamedTuple):
    """The cache during one batch."""

    connection: sqlite3.Connection | None
    new: dict[bytes, tuple[bytes, bytes]]
    """For each key that was missing, the code and the value."""

    def get(self, key: bytes) -> bytes | None:
        if key in self.new:
            return self.new[key][1]
        try:
            row = self.connection and self.connection.execute(_LOOK_UP, {"key": key}).fetchone()
        except sqlite3.Error:  # `_store` meets the damage too, and starts a new file.
            return None
        is_whole = row and isinstance(row[1], bytes) and row[0] == _checksum(key, row[1])
        return row[1] if row and is_whole else None


_open: ContextVar[_Open | None] = ContextVar("analyses", default=None)


def cached(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Keep a pure function's results, when it is called within `caching`.

    Its arguments have to be values that msgspec encodes, and its result is decoded by its return
    annotation. A look-up costs about as much as analysing a short sentence.
    """
    module = Path(sys.modules[function.__module__].__file__ or "")
    code = _hashed(function.__qualname__.encode() + code_hash(module))
    _codes.add(code)

    @cache
    def decoder() -> msgspec.msgpack.Decoder[_R]:
        return msgspec.msgpack.Decoder(get_type_hints(function)["return"])

    @wraps(function)
    def look_up(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        if (results := _open.get()) is None:
            return function(*args, **kwargs)
        key = _hashed(_encode((code, args, kwargs)))
        if (value := results.get(key)) is not None:
            with suppress(msgspec.DecodeError):
                # An int that is annotated as a float would come back as another value.
                if _encode(result := decoder().decode(value)) == value:
                    return result
        result = function(*args, **kwargs)
        results.new[key] = code, _encode(result)
        return result

    return look_up


@contextmanager
def caching(ledger: Ledger, purge: int, *, is_first_batch: bool) -> Iterator[None]:
    """Let `cached` functions use a palace's cache. `purge` is the last that the views know of."""
    file = _file(ledger.layout)
    with _connected(file) as connection:
        results = _Open(connection, {})
        token = _open.set(results)
        try:
            yield
        finally:
            _open.reset(token)
        if not (results.new or (connection and is_first_batch)):
            return
        # If the disk is full, writing the views says so.
        with suppress(PalaceError, OSError):
            if connection:
                with suppress(Damaged):
                    _store(file, results, ledger, purge, prunes=is_first_batch)
                    return
            with file_lock(ledger.layout, "analyses"):
                _store_in_new_file(file, results, ledger, purge)


def erase(layout: Layout) -> None:
    """Leave nothing of any text. A result does not say which events it came from, so all go."""
    file = _file(layout)
    with file_lock(layout, "analyses"):
        try:
            with file.writing() as connection:
                connection.exec_driver_sql("PRAGMA secure_delete = OFF")  # The file is cut next.
                connection.execute(_results.delete())
            file.scrub()
        except Damaged:
            file.delete()


def _file(layout: Layout) -> DerivedFile:
    return DerivedFile(layout.derived / "analyses.db")


@contextmanager
def _connected(file: DerivedFile) -> Iterator[sqlite3.Connection | None]:
    """A connection outside any transaction, so that it holds up no purge."""
    try:
        connection = file.connect()
    except sqlite3.Error:
        yield None
        return
    try:
        yield connection
    finally:
        connection.close()


def _store_in_new_file(file: DerivedFile, results: _Open, ledger: Ledger, purge: int) -> None:
    with suppress(Damaged):  # Another process may have been creating it.
        _store(file, results, ledger, purge, prunes=False)
        return
    file.create()
    with file.writing() as connection:
        connection.execute(CreateTable(_results))
    _store(file, results, ledger, purge, prunes=False)


def _store(file: DerivedFile, results: _Open, ledger: Ledger, purge: int, *, prunes: bool) -> None:
    """Write what is new, unless a purge has come since `purge`, which may have erased its events.

    A purge that comes after this check has to wait for the transaction, and then erases it too.
    """
    rows = [
        {"code": code, "key": key, "checksum": _checksum(key, value), "value": value}
        for key, (code, value) in results.new.items()
    ]
    with file.writing(_BUSY_SECONDS) as connection:
        if ledger.last_purge() == purge:
            if prunes:
                connection.execute(_results.delete().where(_results.c.code.not_in(_codes)))
            if rows:
                connection.execute(_results.insert().prefix_with("OR REPLACE"), rows)


def _hashed(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:_KEY_BYTES]


def _checksum(key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key))


def code_hash(module: Path) -> bytes:
    """A hash of a module, all of ours that it imports, and what those rest on.

    It is taken at import, since an upgrade may replace the files under a running process.
    """
    found, waiting = {module}, [module]
    while waiting:
        imported = _source(waiting.pop()).modules - found
        found |= imported
        waiting += imported
    libraries = sorted({name for path in found for name in _source(path).libraries})
    hashes = sorted(_source(path).hash for path in found)
    return _hashed(_encode([hashes, _surroundings(), *map(_installation, libraries)]))


class _Source(NamedTuple):
    hash: bytes
    modules: set[Path]
    libraries: set[str]


@cache
def _source(module: Path) -> _Source:
    text = module.read_text("utf-8")
    modules: set[Path] = set()
    libraries: set[str] = set()
    for plain, parent, names in _IMPORT.findall("\n" + text):
        top, *parts = (plain or parent).split(".")
        path = _PACKAGE.joinpath(*parts)
        if top != _PACKAGE.name:
            libraries.add(top)
        elif path.is_dir():
            files = (path / f"{name}.py" for name in ["__init__", *re.findall(r"\w+", names)])
            modules.update(filter(Path.is_file, files))
        elif path.with_suffix(".py").is_file():
            modules.add(path.with_suffix(".py"))
    return _Source(_hashed(text.encode()), modules, libraries - sys.stdlib_module_names)


@cache
def _surroundings() -> list[Any]:
    """Python has the Unicode tables, SQLite the stemmer, and the cue files the phrases."""
    cues = sorted(_PACKAGE.glob("text/cue_files/*.toml"))
    return [sys.version, sqlite3.sqlite_version, *(_hashed(path.read_bytes()) for path in cues)]


@cache
def _installation(library: str) -> int:
    """When a library was installed. Asking for its version would take longer than all the rest."""
    spec = find_spec(library)
    return Path(spec.origin).stat().st_ctime_ns if spec and spec.has_location and spec.origin else 0
