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


def instance_id(layout: Layout) -> str:
    """Identifies these very files, and picks the origin to append under. It is stored as `seat`.

    Copying tools keep names, contents and modification times, but not a file's inode or change
    time, so a copy gets another id. A needless change costs only a new origin, whereas two copies
    with one id would fork a chain.
    """
    marker = private_file(layout.state / "seat").stat()
    return make_id(machine_id(), marker.st_ino, marker.st_ctime_ns, layout.ledger.stat().st_ino)


def renew_instance_id(connection: sqlite3.Connection, layout: Layout) -> None:
    """Keep the origin under a new instance id, before its events are sent anywhere.

    An older ledger.db that is copied over this one then takes a new origin, and forks nothing.
    """
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        old = instance_id(layout)
        write_atomically(layout.state / "seat", b"")
        connection.execute("UPDATE heads SET seat = ? WHERE seat = ?", (instance_id(layout), old))
