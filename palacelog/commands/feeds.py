"""The commands that send memories elsewhere: `summarize` to a model, `feeds` to a chat."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated

import typer

from palacelog.commands.options import DryRun, InWings, Json, PalaceFolder, open_palace, wants_json
from palacelog.commands.output import notice, one_line, show, show_json, show_table
from palacelog.results import FeedStatus
from palacelog.text.labels import counted

app = typer.Typer()


def summarize(
    context: typer.Context,
    sessions: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SESSION...]", help="Only these, even if they are still active."),
    ] = None,
    wing: InWings = None,
    limit: Annotated[
        int | None, typer.Option("--limit", metavar="N", help="The most to summarise.")
    ] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Replace a summary that is current, or was removed.")
    ] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Have the configured language model summarise quiet sessions.

    Example: palacelog summarize --wing orchard --limit 3
    """
    report = open_palace(context, folder).summarize(
        sessions or (), wing=wing, limit=limit, again=again, dry_run=dry_run
    )
    if as_json:
        show_json(report)
    elif dry_run:
        show_table([session] for session in report.due[:limit])
        notice(f"{counted(len(report.due[:limit]), 'session')} would be sent.")
    else:
        show_table((id[:8], session) for session, id in report.written.items())
        wrote, cost = counted(len(report.written), "summary"), counted(report.tokens, "token")
        notice(f"Wrote {wrote} for {cost}; {len(report.due):,} still due.")
    for reason, count in Counter(report.skipped.values()).items():
        notice(f"Skipped {counted(count, 'session')}: {reason}.")
    for session, cause in report.failed.items():
        notice(f"Failed on {session}: {cause}")
    if report.stopped:
        notice(f"Stopped: {report.stopped}.")
    if report.failed or (report.stopped and not report.written):
        raise typer.Exit(1)


@app.callback(invoke_without_command=True)
def feeds(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """List, test and post the feeds to Slack, Discord and Telegram.

    Example: palacelog feeds test team
    """
    if context.invoked_subcommand is None:
        list_all(context, as_json, folder)


@app.command("list")
def list_all(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Show each feed, with what waits and what went wrong.

    Example: palacelog feeds list --json
    """
    _show(context, open_palace(context, folder).feeds(), as_json)


@app.command()
def test(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="A feed.")],
    folder: PalaceFolder = None,
) -> None:
    """Post one line that holds no memory.

    Example: palacelog feeds test team
    """
    open_palace(context, folder).test_feed(name)
    show(one_line(f"Posted to {name}."))


@app.command()
def post(
    context: typer.Context,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME...]", help="Only these feeds.")
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Post what is due now, as the worker would.

    Example: palacelog feeds post
    """
    found = open_palace(context, folder).post_feeds(*names or ())
    _show(context, found, as_json)
    notice(f"Posted {counted(sum(feed.posted for feed in found), 'observation')}.")
    if any(feed.error for feed in found):
        raise typer.Exit(1)


def _show(context: typer.Context, found: Sequence[FeedStatus], as_json: bool) -> None:
    if wants_json(context, as_json):
        show_json(found)
    elif not found:
        notice("There are no feeds; the setting `feeds` adds them.")
    else:
        show_table(
            (
                feed.name,
                feed.service,
                ",".join(feed.types),
                ",".join(feed.wings) or "all wings",
                f"{feed.waiting} waiting",
                feed.error or f"last post {(feed.last_posted or 'never')[:16].replace('T', ' ')}",
            )
            for feed in found
        )
