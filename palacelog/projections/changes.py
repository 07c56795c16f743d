"""The replacements projection: the links that `projections.replacements` resolves.

A declared link is an event. An inferred one is a function of two drawers alone, so it does not
matter which of them arrives first: each leaves keys for the other to find.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import msgspec
from sqlalchemy import Connection, false, or_, select, true, union

from palacelog.ledger.events import ReplacementSet
from palacelog.projections.analyses import cached
from palacelog.projections.drawers.queries import with_passages
from palacelog.projections.erasure import Erasure
from palacelog.projections.tables import (
    Batch,
    Projector,
    Query,
    among,
    declared_links,
    drawers,
    inferred_links,
    insert_rows,
    passages,
    remark_keys,
)
from palacelog.results import MessageRef
from palacelog.text.changes import (
    Remark,
    changes,
    is_all_of,
    remarks_of,
    subjects,
    targets,
    withdraws,
)
from palacelog.text.claims import corrects
from palacelog.text.names import name_key

_USER = "user"
_HASH_DIGITS = 7  # The fewest that git shows.
_REVERTS_HASH = re.compile(r"^This reverts commit ([0-9a-f]{7,64})\b", re.MULTILINE)
_REVERTS_SUBJECT = re.compile(r'(?:Revert "(.+)"|revert: (.+?))(?: \(#\d+\))?')
_MESSAGES = msgspec.json.Decoder(list[MessageRef])
_row, _said = drawers.c, declared_links.c


class Replacements(Projector):
    NAME = "replacements"
    VERSION = 1

    def apply(self, batch: Batch) -> None:
        _record_declarations(batch)
        _infer(batch)

    def erase(self, erasure: Erasure) -> None:
        erasure.delete(_said.key, erasure.keys(ReplacementSet.key_of("")))
        for column in (inferred_links.c.old_row, inferred_links.c.new_row, remark_keys.c.row):
            erasure.delete(column, erasure.rows)

    def content(self, connection: Connection) -> Iterator[Sequence[Any]]:
        stated = select(_said.old, _said.new, _said.statements, _said.is_denied, _said.stamp)
        live = stated.where(_said.retired.is_(None), _said.old.is_not(None))
        yield from connection.execute(live.order_by(_said.key))
        link, rows = inferred_links.c, select(_row.row).where(_row.retired.is_(None))
        shown = (link.old, link.new, link.statement, link.new_statement, link.reason)
        inferred = select(*shown).where(link.old_row.in_(rows), link.new_row.in_(rows))
        yield from connection.execute(inferred.order_by(*shown))


def _record_declarations(batch: Batch) -> None:
    connection, prefix = batch.connection, ReplacementSet.key_of("")
    for number, header, payload in batch.events():
        if payload is None or not payload.key.startswith(prefix):
            continue
        current = (_said.key == payload.key, _said.retired.is_(None))
        if (connection.scalar(select(_said.stamp).where(*current)) or "") < header.stamp:
            connection.execute(declared_links.update().where(*current).values(retired=number))
            row: dict[str, Any] = {"key": payload.key, "stamp": header.stamp, "born": number}
            if isinstance(payload, ReplacementSet):
                row |= {
                    "old": payload.old,
                    "new": payload.new,
                    "statements": msgspec.json.encode(payload.statements).decode(),
                    "is_denied": payload.is_denied,
                }
            connection.execute(declared_links.insert(), row)


class _Drawer:
    """One version of a drawer, with what it says."""

    def __init__(self, row: Any) -> None:
        self.row = row

    @cached_property
    def remarks(self) -> list[tuple[str, Remark]]:
        return _remarks(self.row.kind, self.row.text, self.row.messages)

    @cached_property
    def reverted(self) -> tuple[list[str], str | None]:
        """The hashes and the subject of what a commit reverts."""
        subject = _REVERTS_SUBJECT.fullmatch(self.row.title or "")
        return _REVERTS_HASH.findall(self.row.text), subject[1] or subject[2] if subject else None

    @property
    def session(self) -> str:
        return str(self.row.session or self.row.whole)

    def index_keys(self) -> set[tuple[str, bool]]:
        """Each with whether it names what the drawer could replace, or the drawer itself."""
        found = set()
        if self.row.kind == "commit":
            hashes, subject = self.reverted
            found |= {(self.row.commit[:_HASH_DIGITS], False), (f"commit {self.row.title}", False)}
            found |= {(hash[:_HASH_DIGITS], True) for hash in hashes}
            found |= {(f"commit {subject}", True)} if subject else set()
        if self.row.kind == "note" and corrects(self.row.text):
            found.add(("correction", True))  # It meets no drawer, but `corrections` lists it.
        found.update(_remark_keys(self.row.kind, self.row.text, self.row.messages, self.session))
        return found


@cached
def _remark_keys(kind: str, text: str, messages: str, session: str) -> list[tuple[str, bool]]:
    found = []
    for speaker, remark in _remarks(kind, text, messages):
        found += [(f"{speaker} {key}", False) for key in subjects(remark)]
        found += [(f"{speaker} {key}", True) for key in targets(remark)]
        if remark.concludes is not None or remark.withdraws is not None:
            found.append((f"{speaker} in {session}", remark.withdraws is not None))
    return found


def _remarks(kind: str, text: str, messages: str) -> list[tuple[str, Remark]]:
    """Each with its speaker. Nobody asserts what was pasted, approved or committed."""
    if kind == "commit":
        return []
    return [
        (speaker, remark)
        for speaker, is_person, words in _turns_to_speak(kind, text, messages)
        for remark in remarks_of(words, personal=is_person)
    ]


def _turns_to_speak(kind: str, text: str, messages: str) -> Iterator[tuple[str, bool, str]]:
    """Who says what in a drawer, and whether that is a person."""
    labels: list[tuple[re.Match[str], MessageRef]] = []
    for message in _MESSAGES.decode(messages):
        name = re.escape(message.speaker or message.role.capitalize())
        label = re.compile(rf"(?:\A|\n\n){name}(?P<origin> \(\w+\))?: ")
        if found := label.search(text, labels[-1][0].end() if labels else 0):
            labels.append((found, message))
    if not labels and (kind == "note" or messages != "[]"):  # The latter was edited.
        yield _USER, True, text
    ends = [found.start() for found, _ in labels[1:]] + [len(text)]
    for (found, message), end in zip(labels, ends, strict=False):
        if not found["origin"] and message.origin != "question":
            speaker = name_key(message.speaker or message.role)
            yield speaker, message.role == "user", text[found.end() : end]


def _load(connection: Connection, condition: Any) -> dict[int, _Drawer]:
    query = with_passages(select(drawers, passages.c.text).select_from(drawers)).where(condition)
    return {row.row: _Drawer(row) for row in connection.execute(query)}


def _infer(batch: Batch) -> None:
    connection = batch.connection
    is_said = _row.kind.in_(("exchange", "note", "commit")) & ~_row.by_model
    loaded = _load(connection, (_row.born > batch.after) & is_said)
    keys = [
        {"wing": drawer.row.wing, "key": key, "is_target": is_target, "row": row}
        for row, drawer in loaded.items()
        for key, is_target in drawer.index_keys()
    ]
    if not keys:
        return
    insert_rows(connection, remark_keys, keys)
    rows = {key["row"] for key in keys}
    pairs = connection.execute(
        union(_meeting(rows, are_new=True), _meeting(rows, are_new=False))
    ).all()
    if missing := {row for pair in pairs for row in pair} - loaded.keys():
        loaded |= _load(connection, _row.row.in_(among(missing)))
    found = [
        {
            "old": loaded[old].row.id,
            "old_row": old,
            "statement": statement,
            "new": loaded[new].row.id,
            "new_row": new,
            "new_statement": new_statement,
            "reason": reason,
        }
        for old, new in pairs
        for statement, new_statement, reason in dict.fromkeys(_links(loaded[old], loaded[new]))
    ]
    if found:
        connection.execute(inferred_links.insert(), found)


def _meeting(rows: set[Any], *, are_new: bool) -> Query:
    """The pairs of an old and a new row that share a key, and were ever live together."""
    old, new = remark_keys.alias(), remark_keys.alias()
    first, second = drawers.alias(), drawers.alias()
    return select(old.c.row.label("old"), new.c.row.label("new")).where(
        (new if are_new else old).c.row.in_(among(rows)),
        old.c.wing == new.c.wing,
        old.c.key == new.c.key,
        old.c.is_target == false(),
        new.c.is_target == true(),
        first.c.row == old.c.row,
        second.c.row == new.c.row,
        first.c.id != second.c.id,
        first.c.instant <= second.c.instant,
        or_(first.c.retired.is_(None), first.c.retired > second.c.born),
        or_(second.c.retired.is_(None), second.c.retired > first.c.born),
    )


def _links(old: _Drawer, new: _Drawer) -> Iterator[tuple[str | None, str | None, str]]:
    """Each statement of `old` that `new` replaces, with the one that does so, and the reason."""
    first, second = old.row, new.row
    if first.kind == second.kind == "commit":
        hashes, subject = new.reverted
        # A rebase changes the hash. Many commits share a subject, but seldom their files too.
        is_same = subject == first.title and first.files == second.files
        if is_same or first.commit.startswith(tuple(hashes)):
            yield None, None, "revert"
        return
    is_one_chat = first.whole == second.whole
    is_further_on = is_one_chat and (first.position, first.part) < (second.position, second.part)
    if not (first.instant < second.instant or is_further_on):
        return
    # A reply, the prompt after it, and the reply to that.
    is_next_turn = is_one_chat and second.position - first.end_position <= 2
    for speaker, earlier in old.remarks:
        for later in (remark for other, remark in new.remarks if other == speaker):
            if changes(later, earlier):
                reason = "change"
            elif old.session == new.session and withdraws(
                later, earlier, is_next_turn=is_next_turn
            ):
                reason = "withdrawal"
            else:
                continue
            is_whole = is_all_of(first.text, earlier.sentence)
            yield None if is_whole else earlier.sentence, later.sentence, reason
