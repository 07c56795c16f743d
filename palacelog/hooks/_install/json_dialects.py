"""Reading JSON with comments, and JSON5, with every value's place in the text kept."""

import json
import re
from typing import Any, Literal

Dialect = Literal["json", "jsonc", "json5"]

_STRING = r""""(?:[^"\\\r\n]|\\\r\n|\\.)*+"|'(?:[^'\\\r\n]|\\\r\n|\\.)*+'"""
_UNCLOSED = r"""/\*.*|["'][^\r\n]*"""  # Taken whole, so that it is not searched again and again.
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)|{_UNCLOSED}", re.DOTALL)
_TOKEN = re.compile(rf"{_STRING}|[{{}}\[\],:]|[^\s{{}}\[\],:]+", re.DOTALL)
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|\r\n|.)", re.DOTALL)
_ESCAPED = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True))
_LINE_BREAKS = ("\n", "\r", "\r\n", "\u2028", "\u2029")
_NUMBER = re.compile(
    r"[+-]?(?:(0[xX][0-9a-fA-F]+)|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|Infinity|NaN)"
)
_NAME = re.compile(r"(?:[^\W\d]|\$|\\u[0-9a-fA-F]{4})(?:[\w$]|\\u[0-9a-fA-F]{4})*")
_NEXT = re.compile(r"\s*(.?)", re.DOTALL)
_DECODER = json.JSONDecoder()


def blanked(text: str, dialect: Dialect) -> str:
    """With spaces in the place of comments."""
    if dialect == "json":
        return text
    return _STRING_OR_COMMENT.sub(
        lambda found: re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0], text
    )


def comments_in(text: str, start: int, end: int) -> list[str]:
    return [comment for comment in _STRING_OR_COMMENT.findall(text, start, end) if comment]


def loaded(bare: str, dialect: Dialect) -> Any:
    return json.loads(_TOKEN.sub(_as_json, bare) if dialect == "json5" else bare)


def key_at(bare: str, start: int) -> tuple[str, int]:
    """The key that begins here in a text that has been loaded, and where it ends."""
    token = next(_TOKEN.finditer(bare, start))
    return json.loads(_as_json(token)), token.end()


def end_of_value(bare: str, start: int, dialect: Dialect) -> int:
    if dialect != "json5":
        return _DECODER.raw_decode(bare, start)[1]
    depth = 0
    for token in _TOKEN.finditer(bare, start):
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if not depth:
            return token.end()
    return len(bare)


def _as_json(token: re.Match[str]) -> str:
    """What is no JSON5 stays as it is, for the JSON parser to refuse."""
    text, following = token[0], _NEXT.match(token.string, token.end())
    after = following[1] if following else ""
    if text == "," and after in ("}", "]"):
        is_alone = token.string[: token.start()].rstrip().endswith(("{", "[", ","))
        return text if is_alone else " "
    if len(text) > 1 and text[0] in "\"'" and text[-1] == text[0]:
        return json.dumps(_ESCAPE.sub(_unescaped, text[1:-1])) + "\n" * text.count("\n")
    if after == ":" and _NAME.fullmatch(text):
        return json.dumps(_ESCAPE.sub(_unescaped, text))
    if number := _NUMBER.fullmatch(text):
        is_whole = number[1] or text.lstrip("+-").isdigit()
        return json.dumps(int(text, 16 if number[1] else 10) if is_whole else float(text))
    return text


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if code in _LINE_BREAKS:
        return ""
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)
