"""The commands that follow an assistant's sessions, and control their capture."""

import re
import shlex
from typing import Annotated

import typer

from palacelog.commands.options import (
    Before,
    InSession,
    InWings,
    Json,
    PalaceFolder,
    Since,
    open_palace,
    palace_folder,
)
from palacelog.commands.output import (
    first_words,
    notice,
    one_line,
    printable,
    show,
    show_json,
    show_table,
)
from palacelog.results import OpenStep, PieceOfWork, Session
from palacelog.text.labels import counted, on_branch
from palacelog.text.names import MEMPALACE_ID
from palacelog.text.transcripts import heading_lines, minute, passages

_DRAWERS_ON_A_PAGE = 50  # A judgement: the whole of most sessions, and not a flood of a long one.


def sessions(
    context: typer.Context,
    wing: InWings = None,
    since: Since = None,
    before: Before = None,
    limit: Annotated[int, typer.Option("--limit", metavar="N", help="The most to show.")] = 5,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Summarise the latest conversations.

    Example: palacelog sessions --wing orchard --since "last week"
    """
    found = open_palace(context, folder).sessions(wing, limit, since=since, before=before)
    if as_json:
        show_json(found)
        return
    blocks = []
    for session in found:
        facts = (
            session.last[:10],
            session.wing,
            counted(session.drawers, "drawer"),
            session.session,
            on_branch(session.branch, session.state),
        )
        lines = [typer.style(one_line("  ".join(filter(None, facts))), fg="cyan")]
        title_label = "Model-written title" if session.title_model_written else "Title"
        for label, items in (
            ("Model-written", [session.title or ""] if session.model_written else []),
            (title_label, [session.title] if session.title and not session.model_written else []),
            ("Request", [session.request] if session.request else []),
            ("Host's recap", [session.recap] if session.recap else []),
            ("Investigated", [", ".join(session.investigated)] if session.investigated else []),
            ("Learned", _with_ids(session.learned, session)),
            ("Completed", [*_with_ids(session.completed, session), *_more_work(session)]),
            ("Next steps", [_cited(step.text, step, session) for step in session.open_steps]),
        ):
            lines += [f"{'' if n else label:<13} {one_line(item)}" for n, item in enumerate(items)]
        blocks.append("\n".join(lines))
    if blocks:
        show("\n\n".join(blocks))
    else:
        notice("There are no sessions.")


def _with_ids(outcomes: list[str], session: Session) -> list[str]:
    pieces = {piece.outcome: piece for piece in session.work}
    return [_cited(text, pieces[text], session) if text in pieces else text for text in outcomes]


def _more_work(session: Session) -> list[str]:
    more = sum(
        bool(piece.commits) and piece.outcome not in session.completed for piece in session.work
    )
    return [f"and {more} more; `palacelog timeline {session.session}` lists all"] if more else []


def _cited(text: str, source: PieceOfWork | OpenStep, session: Session) -> str:
    """With its id, and its branch if that is not the one in the session's heading."""
    state = source.state if isinstance(source, PieceOfWork) else None
    where = on_branch(source.branch, state) if source.branch != session.branch else ""
    return f"{text} ({where}) [{source.id}]" if where else f"{text} [{source.id}]"


def session(
    context: typer.Context,
    id: Annotated[
        str,
        typer.Argument(metavar="ID", help="A session's id, the start of it, or a drawer's id."),
    ],
    limit: Annotated[
        int | None,
        typer.Option(
            "--limit",
            metavar="N",
            help=f"The most drawers to show: {_DRAWERS_ON_A_PAGE}, or with --json all.",
        ),
    ] = None,
    offset: Annotated[int, typer.Option("--offset", metavar="N", help="How many to skip.")] = 0,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Read one conversation from start to end.

    Example: palacelog session 019d6d29
    """
    most = _DRAWERS_ON_A_PAGE if limit is None and not as_json else limit
    found = open_palace(context, folder).session(id, limit=most, offset=offset)
    if as_json:
        show_json(found)
        return
    first, *rest = map(one_line, heading_lines(found))
    show("\n".join([typer.style(first, fg="cyan", bold=True), *([] if offset else rest)]))
    for label, text in passages(found.drawers):
        show(f"\n{typer.style(one_line(label), fg='cyan')}\n{printable(text)}".rstrip("\n"))
    if found.next_offset:
        following = ["palacelog", "session", found.session, "--offset", str(found.next_offset)]
        following += [] if limit is None else ["--limit", str(limit)]
        chosen = palace_folder(context, folder)
        following += ["--palace", chosen] if chosen else []
        shown = f"Drawers {offset + 1:,} to {found.next_offset:,} of {found.total:,}"
        notice(f"{shown}. Next: {shlex.join(following)}")


def timeline(
    context: typer.Context,
    anchor: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="ID|QUERY", help="A drawer's id, words to find one by, or a session's id."
        ),
    ] = None,
    wing: InWings = None,
    session: InSession = None,
    depth: Annotated[int, typer.Option("--depth", metavar="N", help="How many on each side.")] = 5,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Show what came before and after a drawer, or a session's turns.

    Example: palacelog timeline "token refresh"
    """
    words = " ".join(anchor or ())
    is_id = re.fullmatch(rf"[0-9a-fA-F]{{8,20}}|#[SP]?\d+|{MEMPALACE_ID}", words)
    id, query = (words, None) if is_id else (None, words)
    found = open_palace(context, folder).timeline(
        id, query=query if anchor else None, wing=wing, session=session, before=depth, after=depth
    )
    if as_json:
        show_json(found)
    elif found.drawers:
        show_table(
            (
                f"{'>' if drawer.id == found.anchor else ' '} {drawer.short_id}",
                minute(drawer.time),
                f"session {drawer.short_session}" if drawer.session else "",
                drawer.label or drawer.kind,
                first_words(drawer),
            )
            for drawer in found.drawers
        )
    else:
        show("Nothing relevant.")


def context(
    context: typer.Context,
    wing: Annotated[
        str | None, typer.Option("--wing", metavar="WING", help="Another than this folder's.")
    ] = None,
    branch: Annotated[
        str | None, typer.Option("--branch", metavar="BRANCH", help="Another than is checked out.")
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Print exactly what the next session in this folder will be told.

    Example: palacelog context --wing orchard
    """
    found = open_palace(context, folder).start_up(wing, branch=branch)
    if as_json:
        show_json(found)
    elif found.text:
        show(printable(found.text))
    else:
        notice("There is nothing to say yet.")


def queue(
    context: typer.Context,
    process: Annotated[bool, typer.Option("--process", help="Deal with what is waiting.")] = False,
    limit: Annotated[
        int | None, typer.Option("--limit", metavar="N", help="The most to deal with.")
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Show what hooks have left to be done: spooled events and unmined transcripts.

    Example: palacelog queue --process
    """
    palace = open_palace(context, folder)
    if process:
        notice(f"Dealt with {counted(palace.process_queue(limit), 'item')}.")
    found = palace.queue()
    if as_json:
        show_json(found)
        return
    show_table([("Spooled events", found.spooled), ("Transcripts behind", found.transcripts)])
    if found.damaged:
        notice(f"{counted(found.damaged, 'spooled file')} could not be read; see spool/*.damaged.")
    if found.paused:
        notice("Capture is paused.")


def pause(context: typer.Context, folder: PalaceFolder = None) -> None:
    """Stop capturing. What is said until `resume` is never recorded.

    Example: palacelog pause
    """
    open_palace(context, folder).pause()
    show("Capture is paused.")


def resume(context: typer.Context, folder: PalaceFolder = None) -> None:
    """Capture again after `pause`.

    Example: palacelog resume
    """
    open_palace(context, folder).resume()
    show("Capture is on.")
