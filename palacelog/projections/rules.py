"""The rules projection: each time that a person asked for a way of working, or settled something.

A row belongs to one version of one drawer and depends on nothing else, so it follows its turn when
that is forgotten, edited or moved. Which rows add up to a rule is decided when they are read, by
`recall.rules`, among those that the reader may see.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, Integer, exists, func, literal_column, or_, select

from palacelog.ledger.events import Retracted, RuleJudged
from palacelog.projections.analyses import cached
from palacelog.projections.drawers.model import (
    FIRST_ASIDE_PART,
    TRUNK_BRANCHES,
    decode_gist,
    decode_segments,
    decode_suggested,
)
from palacelog.projections.drawers.queries import with_passages
from palacelog.projections.erasure import Erasure
from palacelog.projections.scope import Scope
from palacelog.projections.tables import (
    Batch,
    Projector,
    among,
    drawers,
    passages,
    rule_evidence,
    rule_verdicts,
)
from palacelog.results import MessageRef
from palacelog.text.decisions import Decision, find_decisions
from palacelog.text.names import make_id
from palacelog.text.practices import Stance, particulars
from palacelog.text.requests import Force, find_requests, stances_of
from palacelog.text.sentences import is_clean, plain, sentences
from palacelog.text.statements import Statement

ROOM, HALL = "rules", "hall_preferences"
"""A note that is filed here is a declared rule."""
MAX_RULE_LENGTH = 400

ASKED = ("request", "complaint")
"""The kinds of rows that add up with others of their stance."""
STATED = ("declared", "saved", "note", "decision", "preference")
"""The kinds of rows that are each a rule. `saved` is a note that states or orders something."""
PROPOSAL = "proposal"
"""The kind of what a model took for a rule. Its `row` is the summary's, and its `drawer` quoted."""
STANCE = "stance"
"""The kind of the rows that say what the stated row with the same drawer and quote is for."""
_OPENING = "opening"

# Judgements. A longer message is a specification or an unrecognised paste. Its "always" and "we
# decided" are the document's, and only what recurs in other sessions counts.
_MAX_REMARK = 1200
# No two sessions get the same reply of this length, and nobody types such a prompt twice.
_MIN_UNIQUE = 200
_MAX_SENTENCE = 240
_HALLS_OF_RULES = ("hall_facts", "hall_preferences")

_MESSAGES = msgspec.json.Decoder(list[MessageRef])
_row, _verdict = rule_evidence.c, rule_verdicts.c


class Evidence(NamedTuple):
    row: int
    wing: str
    rule: str
    """A hash of the stance or the statement, or a note's id. Verdicts name it."""
    subject: str
    value: str
    is_negated: bool
    kind: str
    force: int
    quote: str
    is_momentary: bool
    particulars: int
    drawer: str
    session: str
    time: str
    instant: float
    branch: str | None
    """None on the trunk."""
    prompt: str
    """A hash. With `instant`, it is equal in the copies of a turn that keep its time."""
    echo: str | None
    """A hash that is equal in any copies of a turn, where its text is long enough to tell."""

    @property
    def stance(self) -> Stance:
        return Stance(self.subject, self.value, self.is_negated)


_COLUMNS = [_row[name] for name in Evidence._fields]


class _Said(NamedTuple):
    kind: str
    stance: Stance
    force: Force
    quote: str
    is_momentary: bool = False
    particulars: int = 0


class Rules(Projector):
    NAME = "rules"
    VERSION = 1

    def apply(self, batch: Batch) -> None:
        connection, drawer = batch.connection, drawers.c
        gone = select(drawer.row).where(drawer.retired > batch.after)
        when = select(drawer.retired).where(drawer.row == _row.row).scalar_subquery()
        connection.execute(rule_evidence.update().where(_row.row.in_(gone)).values(retired=when))
        new = select(drawers, passages.c.text, passages.c.segments, passages.c.gist)
        new = with_passages(new.select_from(drawers)).where(
            drawer.born > batch.after,
            ~drawer.by_model,
            or_(
                drawer.kind == "note",
                (drawer.kind == "exchange") & (func.instr(passages.c.segments, "true") > 0),
            ),
        )
        rows = [row for each in connection.execute(new) for row in _rows_of(each)]
        summaries = select(drawers).where(drawer.born > batch.after, drawer.suggested.is_not(None))
        rows += [row for each in connection.execute(summaries) for row in _proposed_by(each)]
        if rows:
            connection.execute(rule_evidence.insert(), rows)
        _record_verdicts(batch)

    def erase(self, erasure: Erasure) -> None:
        erasure.delete(_row.row, erasure.rows)
        erasure.delete(_verdict.key, erasure.keys(RuleJudged.key_of("")))

    def content(self, connection: Connection) -> Iterable[Sequence[Any]]:
        said = [_row[name] for name in Evidence._fields if name != "row"]
        yield from connection.execute(select(*said).where(_row.retired.is_(None)).order_by(*said))
        given = (_verdict.key, _verdict.rule, _verdict.wing, _verdict.verdict)
        live = select(*given).where(_verdict.retired.is_(None), _verdict.rule.is_not(None))
        yield from connection.execute(live.order_by(_verdict.key))


def _record_verdicts(batch: Batch) -> None:
    for number, header, payload in batch.events():
        if not isinstance(payload, RuleJudged | Retracted):
            continue
        if not payload.key.startswith(RuleJudged.key_of("")):
            continue
        current = (_verdict.key == payload.key, _verdict.retired.is_(None))
        if (batch.connection.scalar(select(_verdict.stamp).where(*current)) or "") < header.stamp:
            batch.connection.execute(rule_verdicts.update().where(*current).values(retired=number))
            given = {name: getattr(payload, name, None) for name in ("rule", "wing", "verdict")}
            batch.connection.execute(
                rule_verdicts.insert().values(
                    key=payload.key, born=number, stamp=header.stamp, **given
                )
            )


def _rows_of(drawer: Any) -> Iterator[dict[str, Any]]:
    typed = [] if drawer.kind == "note" else list(_typed(drawer))
    prompt = "\n".join(drawer.text[start:end] for start, end in typed)
    found = list(_in_note(drawer) if drawer.kind == "note" else _in_turn(drawer, typed))
    if drawer.kind == "exchange" and drawer.position == drawer.part == 0:
        found.append(_Said(_OPENING, Stance(""), Force.IMPLIED, ""))
    unique = next((text for text in (prompt, drawer.text) if len(text) >= _MIN_UNIQUE), None)
    is_on_trunk = (drawer.branch or "main").lower() in TRUNK_BRANCHES
    for said in found:
        is_note = drawer.kind == "note" and said.kind != STANCE
        yield {
            **{name: getattr(drawer, name) for name in ("row", "born", "retired", "wing")},
            **said.stance._asdict(),
            "rule": drawer.id if is_note else make_id("rule", *said.stance),
            "kind": said.kind,
            "force": int(said.force),
            "quote": said.quote,
            "is_momentary": said.is_momentary,
            "particulars": said.particulars,
            "drawer": drawer.id,
            "session": drawer.session or drawer.whole,
            "time": drawer.time,
            "instant": drawer.instant,
            "branch": None if is_on_trunk else drawer.branch,
            "prompt": make_id(prompt or drawer.id),
            "echo": make_id(unique) if typed and unique else None,
        }


def _proposed_by(summary: Any) -> Iterator[dict[str, Any]]:
    for id, quote, time in decode_suggested(summary.suggested).rules:
        stance = Stance(f"{PROPOSAL}: {make_id(quote.lower().rstrip('.!'))}")
        yield {
            **{name: getattr(summary, name) for name in ("row", "born", "retired", "wing")},
            **stance._asdict(),
            "rule": make_id("rule", *stance),
            "kind": PROPOSAL,
            "force": int(Force.HABIT),
            "quote": quote,
            "is_momentary": False,
            "particulars": 0,
            "drawer": id,
            "session": summary.session,
            "time": time,
            "instant": datetime.fromisoformat(time).timestamp(),
            "branch": None,
            "prompt": id,
            "echo": None,
        }


def typed_in(connection: Connection, ids: Collection[str]) -> dict[str, list[str]]:
    """What a person typed in each of these live exchanges, without what they pasted."""
    query = select(drawers, passages.c.text, passages.c.segments, passages.c.gist)
    query = with_passages(query.select_from(drawers)).where(
        drawers.c.id.in_(among(ids)), drawers.c.retired.is_(None), drawers.c.kind == "exchange"
    )
    return {
        drawer.id: [drawer.text[start:end] for start, end in _typed(drawer)]
        for drawer in connection.execute(query)
    }


def _typed(drawer: Any) -> Iterator[tuple[int, int]]:
    """The spans of a person's own messages, without the names that they are shown under."""
    messages = _MESSAGES.decode(drawer.messages)
    if any(message.origin == "question" for message in messages):
        return  # The answer is an option in the assistant's words, or means nothing alone.
    names = {message.speaker or "User" for message in messages if message.role == "user"}
    label = re.compile(rf"(?:^|\n\n)(?:{'|'.join(map(re.escape, sorted(names)))}): ")
    pasted = decode_gist(drawer.gist).pasted
    for start, end, personal in decode_segments(drawer.segments):
        if personal and not any(first <= start < last for first, last in pasted):
            position = start
            for found in label.finditer(drawer.text[start:end]):
                if found.start():
                    yield position, start + found.start()
                position = start + found.end()
            yield position, end


_find_requests = cached(find_requests)


@cached
def _find_decisions(text: str, statements: Sequence[Statement]) -> list[Decision]:
    return list(find_decisions(text, statements))


def _in_turn(drawer: Any, typed: Sequence[tuple[int, int]]) -> Iterator[_Said]:
    gist = decode_gist(drawer.gist)
    statements, remembered = gist.statements, gist.remembered(drawer.text)
    for start, end in typed:
        text = remembered[start:end]
        is_remark = end - start <= _MAX_REMARK and not _continues_a_message(drawer)
        quoted: list[tuple[str, Force]] = []
        for request in _find_requests(text, follows_work=drawer.position > 0):
            force = request.force if is_remark else min(request.force, Force.HABIT)
            quoted.append((plain(request.quote), force))
            kind = "complaint" if request.is_complaint else "request"
            yield _Said(
                kind,
                request.stance,
                force,
                request.quote,
                request.is_momentary,
                request.particulars,
            )
        own = [_moved(each, -start) for each in statements if start <= each.start < end]
        for quote, kind, is_settled in _find_decisions(text, own) if is_remark else ():
            force = Force.LASTING if is_settled else Force.HABIT
            if any(clause in quote and its_force >= force for clause, its_force in quoted):
                continue  # It is there as a request.
            words = " ".join(sorted(set(particulars(quote.lower()))))
            yield _Said(kind, Stance(f"{kind}: {words}"), force, quote)
            yield from _stances(quote) if is_settled else ()


def _continues_a_message(drawer: Any) -> bool:
    return bool(drawer.part % FIRST_ASIDE_PART)


def _moved(statement: Statement, by: int) -> Statement:
    return statement._replace(start=statement.start + by, end=statement.end + by)


def _in_note(drawer: Any) -> Iterator[_Said]:
    """A short note is a rule as it is, and a longer one by its firmest sentence or its first."""
    text = " ".join(drawer.text.split())
    firm = [
        statement
        for statement in decode_gist(drawer.gist).statements
        if statement.kind in ("decision", "preference") and statement.standalone
    ]
    is_declared = (drawer.fallback, drawer.hall) == (ROOM, HALL) and len(text) <= MAX_RULE_LENGTH
    if not is_declared and (len(text) > _MAX_SENTENCE or "\n" in drawer.text.strip()):
        best = max(firm, key=lambda statement: statement.weight, default=None)
        start, end = (best.start, best.end) if best else next(sentences(drawer.text), (0, 0))
        if not 0 < end - start <= _MAX_SENTENCE or not is_clean(drawer.text[start:end]):
            return
        text = plain(drawer.text[start:end])
    if is_declared:
        kind = "declared"
    elif firm or drawer.hall in _HALLS_OF_RULES or find_requests(text):
        kind = "saved"
    elif drawer.hall is None and not text.endswith("?"):
        kind = "note"
    else:  # An event, a finding or a tip is for search to find.
        return
    yield _Said(kind, Stance(f"note: {drawer.id}"), Force.LASTING, text)
    yield from _stances(text)


def _stances(quote: str) -> Iterator[_Said]:
    return (_Said(STANCE, stance, Force.LASTING, quote) for stance in stances_of(quote))


# ---- Queries. Of a scope, only the wings, `without`, `known_at` and what it hides apply.


def _visible(scope: Scope) -> list[ColumnElement[bool]]:
    conditions = scope.live(rule_evidence)
    if scope.wings:
        conditions.append(_row.wing.in_(scope.wings))
    if scope.without:
        conditions.append(_row.wing.not_in(scope.without))
    if scope.hidden.wings:
        conditions.append(exists().where(drawers.c.row == _row.row, *scope.unhidden()))
    return conditions


def _evidence(
    connection: Connection, scope: Scope, *where: ColumnElement[bool], latest: int | None = None
) -> list[Evidence]:
    query = select(*_COLUMNS).where(*where, *_visible(scope))
    if latest is not None:
        query = query.order_by(_row.instant.desc(), _row.drawer, _row.quote).limit(latest)
    return list(map(Evidence._make, connection.execute(query).all()))


def recurring_subjects(
    connection: Connection, scope: Scope, *, least: Force, wings: int = 1
) -> list[str]:
    """The subjects that were asked for twice, or once with some force, in so many wings."""
    strong = _row.force.in_([int(force) for force in Force if force >= Force.HABIT])
    query = select(_row.subject).where(_row.kind.in_(ASKED), strong, *_visible(scope))
    query = query.group_by(_row.subject).having(
        or_(func.count() > 1, func.max(_row.force) >= int(least)),
        func.count(_row.wing.distinct()) >= wings,
    )
    return list(connection.scalars(query))


def about(
    connection: Connection, scope: Scope, subjects: Collection[str], latest: int
) -> list[Evidence]:
    """So many of the latest rows of each subject, for each wing and force."""
    if not subjects:
        return []
    rowid = literal_column("rule_evidence.rowid", Integer)
    age = func.row_number().over(
        partition_by=(_row.subject, _row.wing, _row.force),
        order_by=(_row.instant.desc(), _row.drawer),
    )
    aged = select(rowid.label("id"), age.label("age"))
    rows = aged.where(_row.subject.in_(among(subjects)), *_visible(scope)).subquery()
    query = select(*_COLUMNS).where(rowid.in_(select(rows.c.id).where(rows.c.age <= latest)))
    return list(map(Evidence._make, connection.execute(query).all()))


def stated(connection: Connection, scope: Scope, kind: str, latest: int | None) -> list[Evidence]:
    each_wing = [scope._replace(wings=(wing,)) for wing in scope.wings] or [scope]
    return [
        evidence
        for narrow in each_wing
        for evidence in _evidence(connection, narrow, _row.kind == kind, latest=latest)
    ]


def of_rules(connection: Connection, scope: Scope, rules: Collection[str]) -> list[Evidence]:
    return _evidence(connection, scope, _row.rule.in_(among(rules))) if rules else []


def stances_in(connection: Connection, scope: Scope, rows: Collection[int]) -> list[Evidence]:
    found = _evidence(connection, scope._replace(wings=()), _row.row.in_(among(rows)))
    return [evidence for evidence in found if evidence.kind == STANCE]


def session_starts(connection: Connection, scope: Scope, latest: int) -> list[float]:
    """When the latest sessions began, the earliest first."""
    query = select(_row.instant).where(_row.kind == _OPENING, *_visible(scope))
    return sorted(connection.scalars(query.order_by(_row.instant.desc()).limit(latest)))


def verdicts(connection: Connection, scope: Scope) -> list[tuple[str, str, str]]:
    """Each verdict after its rule and the wing as it was then called, the earliest first."""
    query = select(_verdict.rule, _verdict.wing, _verdict.verdict).order_by(_verdict.stamp)
    live = query.where(_verdict.rule.is_not(None), *scope.live(rule_verdicts))
    return [(rule, wing, verdict) for rule, wing, verdict in connection.execute(live)]
