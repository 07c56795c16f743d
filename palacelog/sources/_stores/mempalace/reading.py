"""Finding the parts of a MemPalace palace, and reading each in turn."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

from palacelog._errors import SourceError
from palacelog.sources._stores.database import copy_of
from palacelog.sources._stores.locating import database_at
from palacelog.sources._stores.mempalace.backends import FILE_NAMES, Collection, backend_of
from palacelog.sources._stores.mempalace.drawers import drawers_of
from palacelog.sources._stores.mempalace.side_files import (
    collection_name,
    read_identity,
    read_tunnels,
)
from palacelog.sources._stores.mempalace.triples import read_triples
from palacelog.sources._stores.model import Item, Skipped, Store, Unreadable

_DRAWERS = "mempalace_drawers"
_DERIVED = ("_closets", "_compressed")
"""How the names end of the collections that MemPalace makes from its drawers."""

_Reader = Callable[[Path], Iterator[Item]]


@contextmanager
def open_mempalace(path: Path, *, outside: Path) -> Iterator[Store]:
    file = database_at(path, FILE_NAMES, "palace")
    near, home = [file.parent, file.parent.parent], [Path.home() / ".mempalace"]

    def found(name: str, *choices: Sequence[Path]) -> list[Path]:
        """The files of that name in the first of the choices that has any."""
        files = ([one / name for one in folders if (one / name).is_file()] for folders in choices)
        return next(filter(None, files), [])

    parts: list[tuple[Path, _Reader]] = [
        *(
            (graph, partial(read_triples, outside=outside))
            for graph in found("knowledge_graph.sqlite3", near, home)
        ),
        *((tunnels, read_tunnels) for tunnels in found("tunnels.json", near)),
        *((identity, read_identity) for identity in found("identity.txt", near, home)[:1]),
    ]
    with copy_of(file, outside=outside) as connection:
        backend = backend_of(connection)
        collections = backend.collections()
        noted: list[Item] = []
        names = []
        # The settings matter only when there is a choice.
        if sum(not one.name.endswith(_DERIVED) for one in collections) > 1:
            for settings in found("config.json", near, home):
                try:
                    names.append(collection_name(settings))
                except SourceError as error:
                    noted.append(Unreadable(settings, str(error)))
        drawers = _drawers_among(collections, names)
        noted += [
            Skipped(f"in the collection {one.name}", one.rows)
            for one in collections
            if one != drawers and one.rows
        ]
        items = chain(noted, drawers_of(backend.rows(drawers)), *(_read(*part) for part in parts))
        yield Store([file, *(part for part, _ in parts)], drawers.rows, items)


def _drawers_among(collections: Sequence[Collection], configured: list[str | None]) -> Collection:
    """The collection that the settings name, else the usual one, else the fullest."""
    candidates = [
        one
        for one in collections
        if one.name in (*configured, _DRAWERS) or (one.filed and not one.name.endswith(_DERIVED))
    ]
    if not candidates:
        raise SourceError("it is not a MemPalace palace: no collection holds drawers")
    return max(
        candidates,
        key=lambda one: (one.rows > 0, one.name in configured, one.name == _DRAWERS, one.filed),
    )


def _read(path: Path, reader: _Reader) -> Iterator[Item]:
    try:
        yield from reader(path)
    except SourceError as error:
        yield Unreadable(path, str(error))
