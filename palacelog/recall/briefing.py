"""What a session is told when it starts: key facts, where work stands, and an index to the rest."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from sqlalchemy import Connection

from palacelog.projections.drawers.history import in_order, latest_sessions
from palacelog.projections.scope import Scope
from palacelog.recall.sessions import summary
from palacelog.results import Context, Drawer, Session
from palacelog.text.labels import clipped, count_tokens, framed

# Claude Code counts UTF-16 units, and beyond 10,000 of them injects a file's path instead.
_MAX_UTF16_UNITS = 9000
# Judgements: more candidates than a budget can show, of which the latest few always come first.
_MAX_OBSERVATIONS = 120
_ALWAYS_RECENT = 6
_SHARE_BEFORE_INDEX = 0.7  # Of the budget, so that a long summary leaves room for the index.
_IMPORTANT_TYPES = ("decision", "bugfix", "feature")
_INDEX_HEADING = "Work (id, date, type, title, tokens to read):"
_FOOTER = "palacelog's get_observations tool gives any id in full, and its search tool finds more."


def compose_briefing(
    connection: Connection, scope: Scope, wake_up: Context, budget: int, session: str | None
) -> Context:
    """The wake-up, a session's summary and an index of work, within `budget` tokens.

    The session is the last one, or `session` when that one is being continued.
    """
    own = None
    if session:  # It may have been filed in another wing than its folder's.
        anywhere = scope._replace(wings=())
        own = summary(connection, scope, session) or summary(connection, anywhere, session)
    last = own or next(
        (summary(connection, scope, latest) for latest in latest_sessions(connection, scope, 1)),
        None,
    )
    observed = scope._replace(kinds=("observation",))
    thread = (
        in_order(connection, observed._replace(session=session), _MAX_OBSERVATIONS) if own else []
    )
    index = thread or _recent_and_important(in_order(connection, observed, _MAX_OBSERVATIONS))
    lines = wake_up.text.splitlines()

    def fits(more: Iterable[str], limit: float) -> bool:
        text = framed("\n".join([*lines, *more, _FOOTER]))
        return count_tokens(text) <= limit and len(text.encode("utf-16-le")) <= 2 * _MAX_UTF16_UNITS

    while lines and not fits([], budget):
        lines.pop()
    for line in _summary_lines(last, is_own=own is not None) if last else ():
        if fits([line], budget * _SHARE_BEFORE_INDEX if index else budget):
            lines.append(line)
    shown: list[Drawer] = []
    for drawer in index:
        if not fits([_INDEX_HEADING, *map(index_line, [*shown, drawer])], budget):
            break
        shown.append(drawer)
    if shown:
        lines += [_INDEX_HEADING, *map(index_line, sorted(shown, key=index.index))]
    text = framed("\n".join([*lines, _FOOTER])) if lines else ""
    return Context(
        text=text,
        tokens=count_tokens(text),
        ids=[*(id for id in wake_up.ids if id in text), *(entry.short_id for entry in shown)],
        omitted=wake_up.omitted + len(index) - len(shown),
    )


def index_line(drawer: Drawer) -> str:
    title = clipped(drawer.title or "", 90)
    return f"{drawer.short_id} {drawer.time[5:10]} {drawer.label}: {title} ({drawer.tokens})"


def _recent_and_important(newest_first: Sequence[Drawer]) -> list[Drawer]:
    """The latest few, and then alternately the next important one and the next of any type."""
    rest = newest_first[_ALWAYS_RECENT:]
    important = [drawer for drawer in rest if drawer.pinned or drawer.label in _IMPORTANT_TYPES]
    mixed = (drawer for pair in zip_longest(important, rest) for drawer in pair if drawer)
    return list({drawer.id: drawer for drawer in (*newest_first[:_ALWAYS_RECENT], *mixed)}.values())


def _summary_lines(session: Session, *, is_own: bool) -> Iterator[str]:
    name = "This session so far" if is_own else f"Last session in {clipped(session.wing, 40)}"
    mark = f", model-written summary {session.summary[:8]}" if session.summary else ""
    about = clipped(session.request or (session.summary and session.title) or "", 200)
    heading = f"{name} ({session.last[:10]}{mark})"
    yield f"{heading}: {about}" if about else heading
    for label, items in (
        ("Open steps", session.next_steps[:4]),
        ("Completed", session.completed[-3:]),
        ("Learned", session.learned[-2:]),
    ):
        if items:
            yield f"{label}: {'; '.join(clipped(item, 110).rstrip('.') for item in items)}."
