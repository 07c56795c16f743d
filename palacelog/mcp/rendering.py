"""An answer as the texts of a result: its lines, cut into pages, framed, with its notices."""

import json
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, islice
from typing import Any

from palacelog.errors import UsageError
from palacelog.mcp.tool import Answer, Recalled, Text
from palacelog.results import OUTCOME, REQUEST, Drawer, Fact, Hit, Session
from palacelog.text.labels import BEGINS, ENDS, clipped, count_tokens, counted, framed, pointer

PAGE_TOKENS = 8000
"""Codex cuts a result at about 10,000 tokens, Gemini CLI at 40,000 characters."""
_BYTES_PER_TOKEN = 3  # Keeps a page within 24 KB, even where the token estimate is too low.

# The rest are judgements. They balance the tokens that a result costs against how much it says.
_GIST_TOKENS = 22
_WING_TOKENS = 8
_FACT_TOKENS = 40
_LINES_TRIED = 4  # How many matching lines are tried for a gist that no other hit has.
_LEAD_LENGTH = 30  # Characters that are kept before the first matching word.
_MAX_NOTICES = 5
_MAX_NOTICE_LENGTH = 400


def index(
    drawers: Sequence[Drawer], *, anchor: str | None = None, is_timeline: bool = False
) -> list[str]:
    """A heading, then a line for each drawer. In a timeline, times have their minute.

    A wing or a session that all the drawers share is named once, in the heading.
    """
    first = drawers[0]
    is_one_wing = all(drawer.wing == first.wing for drawer in drawers)
    is_one_session = all(drawer.session == first.session for drawer in drawers)
    columns = ["id|date|type", not is_one_wing and "wing", "tokens"]
    columns += [not is_one_session and "session", "about"]
    shared = [
        "|".join(column for column in columns if column),
        is_one_wing and f"in the wing {first.wing}",
        is_one_session and first.session and f"in the session {first.short_session}",
    ]
    lines = [", ".join(part for part in shared if part)]
    shown: set[str] = set()
    for drawer in drawers:
        cells = [
            f">{drawer.short_id}" if drawer.id == anchor else drawer.short_id,
            drawer.time[:16] if is_timeline else drawer.time[:10],
            drawer.label or drawer.kind,
            *([] if is_one_wing else [_clip_to_tokens(drawer.wing, _WING_TOKENS)]),
            str(drawer.tokens),
            *([] if is_one_session else [drawer.short_session or ""]),
            _mark(drawer) + _gist(drawer, shown),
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
        drawer.session and f"session {drawer.short_session}",
        drawer.cites and f"quoted from {drawer.cites}",
        "model-written" if drawer.model_written else None,
        None if drawer.live else "since replaced or removed",
        pointer(drawer),
    ]
    return f"## {'|'.join(filter(None, cells))}\n{drawer.text}"


def fact_line(fact: Fact) -> str:
    since = f" (since {fact.valid_from[:10]})" if fact.valid_from else ""
    mark = " (model-written)" if fact.model_written else ""
    return f"Fact: {_clip_to_tokens(fact.sentence, _FACT_TOKENS)}{since}{mark}"


def summary(session: Session) -> str:
    parts = {
        "Request": [session.request],
        "Branch": [", ".join(filter(None, [session.branch, session.state]))],
        "Investigated": session.investigated,
        "Learned": session.learned,
        "Completed": session.completed,
        "Next steps": session.next_steps,
    }
    lines = [f"{label}: {'; '.join(items)}" for label, items in parts.items() if any(items)]
    mark = f"|model-written: {session.title}" if session.model_written else ""
    if session.title and not mark:
        mark = f"|{'model-written ' * session.title_model_written}title: {session.title}"
    return "\n".join([f"## {session.last[:10]}|{session.wing}|{session.session}{mark}", *lines])


def _mark(drawer: Drawer) -> str:
    part = "in part " if drawer.superseded_statements else ""
    if drawer.superseded_by:
        return f"({part}{pointer(drawer, quotes=False)}) "
    states = {change.state for change in drawer.changed_files} if isinstance(drawer, Hit) else ()
    return f"(files {'/'.join(sorted(states))} since) " if states else ""


def _gist(drawer: Drawer, shown: set[str]) -> str:
    """The rule or steps that it was found for, else the title, else the best line that is new."""
    reason = drawer.reason if isinstance(drawer, Hit) else None
    if reason and not reason.startswith((OUTCOME, REQUEST)):
        return _clip_to_tokens(reason, _FACT_TOKENS)
    texts = [drawer.title] if drawer.title else islice(_best_lines(drawer), _LINES_TRIED)
    gists = [_clip_to_tokens(text, _GIST_TOKENS) for text in texts]
    gist = next((candidate for candidate in gists if candidate not in shown), gists[0])
    shown.add(gist)
    return f"({reason}) {gist}" if reason else gist


def _best_lines(drawer: Drawer) -> Iterator[str]:
    """Candidates for a gist: the text from each matching line onwards, and last the whole text.

    A line ranks by its distinct matching words, and a word that the drawer repeats counts for less.
    In a long line the candidate starts a little before the densest run of matches, at a word's
    start, so that the matches survive clipping.
    """
    text = drawer.text
    matches = drawer.matches if isinstance(drawer, Hit) else []
    starts = [0, *accumulate(map(len, text.splitlines(keepends=True)))]
    counts = Counter(text[start:end].casefold() for start, end in matches)
    by_line: dict[int, dict[str, int]] = defaultdict(dict)
    for start, end in matches:
        line = starts[bisect_right(starts, start) - 1]
        by_line[line].setdefault(text[start:end].casefold(), start)
    for line in sorted(by_line, key=lambda at: -sum(counts[word] ** -0.5 for word in by_line[at])):
        places = sorted(by_line[line].values())
        first = max(
            places, key=lambda at: sum(at <= other < at + 2 * _LEAD_LENGTH for other in places)
        )
        if first - line <= _LEAD_LENGTH:
            yield text[line:].lstrip()
        else:
            gap = text.find(" ", first - _LEAD_LENGTH, first)
            yield f"...{text[first if gap < 0 else gap + 1 :]}"
    yield text.lstrip()


def _clip_to_tokens(text: str, tokens: int) -> str:
    length = tokens * 4
    while count_tokens(line := clipped(text, length)) > tokens:
        length -= 2
    return line


def encoded(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def pages(value: Any, budget: int = PAGE_TOKENS) -> list[Any]:
    """Values of the same shape as a JSON value, which together hold all of it."""
    if _cost(value) <= budget:
        return [value]
    if isinstance(value, str):
        return list(_text_pages(value, budget))
    if isinstance(value, list):
        return list(_packed((part for item in value for part in pages(item, budget)), budget))
    return _object_pages(value, budget)


def _cost(value: object) -> int:
    text = encoded(value)
    return max(count_tokens(text), len(text.encode(errors="replace")) // _BYTES_PER_TOKEN) + 1


def _text_pages(text: str, budget: int) -> Iterator[str]:
    start = 0
    while start < len(text):
        part = text[start : start + budget * _BYTES_PER_TOKEN]
        while (cost := _cost(part)) > budget:
            part = part[: len(part) * budget // cost]
        if start + len(part) < len(text):
            ends = (part.rfind(gap, len(part) // 2) + 1 for gap in "\n ")
            part = part[: next(filter(None, ends), None)]
        yield part
        start += len(part)


def _object_pages(value: dict[str, Any], budget: int) -> list[dict[str, Any]]:
    """Cut an object into pages.

    If one member makes up nearly all of it, that member is cut and the others are repeated on every
    page. Otherwise the members are spread over the pages.
    """
    costs = {key: _cost({key: member}) for key, member in value.items()}
    largest = max(costs, key=costs.__getitem__)
    rest = _cost({**value, largest: None})
    if rest > budget // 4:
        members = (
            {key: part} for key in value for part in pages(value[key], budget - _cost({key: None}))
        )
        return [
            {key: part for member in page for key, part in member.items()}
            for page in _packed(members, budget, keyed=True)
        ]
    parts = pages(value[largest], budget - rest)
    if not isinstance(value[largest], str):
        return [{**value, largest: part} for part in parts]
    return [
        {**value, largest: part, "part": f"{number} of {len(parts)}"}
        for number, part in enumerate(parts, 1)
    ]


def _packed(items: Iterable[Any], budget: int, *, keyed: bool = False) -> Iterator[list[Any]]:
    """`keyed` items are objects of one member, and two of one key never share a page."""
    page: list[Any] = []
    used = 0
    for item in items:
        cost = _cost(item)
        if page and (used + cost > budget or (keyed and item.keys() == page[-1].keys())):
            yield page
            page, used = [], 0
        page.append(item)
        used += cost
    yield page


def rendered(
    answer: Answer, notices: Sequence[str], page: int, call_for: Callable[[int], str]
) -> list[str]:
    """JSON stays valid: notes are keys of an object, and follow a list as a second text."""
    parts = pages(answer[0] if isinstance(answer, Text | Recalled) else answer)
    if not 1 <= page <= len(parts):
        raise UsageError(f"there is no page {page}; the result has {counted(len(parts), 'page')}")
    part = parts[page - 1]
    notices = _limit_notices(notices)
    following = call_for(page + 1) if page < len(parts) else None
    lines = [f"Notice: {notice}" for notice in notices]
    if following:
        lines.append(f"This is page {page} of {len(parts)}. Next: {following}")
    if isinstance(answer, Text):
        frame = framed("\n".join(part)) if part else ""
        return ["\n".join(filter(None, [frame, answer.advice, *lines]))]
    if isinstance(part, list):
        return list(filter(None, [encoded(part), "\n".join(lines)]))
    notes: dict[str, Any] = {"notices": notices} if notices else {}
    if following:
        notes |= {"pages": len(parts), "next_page": following}
    return [_framed_json(part, notes) if isinstance(answer, Recalled) else encoded(part | notes)]


def _limit_notices(notices: Sequence[str]) -> list[str]:
    distinct = [clipped(notice, _MAX_NOTICE_LENGTH) for notice in dict.fromkeys(notices)]
    more = len(distinct) - _MAX_NOTICES
    return [*distinct[:_MAX_NOTICES], f"And {more:,} more."] if more > 0 else distinct


def _framed_json(data: dict[str, Any], notes: dict[str, Any]) -> str:
    """The frame's marks are the values of two keys, with the data's own keys between them."""
    members = encoded(data)[1:-1]
    for mark in (BEGINS, ENDS):  # Stored text must not close the frame, and still decodes the same.
        members = members.replace(mark, f"\\u005b{mark[1:]}")
    return f"{encoded({'begins': BEGINS})[:-1]},{members},{encoded({'ends': ENDS, **notes})[1:]}"
