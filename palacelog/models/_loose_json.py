"""Getting a JSON object out of what a small model writes."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import yaml

_THINKING = re.compile(r"<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)", re.DOTALL)
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"?|(?<!\w)'(?:[^'\\\n]|\\.)*+'|//[^\n]*|.""", re.DOTALL)
_CLOSERS = {"{": "}", "[": "]"}
_LONGEST = 100_000
_STARTS_TRIED = 8
_DEEPEST = 50
_MOST_YAML_BRACKETS = 100  # PyYAML takes time in the square of their depth.


def objects_in(reply: str) -> Iterator[dict[str, Any]]:
    """Each object in a reply, despite fences, chatter, stray commas and a missing end."""
    text = _THINKING.sub("", reply[:_LONGEST])
    for start in islice(re.finditer(r"\{", text), _STARTS_TRIED):
        if isinstance(found := _parsed(_balanced(text[start.start() :])), dict):
            yield found
    if isinstance(found := _parsed(text.replace("**", "")), dict):  # Lines of `key: value`.
        yield found


def _balanced(text: str) -> str:
    """Up to the bracket that closes the first. A text that was cut off loses its last item."""
    kept: list[str] = []
    closers: list[str] = []
    whole = (0, "")
    for token in _TOKEN.findall(text):
        if token.startswith("//") or (token.isspace() and kept[-1] in ("{", "[", ",")):
            continue
        if token in _CLOSERS:
            closers.append(_CLOSERS[token])
            if len(closers) > _DEEPEST:
                break
        elif token in ("}", "]"):
            if kept[-1] == ",":
                kept.pop()
            token = closers.pop()
            if not closers:
                return "".join([*kept, token])
            whole = (len(kept) + 1, "".join(reversed(closers)))
        elif token == ",":
            whole = (len(kept), "".join(reversed(closers)))
        kept.append(token)
    return "".join(kept[: whole[0]]) + whole[1]


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        if text.count("[") + text.count("{") > _MOST_YAML_BRACKETS:
            return None
        try:  # YAML takes single quotes and bare words. This loader builds no objects.
            return yaml.load(text, yaml.BaseLoader)
        except (yaml.YAMLError, OverflowError, ValueError, RecursionError):
            return None
