"""Posting the observations of complete turns to the feeds that want them.

Each feed has a cursor in state/, which no rebuild or backup touches. A turn is new to a feed when
capture was the first to record one of its tool calls, recently and in this copy of the palace. So
nothing that is mined, imported, restored, replicated or recorded again is ever posted.
"""

import time
from collections.abc import Sequence
from datetime import datetime
from http import HTTPStatus

import msgspec
from filelock import Timeout
from msgspec import Struct, field
from sqlalchemy import Connection

from palacelog.errors import NotFoundError, suggestion
from palacelog.feeds.webhooks import FeedError, address, seconds_between_posts, send
from palacelog.http_client import back_off
from palacelog.layout import Layout, write_atomically
from palacelog.ledger.events import Event, HookHeard, SessionSeen, ToolUsed
from palacelog.ledger.origin import copy_id, instance_id
from palacelog.ledger.store import Ledger
from palacelog.locks import file_lock
from palacelog.projections.drawers.history import of_turn
from palacelog.results import Drawer, FeedStatus
from palacelog.services.gate_out import visible_scope, wings_of
from palacelog.services.runtime import Runtime
from palacelog.settings import Feed

_FILE = "feeds.json"

# These are judgements, and were not measured.
_MAX_AGE_SECONDS = 86_400  # Outlasts a night offline, without flooding a chat with old work.
_REMEMBERED_SECONDS = 14 * 86_400  # A transcript mined this late still repeats no post.
_MAX_WAIT_SECONDS = 30.0  # How long a command waits for a rate limit.
_KEEP_ALIVE_SECONDS = 900.0  # How long a pending retry keeps an idle worker running.
_MAX_REFUSALS = 3  # Allows for a passing fault, and one bad post does not block a feed.

_ABOUT_THE_MESSAGE = (400, 413)


class Turn(Struct):
    """A turn that used tools, and has been neither posted nor passed over."""

    conversation: str
    heard_as: str
    """The turn that hooks were following. A transcript may file the same work under another."""
    noticed: float
    has_reply: bool = False
    refusals: int = 0


class Cursor(Struct):
    destination: str
    copy: str
    number: int
    hash: str
    since: float
    waiting: dict[str, Turn] = field(default_factory=dict)
    done: dict[str, int] = field(default_factory=dict)
    """When each recent turn was posted or passed over."""
    rest_until: float = 0
    """When the service's rate limit ends. Unlike `retry_at`, it holds for a command too."""
    retry_at: float = 0
    failures: int = 0
    error: str | None = None
    failed_at: float = 0
    posted_at: float | None = None


def destination(feed: Feed) -> str:
    return f"{feed.service} {feed.variable} {feed.chat}"


def stored_cursors(layout: Layout) -> dict[str, Cursor] | None:
    """None when the file is damaged."""
    try:
        return msgspec.json.decode((layout.state / _FILE).read_bytes(), type=dict[str, Cursor])
    except FileNotFoundError:
        return {}
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


class Cursors:
    """The feeds' cursors. Use them only while holding the lock `feeds`."""

    def __init__(self, ledger: Ledger, feeds: tuple[Feed, ...]) -> None:
        self._path = ledger.layout.state / _FILE
        stored, copy = stored_cursors(ledger.layout), copy_id(ledger.layout)
        self._saved = msgspec.json.encode(stored)
        self.by_name: dict[str, Cursor] = {}
        for feed in feeds:
            cursor = (stored or {}).get(feed.name)
            # A cursor of another copy, ledger or chat says nothing about what is new here.
            if not cursor or (cursor.destination, cursor.copy, cursor.hash) != (
                destination(feed),
                copy,
                ledger.hash_at(cursor.number),
            ):
                head = ledger.head()
                cursor = Cursor(destination(feed), copy, head, ledger.hash_at(head), time.time())
            if stored is None:
                cursor.error = "its cursor was damaged, so it began again from the present"
                cursor.failed_at = time.time()
            self.by_name[feed.name] = cursor

    def save(self) -> None:
        if (encoded := msgspec.json.encode(self.by_name)) != self._saved:
            write_atomically(self._path, encoded)
            self._saved = encoded


def advance(ledger: Ledger, cursor: Cursor) -> None:
    now, head = time.time(), ledger.head()
    if head > cursor.number and ledger.types_after(cursor.number) & {ToolUsed.TYPE, HookHeard.TYPE}:
        with ledger.connection() as connection:
            instance = instance_id(ledger.layout)
            own = connection.execute("SELECT origin FROM heads WHERE seat = ?", (instance,))
            origins = {origin for (origin,) in own}
        earliest = max(cursor.since, now - _MAX_AGE_SECONDS)
        for event in ledger.scan(cursor.number):
            if event.number > head:
                break
            header = event.header
            is_new = (
                header.action == "capture"
                and header.origin in origins
                and datetime.fromisoformat(header.happened_at).timestamp() >= earliest
            )
            _apply(ledger, cursor, event, is_new=is_new)
    cursor.number, cursor.hash = head, ledger.hash_at(head)
    cursor.done = {id: at for id, at in cursor.done.items() if at > now - _REMEMBERED_SECONDS}
    for id in [id for id, turn in cursor.waiting.items() if turn.noticed < now - _MAX_AGE_SECONDS]:
        mark_done(cursor, id)


def mark_done(cursor: Cursor, id: str) -> None:
    del cursor.waiting[id]
    cursor.done[id] = int(time.time())


def is_complete(ledger: Ledger, turn: Turn) -> bool:
    session = ledger.live(SessionSeen, turn.conversation)
    return turn.has_reply or session is None or session.ended or session.turn != turn.heard_as


def _apply(ledger: Ledger, cursor: Cursor, event: Event, *, is_new: bool) -> None:
    match event.payload:
        case HookHeard(role="assistant", speaker=None) as reply if is_new:
            for turn in cursor.waiting.values():
                turn.has_reply |= turn.heard_as == reply.turn
        case ToolUsed() as tool if is_new or cursor.waiting or cursor.done:
            earlier = [
                version.payload
                for version in ledger.versions(tool.key)
                if version.number < event.number
            ]
            for version in earlier:
                if isinstance(version, ToolUsed) and version.turn != tool.turn:
                    _carry_over(cursor, version.turn, tool.turn)
            if is_new and not earlier and tool.turn not in cursor.done:
                _enqueue(ledger, cursor, tool, datetime.fromisoformat(event.header.happened_at))


def _carry_over(cursor: Cursor, old: str, new: str) -> None:
    """The transcript has a call in another turn than the hook had, so in another observation."""
    if old in cursor.done:
        cursor.waiting.pop(new, None)
        cursor.done[new] = cursor.done[old]
    elif (turn := cursor.waiting.get(old)) and new not in cursor.done:
        cursor.waiting[new] = Turn(turn.conversation, turn.heard_as, turn.noticed, turn.has_reply)


def _enqueue(ledger: Ledger, cursor: Cursor, tool: ToolUsed, when: datetime) -> None:
    if tool.position is None:  # A hook heard it, so the turn goes on whatever was said before.
        cursor.waiting[tool.turn] = Turn(tool.conversation, tool.turn, when.timestamp())
    elif tool.turn not in cursor.waiting and (
        session := ledger.live(SessionSeen, tool.conversation)
    ):
        last = ledger.live(HookHeard, session.last or "")
        has_reply = bool(last and last.role == "assistant" and not last.speaker)
        cursor.waiting[tool.turn] = Turn(session.id, session.turn, when.timestamp(), has_reply)


class FeedPoster:
    """Posts to the feeds, for the `feeds` commands and for the worker."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._ledger = runtime.ledger
        self._settings = runtime.config.settings
        self._idle_at: int | None = None
        self.is_waiting = False
        """Whether the job will have something to post soon."""

    def statuses(self, names: Sequence[str] = (), *, post: bool = False) -> list[FeedStatus]:
        feeds, found = named(self._settings.feeds, names), []
        with file_lock(self._ledger.layout, "feeds"):
            cursors = self._advanced_cursors()
            for feed in feeds:
                posted = self._post(feed, cursors, max_wait=_MAX_WAIT_SECONDS) if post else 0
                found.append(status(feed, cursors.by_name[feed.name], posted))
        return found

    def do_job(self) -> int:
        """Post what is ready without waiting, for the worker. Return how many were posted."""
        head = self._ledger.head()
        if head == self._idle_at:
            return 0
        try:
            held = file_lock(self._ledger.layout, "feeds").acquire(timeout=0)
        except Timeout:  # A command is posting.
            return 0
        with held:
            cursors, now = self._advanced_cursors(), time.time()
            posted = sum(
                self._post(feed, cursors, max_wait=0)
                for feed in self._settings.feeds
                if now >= cursors.by_name[feed.name].retry_at
            )
            behind = [cursor for cursor in cursors.by_name.values() if self._complete_turns(cursor)]
        self.is_waiting = any(cursor.retry_at < now + _KEEP_ALIVE_SECONDS for cursor in behind)
        self._idle_at = None if behind else head
        return posted

    def test(self, name: str) -> None:
        (feed,) = named(self._settings.feeds, [name])
        with file_lock(self._ledger.layout, "feeds"):
            cursors = self._advanced_cursors()
            if not _wait_for_rate_limit(feed, cursors, _MAX_WAIT_SECONDS):
                raise FeedError(f"{feed.service.capitalize()} asked for a rest; try again later")
            text = f"palacelog will post these observations here: {', '.join(feed.types)}."
            error = _send(feed, cursors.by_name[name], text)
            cursors.save()
        if error:
            raise error

    def _advanced_cursors(self) -> Cursors:
        cursors = Cursors(self._ledger, self._settings.feeds)
        for cursor in cursors.by_name.values():
            advance(self._ledger, cursor)
        cursors.save()
        return cursors

    def _complete_turns(self, cursor: Cursor) -> list[str]:
        return [id for id, turn in cursor.waiting.items() if is_complete(self._ledger, turn)]

    def _post(self, feed: Feed, cursors: Cursors, max_wait: float) -> int:
        """Post the feed's complete turns in order, and return how many were posted.

        A turn is saved as done before it is sent, and put back only when the post cannot have
        arrived. So a crash or a timeout may lose a post, but never repeats one. A failure ends
        the run, except that a rate limit is waited out a few times, each for up to `max_wait`.
        """
        cursor, posted, rate_limited = cursors.by_name[feed.name], 0, 0
        queue = self._complete_turns(cursor)
        while (
            queue
            and _wait_for_rate_limit(feed, cursors, max_wait)
            and not self._runtime.catch_up_views()
        ):
            id = queue[0]
            turn = cursor.waiting[id]
            drawer = self._observation(feed, id)
            mark_done(cursor, id)
            cursors.save()
            error = _send(feed, cursor, _text(drawer)) if drawer else None
            if error and not error.may_have_arrived:
                if error.status in _ABOUT_THE_MESSAGE:
                    turn.refusals += 1
                if turn.refusals < _MAX_REFUSALS:
                    del cursor.done[id]
                    cursor.waiting = {id: turn, **cursor.waiting}
            cursors.save()
            if error is None:
                if drawer:
                    posted += 1
                queue.pop(0)
            elif (
                error.status != HTTPStatus.TOO_MANY_REQUESTS
                or (rate_limited := rate_limited + 1) >= _MAX_REFUSALS
            ):
                break
        return posted

    def _observation(self, feed: Feed, turn: str) -> Drawer | None:
        def read(views: Connection) -> Drawer | None:
            current, drawers = wings_of(views).current, of_turn(views, turn)
            public = visible_scope(views, self._settings, None)
            if any(public.hides(drawer.wing) for drawer in drawers):
                return None
            wings = set(map(current, feed.wings))
            for drawer in drawers:
                is_chosen = drawer.kind == "observation" and drawer.label in feed.types
                if is_chosen and (not wings or current(drawer.wing) in wings):
                    return drawer
            return None

        return self._runtime.views.read(read)


def named(feeds: Sequence[Feed], names: Sequence[str]) -> list[Feed]:
    known = [feed.name for feed in feeds]
    for name in names:
        if name not in known:
            raise NotFoundError(f"there is no feed {name!r}.{suggestion(name, known)}")
    return [feed for feed in feeds if not names or feed.name in names]


def status(feed: Feed, cursor: Cursor | None, posted: int = 0) -> FeedStatus:
    error, last = cursor.error if cursor else None, cursor.posted_at if cursor else None
    try:
        address(feed)
    except FeedError as unusable:
        error = str(unusable)
    return FeedStatus(
        name=feed.name,
        service=feed.service,
        types=list(feed.types),
        wings=list(feed.wings),
        posted=posted,
        waiting=len(cursor.waiting) if cursor else 0,
        last_posted=datetime.fromtimestamp(int(last)).astimezone().isoformat() if last else None,
        error=error,
    )


def _text(drawer: Drawer) -> str:
    return f"{drawer.wing}, {drawer.label} {drawer.short_id}: {drawer.text}"


def _wait_for_rate_limit(feed: Feed, cursors: Cursors, max_wait: float) -> bool:
    """False when that takes longer than `max_wait`. Feeds into other chat share its limit."""
    own = cursors.by_name[feed.name].destination
    until = max(other.rest_until for other in cursors.by_name.values() if other.destination == own)
    if (pause := until - time.time()) > max_wait:
        return False
    time.sleep(max(pause, 0))
    return True


def _send(feed: Feed, cursor: Cursor, text: str) -> FeedError | None:
    try:
        send(feed, text)
    except FeedError as error:
        cursor.failures += 1
        cursor.failed_at = now = time.time()
        cursor.error = str(error)
        if error.may_have_arrived:
            cursor.error += "; that post is not sent again"
        pause = back_off(cursor.failures) if error.retry_after is None else error.retry_after
        cursor.retry_at = now + pause
        rest = seconds_between_posts(feed)
        if error.status == HTTPStatus.TOO_MANY_REQUESTS or error.retry_after is not None:
            rest = max(rest, pause)
        cursor.rest_until = now + rest
        return error
    cursor.posted_at = time.time()
    cursor.rest_until = cursor.posted_at + seconds_between_posts(feed)
    cursor.failures, cursor.error, cursor.retry_at = 0, None, 0
    return None
