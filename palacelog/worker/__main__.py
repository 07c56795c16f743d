"""`python -m palacelog.worker PALACE`, which is how `palacelog worker start` runs the worker."""

import sys
from pathlib import Path

from filelock import Timeout

from palacelog.errors import PalaceError
from palacelog.layout import Layout
from palacelog.locks import file_lock
from palacelog.process import collect_garbage_less_often

# Clients take the lock for a moment to see whether it is held, and this outlasts them.
_LOCK_TIMEOUT_SECONDS = 0.5


def main(root: Path) -> None:
    try:
        held = file_lock(Layout(root), "worker").acquire(timeout=_LOCK_TIMEOUT_SECONDS)
    except Timeout:
        return
    with held:
        # Clients start workers until one holds the lock, so it is taken before the slow imports.
        from palacelog.worker.server import serve

        try:
            serve(root)
        except PalaceError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    collect_garbage_less_often()
    main(Path(sys.argv[1]))
