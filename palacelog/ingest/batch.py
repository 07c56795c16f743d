"""Appending the drafts of one mine in short transactions, and counting what became of them."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from palacelog.errors import UsageError
from palacelog.ledger.drafts.base import Draft, Filing, Statement
from palacelog.ledger.events import (
    CommitMined,
    ConversationMined,
    FileMined,
    MessageMined,
    Payload,
    TurnPart,
)
from palacelog.ledger.store import Ledger, Operation, Receipt
from palacelog.results import MineReport, Skip
from palacelog.text.names import checked_name

# Judged: larger batches need fewer synced writes, but keep hooks waiting longer for the lock.
_MAX_DRAFTS = 64
_MAX_CHARACTERS = 1_000_000

_Source = FileMined | ConversationMined | CommitMined


class Destination(NamedTuple):
    """Where the user asked a mine to file things."""

    wing: str | None
    room: str | None
    extract: str | None

    @classmethod
    def checked(cls, wing: str | None, room: str | None, extract: str | None) -> "Destination":
        if extract not in (None, "exchange", "general"):
            raise UsageError(f"extract is {extract!r}; the one kind of extraction is 'general'")
        return cls(
            None if wing is None else checked_name(wing, "wing"),
            None if room is None else checked_name(room, "room"),
            None if extract == "exchange" else extract,  # MemPalace's name for the default.
        )

    def filing(self, default_wing: str, stated_wing: str | None = None) -> Filing:
        wing = self.wing or stated_wing
        return Filing(default_wing=default_wing, wing=wing, room=self.room, extract=self.extract)


class Tally:
    """Appends a mine's drafts in batches, and counts the outcomes in its report."""

    def __init__(
        self, ledger: Ledger, report: MineReport, base: Path, action: str = "mine"
    ) -> None:
        self.report = report
        self.ignored: Counter[str] = Counter()
        self._ledger = ledger
        self._base = base
        self._operation = Operation.begin(action)
        self._pending: list[tuple[Draft, str]] = []
        self._characters = 0
        self._stated: set[Payload] = set()
        self._wings: Counter[str] = Counter()
        self._removed: Counter[str] = Counter()

    def name(self, path: Path, member: str | None = None) -> str:
        """A path as the user sees it: relative to the folder being mined."""
        name = path.relative_to(self._base).as_posix() if path != self._base else path.name
        return "/".join(filter(None, [name, member and member.strip(".")]))

    def skip(self, name: str, reason: str, *, failed: bool = False) -> None:
        self.report.skipped.append(Skip(name, reason, failed))

    def state(self, payload: Payload) -> None:
        """Append something that is known of a project, once."""
        if payload not in self._stated:
            self._stated.add(payload)
            self._pending.append((Statement(payload=payload), ""))

    def note(self, draft: Draft) -> None:
        """Append what is learnt beside the sources. It counts as neither filed nor skipped."""
        self.add(draft, "", 0)

    def add(self, draft: Draft, name: str, characters: int) -> None:
        self._pending.append((draft, name))
        self._characters += characters
        if len(self._pending) >= _MAX_DRAFTS or self._characters >= _MAX_CHARACTERS:
            self._flush()

    def finish(self) -> MineReport:
        self._flush()
        report = self.report
        report.wings, report.removed = dict(self._wings), dict(self._removed)
        report.ignored = dict(self.ignored)
        if report.events and not report.dry_run:
            report.operation = self._operation.id
        return report

    def _flush(self) -> None:
        pending, self._pending, self._characters = self._pending, [], 0
        if pending:
            receipts = self._ledger.append(self._operation, [draft for draft, _ in pending])
            for (_, name), receipt in zip(pending, receipts, strict=True):
                self._count(name, receipt)

    def _count(self, name: str, receipt: Receipt) -> None:
        report = self.report
        report.events += receipt.events
        if not name:
            return
        if not receipt.outcomes:
            is_private = receipt.removed.keys() - {"purged"}
            self.skip(name, "wholly private" if is_private else "purged, or nothing was said in it")
        elif receipt.events:
            self._removed += receipt.removed
        self._wings.update(_wings([payload for payload, _ in receipt.outcomes]))
        for payload, outcome in receipt.outcomes:
            if isinstance(payload, _Source):
                report.filed += bool(receipt.events)
                report.unchanged += not receipt.events
                if outcome != "unchanged":
                    report.chunks += len(
                        _chunks(payload).difference(*map(_chunks, receipt.replaced))
                    )
            elif outcome != "unchanged":
                report.messages += isinstance(payload, MessageMined)


def _wings(payloads: list[Payload]) -> list[str]:
    """The wing of a file, or those of a conversation's turns."""
    own = [each.wing for each in payloads if isinstance(each, _Source)]
    places = [each.place for each in payloads if isinstance(each, TurnPart)]
    wings = [wing for place in places for wing in ([place.wing] if place else own)]
    return list(dict.fromkeys(wings)) or own


def _chunks(payload: Payload | None) -> set[str]:
    return {id for id, _, _ in payload.chunks} if isinstance(payload, FileMined) else set()
