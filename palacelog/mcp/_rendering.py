"""An answer as the texts of a result: one page of it, framed, with its notices."""

from collections.abc import Callable, Sequence
from typing import Any

from palacelog._errors import UsageError
from palacelog._text.counting import counted
from palacelog._text.framing import BEGINS, ENDS, framed
from palacelog._text.titles import clipped
from palacelog.mcp._paging import encoded, pages
from palacelog.mcp._tool import Answer, Recalled, Text

_MOST_NOTICES = 5
_LONGEST_NOTICE = 400


def rendered(
    answer: Answer, notices: Sequence[str], page: int, call_for: Callable[[int], str]
) -> list[str]:
    """JSON stays valid: notes are keys of an object, and follow a list as a second text."""
    parts = pages(answer[0] if isinstance(answer, Text | Recalled) else answer)
    if not 1 <= page <= len(parts):
        raise UsageError(f"there is no page {page}; the result has {counted(len(parts), 'page')}")
    part = parts[page - 1]
    notices = _few(notices)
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


def _few(notices: Sequence[str]) -> list[str]:
    distinct = [clipped(one, _LONGEST_NOTICE) for one in dict.fromkeys(notices)]
    more = len(distinct) - _MOST_NOTICES
    return distinct[:_MOST_NOTICES] + [f"And {more:,} more."] * (more > 0)


def _framed_json(data: dict[str, Any], notes: dict[str, Any]) -> str:
    """The frame's marks are the values of two keys, with the data's own keys between them."""
    members = encoded(data)[1:-1]
    for mark in (BEGINS, ENDS):  # Stored text must not close the frame, and still decodes the same.
        members = members.replace(mark, f"\\u005b{mark[1:]}")
    return f"{encoded({'begins': BEGINS})[:-1]},{members},{encoded({'ends': ENDS, **notes})[1:]}"
