"""Posting the observations of complete turns to the feeds that want them."""

import time
from collections.abc import Sequence
from datetime import datetime

from filelock import Timeout
from sqlalchemy import Connection

from palacelog._errors import NotFoundError, suggestion
from palacelog._locks import file_lock
from palacelog._results.basic import Drawer
from palacelog._results.sessions import FeedStatus
from palacelog._settings import Feed
from palacelog.models._http import back_off
from palacelog.palace._feeds.cursors import Cursor, Cursors
from palacelog.palace._feeds.news import advance, is_complete, settle
from palacelog.palace._feeds.services import FeedError, address, seconds_between_posts, send
from palacelog.palace._parts import Parts
from palacelog.palace._reading import wings_of
from palacelog.projections._queries.sessions import of_turn

_LONGEST_PAUSE = 30.0
_LONGEST_STAY = 900.0
_MOST_REFUSALS = 3
_ABOUT_THE_MESSAGE = (400, 413)
_TOO_MANY = 429


class Feeding:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._ledger = parts.ledger
        self._settings = parts.setup.settings
        self._settled_at: int | None = None
        self.is_waiting = False
        """Whether the job will have something to post soon."""

    def statuses(self, names: Sequence[str] = (), *, post: bool = False) -> list[FeedStatus]:
        feeds, found = named(self._settings.feeds, names), []
        with file_lock(self._ledger.layout, "feeds"):
            cursors = self._advanced()
            for feed in feeds:
                posted = self._post(feed, cursors, patience=_LONGEST_PAUSE) if post else 0
                found.append(status(feed, cursors.by_name[feed.name], posted))
        return found

    def do_job(self) -> int:
        """The worker's turn, which waits for nothing. Returns how many were posted."""
        head = self._ledger.head()
        if head == self._settled_at:
            return 0
        try:
            held = file_lock(self._ledger.layout, "feeds").acquire(timeout=0)
        except Timeout:  # A command is at it.
            return 0
        with held:
            cursors, now = self._advanced(), time.time()
            posted = sum(
                self._post(feed, cursors, patience=0)
                for feed in self._settings.feeds
                if now >= cursors.by_name[feed.name].retry_at
            )
            behind = [one for one in cursors.by_name.values() if self._complete(one)]
        self.is_waiting = any(one.retry_at < now + _LONGEST_STAY for one in behind)
        self._settled_at = None if behind else head
        return posted

    def test(self, name: str) -> None:
        (feed,) = named(self._settings.feeds, [name])
        with file_lock(self._ledger.layout, "feeds"):
            cursors = self._advanced()
            if not _rested(feed, cursors, _LONGEST_PAUSE):
                raise FeedError(f"{feed.service.capitalize()} asked for a rest; try again later")
            text = f"palacelog will post these observations here: {', '.join(feed.types)}."
            error = _send(feed, cursors.by_name[name], text)
            cursors.save()
        if error:
            raise error

    def _advanced(self) -> Cursors:
        cursors = Cursors(self._ledger, self._settings.feeds)
        for cursor in cursors.by_name.values():
            advance(self._ledger, cursor)
        cursors.save()
        return cursors

    def _complete(self, cursor: Cursor) -> list[str]:
        return [id for id, turn in cursor.waiting.items() if is_complete(self._ledger, turn)]

    def _post(self, feed: Feed, cursors: Cursors, patience: float) -> int:
        cursor, posted, slowed = cursors.by_name[feed.name], 0, 0
        queue = self._complete(cursor)
        while queue and _rested(feed, cursors, patience) and not self._parts.freshen():
            id = queue[0]
            turn = cursor.waiting[id]
            drawer = self._observation(feed, id)
            settle(cursor, id)
            cursors.save()  # Before it is sent: a crash may lose a post, but cannot repeat one.
            error = _send(feed, cursor, _text(drawer)) if drawer else None
            if error and not error.may_have_arrived:
                turn.refusals += error.status in _ABOUT_THE_MESSAGE
                if turn.refusals < _MOST_REFUSALS:
                    del cursor.done[id]
                    cursor.waiting = {id: turn, **cursor.waiting}
            cursors.save()
            if error is None:
                posted += drawer is not None
                queue.pop(0)
            elif error.status != _TOO_MANY or (slowed := slowed + 1) >= _MOST_REFUSALS:
                break
        return posted

    def _observation(self, feed: Feed, turn: str) -> Drawer | None:
        def read(views: Connection) -> Drawer | None:
            current, drawers = wings_of(views).current, of_turn(views, turn)
            hidden = set(map(current, self._settings.confidential_wings))
            if not hidden.isdisjoint(current(one.wing) for one in drawers):
                return None
            wings = set(map(current, feed.wings))
            for one in drawers:
                is_chosen = one.kind == "observation" and one.label in feed.types
                if is_chosen and (not wings or current(one.wing) in wings):
                    return one
            return None

        return self._parts.views.read(read)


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


def _rested(feed: Feed, cursors: Cursors, patience: float) -> bool:
    """Feeds into one chat share its limits."""
    own = cursors.by_name[feed.name].destination
    until = max(one.rest_until for one in cursors.by_name.values() if one.destination == own)
    if (pause := until - time.time()) > patience:
        return False
    time.sleep(max(pause, 0))
    return True


def _send(feed: Feed, cursor: Cursor, text: str) -> FeedError | None:
    try:
        send(feed, text)
    except FeedError as error:
        cursor.failures += 1
        cursor.failed_at = now = time.time()
        cursor.error = f"{error}{'; that post is not sent again' * error.may_have_arrived}"
        pause = back_off(cursor.failures) if error.retry_after is None else error.retry_after
        cursor.retry_at = now + pause
        is_told_to = error.status == _TOO_MANY or error.retry_after is not None
        cursor.rest_until = now + max(seconds_between_posts(feed), pause * is_told_to)
        return error
    cursor.posted_at = time.time()
    cursor.rest_until = cursor.posted_at + seconds_between_posts(feed)
    cursor.failures, cursor.error, cursor.retry_at = 0, None, 0
    return None
