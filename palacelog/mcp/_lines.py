"""How drawers, facts and sessions read in a result that is text."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from palacelog._results import Drawer, Hit
from palacelog._session_results import Session
from palacelog._text.titles import clipped
from palacelog._text.tokens import count_tokens
from palacelog.projections._graph.fact import Fact

_GIST_TOKENS = 22
_WING_TOKENS = 8
_FACT_TOKENS = 40
_LEAD = 30  # Characters that are kept before the first matching word.


def index(drawers: Sequence[Drawer], *, anchor: str | None = None) -> list[str]:
    """A heading, then a line for each drawer. Around an anchor, times have their minute."""
    wings = {one.wing for one in drawers}
    if len(wings) == 1:
        lines = [f"id|date|type|tokens|about, in the wing {wings.pop()}"]
    else:
        lines = ["id|date|type|wing|tokens|about"]
    for one in drawers:
        cells = [
            f"{'>' * (one.id == anchor)}{one.short_id}",
            one.time[:16] if anchor else one.time[:10],
            one.label or one.kind,
            *([_within(one.wing, _WING_TOKENS)] if wings else []),
            str(one.tokens),
            _within(one.title or _best_line(one), _GIST_TOKENS),
        ]
        lines.append("|".join(cells))
    return lines


def in_full(drawer: Drawer) -> str:
    source = f"{drawer.source}:{drawer.line}" if drawer.line else drawer.source
    cells = [
        drawer.short_id,
        drawer.time[:16],
        drawer.label or drawer.kind,
        f"{drawer.wing}/{drawer.room}",
        source if drawer.kind == "file" else None,
        drawer.cites and f"quoted from {drawer.cites}",
        None if drawer.live else "since replaced",
    ]
    return f"## {'|'.join(filter(None, cells))}\n{drawer.text}"


def fact_line(fact: Fact) -> str:
    since = f" (since {fact.valid_from[:10]})" if fact.valid_from else ""
    return f"Fact: {_within(str(fact), _FACT_TOKENS)}{since}"


def summary(session: Session) -> str:
    parts = {
        "Request": [session.request],
        "Investigated": session.investigated,
        "Learned": session.learned,
        "Completed": session.completed,
        "Next steps": session.next_steps,
    }
    lines = [f"{label}: {'; '.join(items)}" for label, items in parts.items() if any(items)]
    return "\n".join([f"## {session.last[:10]}|{session.wing}|{session.session}", *lines])


def _best_line(drawer: Drawer) -> str:
    """From the line that has the most of the query's words, else from the start."""
    text = drawer.text
    if not isinstance(drawer, Hit) or not drawer.matches:
        return text.lstrip()
    starts = [0, *accumulate(map(len, text.splitlines(keepends=True)))]
    by_line: dict[int, dict[str, int]] = defaultdict(dict)
    for start, end in drawer.matches:
        by_line[bisect_right(starts, start) - 1].setdefault(text[start:end].casefold(), start)
    line = max(by_line, key=lambda line: len(by_line[line]))
    places = sorted(by_line[line].values())
    first = max(places, key=lambda at: sum(at <= other < at + 2 * _LEAD for other in places))
    if first - starts[line] <= 2 * _LEAD:
        return text[starts[line] : starts[line + 1]].lstrip()
    gap = text.find(" ", first - _LEAD, first)
    return f"...{text[first if gap < 0 else gap + 1 : starts[line + 1]]}"


def _within(text: str, tokens: int) -> str:
    length = tokens * 4
    while count_tokens(line := clipped(text, length)) > tokens:
        length -= 2
    return line
