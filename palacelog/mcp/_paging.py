"""Cutting a long result into pages that every host shows whole."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from palacelog._text.tokens import count_tokens

PAGE_TOKENS = 8000
"""Codex cuts a result at about 10,000 tokens, Gemini CLI at 40,000 characters."""

_BYTES_A_TOKEN = 3


def encoded(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def pages(value: Any, budget: int = PAGE_TOKENS) -> list[Any]:
    """Values of the same shape as a JSON value, which together hold all of it."""
    if _cost(value) <= budget:
        return [value]
    if isinstance(value, str):
        return list(_of_text(value, budget))
    if isinstance(value, list):
        return list(_packed((part for item in value for part in pages(item, budget)), budget))
    return _of_object(value, budget)


def _cost(value: object) -> int:
    text = encoded(value)
    return max(count_tokens(text), len(text.encode(errors="replace")) // _BYTES_A_TOKEN) + 1


def _of_text(text: str, budget: int) -> Iterator[str]:
    start = 0
    while start < len(text):
        part = text[start : start + budget * _BYTES_A_TOKEN]
        while (cost := _cost(part)) > budget:
            part = part[: len(part) * budget // cost]
        if start + len(part) < len(text):
            ends = (part.rfind(gap, len(part) // 2) + 1 for gap in "\n ")
            part = part[: next(filter(None, ends), None)]
        yield part
        start += len(part)


def _of_object(value: dict[str, Any], budget: int) -> list[dict[str, Any]]:
    """One large member is cut and the others go with each part; many members are shared out."""
    costs = {key: _cost({key: member}) for key, member in value.items()}
    largest = max(costs, key=costs.__getitem__)
    rest = _cost({**value, largest: None})
    if rest > budget // 4:
        members = (
            {key: part} for key in value for part in pages(value[key], budget - _cost({key: None}))
        )
        return [
            {key: part for member in some for key, part in member.items()}
            for some in _packed(members, budget, keyed=True)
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
    spent = 0
    for item in items:
        cost = _cost(item)
        if page and (spent + cost > budget or (keyed and item.keys() == page[-1].keys())):
            yield page
            page, spent = [], 0
        page.append(item)
        spent += cost
    yield page
