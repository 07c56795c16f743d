"""A session's summary: what was asked, looked into, learned and done, and what is left."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime

from msgspec.structs import replace
from sqlalchemy import Connection

from palacelog.projections.drawers.history import count, in_order, session_title, written_summary
from palacelog.projections.scope import Scope
from palacelog.results import Drawer, Session, Work
from palacelog.text.labels import clipped, summary_parts
from palacelog.text.sentences import asked_for, plain, sentences
from palacelog.text.statements import find_statements

# Judgements: a summary has to fit in a briefing, and the end of a session matters most.
_MAX_OBSERVATIONS = 60
_MAX_ITEMS = 6
_MAX_ITEM_LENGTH = 160
_JUST_AFTER = 1e-5
_READ_ONLY_TYPES = ("discovery", "decision")
_NEXT_HEADING = re.compile(r"(?im)^\W{0,6}(?:next steps?|remaining|to ?do|still to do)\W{0,6}$")
_SIDE = re.compile(r"\n\nUser( \(\w+\))?: ")
_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+(.+)")
_NEXT_SENTENCE = re.compile(
    r"(?i)(?:the )?(?:next(?: steps?)?|remaining \w+|todo|still to do)\b|.*\b(?:still needs?|"
    r"remains to be|not yet \w+ed|(?:is|are) left to do)\b"
)


def summary(connection: Connection, scope: Scope, session: str) -> Session | None:
    """The model's summary if there is one, plus what was said since. Else an extracted one.

    Of the scope only the wings count, since a session may have turns in several.
    """
    scope = scope.unfiltered()._replace(wings=scope.wings, session=session)
    extracted = _extracted(connection, scope, session)
    if not extracted or not (written := written_summary(connection, scope, session)):
        return extracted
    parts = summary_parts(written.text)
    since = datetime.fromisoformat(written.time).timestamp() + _JUST_AFTER
    later = _extracted(connection, scope._replace(since=since), session)
    return replace(
        extracted,
        drawers=extracted.drawers - 1,
        request=" ".join(parts["request"]) or extracted.request,
        investigated=parts["investigated"] + (later.investigated if later else []),
        learned=parts["learned"] + (later.learned if later else []),
        completed=parts["completed"] + (later.completed if later else []),
        next_steps=later.next_steps if later else parts["next_steps"],
        model_written=True,
        title=written.title,
        title_model_written=True,
        summary=written.id,
    )


def _extracted(connection: Connection, scope: Scope, session: str) -> Session | None:
    talk = scope._replace(kinds=("exchange",))
    ends = [in_order(connection, scope, 1, newest_first=newest) for newest in (False, True)]
    if not ends[0]:
        return None
    observed = in_order(connection, scope._replace(kinds=("observation",)), _MAX_OBSERVATIONS)[::-1]
    works = [(drawer, drawer.work) for drawer in observed if drawer.work]
    completed = _last(
        drawer.title or "" for drawer, _ in works if drawer.label not in _READ_ONLY_TYPES
    )
    findings = (finding for _, work in works for finding in _findings(work.conclusion))
    closing = "".join(drawer.text for drawer in in_order(connection, talk, 1))
    title, is_title_by_model = session_title(connection, scope)
    return Session(
        title=title,
        title_model_written=is_title_by_model,
        session=session,
        wing=ends[1][0].wing,
        started=ends[0][0].time,
        last=ends[1][0].time,
        drawers=count(connection, scope),
        request=_request(in_order(connection, talk, 5, newest_first=False)),
        investigated=_last(
            item for _, work in works for item in (*work.looked_up, *work.files_read)
        ),
        learned=_last(
            finding
            for finding in findings
            if not any(done.lower() in finding.lower() for done in completed)
        ),
        completed=completed,
        next_steps=_next_steps([work for _, work in works], closing),
    )


def _request(opening: Sequence[Drawer]) -> str:
    for drawer in opening:
        if drawer.messages and drawer.messages[0].role == "user":
            sides = _SIDE.split("\n\n" + drawer.text.partition("\n\nAssistant: ")[0])
            typed = (
                words for mark, words in zip(sides[1::2], sides[2::2], strict=True) if not mark
            )
            prompt = "\n\n".join([sides[0], *typed]).strip()
            if asked := asked_for(prompt, 200):
                return asked
    return ""


def _findings(reply: str) -> list[str]:
    return [
        plain(reply[statement.start : statement.end])
        for statement in find_statements(reply, personal=False)
        if statement.kind in ("discovery", "problem", "decision") and statement.standalone
    ]


def _next_steps(works: Sequence[Work], closing: str) -> list[str]:
    steps = next((work.open_steps for work in reversed(works) if work.open_steps is not None), [])[
        :
    ]
    reply = closing.rpartition("Assistant: ")[2] if "Assistant: " in closing else ""
    if heading := _NEXT_HEADING.search(reply):
        section = reply[heading.end() :].strip().partition("\n\n")[0]
        steps += [plain(item[1]) for line in section.splitlines() if (item := _ITEM.match(line))]
    said = (plain(reply[start:end]) for start, end in sentences(reply))
    steps += [
        sentence
        for sentence in said
        if _NEXT_SENTENCE.match(sentence) and len(sentence.split()) > 3
    ]
    last = [command for work in works[-1:] for command in work.commands[-1:]]
    steps += [f"Still failing: {command.command}" for command in last if not command.passed]
    return list(dict.fromkeys(clipped(step, _MAX_ITEM_LENGTH) for step in steps if step))[
        :_MAX_ITEMS
    ]


def _last(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(clipped(item, _MAX_ITEM_LENGTH) for item in items if item))[
        -_MAX_ITEMS:
    ]
