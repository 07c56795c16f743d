"""How a benchmark ends when it cannot give an honest figure."""

import sys
from collections.abc import Callable


class BenchmarkError(Exception):
    """The message is fit to show without a traceback."""


def run(main: Callable[[], None]) -> None:
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
