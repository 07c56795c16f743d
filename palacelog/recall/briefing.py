"""What a session is told when it starts: the rules, where work stands, and the latest outcomes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from palacelog.projections.drawers.full_turns import branches_of
from palacelog.projections.drawers.history import written_summary
from palacelog.projections.drawers.queries import by_rows
from palacelog.projections.replacements import corrections
from palacelog.projections.scope import Scope
from palacelog.recall.open_steps import open_steps
from palacelog.recall.progress import Done, Progress, most_telling, progress_on
from palacelog.recall.rules import standing_rules
from palacelog.recall.sessions import outcomes_of
from palacelog.recall.work import Piece, Told, pieces_by_session
from palacelog.results import Context, OpenStep, Rule
from palacelog.text.headlines import headline
from palacelog.text.labels import clipped, count_tokens, framed, on_branch, summary_parts
from palacelog.text.names import GENERAL

# Claude Code counts UTF-16 units, and beyond 10,000 of them injects a file's path instead.
_MAX_UTF16_UNITS = 9000
# Tuned by reading the briefings of two coding histories. What was inferred gets this share of the
# budget, so that the rest is there for what the user declared and for a session's own thread.
_INFERRED_SHARE = 0.62
_TOKENS_PER_PIECE = 200  # Of the budget, for each piece of work that is listed.
_PIECES_BEFORE_RULES = 2
_FIRST_RULES = 3
_STEPS_BEFORE_RULES = 3
_MAX_STEPS = 6
_RECENT_SECONDS = 4 * 86_400  # Before the latest work.
_MAX_LENGTH = 160
_MAX_AFTER_LENGTH = 70
_MAX_CORRECTIONS = 3
_BY_USER = ("declared", "confirmed")
_FOOTER = "palacelog's get_observations tool gives any id in full, and its search tool finds more."


class _Line(NamedTuple):
    text: str
    id: str


class _Section(NamedTuple):
    heading: str
    lines: Sequence[_Line]


class _Page:
    """Sections in the order in which they are read, filled in the order of what matters."""

    def __init__(self, opening: str, sections: Sequence[_Section]) -> None:
        self._opening, self._sections = opening, sections
        self._taken: set[_Line] = set()

    def take(self, lines: Iterable[_Line], budget: float) -> None:
        """A line is given whole, or not at all."""
        for line in lines:
            if line not in self._taken:
                self._taken.add(line)
                if not _fits(self.text(), budget):
                    self._taken.remove(line)

    def text(self) -> str:
        lines = [self._opening] if self._opening else []
        for heading, own in self._sections:
            if shown := [f"- {line.text} [{line.id}]" for line in own if line in self._taken]:
                lines += [heading, *shown]
        return framed("\n".join([*lines, _FOOTER])) if lines else ""

    def ids(self) -> list[str]:
        return [line.id for _, own in self._sections for line in own if line in self._taken]

    def omitted(self) -> int:
        return sum(len(own) for _, own in self._sections) - len(self.ids())


def compose_briefing(
    connection: Connection,
    scope: Scope,
    declared: Context,
    budget: int,
    session: str | None,
    branch: str | None,
) -> Context:
    """A briefing for the one wing of `scope`, as short as the evidence is and within `budget`.

    It opens with `declared`: the identity, pins and stated facts. A `session` that is resumed or
    was compacted gets its own thread instead of other sessions' work.
    """
    progress = progress_on(connection, scope, branch)
    rules = [rule for rule in _rules(connection, scope) if rule.short_id not in declared.ids]
    rule_lines = dict(_rule_lines(connection, scope, rules, progress))
    by_user = [line for line, rule in rule_lines.items() if rule.status in _BY_USER]
    own = _own_thread(connection, scope, session) if session else []
    here, steps, elsewhere = _work(progress, max(budget // _TOKENS_PER_PIECE, 1))
    work = own or [here, steps, elsewhere]

    opening = declared.text.splitlines()
    while opening and not _fits(framed("\n".join([*opening, _FOOTER])), budget):
        opening.pop()
    page = _Page("\n".join(opening), [_Section("Rules:", list(rule_lines)), *work])
    page.take(by_user, budget * _INFERRED_SHARE)
    spent = count_tokens("\n".join([*opening, *(line.text for line in by_user)]))
    limit = budget if own else min(budget, spent + budget * _INFERRED_SHARE)
    page.take(list(rule_lines)[:_FIRST_RULES], limit)
    if own:
        page.take((line for section in reversed(own) for line in section.lines), limit)
    else:
        page.take(steps.lines[:_STEPS_BEFORE_RULES], limit)
        page.take([*here.lines, *elsewhere.lines][:_PIECES_BEFORE_RULES], limit)
    page.take(rule_lines, limit)
    page.take((line for section in work for line in section.lines), limit)
    text = page.text()
    return Context(
        text=text,
        tokens=count_tokens(text),
        ids=list(dict.fromkeys([*(id for id in declared.ids if id in text), *page.ids()])),
        omitted=declared.omitted + page.omitted(),
    )


def _fits(text: str, budget: float) -> bool:
    return count_tokens(text) <= budget and len(text.encode("utf-16-le")) <= 2 * _MAX_UTF16_UNITS


def _rules(connection: Connection, scope: Scope) -> list[Rule]:
    """The user's own first, and then the latest saved corrections."""
    rules = standing_rules(connection, scope)
    wide = scope._replace(wings=(*scope.wings, GENERAL))
    notes = by_rows(connection, corrections(connection, wide, _MAX_CORRECTIONS), scope)
    corrected = {note.id for note in notes.values()}
    return sorted(rules, key=lambda rule: (rule.status not in _BY_USER, rule.id not in corrected))


def _rule_lines(
    connection: Connection, scope: Scope, rules: Sequence[Rule], progress: Progress
) -> Iterator[tuple[_Line, Rule]]:
    """What was said on one other branch only names it. An abandoned one's decisions are void."""
    branches = branches_of(connection, scope, {id for rule in rules for id in rule.cites})
    for rule in rules:
        text, (branch, *others) = (
            " ".join(rule.text.split()),
            {branches.get(id) for id in rule.cites},
        )
        state = progress.states.get(branch or "")
        is_apart = branch not in (None, progress.branch, *progress.trunks) and state != "merged"
        if is_apart and not others and rule.status == "inferred":
            if state == "abandoned" and rule.kind == "decision":
                continue
            if state == "abandoned" or not rule.branch:
                text += f" (said {on_branch(branch, state)})"
        yield _Line(text, rule.short_id), rule


def _work(progress: Progress, limit: int) -> tuple[_Section, _Section, _Section]:
    """Other branches get what this one leaves of `limit` pieces, or two, if they are recent."""
    branch = progress.branch
    is_side = branch is not None and branch not in progress.trunks
    here = most_telling(progress.here, limit - 1 if is_side and limit > 1 else limit)
    latest = max((entry.piece.ended for entry in (*here, *progress.elsewhere)), default=0)
    newer = [entry for entry in progress.elsewhere if latest - entry.piece.ended < _RECENT_SECONDS]
    elsewhere = most_telling(newer, max(limit - len(here), 2))
    where = on_branch(branch, progress.states.get(branch or ""))
    return (
        _Section(
            f"Work {where}, latest first:" if where else "Work, latest first:",
            [_done_line(entry, is_apart=False) for entry in here],
        ),
        _Section("Open steps:", [_step_line(step) for step in progress.steps[:_MAX_STEPS]]),
        _Section(
            "Work on other branches:", [_done_line(entry, is_apart=True) for entry in elsewhere]
        ),
    )


def _done_line(entry: Done, *, is_apart: bool) -> _Line:
    told, piece = entry
    told = told.as_merged if piece.state == "merged" else told
    where = "merged" if piece.state == "merged" else on_branch(piece.branch, piece.state)
    line = _told_line(told, where if is_apart else "")
    return line._replace(text=f"{piece.last.time[:10]} {line.text}")


def _told_line(told: Told, *marks: str) -> _Line:
    said = "; ".join(filter(None, [*marks, "model-written" if told.drawer.model_written else ""]))
    text = told.text if len(told.text) <= _MAX_LENGTH else headline(told.text, _MAX_LENGTH)
    text = " ".join(text.split())
    return _Line(f"{text} ({said})" if said else text, told.drawer.short_id)


def _step_line(step: OpenStep) -> _Line:
    """With the work that left it, since a step rarely names its subject."""
    after = f'after "{clipped(step.after, _MAX_AFTER_LENGTH)}"' if step.after else ""
    by = "model-written" if step.model_written else ""
    marks = ", ".join(filter(None, [after, step.time[:10], on_branch(step.branch, None), by]))
    return _Line(f"{' '.join(step.text.rstrip('.').split())} ({marks})", step.id)


def _own_thread(connection: Connection, scope: Scope, session: str) -> list[_Section]:
    """What a session was asked, has done and learned, and has left. Empty if it is not known."""
    for where in (scope, scope._replace(wings=())):  # It may be in another wing than its folder's.
        if pieces := pieces_by_session(connection, where, [session]).get(session):
            break
    else:
        return []
    written = written_summary(connection, where, session)
    completed, learned = outcomes_of(pieces)
    done = [_told_line(told) for told in completed]
    if written:
        lines = [written.title or "", *summary_parts(written.text)["completed"]]
        done[:0] = [_told_line(Told(text, written, "summary", 0)) for text in lines if text]
    steps = open_steps(connection, where, pieces, written)
    return [
        _Section("Learned in this session:", [_told_line(told) for told in learned]),
        _Section("This session so far:", [*_requests(pieces), *done]),
        _Section("Open steps:", [_step_line(step) for step in steps]),
    ]


def _requests(pieces: Sequence[Piece]) -> Iterator[_Line]:
    """The first, which says what the session is for, and the one that it is working on."""
    asked = [p for p in pieces if p.request and p.turns[0].still_holds(p.request)]
    for label, piece in zip(
        ("First asked", "Last asked"), [*asked[:1], *asked[1:][-1:]], strict=False
    ):
        yield _Line(
            f'{label}: "{clipped(piece.request, _MAX_LENGTH)}"', piece.turns[0].drawer.short_id
        )
