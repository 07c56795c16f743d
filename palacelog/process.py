"""Settings of the interpreter, for the processes that are palacelog's own and never a caller's."""

import atexit
import gc

# Judged on the replay of two coding histories, whose batches hold far more objects than Python's
# usual threshold and next to no cycles.
_OBJECTS_PER_COLLECTION = 50_000


def collect_garbage_less_often() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # The last collection would only take the libraries apart, which is a tenth of a short command.
    atexit.register(gc.freeze)
