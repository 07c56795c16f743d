"""A Slack message as its readers saw it."""

import re
from collections.abc import Mapping

from palacelog.sources._chats.tools import joined
from palacelog.sources._chats.values import Record, as_record, as_records, as_text

_REFERENCE = re.compile(r"<([^<>|\s]++)(?:\|([^<>]*+))?>")
# Links to files carry a token that opens them.
_TOKEN = re.compile(r"(?<=\?)t=xox[a-z]-[\w%-]*+&|[?&]t=xox[a-z]-[\w%-]*+")
_PARAGRAPHS = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")


def message_text(record: Record, names: Mapping[str, str]) -> str:
    markup = (
        joined(as_text(record.get("text")))
        or _blocks(record).strip()
        or joined([_attachment(item) for item in as_records(record.get("attachments"))])
    )
    text = _REFERENCE.sub(lambda found: _resolved(found[1], found[2], names), markup)
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return _TOKEN.sub("", text)


def _resolved(target: str, label: str | None, names: Mapping[str, str]) -> str:
    sign, key = target[0], target[1:]
    if sign in "@#":
        return sign + (names.get(key) or label or key)
    if sign == "!":
        return label or f"@{key.rpartition('^')[2]}"
    if not label:
        return target
    return label if target.endswith(label) else f"{label} ({target})"


def _attachment(item: Record) -> str:
    fields = [
        f"{as_text(field.get('title'))}: {as_text(field.get('value'))}"
        for field in as_records(item.get("fields"))
    ]
    parts = [item.get("pretext"), item.get("title"), item.get("text"), *fields, _blocks(item)]
    return joined(parts) or as_text(item.get("fallback"))


def _blocks(holder: Record) -> str:
    return "\n".join(_element(block).rstrip("\n") for block in as_records(holder.get("blocks")))


def _element(element: Record) -> str:
    """Turn a block back into markup."""
    kind, text = element.get("type"), element.get("text")
    if kind in ("user", "channel"):
        return f"<{'@' if kind == 'user' else '#'}{as_text(element.get(f'{kind}_id'))}>"
    if kind == "link":
        return f"<{as_text(element.get('url'))}|{as_text(text)}>"
    if kind == "emoji":
        return f":{as_text(element.get('name'))}:"
    own = as_text(text) or as_text(as_record(text).get("text"))
    inner = "".join(map(_element, as_records(element.get("elements"))))
    fields = "".join(f"\n{_element(field)}" for field in as_records(element.get("fields")))
    return own + inner + fields + ("\n" if kind in _PARAGRAPHS else "")
