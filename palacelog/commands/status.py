"""The commands that report on a palace and look after it."""

from datetime import datetime
from typing import Annotated

import typer

from palacelog.commands.options import Before, Json, PalaceFolder, Since, open_palace
from palacelog.commands.output import (
    one_line,
    progress_bars,
    remote_status,
    show,
    show_json,
    show_table,
)
from palacelog.text.labels import counted


def status(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Show what the palace holds, and how far each projection lags.

    Example: palacelog status --json
    """
    found = open_palace(context, folder).status()
    if as_json:
        show_json(found)
        return
    wings = ", ".join(f"{name} ({count:,})" for name, count in found.wings.items())
    lag = ", ".join(f"{name} {events:,}" for name, events in found.lag.items() if events)
    show_table(
        [
            ("Palace", found.palace),
            ("Events", f"{found.events:,}"),
            ("Drawers", f"{found.drawers:,}"),
            ("Wings", wings or "none"),
            ("Embedder", found.embedder),
            ("Lag in events", lag or "none"),
            *((f"Remote {remote.name}", remote_status(remote)) for remote in found.remotes),
        ]
    )


def log(
    context: typer.Context,
    limit: Annotated[int, typer.Option("--limit", metavar="N", help="The most to show.")] = 20,
    action: Annotated[
        str | None, typer.Option("--action", metavar="ACTION", help="Such as mine, save or forget.")
    ] = None,
    since: Since = None,
    before: Before = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """List the operations in the ledger, the latest first.

    Example: palacelog log --limit 5
    """
    entries = open_palace(context, folder).log(limit, action=action, since=since, before=before)
    if as_json:
        show_json(entries)
        return
    show_table(
        (
            entry.operation,
            f"{datetime.fromisoformat(entry.time).astimezone():%Y-%m-%d %H:%M}",
            entry.action,
            entry.summary,
            entry.about or "",
            f"event {entry.last_event}"
            if entry.first_event == entry.last_event
            else f"events {entry.first_event}-{entry.last_event}",
        )
        for entry in entries
    )


def verify(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Check the hash chain, and every projection against a replay.

    Example: palacelog verify --json
    """
    with progress_bars() as progress:
        found = open_palace(context, folder).verify(progress=progress)
    if as_json:
        show_json(found)
    elif found.ok:
        show(f"Verified {counted(found.events or 0, 'event')}. Digest: {found.digest}")
    else:
        show("\n".join(map(one_line, found.problems)))
    if not found.ok:
        raise typer.Exit(1)


def rebuild(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="One projection, as `status` names it.")
    ] = None,
    folder: PalaceFolder = None,
) -> None:
    """Replay the ledger into new projections. Nothing is embedded twice.

    Example: palacelog rebuild vectors
    """
    with progress_bars() as progress:
        open_palace(context, folder).rebuild(name, progress=progress)
    show(one_line(f"Rebuilt {name or 'every projection'}."))


def wait(context: typer.Context, folder: PalaceFolder = None) -> None:
    """Wait until every projection, the vectors included, has caught up.

    Example: palacelog wait
    """
    with progress_bars() as progress:
        open_palace(context, folder).wait(progress=progress)
