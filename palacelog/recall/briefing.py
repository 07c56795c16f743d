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
_MOST_UNITS = 9000
_CONSIDERED = 120
_ALWAYS_RECENT = 6
_IMPORTANT = ("decision", "bugfix", "feature")
_INDEX = "Work (id, date, type, title, tokens to read):"
_MORE = "palacelog's get_observations tool gives any id in full, and its search tool finds more."


def compose_briefing(
    connection: Connection, scope: Scope, woken: Context, budget: int, session: str | None
) -> Context:
    """With `session`, that one's thread is restored instead of the last session's."""
    own = summary(connection, scope._replace(wings=()), session) if session else None
    last = own or next(
        (summary(connection, scope, one) for one in latest_sessions(connection, scope, 1)), None
    )
    observed = scope._replace(kinds=("observation",))
    thread = in_order(connection, observed._replace(session=session), _CONSIDERED) if own else []
    index = thread or _recent_and_important(in_order(connection, observed, _CONSIDERED))
    lines = woken.text.splitlines()

    def fits(more: Iterable[str], limit: float) -> bool:
        text = framed("\n".join([*lines, *more, _MORE]))
        return count_tokens(text) <= limit and len(text.encode("utf-16-le")) <= 2 * _MOST_UNITS

    while lines and not fits([], budget):
        lines.pop()
    for line in _summary_lines(last, is_own=own is not None) if last else ():
        if fits([line], budget * 0.7 if index else budget):
            lines.append(line)
    shown: list[Drawer] = []
    for drawer in index:
        if not fits([_INDEX, *map(index_line, [*shown, drawer])], budget):
            break
        shown.append(drawer)
    if shown:
        lines += [_INDEX, *map(index_line, sorted(shown, key=index.index))]
    text = framed("\n".join([*lines, _MORE])) if lines else ""
    return Context(
        text=text,
        tokens=count_tokens(text),
        ids=[*(id for id in woken.ids if id in text), *(one.short_id for one in shown)],
        omitted=woken.omitted + len(index) - len(shown),
    )


def index_line(drawer: Drawer) -> str:
    title = clipped(drawer.title or "", 90)
    return f"{drawer.short_id} {drawer.time[5:10]} {drawer.label}: {title} ({drawer.tokens})"


def _recent_and_important(newest_first: Sequence[Drawer]) -> list[Drawer]:
    """The latest few, and then in turns the next that matters and the next of any kind."""
    rest = newest_first[_ALWAYS_RECENT:]
    important = [one for one in rest if one.pinned or one.label in _IMPORTANT]
    mixed = (one for pair in zip_longest(important, rest) for one in pair if one)
    return list({one.id: one for one in (*newest_first[:_ALWAYS_RECENT], *mixed)}.values())


def _summary_lines(session: Session, *, is_own: bool) -> Iterator[str]:
    name = "This session so far" if is_own else f"Last session in {clipped(session.wing, 40)}"
    mark = f", model-written summary {session.summary[:8]}" if session.summary else ""
    about = clipped(session.request or session.title or "", 200)
    yield f"{name} ({session.last[:10]}{mark}){': ' * bool(about)}{about}"
    for label, items in (
        ("Open steps", session.next_steps[:4]),
        ("Completed", session.completed[-3:]),
        ("Learned", session.learned[-2:]),
    ):
        if items:
            yield f"{label}: {'; '.join(clipped(one, 110).rstrip('.') for one in items)}."
