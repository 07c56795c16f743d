"""Slack exports: lists of users and channels, and for each channel a folder of days."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from palacelog.errors import SourceError
from palacelog.sources.chats.content import finished, joined
from palacelog.sources.chats.document import Document, Layout, Tree
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    Skipped,
    as_list,
    as_name,
    as_record,
    as_records,
    as_text,
    as_time,
)

_REFERENCE = re.compile(r"<([^<>|\s]++)(?:\|([^<>]*+))?>")
# Links to files carry a token that opens them.
_TOKEN = re.compile(r"(?<=\?)t=xox[a-z]-[\w%-]*+&|[?&]t=xox[a-z]-[\w%-]*+")
_PARAGRAPHS = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")

FORMAT = "slack"
LONE_DAY_ADVICE = "one day of a Slack channel; mine the whole export, as a zip or a folder"

_USER_LISTS = ("users.json", "org_users.json")
_CHANNEL_LISTS = ("channels.json", "groups.json", "dms.json", "mpims.json")
LISTS = _USER_LISTS + _CHANNEL_LISTS
DAY_GLOB = "*/????-??-??.json"

_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
# Judged: enough day files to get past a few empty or damaged ones.
_SAMPLE_DAYS = 20
_SPEECH = ("", "bot_message", "file_share", "file_comment", "thread_broadcast", "me_message")
_NOISE = ("channel_", "group_", "bot_", "message_", "tombstone", "pinned_", "unpinned_", "huddle_")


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


@dataclass
class Export:
    tree: Tree
    lists: list[str]
    days: dict[PurePosixPath, list[str]]
    """By channel folder."""

    def members(self) -> list[str]:
        return [*self.lists, *(day for days in self.days.values() for day in days)]


def is_message(record: Record, layout: Layout) -> bool:
    return layout is Layout.ARRAY and record.get("type") == "message" and "ts" in record


def find_exports(tree: Tree, names: Iterable[str]) -> list[Export]:
    """Return the exports among these files. An Enterprise archive has one for each workspace."""
    lists: dict[PurePosixPath, list[str]] = defaultdict(list)
    days: dict[PurePosixPath, dict[PurePosixPath, list[str]]] = defaultdict(dict)
    for name in sorted(names):
        path = PurePosixPath(name)
        if path.name in LISTS:
            lists[path.parent].append(name)
        elif _DAY.fullmatch(path.name) and path.parent.name:
            days[path.parent.parent].setdefault(path.parent, []).append(name)
    exports = [
        Export(tree, [name for up in (*root.parents, root) for name in lists[up]], channels)
        for root, channels in days.items()
    ]
    return [export for export in exports if _holds_messages(export)]


def read(export: Export) -> Iterator[Conversation | Skipped]:
    directory = _Directory()
    for name in export.lists:
        try:
            directory.add(Document(export.tree, name))
        except SourceError as error:
            yield Skipped(str(error), name, failed=True)
    for folder, days in export.days.items():
        session, title = directory.channel(folder.name)
        conversation = Conversation(
            format=FORMAT, messages=[], session=session, title=title, member=str(folder)
        )
        for name in days:
            try:
                _add_day(conversation, Document(export.tree, name), directory)
            except SourceError as error:
                yield Skipped(str(error), name, failed=True)
        conversation.messages.sort(key=lambda said: said.time.timestamp() if said.time else 0)
        if finished(conversation).messages:
            yield conversation
        else:
            yield Skipped("a channel without messages", str(folder))


class _Directory:
    """Ids and names. The contact details beside them are never kept."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self.bots: set[str] = set()
        self._channels: dict[str, Record] = {}

    def add(self, document: Document) -> None:
        for record in document.records():
            key = as_text(record.get("id"))
            if name := _name_of(record):
                self.names[key] = name
            if document.path.name in _CHANNEL_LISTS:
                self._channels[unicodedata.normalize("NFC", name or key)] = record
            elif record.get("is_bot"):
                self.bots.add(key)

    def channel(self, folder: str) -> tuple[str, str]:
        """Return the id and the title. A direct message is named after its members."""
        folder = unicodedata.normalize("NFC", folder)
        record = self._channels.get(folder, {})
        members = [] if record.get("name") else map(as_text, as_list(record.get("members")))
        title = ", ".join(self.names.get(member, member) for member in members)
        return as_name(record.get("id")) or folder, title or folder


def _holds_messages(export: Export) -> bool:
    days = export.members()[len(export.lists) :]
    for name in days[:_SAMPLE_DAYS]:
        try:
            first = next(Document(export.tree, name).records(), {})
        except SourceError:
            continue
        if "ts" in first and ("user" in first or first.get("type") == "message"):
            return True
    return False


def _add_day(conversation: Conversation, day: Document, directory: _Directory) -> None:
    messages = []
    for record in day.records():
        subtype = as_text(record.get("subtype"))
        if subtype in _SPEECH:
            messages.append(_message(record, directory))
        elif not subtype.startswith(_NOISE):
            day.ignored["a message of an unknown type"] += 1
    conversation.messages += messages
    conversation.ignored.update(day.ignored)
    conversation.legacy_encoding = conversation.legacy_encoding or day.legacy_encoding


def _message(record: Record, directory: _Directory) -> Message:
    user = as_name(record.get("user") or as_record(record.get("comment")).get("user"))
    bot = record.get("bot_id") or record.get("subtype") == "bot_message"
    speaker = (
        directory.names.get(user or "")
        or _name_of(as_record(record.get("user_profile")))
        or as_name(record.get("username"))
        or _name_of(as_record(record.get("bot_profile")))
        or user
        or as_name(record.get("bot_id"))
    )
    return Message(
        role="assistant" if bot or user in directory.bots or user == "USLACKBOT" else "user",
        text=message_text(record, directory.names),
        id=as_name(record.get("ts")),
        speaker=speaker,
        time=as_time(record.get("ts")),
        thread=as_name(record.get("thread_ts")),
    )


def _name_of(record: Record) -> str | None:
    for key in ("display_name", "real_name", "name"):
        if name := as_name(as_record(record.get("profile")).get(key) or record.get(key)):
            return name
    return None
