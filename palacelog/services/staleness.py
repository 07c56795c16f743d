"""Telling with each hit which of its files have changed or gone since. No git runs for this."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace
from sqlalchemy import Connection

from palacelog.ledger.events import ConversationMined, ProjectLocated
from palacelog.ledger.machine import machine_id
from palacelog.ledger.store import Ledger
from palacelog.projections.file_changes import OWN_WORK_SECONDS, Subject, subject_of
from palacelog.projections.scope import Scope
from palacelog.results import FileChange, Hit
from palacelog.services.gate_out import wings_of

# Judgements: a page of hits is examined, a larger file is not read again, and a checkout has
# written its files within a minute.
_MAX_HITS = 25
_MAX_FILE_BYTES = 1_000_000
_CHECKOUT_SECONDS = 60


def with_changed_files(
    views: Connection, ledger: Ledger, scope: Scope, hits: Sequence[Hit]
) -> list[Hit]:
    subjects = {hit.id: subject_of(views, scope, hit) for hit in hits[:_MAX_HITS]}
    if not any(subjects.values()):
        return list(hits)
    current, machine = wings_of(views).current, machine_id(ledger.layout)
    roots = defaultdict(list)
    for location in ledger.all_live(ProjectLocated) if scope.known_at is None else ():
        if location.machine == machine:
            roots[current(location.wing)].append(Path(location.path))

    def examined(hit: Hit) -> Hit:
        if (subject := subjects.get(hit.id)) is None:
            return hit
        folders = _folders(ledger, hit, subject, roots[current(hit.wing)])
        changes = (_change(hit, subject, path, folders) for path in subject.paths)
        return replace(hit, changed_files=[change for change in changes if change])

    return list(map(examined, hits))


def _folders(ledger: Ledger, hit: Hit, subject: Subject, roots: Sequence[Path]) -> list[Path]:
    """Where a hit's paths may start. With none, the disk says nothing about them."""
    try:
        # An empty root is a disk that is not mounted.
        present = [root for root in roots if root.is_dir() and any(root.iterdir())]
        if hit.kind == "commit":
            return [top for root in present if (top := _repository_around(root))]
    except OSError:  # A folder that cannot be listed cannot show that a file is gone.
        return []
    if hit.kind == "file":
        return present
    chat = ledger.live(ConversationMined, subject.whole)
    cwd = Path(chat.cwd) if chat and chat.cwd else None
    return [cwd, *present] if cwd and any(map(cwd.is_relative_to, present)) else []


def _repository_around(folder: Path) -> Path | None:
    return next((path for path in (folder, *folder.parents) if (path / ".git").exists()), None)


def _change(hit: Hit, subject: Subject, path: str, folders: Sequence[Path]) -> FileChange | None:
    known = subject.changes.get(path)
    try:
        file = next((folder / path for folder in folders if (folder / path).exists()), None)
        if file is None:
            is_gone = bool(folders) and not (known and known.moved_to)
            return FileChange(path=path, state="gone") if is_gone else known
        if hit.kind != "file" and known:
            return known
        if not _differs(hit, subject, file):
            return None
        written = datetime.fromtimestamp(file.stat().st_mtime, UTC)
    except (OSError, ValueError):  # Of a path that cannot be read, the palace's word stands.
        return known
    return FileChange(path=path, state="changed", time=written.isoformat(timespec="seconds"))


def _differs(hit: Hit, subject: Subject, file: Path) -> bool:
    """A part of a file is looked for in it. Otherwise only the file's time can tell."""
    status = file.stat()
    if not file.is_file() or status.st_mtime <= subject.ended + 1:
        return False
    if hit.kind == "file" and status.st_size <= _MAX_FILE_BYTES:
        return " ".join(hit.text.split()) not in " ".join(file.read_text("utf-8").split())
    # A clone or a checkout gives every file a new time.
    top = _repository_around(file.parent)
    head = top and next(path for path in (top / ".git/HEAD", top / ".git") if path.exists())
    checked_out = head.stat().st_mtime + _CHECKOUT_SECONDS if head else 0
    return status.st_mtime > max(subject.ended + OWN_WORK_SECONDS, checked_out)
