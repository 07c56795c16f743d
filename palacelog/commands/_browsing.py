"""The commands that show a palace's shape."""

from itertools import groupby
from typing import Annotated

import typer

from palacelog._results.shape import Room, Tunnel
from palacelog.commands._options import InWings, Json, PalaceFolder, opened
from palacelog.commands._output import counted, notice, one_line, show, show_json, show_table

Wing = Annotated[str, typer.Argument(metavar="WING", help="A wing.")]
RoomName = Annotated[str, typer.Argument(metavar="ROOM", help="A room.")]

tunnels = typer.Typer()


def tree(
    context: typer.Context, wing: InWings = None, as_json: Json = False, folder: PalaceFolder = None
) -> None:
    """Show every wing with its rooms, and their drawers by hall.

    Example: palacelog tree --wing orchard
    """
    rooms = opened(context, folder).tree(wing)
    if as_json:
        show_json(rooms)
        return
    rows: list[tuple[str, int, str]] = []
    for name, group in groupby(rooms, key=lambda room: room.wing):
        own = sorted(group, key=lambda room: -room.drawers)
        rows.append((name, sum(room.drawers for room in own), ""))
        rows += [(f"  {room.room}", room.drawers, _halls(room)) for room in own]
    show_table(rows)


def closet(
    context: typer.Context,
    wing: Annotated[str | None, typer.Argument(metavar="[WING]", help="A wing.")] = None,
    room: Annotated[str | None, typer.Argument(metavar="[ROOM]", help="One of its rooms.")] = None,
    source: Annotated[
        str | None, typer.Option("--source", metavar="PATH", help="A source, as hits show it.")
    ] = None,
    session: Annotated[
        str | None, typer.Option("--session", metavar="ID", help="A conversation's own id.")
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Summarise a wing, a room, a source or a session in its own words.

    Example: palacelog closet orchard auth-migration
    """
    found = opened(context, folder).closet(wing, room, source=source, session=session)
    if as_json:
        show_json(found)
        return
    days = " to ".join(dict.fromkeys([found.first[:10], found.last[:10]]))
    lines = [
        f"{found.name}: {counted(found.drawers, 'drawer')}, {days}",
        *([f"Topics: {', '.join(found.topics)}"] if found.topics else []),
        *([f"Entities: {', '.join(found.entities)}"] if found.entities else []),
        *(f"- {sentence.text} [{sentence.id}]" for sentence in found.sentences),
        f"Typical drawers: {' '.join(found.drawer_ids)}",
    ]
    show("\n".join(map(one_line, lines)))


def traverse(
    context: typer.Context,
    room: RoomName,
    max_hops: Annotated[int, typer.Option("--max-hops", metavar="N", help="How far to go.")] = 2,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Walk from a room through tunnels and wings, the nearest rooms first.

    Example: palacelog traverse auth-migration --max-hops 1
    """
    steps = opened(context, folder).traverse(room, max_hops)
    if as_json:
        show_json(steps)
        return
    show_table(
        (one.hop, one.room, one.count, f"in {', '.join(one.wings)}", _via(one.connected_via))
        for one in steps
    )


@tunnels.callback(invoke_without_command=True)
def list_tunnels(
    context: typer.Context, wing: InWings = None, as_json: Json = False, folder: PalaceFolder = None
) -> None:
    """List the links between rooms of different wings, or make and remove one.

    Example: palacelog tunnels --wing orchard
    """
    if context.invoked_subcommand:
        return
    found = opened(context, folder).tunnels(wing)
    if as_json:
        show_json(found)
    elif found:
        show_table(map(_row, found))
    else:
        notice("There are no tunnels.")


@tunnels.command()
def add(
    context: typer.Context,
    wing: Wing,
    room: RoomName,
    other_wing: Wing,
    other_room: RoomName,
    label: Annotated[
        str | None, typer.Option("--label", metavar="TEXT", help="Why they belong together.")
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Link two rooms.

    Example: palacelog tunnels add orchard deploys shed releases
    """
    id = opened(context, folder).add_tunnel(wing, room, other_wing, other_room, label)
    show_json({"id": id}) if as_json else show(f"Made tunnel {id[:8]}.")


@tunnels.command()
def remove(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID", help="A tunnel's id, or the start of it.")],
    folder: PalaceFolder = None,
) -> None:
    """Remove a tunnel that was made with `add`.

    Example: palacelog tunnels remove 7c2e9a1f
    """
    opened(context, folder).remove_tunnel(id)
    show("Removed the tunnel.")


@tunnels.command()
def stats(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Count the rooms, and the links between them.

    Example: palacelog tunnels stats
    """
    found = opened(context, folder).graph_stats()
    if as_json:
        show_json(found)
        return
    totals = [("Rooms", found.total_rooms), ("With a tunnel", found.tunnel_rooms)]
    by_wing = ((f"Rooms in {wing}", count) for wing, count in found.rooms_per_wing.items())
    show_table([*totals, ("Links", found.total_edges), *by_wing])


def _row(tunnel: Tunnel) -> tuple[str, str, str]:
    ends = " <-> ".join(f"{end.wing}/{end.room} ({end.drawers:,})" for end in tunnel.ends)
    return tunnel.id[:8] if tunnel.id else "by name", ends, tunnel.label or ""


def _halls(room: Room) -> str:
    return ", ".join(
        f"{hall.removeprefix('hall_')} {count:,}" for hall, count in room.halls.items()
    )


def _via(ways: list[str]) -> str:
    return f"via {', '.join(ways)}" if ways else ""
