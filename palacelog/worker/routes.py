"""The JSON routes. A function's docstring and parameters are its documentation and its parser."""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec.structs import asdict

from palacelog.palace.facade import Palace
from palacelog.results import Plan
from palacelog.services.requests import SEARCH_ARGUMENTS, WHY_BUDGET, with_search_arguments
from palacelog.text.differences import difference

Wing = Annotated[list[str] | None, SEARCH_ARGUMENTS["wing"].description]
Room = Annotated[str | None, SEARCH_ARGUMENTS["room"].description]
Type = Annotated[list[str] | None, SEARCH_ARGUMENTS["type"].description]
Session = Annotated[str | None, SEARCH_ARGUMENTS["session"].description]
Before = Annotated[str | None, SEARCH_ARGUMENTS["before"].description]
KnownAt = Annotated[str | None, SEARCH_ARGUMENTS["known_at"].description]
Limit = Annotated[int, "The most results."]

_CHANGES_LISTED = 20  # A sample that fits a dialog; undoing a mine can change thousands.


def health(palace: Palace) -> object:
    """`status` with `problems`, `queue`, `last_captures`, `last_backup`, `faults`, `activity`."""
    return palace.health()


def pending_queue(palace: Palace) -> object:
    """`spooled`, `damaged`, `transcripts`, `paused`, and each projection's `lag` in events."""
    return {**asdict(palace.queue()), "lag": palace.status().lag}


def process_queue(palace: Palace, limit: Annotated[int | None, "The most items."] = None) -> object:
    """Append what is spooled and mine changed transcripts. Answers `processed`, a count."""
    return {"processed": palace.process_queue(limit)}


def news(
    palace: Palace,
    after: Annotated[int | None, "The `event` of the last answer."] = None,
    wing: Wing = None,
    limit: Limit = 50,
) -> object:
    """What `/stream` sends, for clients that poll."""
    return palace.news(after, wing, limit)


@with_search_arguments(lambda argument: (argument.type, argument.description))
def search(palace: Palace, **arguments: Any) -> object:
    """`hits`, whose `matches` count code points; `facts`, `notices`, and matches `elsewhere`.

    `weak` is true when the hits probably do not answer the query, `unknown_words` lists its words
    that no memory holds, and `caution` says both in a sentence.
    """
    hits = palace.search(**arguments)
    return {"hits": list(hits), **vars(hits), "caution": hits.caution}


def drawers(
    palace: Palace,
    wing: Wing = None,
    room: Room = None,
    type: Type = None,
    session: Session = None,
    before: Before = None,
    limit: Limit = 20,
    offset: Annotated[int, "How many to skip."] = 0,
) -> object:
    """A list of drawers, the newest first."""
    return palace.recent(
        wing, limit, room=room, type=type, session=session, before=before, offset=offset
    )


def drawer(palace: Palace, id: str) -> object:
    """One drawer, by its id or a unique prefix."""
    return palace.drawer(id)


def history(palace: Palace, id: str) -> object:
    """A list of its versions, the earliest first, each with its `difference` from the last."""
    versions = palace.history(id)
    texts = [version.drawer.text for version in versions]
    return [
        {**asdict(version), "difference": difference(before, version.drawer.text)}
        for version, before in zip(versions, texts[:1] + texts, strict=False)
    ]


def timeline(
    palace: Palace, id: str, depth: Annotated[int, "On each side."] = 3, session: Session = None
) -> object:
    """The `drawers` around it, the earliest first, with `gaps` as in a session."""
    return palace.timeline(id, session=session, before=depth, after=depth)


def edit(
    palace: Palace,
    id: str,
    text: str,
    was: Annotated[str | None, "Refuse unless this is still its text."] = None,
) -> object:
    """Give it another text. Answers the drawer."""
    return palace.edit(id, text, was=was)


def supersede(
    palace: Palace,
    id: str,
    new: Annotated[str | None, "The drawer that holds instead."] = None,
    text: Annotated[str | None, "A note to save as that drawer."] = None,
    statement: Annotated[str | None, "Words of the one sentence to replace."] = None,
    remove: Annotated[bool, "Say that it still holds."] = False,
) -> object:
    """Mark it as replaced. Answers the drawer."""
    return palace.supersede(id, new, text=text, statement=statement, remove=remove)


def save(
    palace: Palace,
    text: str,
    wing: str | None = None,
    room: str | None = None,
    hall: str | None = None,
    replaces: Annotated[str | None, "A drawer that it supersedes."] = None,
) -> object:
    """Keep a note word for word. Answers its `id`, `wing` and `room`, and whether it is `new`."""
    return palace.save(text, wing, room, hall, replaces=replaces)


def pin(palace: Palace, id: str) -> object:
    """Put it first in every wake-up. Answers the drawer."""
    return palace.pin(id)[0]


def unpin(palace: Palace, id: str) -> object:
    """Answers the drawer."""
    return palace.unpin(id)[0]


def forget(palace: Palace, id: str) -> object:
    """Hide it, until the operation is undone. Answers the drawer."""
    return palace.forget(id)[0]


def sessions(
    palace: Palace,
    wing: Wing = None,
    before: Before = None,
    limit: Limit = 10,
    offset: Annotated[int, "How many to skip."] = 0,
) -> object:
    """A list of summaries of sessions, the one that was last active first."""
    return palace.sessions(wing, limit, before=before, offset=offset)


def session(
    palace: Palace, id: str, limit: Limit = 100, offset: Annotated[int, "How many to skip."] = 0
) -> object:
    """Its `drawers` in order, their `total`, `next_offset`, `host`, `commits` and `resume`.

    `gaps` has the white space before each drawer that begins inside a message, by its id.
    """
    return palace.session(id, limit=limit, offset=offset)


def session_timeline(palace: Palace, id: str) -> object:
    """Of its `drawers`, one for each turn."""
    return palace.timeline(session=id)


def why(
    palace: Palace,
    target: Annotated[str, "A commit, a path or `PATH:LINE`."],
    folder: Annotated[str | None, "Where a relative path, or `HEAD`, is read from."] = None,
    wing: Wing = None,
    budget: Annotated[int, "The most tokens in `text`."] = WHY_BUDGET,
) -> object:
    """Its `commits`, their `sessions`, the `reasons` with their `drawers`, and a `text`."""
    return palace.why(target, wing, budget=budget, folder=folder)


def context(
    palace: Palace,
    wing: str,
    branch: Annotated[str | None, "By default that of the latest session."] = None,
) -> object:
    """The `text` that the next session in this wing is given, with its `tokens` and `ids`."""
    return palace.start_up(wing, branch=branch)


def rules(
    palace: Palace,
    wing: Wing = None,
    all: Annotated[bool, "Add candidates, and what was rejected or replaced."] = False,
) -> object:
    """A list of the rules that still hold, the best first, each with its `evidence`."""
    return palace.rules(wing, all=all)


def add_rule(
    palace: Palace,
    text: str,
    wing: Annotated[str | None, "Without one it holds in all."] = None,
    replaces: Annotated[str | None, "A rule that it ends, and whose wing it takes."] = None,
) -> object:
    """Declare a rule. Answers it."""
    return palace.add_rule(text, wing, replaces=replaces)


def confirm_rule(palace: Palace, id: str) -> object:
    """Make it stand. Answers the rule."""
    return palace.confirm_rule(id)


def reject_rule(palace: Palace, id: str) -> object:
    """Keep it from being told. Answers the rule."""
    return palace.reject_rule(id)


def wings(palace: Palace) -> object:
    """How many drawers each wing has."""
    return palace.wings()


def rooms(palace: Palace, wing: Wing = None) -> object:
    """A list of rooms, with their drawers counted by hall."""
    return palace.tree(wing)


def tunnels(palace: Palace, wing: Wing = None) -> object:
    """A list of tunnels, each with its `ends`."""
    return palace.tunnels(wing)


def closet(palace: Palace, wing: str, room: Room = None) -> object:
    """The summary of a wing or a room."""
    return palace.closet(wing, room)


def graph(
    palace: Palace,
    entity: Annotated[str | None, "Only the facts about this one."] = None,
    as_of: Annotated[str | None, "The time that `holding` is about; by default now."] = None,
    known_at: KnownAt = None,
    limit: Limit = 50,
    offset: Annotated[int, "How many to skip."] = 0,
) -> object:
    """The foremost `facts` of a `total`, the ids `holding`, and the `moments` when they changed."""
    return palace.graph.overview(entity, as_of, known_at=known_at, limit=limit, offset=offset)


def operations(
    palace: Palace,
    action: Annotated[str | None, "How the action begins, such as `kg`."] = None,
    before: Before = None,
    limit: Limit = 20,
    before_event: Annotated[int | None, "For the next page: the last `last_event`."] = None,
) -> object:
    """A list of operations, the latest first, with their `effects` in each wing and `undone_by`."""
    return palace.log(limit, action=action, before=before, before_event=before_event, effects=True)


def undo(
    palace: Palace,
    id: str,
    dry_run: Annotated[bool, "Preview it, and change nothing."] = False,
    plan: Annotated[str | None, "Refuse unless a preview's `plan` still holds."] = None,
) -> object:
    """Reverse an operation. Each list in `changes` is cut to 20 items; `counts` has their sizes."""
    return _shortened(palace.undo(id, dry_run=dry_run, plan=plan))


def _shortened(plan: Plan) -> dict[str, Any]:
    changes = asdict(plan.changes)
    lists = {name: items for name, items in changes.items() if isinstance(items, list)}
    return {
        **asdict(plan),
        "changes": changes | {name: items[:_CHANGES_LISTED] for name, items in lists.items()},
        "counts": {name: len(items) for name, items in lists.items()},
    }


ROUTES: dict[str, Callable[..., object]] = {
    "GET /api/health": health,
    "GET /api/pending-queue": pending_queue,
    "POST /api/pending-queue/process": process_queue,
    "GET /api/news": news,
    "GET /api/search": search,
    "GET /api/drawers": drawers,
    "POST /api/drawers": save,
    "GET /api/drawers/{id}": drawer,
    "GET /api/drawers/{id}/history": history,
    "GET /api/drawers/{id}/timeline": timeline,
    "POST /api/drawers/{id}/edit": edit,
    "POST /api/drawers/{id}/supersede": supersede,
    "POST /api/drawers/{id}/pin": pin,
    "POST /api/drawers/{id}/unpin": unpin,
    "POST /api/drawers/{id}/forget": forget,
    "GET /api/sessions": sessions,
    "GET /api/sessions/{id}": session,
    "GET /api/sessions/{id}/timeline": session_timeline,
    "GET /api/why": why,
    "GET /api/context": context,
    "GET /api/rules": rules,
    "POST /api/rules": add_rule,
    "POST /api/rules/{id}/confirm": confirm_rule,
    "POST /api/rules/{id}/reject": reject_rule,
    "GET /api/wings": wings,
    "GET /api/rooms": rooms,
    "GET /api/tunnels": tunnels,
    "GET /api/closet": closet,
    "GET /api/graph": graph,
    "GET /api/operations": operations,
    "POST /api/operations/{id}/undo": undo,
}
