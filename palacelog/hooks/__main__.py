"""`palacelog-hook HOST [EVENT] [--palace DIR] [--home DIR]`, with the host's JSON on stdin.

It runs after every tool call, so it loads as little as it can. It always exits 0 with output that
its host accepts, because any other exit can block the assistant.
"""

import gc
import os
import sys


def main() -> None:
    gc.disable()
    try:
        _load_msgspec()
        from palacelog.hooks.run import run_in_time

        run_in_time(sys.argv[1:])
    except BaseException as error:  # noqa: BLE001 - even a broken installation must not block.
        print("{}", flush=True)
        print(f"palacelog-hook: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)


def _load_msgspec() -> None:
    """Import msgspec as if typing_extensions were not installed.

    msgspec imports it when it can, and with it `inspect`, `ast` and `dis`. No hook needs them, and
    they add about a sixth to a capture's CPU time. msgspec falls back on `typing`, and later
    imports of typing_extensions work as usual.
    """
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        try:
            import msgspec  # noqa: F401
        finally:
            del sys.modules["typing_extensions"]


if __name__ == "__main__":
    main()
