"""How drawers, facts and sessions read in a result that is text."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice

from palacelog._results.basic import Drawer, Hit
from palacelog._results.fact import Fact
from palacelog._results.sessions import Session
from palacelog._text.titles import clipped
from palacelog._text.tokens import count_tokens

_GIST_TOKENS = 22
_WING_TOKENS = 8
_FACT_TOKENS = 40
_LINES_TRIED = 4
_LEAD = 30  # Characters that are kept before the first matching word.


def index(drawers: Sequence[Drawer], *, anchor: str | None = None) -> list[str]:
    """A heading, then a line for each drawer. Around an anchor, times have their minute."""
    wings = {one.wing for one in drawers}
    if len(wings) == 1:
        lines = [f"id|date|type|tokens|about, in the wing {wings.pop()}"]
    else:
        lines = ["id|date|type|wing|tokens|about"]
    shown: set[str] = set()
    for one in drawers:
        cells = [
            f"{'>' * (one.id == anchor)}{one.short_id}",
            one.time[:16] if anchor else one.time[:10],
            one.label or one.kind,
            *([_within(one.wing, _WING_TOKENS)] if wings else []),
            str(one.tokens),
            _gist(one, shown),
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
        "model-written" * drawer.model_written,
        None if drawer.live else "since replaced",
    ]
    return f"## {'|'.join(filter(None, cells))}\n{drawer.text}"


def fact_line(fact: Fact) -> str:
    since = f" (since {fact.valid_from[:10]})" if fact.valid_from else ""
    return (
        f"Fact: {_within(str(fact), _FACT_TOKENS)}{since}{' (model-written)' * fact.model_written}"
    )


def summary(session: Session) -> str:
    parts = {
        "Request": [session.request],
        "Investigated": session.investigated,
        "Learned": session.learned,
        "Completed": session.completed,
        "Next steps": session.next_steps,
    }
    lines = [f"{label}: {'; '.join(items)}" for label, items in parts.items() if any(items)]
    mark = f"|model-written: {session.title}" * session.model_written
    return "\n".join([f"## {session.last[:10]}|{session.wing}|{session.session}{mark}", *lines])


def _gist(drawer: Drawer, shown: set[str]) -> str:
    """The title, else the best line that does not repeat another drawer's."""
    texts = [drawer.title] if drawer.title else islice(_best_lines(drawer), _LINES_TRIED)
    gists = [_within(text, _GIST_TOKENS) for text in texts]
    gist = next((one for one in gists if one not in shown), gists[0])
    shown.add(gist)
    return gist


def _best_lines(drawer: Drawer) -> Iterator[str]:
    """The text from each line that matches, those with more and rarer words first; then all."""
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
        first = max(places, key=lambda at: sum(at <= other < at + 2 * _LEAD for other in places))
        if first - line <= _LEAD:
            yield text[line:].lstrip()
        else:
            gap = text.find(" ", first - _LEAD, first)
            yield f"...{text[first if gap < 0 else gap + 1 :]}"
    yield text.lstrip()


def _within(text: str, tokens: int) -> str:
    length = tokens * 4
    while count_tokens(line := clipped(text, length)) > tokens:
        length -= 2
    return line
