"""The drawer of a git commit."""

from palacelog.ledger.events import CommitMined
from palacelog.projections.drawers.coding_rooms import rooms_for_commit
from palacelog.projections.drawers.model import (
    ComposedDrawer,
    RoomChoices,
    Segment,
    gist_of,
)

# A judgement: enough to show what a commit touched. `--file` finds it by the others too.
_PATHS_SHOWN = 20
_SHORT_HASH = 12


def compose_commit(commit: CommitMined, time: str) -> ComposedDrawer:
    """Its message word for word, and below it the hash, the author and the paths.

    Nothing in it is a statement of the user's: a colleague or an assistant may have written it.
    """
    text = "\n\n".join(filter(None, [commit.message, _footer(commit)]))
    message = [Segment(0, len(commit.message), personal=False)]
    return ComposedDrawer(
        id=commit.id,
        kind="commit",
        wing=commit.wing,
        rooms=RoomChoices.fixed(commit.room)
        if commit.room
        else rooms_for_commit(commit.message, commit.paths, commit.wing),
        has_stated_room=bool(commit.room),
        hall="hall_events",
        label=commit.fate,
        title=commit.subject or None,
        time=time,
        whole=commit.id,
        text=text,
        segments=[Segment(0, len(text), personal=False)],
        gist=gist_of(text, message, has_statements=False),
        context=f"{commit.hash} {commit.hash[:7]}",
        branch=commit.branch,
        commit=commit.hash,
        paths=[*commit.paths, *(old for old, _ in commit.renames)],
        is_hidden=commit.fate == "rewritten",
    )


def _footer(commit: CommitMined) -> str:
    lines = [f"Commit {commit.hash[:_SHORT_HASH]} by {commit.author}"]
    if commit.fate == "squashed" and commit.successor:
        lines.append(f"Squashed into {commit.successor[:_SHORT_HASH]}")
    elif commit.fate == "dropped":
        lines.append("No branch has it any more")
    if commit.paths:
        old_names = {new: old for old, new in commit.renames}
        shown = [
            f"{old_names[path]} -> {path}" if path in old_names else path
            for path in commit.paths[:_PATHS_SHOWN]
        ]
        more = len(commit.paths) - len(shown) + commit.more_paths
        lines.append(f"Files: {', '.join(shown)}" + (f" and {more:,} more" if more else ""))
    return "\n".join(lines)
