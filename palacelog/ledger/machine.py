"""Telling this machine from every other, whatever its network calls it."""

import os
import sqlite3
import sys
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

from palacelog.errors import LedgerError
from palacelog.layout import Layout, write_atomically
from palacelog.ledger.database import connect
from palacelog.settings import home
from palacelog.text.names import make_id

# The machines that a ledger names. An embedder's or a pause's id is a machine's.
_NAMED_MACHINES = """
    SELECT coalesce(json_extract(body, '$.machine'), json_extract(body, '$.id')) AS machine
    FROM payloads WHERE number IN (
        SELECT max(number) FROM keys WHERE key GLOB 'embedder:*' OR key GLOB 'pause:*'
        OR key GLOB 'project:*' OR key GLOB 'folder:*' OR key GLOB 'watch:*'
        OR key GLOB 'session:*' GROUP BY key
    ) GROUP BY machine ORDER BY max(number) DESC
"""
# Judged: a hook may be the one that asks, and a reader is hardly ever held up.
_LOCK_TIMEOUT_SECONDS = 0.2


def machine_id(layout: Layout | None) -> str:
    """What this machine is called in a palace, or without one what a new palace would call it.

    That is a hash of the operating system's id, which tells apart computers with one synced home
    and the systems of a dual boot, and of a random value beside the settings, which tells apart
    containers of one image. A palace that knew this machine by its host name goes on using that
    id, since the ids of its roots, folders and watches are made from it.

    The answer is kept in state/, for each system, with the folder's inode. So it outlasts the host
    name and the settings folder, but a copy of the palace believes it only where it was written.
    """
    if layout is None:  # Nothing will be recorded, so nothing is created.
        return _own_ids()[0]
    if not layout.has_ledger():
        _create_own_file()
        return _own_ids()[0]
    record = layout.state / f"machine-{system_id()}"
    kept = _words(record)
    if len(kept) == 3 and kept[2] == str(layout.root.stat().st_ino):
        return kept[0]
    _create_own_file()
    own, *former = _own_ids()
    try:
        id = kept[0] if kept[1:2] == [own] else _id_in_ledger(layout, own, former)
    except (LedgerError, sqlite3.Error):  # Whoever opens the ledger next reports why.
        return former[0]
    if id is None:
        return own
    with suppress(OSError):  # A full or read-only palace is asked again each time.
        write_atomically(record, f"{id} {own} {layout.root.stat().st_ino}".encode())
        if id not in (own, *former) and _own_file().exists():
            with _own_file().open("a", encoding="ascii") as file:
                file.write(f" {id}")
    return id


def seat_of(machine: str, layout: Layout) -> str:
    """What the ledger's `heads` hold for a machine that appends to these very files."""
    marker = (layout.state / "seat").stat()
    return make_id(machine, marker.st_ino, marker.st_ctime_ns, layout.ledger.stat().st_ino)


@cache
def system_id() -> str:
    """From the id that the operating system has for itself. A container may have none."""
    if sys.platform == "win32":
        import winreg

        access = winreg.KEY_READ | winreg.KEY_WOW64_64KEY
        path = r"SOFTWARE\Microsoft\Cryptography"
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, path, access=access) as key:
            found = winreg.QueryValueEx(key, "MachineGuid")[0]
    elif sys.platform == "darwin":
        import ctypes

        uuid, timeout = ctypes.create_string_buffer(16), (ctypes.c_long * 2)(1, 0)
        ctypes.CDLL(None).gethostuuid(uuid, timeout)
        found = uuid.raw.hex()
    else:
        files = ("/etc/machine-id", "/var/lib/dbus/machine-id")
        found = next((words[0] for file in files if (words := _words(Path(file)))), "")
    return make_id("system", sys.platform, found)


def _id_in_ledger(layout: Layout, own: str, former: list[str]) -> str | None:
    """The id by which a ledger knows this machine, else `own`. None while it is empty.

    One that was made from a host name is ours if we have had that name, or if these very files were
    written under it. It is not once another system or another home has claimed it.
    """
    with closing(connect(layout.ledger, _LOCK_TIMEOUT_SECONDS)) as connection:
        heads = connection.execute("SELECT seat FROM heads").fetchall()
        named = [machine for (machine,) in connection.execute(_NAMED_MACHINES) if machine]
    if not heads:
        return None
    claimed = {id for path in layout.state.glob("machine-*") for id in _words(path)[:1]}
    has_seat = (layout.state / "seat").exists()
    seated = [id for id in (*former, *named) if has_seat and (seat_of(id, layout),) in heads]
    ours = [id for id in (own, *former) if id in named or id in seated] + seated
    return next((id for id in ours if id not in claimed), own)


def _own_ids() -> list[str]:
    """This machine's id, and then those that host names have given it."""
    random, *former = _words(_own_file()) or [""]
    return [make_id("machine", system_id(), random), _id_by_host_name(), *former]


def _id_by_host_name() -> str:
    name = os.environ.get("COMPUTERNAME") if sys.platform == "win32" else os.uname().nodename
    return make_id(sys.platform, name)


def _own_file() -> Path:
    return home() / f"machine-{system_id()}"


def _create_own_file() -> None:
    """Of several processes that start together, the first one's value stands."""
    path = _own_file()
    if not path.exists():
        draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
        with suppress(OSError):  # Without a home to write in, the system's id has to do.
            write_atomically(draft, f"{os.urandom(16).hex()} {_id_by_host_name()}".encode())
            try:
                os.link(draft, path)
            finally:
                draft.unlink()


def _words(path: Path) -> list[str]:
    try:
        return path.read_text("ascii", errors="replace").split()
    except OSError:
        return []
