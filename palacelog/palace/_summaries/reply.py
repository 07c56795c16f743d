"""Reading a model's reply: what can be used of it, and only citations that hold."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from palacelog._text.names import name_key
from palacelog._text.terms import UNSPACED_RUN
from palacelog.ledger._drafts.triples import Wording
from palacelog.models._loose_json import objects_in
from palacelog.palace._summaries.prompt import LISTS, MOST_ITEMS
from palacelog.projections._drawers.summaries import Source

_NOTHING = ("", "none", "null", "n/a", "...", "nothing")
_LONGEST_NAME = 80
_PARTS = ("subject", "predicate", "object")
_WORD = re.compile(r"[^\W\d_]")
_CITATION = re.compile(r"(?i)\brecords?\s*\[?\d+")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


class Reply(NamedTuple):
    title: str
    request: str
    lists: dict[str, tuple[str, ...]]
    cited: tuple[str, ...]
    proposed: list[tuple[Wording, str]]


def read_reply(text: str, records: Mapping[int, Source]) -> Reply | None:
    for found in objects_in(text):
        fields = _by_name(found)
        title, request = (" ".join(_worded(fields.get(name))) for name in ("title", "request"))
        lists = {name: tuple(_worded(fields.get(name))[:MOST_ITEMS]) for name in LISTS}
        if body := request or next((items[0] for items in lists.values() if items), ""):
            stated = (_proposed(one, records) for one in _listed(fields.get("triples")))
            proposed = list(filter(None, stated))[:MOST_ITEMS]
            named = [one.id for one in _cited(fields.get("sources"), records)][:MOST_ITEMS]
            ends = [records[1].id, records[len(records)].id]
            cited = dict.fromkeys([*(named or ends), *(id for _, id in proposed)])
            return Reply(title or body, request, lists, tuple(cited), proposed)
    return None


def _proposed(given: Any, records: Mapping[int, Source]) -> tuple[Wording, str] | None:
    """A fact counts only if a record that it cites holds its names."""
    if isinstance(given, list):
        given = dict(zip((*_PARTS, "source"), given, strict=False))
    fields = _by_name(given) if isinstance(given, dict) else {}
    subject, predicate, object = names = [" ".join(_texts(fields.get(part))) for part in _PARTS]
    keys = [name_key(name) for name in names]
    if not all(keys) or keys[0] == keys[2] or max(map(len, names)) > _LONGEST_NAME:
        return None
    for record in _cited(fields.get("source", fields.get("sources")), records):
        if _names(record.text, object) and (keys[0] == record.wing or _names(record.text, subject)):
            return Wording.of(subject, "_".join(predicate.lower().split()), object), record.id
    return None


def _names(text: str, name: str) -> bool:
    key, words = name_key(name), name_key(text)
    if UNSPACED_RUN.search(key):
        return key in words
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(key)}(?![a-z0-9])", words))


def _cited(given: Any, records: Mapping[int, Source]) -> Iterator[Source]:
    numbers = (int(number) for one in _texts(given) for number in re.findall(r"\b\d{1,6}\b", one))
    return (records[number] for number in dict.fromkeys(numbers) if number in records)


def _by_name(fields: dict[Any, Any]) -> dict[str, Any]:
    """`Next Steps` and `nextSteps` are `next_steps`."""
    squeezed = {re.sub(r"[\W_]", "", str(name).lower()): value for name, value in fields.items()}
    return {**squeezed, "next_steps": squeezed.get("nextsteps")}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _worded(value: Any) -> list[str]:
    """A very small model fills its lists with the records' numbers."""
    return [text for text in _texts(value) if _WORD.search(_CITATION.sub("", text))]


def _texts(value: Any) -> list[str]:
    found = []
    for item in _listed(value):
        parts = item.values() if isinstance(item, dict) else _listed(item)
        text = ": ".join(str(part) for part in parts if type(part) in (str, int, float))
        if (text := _CONTROL.sub("", text).strip()).lower().rstrip(".") not in _NOTHING:
            found.append(text)
    return list(dict.fromkeys(found))
