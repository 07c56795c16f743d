"""The three steps of recall: an index, what surrounds a hit, and the full text of a few."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import islice
from pathlib import PureWindowsPath
from typing import Annotated, Any, Literal

from palacelog.errors import NotFoundError, UsageError
from palacelog.mcp.rendering import fact_line, in_full, index, summary
from palacelog.mcp.tool import UNLISTED, Call, Id, Recalled, Text
from palacelog.results import Drawer, Hit, Hits
from palacelog.services.requests import (
    DEFAULT_LIMIT,
    MAX_HITS,
    WHY_BUDGET,
    SearchArgument,
    checked_count,
    with_search_arguments,
)
from palacelog.text.dates import When, parse_instant
from palacelog.text.labels import counted
from palacelog.text.names import name_key
from palacelog.text.transcripts import heading_lines, passages

_Since = Annotated[str | None, "A date, or such as 'last week'"]
_Wing = Annotated[str | None, "A project or person. Omit at first"]
_Unlisted = Annotated[str | None, UNLISTED]
_Order = Literal["relevance", "date_desc", "date_asc"]

# Every conversation pays for the listing, so what a name already says is not said again.
_HELP = dict.fromkeys(("room", "session", "before", "limit", "rerank"), "") | {
    "hall": "facts, events, discoveries, preferences or advice",
    "file": "A path that it touched",
    "since": "A date, or such as 'last week'",
    "known_at": "As memory was at this time",
}

_NOTHING = "Nothing relevant. Try other words, or fewer filters."
_FETCH = "get_observations(ids) gives the full text."
_CLAUDE_MEM_TYPES = {
    "observations": "observation",
    "prompts": "exchange",
    "sessions": "exchange,observation",
}
# Those of `Palace.recent`.
_FILTERS_WITHOUT_QUERY = {"wing", "room", "type", "file", "session", "since", "before"}
_MAX_UNKNOWN_IDS = 10  # Enough to show what is wrong with them, in a message that stays short.
_EPOCH_MILLISECONDS_DIGITS = (12, 13)  # The years 1973 to 2286.


def _describe(argument: SearchArgument) -> tuple[Any, str]:
    """A model sends a string even for an argument that can be repeated elsewhere."""
    return str if argument.is_repeatable else argument.type, _HELP.get(argument.name, argument.help)


@with_search_arguments(_describe)
def search(
    call: Call,
    query: Annotated[str | None, "Omit for the latest"] = None,
    wing: _Wing = None,
    type: Annotated[
        str | None,
        "Any of bugfix,feature,refactor,change,discovery,decision,observation,exchange,commit,note,"
        "diary,file. 'sessions', with no query: summaries",
    ] = None,
    offset: int = 0,
    orderBy: _Order | None = None,
    project: _Unlisted = None,
    obs_type: _Unlisted = None,
    dateStart: _Unlisted = None,
    dateEnd: _Unlisted = None,
    platformSource: _Unlisted = None,
    **arguments: Any,
) -> Text:
    """Step 1: search memory by meaning and by words. Gives an index of ids."""
    if platformSource:
        call.notices.append("platformSource is left out: all assistants share one memory.")
    limit = checked_count(arguments.pop("limit", DEFAULT_LIMIT), "limit", most=MAX_HITS)
    checked_count(offset, "offset", least=0, most=MAX_HITS - limit)
    wing, type = wing or project, obs_type or type
    since = arguments.get("since") or _time(dateStart)
    before = arguments.get("before") or _end_of(dateEnd)
    kinds = _CLAUDE_MEM_TYPES.get(type or "", type)
    arguments |= {"wing": wing, "type": kinds, "since": since, "before": before}
    if not query:
        given = {name: value for name, value in arguments.items() if value}
        if unusable := sorted(given.keys() - _FILTERS_WITHOUT_QUERY):
            raise UsageError(f"{unusable[0]} needs a query")
        if type == "sessions" and "session" not in given:
            sessions = call.palace.sessions(wing, offset + limit, since=since, before=before)
            blocks = list(map(summary, sessions[offset:]))
            return Text(blocks, "" if blocks else _NOTHING)
        oldest_first = orderBy == "date_asc"
        return _indexed(
            call.palace.recent(limit=limit, offset=offset, oldest_first=oldest_first, **given)
        )
    hits = call.palace.search(query, offset + limit, **arguments)
    _add_notices(call, hits)
    shown = hits[offset:]
    return _indexed(_ordered(shown, orderBy), [] if offset else list(map(fact_line, hits.facts)))


def search_in_full(
    call: Call,
    query: str,
    limit: int = 5,
    wing: _Wing = None,
    room: str | None = None,
    since: _Since = None,
    before: str | None = None,
    source_file: Annotated[str | None, "Only drawers from this file"] = None,
    max_distance: Annotated[float, "Cosine, from 0 to 2. 0 is no limit"] = 0,
    context: _Unlisted = None,
    candidate_strategy: Annotated[Literal["vector", "union"] | None, UNLISTED] = None,
) -> Recalled:
    """Search memory by meaning and by words. Gives each drawer's verbatim text, the best first."""
    checked_count(limit, "limit", most=MAX_HITS)
    if not 0 <= max_distance <= 2:
        raise UsageError(f"max_distance is {max_distance}; it must be from 0 to 2")

    def found(count: int, file: str | None = None) -> list[Hit]:
        hits = call.palace.search(
            query, count, wing, room=room, file=file, since=since, before=before
        )
        _add_notices(call, hits)
        return [
            hit
            for hit in hits
            if (not source_file or _is_same_file(hit.source, source_file))
            and (not max_distance or hit.similarity is None or 1 - hit.similarity <= max_distance)
        ]

    if source_file:  # Only a project's files can be searched alone; a chat's is sifted out.
        hits = (found(MAX_HITS, PureWindowsPath(source_file).name) or found(MAX_HITS))[:limit]
    else:
        hits = found(limit)
    results = [
        {
            "drawer_id": hit.id,
            "text": hit.text,
            "wing": hit.wing,
            "room": hit.room,
            "source_file": hit.source,
            "similarity": None if hit.similarity is None else round(hit.similarity, 3),
            "time": hit.time,
            "session": hit.session,
        }
        | ({"reason": hit.reason} if hit.reason else {})
        for hit in hits
    ]
    filters = {"wing": wing, "room": room, "since": since, "before": before}
    return Recalled({"query": query, "filters": filters, "results": results})


def _is_same_file(source: str | None, given: str) -> bool:
    """Either path may be the end of the other. Both kinds of slash separate its parts."""
    one, other = (reversed(PureWindowsPath(path).parts) for path in (source or "", given))
    return bool(source) and all(mine == theirs for mine, theirs in zip(one, other, strict=False))


def timeline(
    call: Call,
    anchor: Id | None = None,
    query: Annotated[str | None, "Instead of anchor"] = None,
    depth_before: int = 3,
    depth_after: int = 3,
    wing: str | None = None,
    project: _Unlisted = None,
    session: Annotated[str | None, "Alone: all its turns"] = None,
) -> Text:
    """Step 2: an index of what surrounds an id from search, which > marks."""
    found = call.palace.timeline(
        anchor,
        query=None if anchor else query,
        wing=wing or project,
        session=session,
        before=depth_before,
        after=depth_after,
    )
    if not found.drawers:
        return Text([], _NOTHING)
    return Text(index(found.drawers, anchor=found.anchor, is_timeline=True), _FETCH)


def session(call: Call, id: str) -> Text:
    """Read a whole session, by its id or a drawer's."""
    found = call.palace.session(id)
    said = (f"{label}\n{text}".rstrip("\n") for label, text in passages(found.drawers))
    return Text(["\n".join(heading_lines(found)), *said])


def why(
    call: Call,
    target: Annotated[str, "A commit, a path or PATH:LINE"],
    wing: str | None = None,
    budget: int = WHY_BUDGET,
) -> Text:
    """The commits, requests and reasoning behind some code."""
    found = call.palace.why(target, wing, budget=budget)
    call.notices.extend(found.notices)
    return Text([found.text], _FETCH) if found.text else Text([])


def get_observations(
    call: Call,
    ids: list[Id],
    orderBy: Annotated[_Order | None, UNLISTED] = None,
    project: _Unlisted = None,
    limit: Annotated[int, UNLISTED] = MAX_HITS,
) -> Text:
    """Step 3: the verbatim text of memories. Give all ids at once."""
    checked_count(len(ids), "number of ids", most=MAX_HITS)
    checked_count(limit, "limit")
    found: dict[str, Drawer] = {}
    unknown: dict[str, str] = {}
    for id in dict.fromkeys(ids):
        try:
            drawer = call.palace.drawer(id)
        except (NotFoundError, UsageError) as error:
            unknown[id] = str(error).rstrip(".")
            continue
        if project and name_key(project) != name_key(drawer.wing):
            unknown[id] = f"it is in the wing {drawer.wing}"
        else:
            found[drawer.id] = drawer
    reasons = "; ".join(
        f"{id[:20]} ({why})" for id, why in islice(unknown.items(), _MAX_UNKNOWN_IDS)
    )
    missing = f"{counted(len(unknown), 'id')} not found: {reasons}." if unknown else ""
    if not found:
        raise NotFoundError(f"{missing} Take ids from search.")
    return Text(list(map(in_full, _ordered(list(found.values()), orderBy)[:limit])), missing)


def _ordered(drawers: Sequence[Drawer], order: _Order | None) -> Sequence[Drawer]:
    if order in (None, "relevance"):
        return drawers
    return sorted(drawers, key=lambda each: parse_instant(each.time), reverse=order == "date_desc")


def _indexed(drawers: Sequence[Drawer], facts: Sequence[str] = ()) -> Text:
    if not drawers:
        return Text(list(facts), "No drawer is relevant." if facts else _NOTHING)
    return Text([*facts, *index(drawers)], _FETCH)


def _add_notices(call: Call, hits: Hits) -> None:
    call.notices.extend(filter(None, [hits.caution, *hits.notices]))
    if hits.elsewhere:
        wings = ", ".join(f"{name} ({count})" for name, count in hits.elsewhere.items())
        call.notices.append(f"Search without a wing to see the matches in {wings}.")


def _time(given: str | None) -> When | None:
    if given and given.isdecimal() and len(given) in _EPOCH_MILLISECONDS_DIGITS:
        return datetime.fromtimestamp(int(given) / 1000, UTC)
    return given


def _end_of(day: str | None) -> When | None:
    try:
        return date.fromisoformat(day or "") + timedelta(days=1)
    except OverflowError:  # The last day that there is.
        return None
    except ValueError:  # A time or a phrase, which is a bound as it stands.
        return _time(day)
