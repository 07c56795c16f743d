"""Changing one value of a JSON, JSONC or JSON5 file, and no other byte of it."""

import json
import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from palacelog.errors import SettingsError
from palacelog.settings import explain_json_error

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

Keys = Sequence[str | int]

_GAP = re.compile(r"[\s,:]*")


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


class _Item(NamedTuple):
    """A member of an object or an array, and where it lies in the text."""

    key: str | int
    start: int
    value: int
    end: int


def line_break(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


class JsonText:
    """Raises SettingsError with a cause, to which the caller adds the file's name."""

    def __init__(self, text: str, dialect: Dialect = "json") -> None:
        if "\0" in text:
            raise SettingsError("it is not in UTF-8; save it as UTF-8")
        self._dialect = dialect
        self._break = line_break(text)
        self._load(text if text.strip() else "{}" + self._break)
        indented = re.search(r"\n([ \t]+)[\"'\w$]", self._bare)
        self._step = indented[1] if indented else "  "

    def get(self, keys: Keys, kind: type | None = None) -> Any:
        """None for what is absent. A value that is not of `kind` is refused."""
        value: Any = self._value
        for depth, key in enumerate(keys):
            _require(keys[:depth], value, list if isinstance(key, int) else dict)
            value = value[key] if isinstance(key, int) else value.get(key)
            if value is None:
                return None
        if kind:
            _require(keys, value, kind)
        return value

    def put(self, keys: Keys, value: Any) -> None:
        """Give a key its value, touching only the parts that differ."""
        old = self.get(keys)
        if old == value:
            return
        if isinstance(old, dict) and isinstance(value, dict):
            for key, part in value.items():
                self.put([*keys, key], part)
            for key in old.keys() - value.keys():
                self.remove([*keys, key])
        elif (parent := self.get(keys[:-1])) is None:
            self.put(keys[:-1], {keys[-1]: value})
        elif isinstance(parent, list) or keys[-1] in parent:
            item = self._item(keys)
            text = self._written(value, self._margin(item.start), self._item(keys[:-1]))
            self._load(self._spliced(item.value, item.end, text))
        else:
            self._add(keys[:-1], f"{_string(keys[-1])}: ", value)

    def append(self, keys: Keys, value: Any) -> None:
        if self.get(keys, list) is None:
            self.put(keys, [value])
        else:
            self._add(keys, "", value)

    def remove(self, keys: Keys) -> None:
        item, parent = self._item(keys), self._item(keys[:-1])
        siblings = self._items(parent)
        has_comma = self._has_comma(item)
        text = self.text
        if has_comma or len(siblings) > 1:
            comma = self._bare.index(",", (item if has_comma else siblings[-2]).end)
            text = f"{text[:comma]}\0{text[comma + 1 :]}"  # No JSON has one, and no place shifts.
        start, end = len(self.text[: item.start].rstrip()), item.end
        follows_comment = self.text[start - 1] != self._bare[start - 1]
        if follows_comment and not re.match(r"\0?[ \t]*\r?\n", text[end:]):
            start = item.start  # The line break ends that comment.
        elif item == siblings[0] and start == item.start and text[end : end + 2] == "\0 ":
            end += 2
        kept = self._comments(item.start, item.end)
        if (
            len(siblings) == 1
            and not kept
            and not text[end : parent.end - 1].replace("\0", "").strip()
        ):
            end = end if follows_comment else parent.end - 1
        before = text[: item.start if kept else start]
        self._load(f"{before}{kept}{text[end:]}".replace("\0", ""))

    def prune(self, keys: Keys) -> None:
        """Remove an empty object or array, and those around it that this leaves empty."""
        while keys and self.get(keys) in ({}, []):
            self.remove(keys)
            keys = keys[:-1]

    def _load(self, text: str) -> None:
        self.text, self._bare = text, blanked(text, self._dialect)
        try:
            self._value = loaded(self._bare, self._dialect)
        except json.JSONDecodeError as error:
            raise SettingsError(explain_json_error(error)) from None
        except (RecursionError, ValueError):
            raise SettingsError("it holds a value that is too deep or too long") from None
        _require([], self._value, dict)

    def _item(self, keys: Keys) -> _Item:
        start = len(self._bare) - len(self._bare.lstrip())
        item = _Item("", start, start, len(self._bare.rstrip()))
        for key in keys:
            item, *repeats = (child for child in self._items(item) if child.key == key)
            if repeats:
                raise SettingsError(f"it has the key {key!r} twice; merge the two")
        return item

    def _items(self, parent: _Item) -> list[_Item]:
        items: list[_Item] = []
        position = self._next(parent.value + 1)
        while position < parent.end - 1:
            start = position
            key: str | int = len(items)
            if self._bare[parent.value] == "{":
                key, position = key_at(self._bare, position)
                position = self._next(position)
            end = end_of_value(self._bare, position, self._dialect)
            items.append(_Item(key, start, position, end))
            position = self._next(items[-1].end)
        return items

    def _next(self, position: int) -> int:
        return gap.end() if (gap := _GAP.match(self._bare, position)) else position

    def _add(self, keys: Keys, label: str, value: Any) -> None:
        parent, text = self._item(keys), self.text
        siblings, outer = self._items(parent), self._margin(parent.start)
        close = parent.end - 1
        tail = len(text[:close].rstrip())
        if siblings and self._is_one_line(parent):
            end = siblings[-1].end
            self._load(f"{text[:end]}, {label}{self._written(value, '', parent)}{text[end:]}")
            return
        margin = max(self._margin(siblings[-1].start) if siblings else "", outer + self._step)
        line = f"{self._break}{margin}{label}{self._written(value, margin, parent)}"
        if siblings and self._has_comma(siblings[-1]):
            self._load(f"{text[:tail]}{line},{text[tail:]}")
        elif siblings:
            end = siblings[-1].end
            self._load(f"{text[:end]},{text[end:tail]}{line}{text[tail:]}")
        else:
            self._load(f"{text[:tail]}{line}{self._break}{outer}{text[close:]}")

    def _has_comma(self, item: _Item) -> bool:
        """In JSON5 the last item may have one too."""
        return "," in self._bare[item.end : self._next(item.end)]

    def _is_one_line(self, parent: _Item) -> bool:
        return bool(self._items(parent)) and "\n" not in self._bare[parent.value : parent.end]

    def _written(self, value: Any, margin: str, parent: _Item) -> str:
        step = None if self._is_one_line(parent) else self._step
        return _string(value, step).replace("\n", self._break + margin)

    def _margin(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _spliced(self, start: int, end: int, new: str) -> str:
        return f"{self.text[:start]}{self._comments(start, end)}{new}{self.text[end:]}"

    def _comments(self, start: int, end: int) -> str:
        """Those inside a value that goes. They stay in its place."""
        found = comments_in(self.text, start, end)
        return "".join(f"{comment}{self._break}{self._margin(start)}" for comment in found)


def _string(value: Any, step: str | None = None) -> str:
    text = json.dumps(value, indent=step, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()


def _require(keys: Keys, value: Any, kind: type) -> None:
    if not isinstance(value, kind):
        name = ".".join(map(str, keys)) or "its top level"
        raise SettingsError(f"{name} is not a JSON {'array' if kind is list else 'object'}")
