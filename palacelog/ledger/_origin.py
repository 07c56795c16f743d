"""Telling this copy of a palace, and this machine, from every other."""

import os
import sys

from palacelog._layout import Layout, private_file
from palacelog._text.names import make_id


def machine_id() -> str:
    """Differs between computers, and between the two systems of a dual boot."""
    if sys.platform == "win32":
        return make_id(sys.platform, os.environ.get("COMPUTERNAME"))
    return make_id(sys.platform, os.uname().nodename)


def seat_of(layout: Layout) -> str:
    """A value that stays while the palace is left alone, and that no copy can carry along.

    Copying tools keep names, contents and modification times, but not a file's inode or change
    time. A needless new seat costs only a new origin; a shared one would fork a chain.
    """
    marker = private_file(layout.state / "seat").stat()
    return make_id(machine_id(), marker.st_ino, marker.st_ctime_ns, layout.ledger.stat().st_ino)
