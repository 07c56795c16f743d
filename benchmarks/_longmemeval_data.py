"""Reading LongMemEval (Wu et al., ICLR 2025): the public JSON, or JSON Lines, plain or as .xz."""

import json
import lzma
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import ijson
from _failure import BenchmarkError


def records(path: Path) -> Iterator[dict]:
    """Each question, with its haystack of sessions."""
    try:
        with (lzma.open if path.suffix == ".xz" else open)(path, "rb") as file:
            if file.peek(1).lstrip().startswith(b"["):
                yield from ijson.items(file, "item")
            else:
                yield from map(json.loads, filter(bytes.strip, file))
    except (OSError, ValueError, lzma.LZMAError, ijson.JSONError) as error:
        raise BenchmarkError(f"{path}: {error}") from error


def sessions(path: Path) -> Iterator[list[dict]]:
    return chain.from_iterable(record["haystack_sessions"] for record in records(path))


def questions(path: Path, count: int) -> list[str]:
    return [record["question"] for record in islice(records(path), count)]
