"""Telling this copy of a palace from every other."""

import sqlite3

from palacelog.layout import Layout, private_file, write_atomically
from palacelog.ledger.machine import machine_id, seat_of
from palacelog.text.names import make_id


def copy_id(layout: Layout) -> str:
    """Differs between two copies of a palace that exist at once."""
    return make_id(machine_id(layout), str(layout.root))


def instance_id(layout: Layout) -> str:
    """Identifies these very files, and picks the origin to append under. It is stored as `seat`.

    Copying tools keep names, contents and modification times, but not a file's inode or change
    time, so a copy gets another id. A needless change costs only a new origin, whereas two copies
    with one id would fork a chain.
    """
    private_file(layout.state / "seat")
    return seat_of(machine_id(layout), layout)


def renew_instance_id(connection: sqlite3.Connection, layout: Layout) -> None:
    """Keep the origin under a new instance id, before its events are sent anywhere.

    An older ledger.db that is copied over this one then takes a new origin, and forks nothing.
    """
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        old = instance_id(layout)
        write_atomically(layout.state / "seat", b"")
        connection.execute("UPDATE heads SET seat = ? WHERE seat = ?", (instance_id(layout), old))
