"""Reading sessions back as turns: who said what, and what was observed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, func

from palacelog.ledger.drafts.summaries import summary_id
from palacelog.projections.drawers.compose import SUMMARISED_KINDS
from palacelog.projections.drawers.queries import Candidate, by_rows, with_passages
from palacelog.projections.drawers.retellings import HANDOFF
from palacelog.projections.replacements import Replacement, replaced
from palacelog.projections.scope import Scope
from palacelog.projections.tables import Query, among, drawers, passages
from palacelog.results import Drawer, MessageRef, Work

_row = drawers.c
_MAX_FOLLOWING = 400  # Drawers. It bounds the time of a search.
_MESSAGES = msgspec.json.Decoder(list[MessageRef])
_NAMES = {"user": "User", "assistant": "Assistant", "agent": "Agent"}


class Said(NamedTuple):
    message: MessageRef
    text: str


@dataclass(frozen=True)
class FullTurn:
    """A prompt with its replies."""

    drawer: Drawer
    """The one to cite: its observation, or else the drawer that it begins with."""
    instant: float
    rows: Sequence[Any]
    """Its exchanges, in order."""
    recap: Drawer | None
    """What the host's model wrote of the session right after it."""
    replacements: Sequence[Replacement]
    """Those of any of its drawers."""
    handoff: Drawer | None = None
    """The last that the assistant saved during it or right after it."""

    def still_holds(self, words: str) -> bool:
        """Whether words that were taken from this turn have not been replaced."""
        return not any(link.covers(words) for link in self.replacements)

    @property
    def work(self) -> Work | None:
        return self.drawer.work

    @cached_property
    def said(self) -> list[Said]:
        """Its messages, put together again from the drawers that they were cut into."""
        whole: list[Said] = []
        for row in self.rows:
            for index, part in enumerate(_parts(row.text, _MESSAGES.decode(row.messages))):
                if not index and whole and whole[-1].message == part.message:
                    whole[-1] = Said(part.message, f"{whole[-1].text}\n\n{part.text}")
                else:
                    whole.append(part)
        return whole

    @cached_property
    def prompt(self) -> str:
        """What was typed, by a person or by the agent that started the session."""
        asked = (part for part in self.said if part.message.role != "assistant")
        return "\n\n".join(text for message, text in asked if message.origin in (None, "queued"))

    @property
    def has_attachment(self) -> bool:
        """Whether its prompt holds something that was pasted or approved."""
        for message, _ in self.said:
            if message.role == "assistant":
                break
            if message.origin in ("pasted", "approved"):
                return True
        return False

    @property
    def plan(self) -> str:
        return next((text for message, text in self.said if message.origin == "approved"), "")

    @property
    def is_by_agent(self) -> bool:
        return bool(self.said) and self.said[0].message.role == "agent"

    @cached_property
    def reply(self) -> str:
        """The assistant's last message, or if it said nothing a subagent's."""
        replies = [p for p in self.said if p.message.role == "assistant" and not p.message.origin]
        own = [part for part in replies if not part.message.speaker] or replies
        return own[-1].text if own else ""


def turns_by_session(
    connection: Connection, scope: Scope, sessions: Sequence[str], limit: int
) -> dict[str, list[FullTurn]]:
    """The turns of some sessions in order, as far as their newest `limit` drawers hold them."""
    names = ("row", "id", "bundle", "kind", "label", "session", "instant", "messages")
    columns = (*(_row[name] for name in names), passages.c.text)
    query = with_passages(scope.select(*columns, few=_row.session.in_(among(sessions))))
    query = query.where(
        _row.cites.is_(None), _row.kind.in_(SUMMARISED_KINDS) | _row.label.in_(("recap", HANDOFF))
    )
    order = (_row.instant, _row.position, _row.part, _row.id)
    rows = connection.execute(query.order_by(*(key.desc() for key in order)).limit(limit)).all()
    bundles: dict[str, list[Any]] = {}
    recaps: dict[str, int] = {}
    handoffs: dict[str, int] = {}
    latest: dict[str, str] = {}
    for row in reversed(rows):
        if row.kind != "summary":
            bundles.setdefault(row.bundle, []).append(row)
            latest[row.session] = row.bundle
        elif row.session in latest:
            (handoffs if row.label == HANDOFF else recaps)[latest[row.session]] = row.row
    heads = {
        bundle: next((row for row in own if row.kind == "observation"), own[0])
        for bundle, own in bundles.items()
    }
    written = [*recaps.values(), *handoffs.values()]
    cited = by_rows(connection, [*(head.row for head in heads.values()), *written], scope)
    links = replaced(connection, scope, [row.id for row in rows])
    turns = defaultdict(list)
    for bundle, own in bundles.items():
        exchanges = [row for row in own if row.kind == "exchange"]
        recap = cited[recaps[bundle]] if bundle in recaps else None
        replacements = [link for row in own for link in links.of(row.id)]
        handoff = cited[handoffs[bundle]] if bundle in handoffs else None
        head = cited[heads[bundle].row]
        turn = FullTurn(head, own[-1].instant, exchanges, recap, replacements, handoff)
        turns[own[0].session].append(turn)
    return dict(turns)


class TurnSpan(NamedTuple):
    bundle: str
    first: float
    last: float
    has_changed: bool
    """Whether it changed a file or made a commit."""


def spans_from(connection: Connection, scope: Scope, start: Candidate, most: int) -> list[TurnSpan]:
    """A drawer's own turn and those that follow it in its conversation, without reading them."""
    query = _spans(scope, start.session, start.whole)
    query = query.having(func.max(_row.position) >= start.position)
    rows = connection.execute(query.order_by(func.min(_row.position)).limit(most))
    spans = [TurnSpan(*row) for row in rows]
    return spans if spans and spans[0].bundle == start.bundle else []


def spans_back_from(
    connection: Connection, scope: Scope, session: str, bundle: str, most: int
) -> list[TurnSpan]:
    """A turn and those before it in its conversation, the latest first."""
    own = scope.select(_row.whole, _row.position, few=_row.session == session)
    own = own.where(_row.bundle == bundle).order_by(_row.position).limit(1)
    if not (start := connection.execute(own).first()):
        return []
    query = _spans(scope, session, start.whole).having(func.min(_row.position) <= start.position)
    rows = connection.execute(query.order_by(func.min(_row.position).desc()).limit(most))
    return [TurnSpan(*row) for row in rows]


def _spans(scope: Scope, session: str | None, whole: str) -> Query:
    files, commits = (
        func.ifnull(func.json_array_length(_row.work, path), 0)
        for path in ("$.files_changed", "$.commits")
    )
    columns = (func.min(_row.instant), func.max(_row.instant), func.max(files + commits) > 0)
    return (
        scope.select(_row.bundle, *columns, few=_row.session == session)
        .where(_row.whole == whole, _row.kind.in_(SUMMARISED_KINDS))
        .group_by(_row.bundle)
    )


def turns_in(
    connection: Connection, scope: Scope, session: str, spans: Sequence[TurnSpan]
) -> list[FullTurn]:
    """Those of these turns that have any words. None at all unless the first has."""
    during = scope.during(min(s.first for s in spans), max(s.last for s in spans) + 1)
    turns = turns_by_session(connection, during, [session], _MAX_FOLLOWING)
    found = {turn.rows[0].bundle: turn for turn in turns.get(session, ()) if turn.rows}
    return [found[s.bundle] for s in spans if s.bundle in found] if spans[0].bundle in found else []


def sessions_on(connection: Connection, scope: Scope, branch: str, limit: int) -> list[str]:
    """The sessions that were last on a branch, the latest first."""
    newest = scope.select(_row.session).where(_row.session.is_not(None), _row.branch == branch)
    found: dict[str, None] = {}
    with connection.execute(newest.order_by(_row.instant.desc())) as rows:
        for (session,) in rows:
            found[session] = None
            if len(found) == limit:
                break
    return list(found)


def branches_of(connection: Connection, scope: Scope, ids: Iterable[str]) -> dict[str, str | None]:
    query = scope.unfiltered().select(_row.id, _row.branch, few=_row.id.in_(among(ids)))
    return {row.id: row.branch for row in connection.execute(query)}


def written_summaries(
    connection: Connection, scope: Scope, sessions: Iterable[str]
) -> dict[str | None, Drawer]:
    """Those that a language model wrote, by session."""
    query = scope.select(_row.row, few=_row.id.in_(among(map(summary_id, sessions))))
    rows = list(connection.scalars(query))
    return (
        {drawer.session: drawer for drawer in by_rows(connection, rows, scope).values()}
        if rows
        else {}
    )


def _parts(text: str, messages: Sequence[MessageRef]) -> Iterator[Said]:
    """Undo the joining of messages under their speakers' names. An edit may have removed those."""
    text, end, starts = f"\n\n{text}", 0, []
    for message in messages:
        name = message.speaker or _NAMES.get(message.role, message.role)
        labels = (f"\n\n{name} ({message.origin}): ", f"\n\n{name}: ")
        found = [(at, label) for label in labels if (at := text.find(label, end)) >= 0]
        if found:
            at, label = min(found)
            end = at + len(label)
            starts.append((message, at, end))
    stops = [*(at for _, at, _ in starts[1:]), len(text)]
    for (message, _, start), stop in zip(starts, stops, strict=False):
        yield Said(message, text[start:stop])
