"""Appending what another tool's store holds, as one operation in short transactions."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import asdict

from palacelog.errors import SourceError, UsageError
from palacelog.layout import Layout
from palacelog.ledger.drafts.base import Draft, tunnel_between
from palacelog.ledger.drafts.imports import IfAbsentDraft, MemoryDraft, PeriodDraft
from palacelog.ledger.drafts.triples import Wording
from palacelog.ledger.events import IdentitySet, MemoryImported, Retracted, TunnelMade
from palacelog.ledger.store import Ledger, Operation, Receipt
from palacelog.results import ImportReport, Progress
from palacelog.services.config import Config
from palacelog.services.notes import MAX_IDENTITY_LENGTH
from palacelog.services.preview import scratch_copy
from palacelog.services.requests import checked_triple, existing_path, local_now
from palacelog.sources.stores.claude_mem import open_claude_mem
from palacelog.sources.stores.mempalace import open_mempalace
from palacelog.sources.stores.model import (
    Identity,
    Item,
    Memory,
    Skipped,
    Store,
    Triple,
    Tunnel,
    Unreadable,
)
from palacelog.text.names import imported_id, name_key

_READERS = {"mempalace": open_mempalace, "claude-mem": open_claude_mem}
# Judged: larger batches need fewer synced writes, but keep hooks waiting longer for the lock.
_MAX_DRAFTS = 128
_MAX_CHARACTERS = 1_000_000


class Import(NamedTuple):
    tool: str
    store: Store

    def run(self, ledger: Ledger, progress: Progress, *, dry_run: bool = False) -> ImportReport:
        files, rows = list(map(str, self.store.files)), self.store.rows
        filer = _Filer(ledger, ImportReport(tool=self.tool, files=files, dry_run=dry_run))
        for done, item in enumerate(self.store.items):
            if done % _MAX_DRAFTS == 0:
                progress("Importing", min(done, rows), rows)
            filer.add(item)
        report = filer.finish()
        progress("Importing", rows, rows)
        return report

    def preview(self, config: Config, progress: Progress) -> ImportReport:
        with scratch_copy(config) as ledger:
            return self.run(ledger, progress, dry_run=True)


@contextmanager
def opened_import(tool: str, path: str | os.PathLike[str], layout: Layout) -> Iterator[Import]:
    """Nothing is written to the palace until the path has proved to be such a store."""
    source, own = existing_path(path), layout.root.resolve()
    # Closing a file drops this process's locks on it, so the palace's own are never copied.
    if source == own / layout.ledger.name or source.is_relative_to(own / layout.derived.name):
        raise SourceError(f"{path}: it is a part of this palace")
    try:
        with _READERS[tool](source, outside=own) as store:
            yield Import(tool, store)
    except SourceError as error:
        raise SourceError(f"{path}: {error}") from error


class _Filer:
    def __init__(self, ledger: Ledger, report: ImportReport) -> None:
        self._ledger = ledger
        self._report = report
        self._operation = Operation.begin("import")
        self._pending: list[tuple[Draft, Item]] = []
        self._characters = 0
        self._imported: Counter[str] = Counter()
        self._wings: Counter[str] = Counter()
        self._skipped: Counter[str] = Counter()
        self._removed: Counter[str] = Counter()

    def add(self, item: Item) -> None:
        if isinstance(item, Unreadable):
            self._report.failed[str(item.path)] = item.cause
            return
        draft = self._draft(item)
        if isinstance(draft, Skipped):
            self._skipped[draft.reason] += draft.count
            return
        self._pending.append((draft, item))
        self._characters += len(item.text) if isinstance(item, Memory) else 0
        if len(self._pending) >= _MAX_DRAFTS or self._characters >= _MAX_CHARACTERS:
            self._flush()

    def finish(self) -> ImportReport:
        self._flush()
        report = self._report
        report.imported, report.wings = dict(self._imported), dict(self._wings)
        report.skipped, report.removed = dict(self._skipped), dict(self._removed)
        if report.events and not report.dry_run:
            report.operation = self._operation.id
        return report

    def _draft(self, item: Memory | Triple | Tunnel | Identity | Skipped) -> Draft | Skipped:
        match item:
            case Memory():
                return self._memory(item)
            case Triple():
                return self._triple(item)
            case Tunnel():
                return self._tunnel(item)
            case Identity() if len(item.text) > MAX_IDENTITY_LENGTH:
                return Skipped(f"an identity of more than {MAX_IDENTITY_LENGTH:,} characters")
            case Identity():
                return self._unless_removed(IdentitySet(id="assistant", text=item.text), item.time)
        return item

    def _id(self, identity: str) -> str:
        return imported_id(self._report.tool, identity)

    def _memory(self, memory: Memory) -> Draft | Skipped:
        if not memory.text.strip():
            return Skipped("wholly private" if memory.removed else "without text")
        fields = asdict(memory)
        for name in ("identity", "time", "removed"):
            del fields[name]
        payload = MemoryImported(id=self._id(memory.identity), tool=self._report.tool, **fields)
        return MemoryDraft(memory=payload, time=memory.time or local_now())

    def _triple(self, triple: Triple) -> Draft | Skipped:
        try:
            names = checked_triple(triple.subject, triple.predicate, triple.object)
        except UsageError as error:
            return Skipped(f"a triple in which {str(error).partition(';')[0]}")
        return PeriodDraft(
            wording=Wording.of(*names),
            valid_from=triple.valid_from,
            valid_to=triple.valid_to,
            confidence=triple.confidence,
            source=triple.source and self._id(triple.source),
            time=triple.time,
        )

    def _tunnel(self, tunnel: Tunnel) -> Draft | Skipped:
        one, other = ((name_key(wing), name_key(room)) for wing, room in tunnel.ends)
        if one == other:
            return Skipped("a tunnel without two rooms")
        return self._unless_removed(tunnel_between(one, other, label=tunnel.label), tunnel.time)

    def _unless_removed(
        self, payload: TunnelMade | IdentitySet, time: datetime | None
    ) -> Draft | Skipped:
        """What the user removed stays away. What an undo took back may come again."""
        for _, header, held in self._ledger.versions(payload.key)[:1]:
            if isinstance(held, Retracted) and header.action in ("tunnel", "identity"):
                return Skipped(f"the {header.action} was removed from this palace")
        return IfAbsentDraft(payload=payload, time=time)

    def _flush(self) -> None:
        pending, self._pending, self._characters = self._pending, [], 0
        if pending:
            receipts = self._ledger.append(self._operation, [draft for draft, _ in pending])
            for (_, item), receipt in zip(pending, receipts, strict=True):
                self._count(item, receipt)

    def _count(self, item: Item, receipt: Receipt) -> None:
        kind = item.kind if isinstance(item, Memory) else type(item).__name__.lower()
        self._report.events += receipt.events
        if not receipt.outcomes:
            if receipt.removed["private"]:
                self._skipped["wholly private"] += 1
            elif isinstance(item, Memory) or receipt.removed["purged"]:
                self._skipped["purged from this palace"] += 1
            else:
                self._skipped[f"this palace has its own version of the {kind}"] += 1
        elif receipt.events:
            self._imported[kind] += 1
            self._removed += receipt.removed
            self._removed.update(item.removed if isinstance(item, Memory) else ())
        else:
            self._report.unchanged += 1
        for payload, _ in receipt.outcomes:
            if isinstance(payload, MemoryImported):
                self._wings[payload.wing] += 1
