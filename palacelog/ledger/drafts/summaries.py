"""Recording what a language model wrote about a session."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Self

from msgspec.structs import replace

from palacelog.errors import UsageError
from palacelog.ledger.drafts.base import Draft, Entry, Live
from palacelog.ledger.drafts.triples import Wording
from palacelog.ledger.events import (
    EditMade,
    ForgetSet,
    HandoffWritten,
    MarkSet,
    Payload,
    Retracted,
    SummaryWritten,
)
from palacelog.ledger.marks import is_all_purged
from palacelog.ledger.store import Ledger
from palacelog.text.labels import HANDOFF_HEADINGS, clipped, handoff_text, without_framed
from palacelog.text.names import make_id

# In characters. Judgements: a title fits one line of a listing, and an item a sentence or two.
_MAX_TITLE = 100
_MAX_ITEM = 300
_OBJECTIONS: dict[type[Payload], str] = {
    ForgetSet: "forgotten",
    MarkSet: "purged",
    EditMade: "edited",
}


def summary_id(session: str) -> str:
    return make_id("summary", session)


def objection(ledger: Ledger, id: str) -> str | None:
    """What the user did to a summary that stops another from being written automatically."""
    for kind, word in _OBJECTIONS.items():
        if isinstance(ledger.value(kind.key_of(id)), kind):
            return word
    versions = ledger.versions(SummaryWritten.key_of(id))
    written = next((event for event in versions if event.header.action != "undo"), None)
    is_undone = bool(versions) and (written is None or written.payload != versions[0].payload)
    return "undone" if is_undone else None


class SummaryDraft(Draft, frozen=True, kw_only=True):
    summary: SummaryWritten
    proposed: Sequence[tuple[Wording, str]]
    """Each fact with the drawer that it cites."""
    time: datetime
    is_wanted: Callable[[], bool]
    """Asked while the ledger is locked, since much can happen while a model writes."""

    def prepared(self) -> Self:
        held = self.summary
        summary = replace(
            held,
            title=_line(held.title, _MAX_TITLE),
            request=_line(held.request),
            investigated=_lines(held.investigated),
            learned=_lines(held.learned),
            completed=_lines(held.completed),
            next_steps=_lines(held.next_steps),
            triples=tuple(dict.fromkeys(self._triples())),
        )
        return replace(self, summary=summary)

    def entries(self, live: Live) -> Iterator[Entry]:
        if self.is_wanted():
            yield Entry(self.summary, self.time)
            for kind in _OBJECTIONS:
                if isinstance(live(key := kind.key_of(self.summary.id)), kind):
                    yield Entry(Retracted(id=key))

    def _triples(self) -> Iterator[tuple[str, str, str, str]]:
        for wording, drawer in self.proposed:
            try:
                yield (*wording.names(), drawer)
            except UsageError:  # The privacy filter left nothing of a name.
                continue


class HandoffDraft(Draft, frozen=True, kw_only=True):
    handoff: HandoffWritten
    """Without its id, which comes from the filtered text."""
    time: datetime

    def prepared(self) -> Self:
        def line(text: str) -> str:
            return " ".join(without_framed(text).split())

        held = self.handoff
        lists = {
            name: tuple(dict.fromkeys(filter(None, map(line, getattr(held, name)))))
            for name in HANDOFF_HEADINGS
        }
        return replace(self, handoff=replace(held, topic=line(held.topic), **lists))

    def entries(self, live: Live) -> Iterator[Entry]:
        held = self.handoff
        text = handoff_text(held.topic, {name: getattr(held, name) for name in HANDOFF_HEADINGS})
        words = " ".join(map(held.searched_text, held.text_fields()))
        if words.strip() and not is_all_purged(words):
            id = make_id("handoff", held.session or held.wing, text)
            yield Entry(replace(held, id=id), self.time)


def _line(text: str, length: int = _MAX_ITEM) -> str:
    return clipped(without_framed(text), length)


def _lines(texts: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(_line, texts)))
