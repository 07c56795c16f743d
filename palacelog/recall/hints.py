"""The lessons of a wing as hints: worded, ranked, and marked with when they are worth giving."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection

from sqlalchemy import Connection

from palacelog.hint_cache import Hint, stems_of
from palacelog.projections.branches import branch_states
from palacelog.projections.lessons import Learned, reasons_for_files, solutions
from palacelog.projections.scope import Scope, standing_ties
from palacelog.projections.tables import among, drawers, file_changes, ties
from palacelog.text.labels import count_tokens, framed
from palacelog.text.lessons import AVOIDED, FILE
from palacelog.text.names import make_id
from palacelog.text.reasons import CAUSE
from palacelog.text.replies import substance

MAX_TOKENS = 100
# Judgements, which keep the file that a hook reads small.
_MAX_LESSONS = 1500
_MAX_OF_A_SUBJECT = 12
# Judged on two coding histories. A file that was changed on more days than this does so many things
# that a reason is seldom about the one at hand.
_MAX_DAYS_OF_A_QUIET_FILE = 2
# Likewise: a word that more of the reasons have is the project's, and tells no subject.
_COMMON_SHARE, _COMMON_FLOOR = 0.12, 4
_DAY_SECONDS = 86_400
_SHORT_ID = 8
_IDENTIFIER = re.compile(
    r"(?<![\w-])(?:--\w[\w-]{3,}|[A-Za-z][a-z]+(?:[A-Z_]\w+)+)(?!\.[a-z]{1,4}\b)\b"
)


def hints_of(connection: Connection, scope: Scope) -> dict[str, list[Hint]]:
    """Those of the scope's one wing, by a file's name or an error's signature."""
    states = branch_states(connection, scope.wings[0])
    reasons = reasons_for_files(connection, scope, _MAX_LESSONS)
    reasons.sort(key=lambda lesson: (lesson.is_shared, lesson.weight == 1))
    found = [*reasons, *solutions(connection, scope, _MAX_LESSONS)]
    found = [lesson for lesson in found if states.get(lesson.branch or "") != "abandoned"]
    makers = _makers(connection, found)
    days = _days_changed(connection, scope, {lesson.subject for lesson in reasons})
    counts = Counter(
        stem for text in {lesson.text for lesson in reasons} for stem in stems_of(text)
    )
    most = max(_COMMON_FLOOR, _COMMON_SHARE * len(reasons))
    hints: dict[str, list[Hint]] = defaultdict(list)
    for lesson in found:
        key = lesson.subject.rpartition("/")[2]
        point = make_id(lesson.text)[:_SHORT_ID]
        is_new = all((hint.subject, hint.point) != (lesson.subject, point) for hint in hints[key])
        if not (is_new and len(hints[key]) < _MAX_OF_A_SUBJECT and (text := _worded(lesson))):
            continue
        stems = stems_of(" ".join(substance(lesson.text))) | stems_of(lesson.title)
        stems &= stems_of(" ".join(substance(f"{lesson.text} {lesson.title}")))
        names = _IDENTIFIER.findall(lesson.text)
        stems = (stems | stems_of(" ".join(names))) - stems_of(lesson.subject)
        is_quiet = days[lesson.subject] <= _MAX_DAYS_OF_A_QUIET_FILE
        hints[key].append(
            Hint(
                lesson.subject,
                text,
                point,
                tuple(sorted(makers[lesson.text])),
                lesson.folder,
                lesson.branch if states.get(lesson.branch or "") == "unmerged" else None,
                tuple(sorted(stem for stem in stems if counts[stem] <= most)),
                tuple(sorted({name for name in names if name not in key})),
                lesson.kind == FILE and (lesson.is_shared or lesson.weight == 1 or not is_quiet),
            )
        )
    return {key: own for key, own in hints.items() if own}


def _worded(lesson: Learned) -> str | None:
    """The fullest wording that fits. None if none does."""
    day, id = lesson.time[:10], lesson.drawer[:_SHORT_ID]
    if lesson.kind == AVOIDED:
        leads = [f"After this error on {day}, this worked:"]
    elif lesson.kind != FILE:
        leads = [f"This error was solved on {day}:"]
    else:
        name = lesson.subject.rpartition("/")[2]
        done = f"fixed {day}" if lesson.weight == CAUSE else day
        leads = [f'{name}, {done} by "{lesson.title}":'] if lesson.title else []
        leads += [f"{name}, {done}:", f"{done.capitalize()}:"]
    lines = (f"{lead} {lesson.text} [{id}]" for lead in leads)
    return next((line for line in lines if count_tokens(framed(line)) <= MAX_TOKENS), None)


def _makers(connection: Connection, found: Collection[Learned]) -> dict[str, set[str]]:
    """For each text, the sessions that said it or went into a commit that does."""
    query = standing_ties(None, ties.c.commit, ties.c.session)
    tied = defaultdict(set)
    ids = among({lesson.drawer for lesson in found})
    for commit, session in connection.execute(query.where(ties.c.commit.in_(ids))):
        tied[commit].add(session)
    makers: dict[str, set[str]] = defaultdict(set)
    for lesson in found:
        makers[lesson.text] |= {lesson.session} if lesson.session else tied[lesson.drawer]
    return makers


def _days_changed(connection: Connection, scope: Scope, paths: Collection[str]) -> Counter[str]:
    """Days are counted, since one change is both a turn and a commit."""
    change = file_changes.c
    query = scope.select(change.path, change.instant, few=drawers.c.row == change.row)
    query = query.where(change.wing.in_(scope.wings), change.path.in_(among(paths)))
    days = {(path, instant // _DAY_SECONDS) for path, instant in connection.execute(query)}
    return Counter(path for path, _ in days)
