"""`python -m palacelog.worker PALACE`, which is how `palacelog worker start` runs the worker."""

import sys
from pathlib import Path

from filelock import Timeout

from palacelog.errors import PalaceError
from palacelog.layout import Layout
from palacelog.locks import file_lock

_PATIENCE = 0.5  # Clients take the lock for a moment, to see whether it is held.


def main(root: Path) -> None:
    try:
        held = file_lock(Layout(root), "worker").acquire(timeout=_PATIENCE)
    except Timeout:
        return
    with held:
        from palacelog.worker.server import serve  # Only the one that stays loads the rest.

        try:
            serve(root)
        except PalaceError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
