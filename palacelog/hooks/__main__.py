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
        from palacelog.hooks.imports import deferred

        with deferred():
            from palacelog.hooks.run import run_in_time

        run_in_time(sys.argv[1:])
    except BaseException as error:  # noqa: BLE001 - even a broken installation must not block.
        print("{}", flush=True)
        print(f"palacelog-hook: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
