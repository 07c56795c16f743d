"""How many made-up secrets the privacy filter finds, and what it removes from ordinary text.

The two sets of secrets were written without sight of the rules. Only the development set's misses
are listed, so that the rules cannot be tuned on the held-out one.

    python benchmarks/privacy_filter.py recall
    python benchmarks/privacy_filter.py files FOLDER
    python benchmarks/privacy_filter.py chats FOLDER
"""

import argparse
import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from _failure import BenchmarkError, run

from palacelog.errors import SourceError
from palacelog.ledger.privacy.filter import PrivacyFilter
from palacelog.ledger.privacy.secrets import find_secrets
from palacelog.sources.chats.model import Conversation
from palacelog.sources.chats.reader import read_chats
from palacelog.sources.files.read import read_text

# So many of a secret's characters in a row count as a telling part. The length of a PIN.
_TELLING = 4
_CONTEXT = 50


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    commands = parser.add_subparsers(dest="command", required=True)
    recall = commands.add_parser("recall", help="count the made-up secrets that are found")
    recall.add_argument("--part", choices=("development", "held-out"))
    for name in ("files", "chats"):
        listing = commands.add_parser(name, help=f"list what is removed from a folder's {name}")
        listing.add_argument("folder", type=Path)
    options = parser.parse_args()
    if options.command == "recall":
        for part in [options.part] if options.part else ["development", "held-out"]:
            _print_recall(part)
    else:
        read = file_texts if options.command == "files" else chat_texts
        _print_removals(read(options.folder))


def _print_recall(part: str) -> None:
    lines = Path(__file__).with_name(f"secrets-{part}.jsonl").read_text("utf-8").splitlines()
    examples = [(row["text"], "".join(row["secret"])) for row in map(json.loads, lines)]
    missed = [text for text, secret in examples if not _is_found(text, secret)]
    print(f"{part}: {len(examples) - len(missed)} of {len(examples)} found")
    if part == "development":
        for text in missed:
            print(f"  missed: {text!r}")


def _is_found(frame: str, secret: str) -> bool:
    cleaned = PrivacyFilter().clean(frame.replace("{}", secret), Counter())
    starts = range(max(1, len(secret) - _TELLING + 1))
    parts = (secret[start : start + _TELLING] for start in starts)
    return all(cleaned.count(part) <= frame.count(part) for part in parts)


def _print_removals(texts: Iterable[tuple[Path, str]]) -> None:
    paths = set()
    size = removals = 0
    seconds = 0.0
    for path, text in texts:
        paths.add(path)
        size += len(text.encode(errors="replace"))
        started = time.process_time()
        spans = find_secrets(text, lambda _: False)
        seconds += time.process_time() - started
        position = 0
        for start, end, kind in sorted(spans):
            if start >= position:
                removals += 1
                before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
                print(f"{path.name}\t{kind}\t{before!r}\t{text[start:end][:80]!r}\t{after!r}")
            position = max(position, end)
    if not paths:
        raise BenchmarkError("The folder holds nothing that can be read.")
    speed = f"{size / 1e6 / seconds:.0f} MB/s" if seconds else "too little to time"
    print(f"{len(paths):,} files, {size / 1e6:.1f} MB, {removals} removals, {speed}")


def file_texts(folder: Path) -> Iterator[tuple[Path, str]]:
    """Yield each file that a mine would read."""
    for path in sorted(folder.rglob("*")):
        with suppress(SourceError):
            yield path, read_text(path)


def chat_texts(folder: Path) -> Iterator[tuple[Path, str]]:
    """Yield each message, and each tool call's whole arguments and result."""
    for path in filter(Path.is_file, sorted(folder.rglob("*"))):
        chats = (chat for chat in read_chats(path) if isinstance(chat, Conversation))
        for message in (message for chat in chats for message in chat.messages):
            yield path, message.text
            for call in message.tools:
                for value in (*call.input.values(), call.output):
                    if isinstance(value, str):
                        yield path, value


if __name__ == "__main__":
    run(main)
