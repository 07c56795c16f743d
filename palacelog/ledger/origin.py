"""Telling this copy of a palace, and this machine, from every other."""

import os
import sqlite3
import sys

from palacelog.layout import Layout, private_file, write_atomically
from palacelog.text.names import make_id


def machine_id() -> str:
    """Differs between computers, and between the two systems of a dual boot."""
    if sys.platform == "win32":
        return make_id(sys.platform, os.environ.get("COMPUTERNAME"))
    return make_id(sys.platform, os.uname().nodename)


def copy_id(layout: Layout) -> str:
    """Differs between two copies of a palace that exist at once."""
    return make_id(machine_id(), str(layout.root))


def seat_of(layout: Layout) -> str:
    """A value that stays while the palace is left alone, and that no copy can carry along.

    Copying tools keep names, contents and modification times, but not a file's inode or change
    time. A needless new seat costs only a new origin; a shared one would fork a chain.
    """
    marker = private_file(layout.state / "seat").stat()
    return make_id(machine_id(), marker.st_ino, marker.st_ctime_ns, layout.ledger.stat().st_ino)


def reseat(connection: sqlite3.Connection, layout: Layout) -> None:
    """Keep the origin under a new seat, before its events are sent anywhere.

    An older ledger.db that is copied over this one then takes a new origin, and forks nothing.
    """
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        old = seat_of(layout)
        write_atomically(layout.state / "seat", b"")
        connection.execute("UPDATE heads SET seat = ? WHERE seat = ?", (seat_of(layout), old))
