"""Gemini's part of "My Activity" in Google Takeout, as JSON or as HTML.

It lists exchanges, newest first, in the account's language. A title is a verb and then the prompt,
and the answer is HTML. Nothing has an id, and only newer exports link to the conversation.
"""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from palacelog.errors import SourceError, UsageError
from palacelog.sources.chats.content import finished
from palacelog.sources.chats.document import Document, Layout
from palacelog.sources.chats.model import (
    Conversation,
    Message,
    Record,
    as_records,
    as_text,
    as_time,
)
from palacelog.text.dates import parse_instant
from palacelog.text.decoding import decode
from palacelog.text.names import make_id

FORMAT = "gemini-takeout"

_PRODUCT = re.compile(r"Gemini|\bBard\b")
_VERB = re.compile(
    r"(?:Prompted|Asked|Said|Submitted query|Has dicho|Hiciste la petición|Υποβλήθηκε το ερώτημα"
    r"|送信したメッセージ|已提示)(?::?\s|：|\Z)"
)
_OTHER_VERB = re.compile(r"(?:Created|Used|Selected|Gave feedback|Cleared)\b")
_LINK = re.compile(
    r"https://(?:gemini|bard)\.google\.com/(?:u/\d+/)?(?:app|chat)/([0-9a-f]{6,64})\b"
)
_UNMARKED = ["a", "b", "strong", "em", "i", "img"]
_INVISIBLE = re.compile(r"[\0\ud800-\udfff]")

_CARD = '<div class="outer-cell'
_CELL = re.compile(r'<div class="content-cell[^"<>]*+">')
_CARD_TITLE = re.compile(r'<p class="mdl-typography--title">([^<]*+)')
# Judged: the page begins with some 140 KB of styles.
_STYLE_BYTES = 512 * 1024
_STAMP = re.compile(r"<br>\s*+((?=[^<]{0,30}\d{4})[^<]{8,40}\d[:.]\d\d[:.]\d\d[^<]{0,20})(?=<|\Z)")
_ANSWER = re.compile(r"<(?:p|h\d|ul|ol|pre|table|blockquote)[ >]")
_ATTACHMENTS = re.compile(r"(?s)<br>(?:Attached \d+ files?\.|\d+ generated images?\.|-\s+<a ).*")
_TAG = re.compile(r"<[^<>]*+>")
_ZONE_NAME = re.compile(r" ([A-Z]{3,4})$")
# The names that mean one zone. Others, such as CST and IST, are taken for this machine's own.
_ZONES = {
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "EST": -5,
    "EDT": -4,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "BRT": -3,
    "MSK": 3,
    "SGT": 8,
    "HKT": 8,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
}


class _Activity(NamedTuple):
    title: str
    time: datetime | None
    answers: list[str]
    links: str


def claims(record: Record, layout: Layout) -> bool:
    return bool(_PRODUCT.search(as_text(record.get("header")))) and {"title", "time"} <= {*record}


def claims_page(document: Document) -> bool:
    if not document.head.lstrip()[:9].lower().startswith((b"<html", b"<!doctype")):
        return False
    titles = _CARD_TITLE.findall(document.start(_STYLE_BYTES).decode(errors="replace"))
    return any(map(_PRODUCT.search, titles))


def read(document: Document) -> Iterator[Conversation]:
    activities = []
    for record in document.records():
        if not claims(record, document.layout):
            document.ignored["the activity of another product"] += 1
            continue
        links = [*as_records(record.get("details")), *as_records(record.get("subtitles"))]
        urls = [record.get("titleUrl"), *(link.get("url") for link in links)]
        answers = [as_text(item.get("html")) for item in as_records(record.get("safeHtmlItem"))]
        time = as_time(record["time"]) or _written_time(as_text(record["time"]), document.place)
        activities.append(
            _Activity(as_text(record["title"]), time, answers, " ".join(map(as_text, urls)))
        )
    return _conversations(activities, document.ignored)


def read_page(document: Document) -> Iterator[Conversation]:
    activities, ignored = [], Counter[str]()
    for number, card in enumerate(decode(document.content()).split(_CARD)[1:], 1):
        header, *cells = _CELL.split(card)
        body = cells[0].rstrip().removesuffix("</div>") if cells else ""
        # A prompt is escaped, so the last time before the first block of HTML is the card's own.
        stamps = list(_STAMP.finditer(_ANSWER.split(body, maxsplit=1)[0]))
        if not any(map(_PRODUCT.search, _CARD_TITLE.findall(header))):
            ignored["the activity of another product"] += 1
        elif not stamps:
            ignored["an activity without a time"] += 1
        else:
            stamp = stamps[-1]
            title = _ATTACHMENTS.sub("", body[: stamp.start()]).replace("<br>", "\n")
            time = _written_time(html.unescape(stamp[1]), f"activity {number}")
            title = html.unescape(_TAG.sub("", title))
            activities.append(_Activity(title, time, [body[stamp.end() :]], " ".join(cells[1:])))
    return _conversations(activities, ignored)


def _written_time(text: str, place: str) -> datetime | None:
    text = " ".join(text.split())
    if zone := _ZONE_NAME.search(text):
        hours = _ZONES.get(zone[1])
        text = text[: zone.start()] + ("" if hours is None else f" {hours:+03}:00")
    try:
        return as_time(parse_instant(text.replace(" Sept ", " Sep ")).isoformat()) if text else None
    except UsageError as error:
        raise SourceError(f"{place}: {error}, or export the activity as JSON") from error


def _conversations(activities: list[_Activity], ignored: Counter[str]) -> Iterator[Conversation]:
    """Exchanges without a link make one conversation a day, which a later export cannot regroup.

    In a language whose verb is not known, what was answered is a prompt, and keeps its verb.
    """
    sessions: dict[str, list[tuple[datetime, str, list[str]]]] = defaultdict(list)
    for title, time, answers, links in reversed(activities):
        verb = _VERB.match(title := title.strip())
        if _OTHER_VERB.match(title) or not (verb or any(map(_ANSWER.search, answers))):
            ignored["an activity that is not a prompt"] += 1
        elif time is None:
            ignored["an activity without a time"] += 1
        else:
            link = _LINK.search(links)
            session = link[1] if link else f"gemini-{time.astimezone(UTC):%Y-%m-%d}"
            sessions[session].append((time, title[verb.end() if verb else 0 :].strip(), answers))
    if not sessions and (untimed := ignored["an activity without a time"]):
        raise SourceError(f"no time could be read in {untimed:,} activities; export them as JSON")
    for session, exchanges in sessions.items():
        exchanges.sort(key=lambda exchange: exchange[0])
        messages = [message for exchange in exchanges for message in _messages(*exchange)]
        yield finished(
            Conversation(
                format=FORMAT, messages=messages, session=session, global_ids=True, ignored=ignored
            )
        )
        ignored = Counter()


def _messages(time: datetime, prompt: str, answers: Iterable[str]) -> list[Message]:
    """The ids are the same in both kinds of export, although HTML has only whole seconds."""
    id = f"{int(time.timestamp())}-{make_id(*prompt.split())[:4]}"
    reply = "\n\n".join(filter(None, map(_as_text, answers)))
    return [
        Message(role="user", text=prompt, id=f"{id}-prompt", time=time),
        Message(role="assistant", text=reply, id=f"{id}-reply", time=time),
    ]


def _as_text(markup: str) -> str:
    """Headings, lists, tables and code keep their shape, as Markdown."""
    from markdownify import markdownify  # Slow to load, and only this format needs it.

    try:
        text = markdownify(
            f"<div>{markup}</div>",
            bs4_options="lxml",  # Python's own parser refuses some markup.
            strip=_UNMARKED,
            heading_style="atx",
            bullets="-",
            escape_asterisks=False,
            escape_underscores=False,
        )
    except (RecursionError, ValueError):  # Nested too deep, or with a number that is none.
        text = html.unescape(_TAG.sub("", markup))
    return _INVISIBLE.sub("\ufffd", text).replace("  \n", "\n").strip()
