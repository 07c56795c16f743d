"""Text that a host wraps in tags and mixes into what was said."""

import re
from collections.abc import Collection
from functools import cache

_OPENING = re.compile(r"\s*+<([\w-]++)(?:\s[^<>]*+)?>")


def without_spans(text: str, tag: str) -> str:
    """Remove every complete `<tag>…</tag>`, except those quoted as code."""
    if f"</{tag}>" not in text:
        return text
    kept: list[str] = []
    kept_to = 0
    start: int | None = None
    for token in _tokens(tag).finditer(text):
        if token["opening"]:
            # A tag that begins a line is the host's. One inside a sentence may be a mention.
            if start is None or (start and text[start - 1] != "\n"):
                start = token.start()
        elif token["closing"] and start is not None:
            kept.append(text[kept_to:start])
            kept_to, start = token.end(), None
    return "".join([*kept, text[kept_to:]]).strip() if kept else text


def leading_wrappers(text: str, tags: Collection[str]) -> tuple[dict[str, str], str]:
    """Return the contents of the complete wrappers that `text` begins with, and the rest."""
    wrappers = {}
    position = 0
    while (opening := _OPENING.match(text, position)) and opening[1] in tags:
        closing = f"</{opening[1]}>"
        end = text.find(closing, opening.end())
        if end < 0:
            break
        wrappers[opening[1]] = text[opening.end() : end].strip()
        position = end + len(closing)
    return wrappers, text[position:].strip() if wrappers else text


@cache
def _tokens(tag: str) -> re.Pattern[str]:
    code = r"^```(?s:.*?)^```|`[^`\n]*+`"
    return re.compile(rf"{code}|(?P<opening><{tag}>)|(?P<closing></{tag}>)", re.MULTILINE)
