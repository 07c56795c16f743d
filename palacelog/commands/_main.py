"""The entry point, and the one place where an error becomes a line and an exit code."""

import os
import sys
from collections.abc import Sequence

from palacelog._errors import PalaceError, UsageError
from palacelog.commands._output import notice, prepare_streams
from palacelog.palace._palace import Palace


def main() -> None:
    prepare_streams()
    try:
        _run(sys.argv[1:])
    except PalaceError as error:
        notice(f"palacelog: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the last flush.
        sys.exit(1)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        notice(f"palacelog: {cause}")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(0)


def _run(arguments: Sequence[str]) -> None:
    """Typer's parser loads pydantic, which is slower than a warm search. A plain one skips it."""
    match arguments:
        case ["search", *words] if _are_plain(words):
            _search(words, None)
        case ["--palace", folder, "search", *words] if _are_plain(words):
            _search(words, folder)
        case _:
            from palacelog.commands._app import build_app

            build_app(arguments)(prog_name="palacelog")


def _are_plain(words: Sequence[str]) -> bool:
    return bool(words) and not any(word.startswith("-") for word in words)


def _search(words: Sequence[str], folder: str | None) -> None:
    from palacelog.commands._hits import DEFAULT_LIMIT, show_hits  # Other commands do without it.

    with Palace(folder, worker=True, notify=notice) as palace:
        show_hits(palace.search(" ".join(words), DEFAULT_LIMIT))
