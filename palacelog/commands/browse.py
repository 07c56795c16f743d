"""The commands that show a palace's shape, what an assistant loads from it, and agents' diaries."""

from itertools import groupby
from typing import Annotated

import typer

from palacelog.commands.mine import show_saved, text_or_stdin
from palacelog.commands.options import (
    Budget,
    InHall,
    InRoom,
    InWings,
    Json,
    KnownAt,
    PalaceFolder,
    open_palace,
)
from palacelog.commands.output import (
    heading,
    notice,
    one_line,
    printable,
    show,
    show_json,
    show_table,
)
from palacelog.results import Context, Room, Tunnel
from palacelog.text.aaak import SPEC
from palacelog.text.labels import counted

Wing = Annotated[str, typer.Argument(metavar="WING", help="A wing.")]
RoomName = Annotated[str, typer.Argument(metavar="ROOM", help="A room.")]
AgentName = Annotated[str, typer.Argument(metavar="AGENT", help="The agent's name.")]

tunnels = typer.Typer()
diary = typer.Typer(no_args_is_help=True)


def tree(
    context: typer.Context, wing: InWings = None, as_json: Json = False, folder: PalaceFolder = None
) -> None:
    """Show every wing with its rooms, and their drawers by hall.

    Example: palacelog tree --wing orchard
    """
    rooms = open_palace(context, folder).tree(wing)
    if as_json:
        show_json(rooms)
        return
    rows: list[tuple[str, int, str]] = []
    for name, group in groupby(rooms, key=lambda room: room.wing):
        largest_first = sorted(group, key=lambda room: -room.drawers)
        rows.append((name, sum(room.drawers for room in largest_first), ""))
        rows += [(f"  {room.room}", room.drawers, _halls(room)) for room in largest_first]
    show_table(rows)


def closet(
    context: typer.Context,
    wing: Annotated[str | None, typer.Argument(metavar="[WING]", help="A wing.")] = None,
    room: Annotated[str | None, typer.Argument(metavar="[ROOM]", help="One of its rooms.")] = None,
    source: Annotated[
        str | None, typer.Option("--source", metavar="PATH", help="A source, as hits show it.")
    ] = None,
    session: Annotated[
        str | None, typer.Option("--session", metavar="ID", help="A session's id, or its start.")
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Summarise a wing, a room, a source or a session in its own words.

    Example: palacelog closet orchard auth-migration
    """
    found = open_palace(context, folder).closet(wing, room, source=source, session=session)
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
    steps = open_palace(context, folder).traverse(room, max_hops)
    if as_json:
        show_json(steps)
        return
    show_table(
        (step.hop, step.room, step.count, f"in {', '.join(step.wings)}", _via(step.connected_via))
        for step in steps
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
    found = open_palace(context, folder).tunnels(wing)
    if as_json:
        show_json(found)
    elif found:
        show_table(map(_tunnel_row, found))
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
    id = open_palace(context, folder).add_tunnel(wing, room, other_wing, other_room, label)
    if as_json:
        show_json({"id": id})
    else:
        show(f"Made tunnel {id[:8]}.")


@tunnels.command()
def remove(
    context: typer.Context,
    id: Annotated[str, typer.Argument(metavar="ID", help="A tunnel's id, or the start of it.")],
    folder: PalaceFolder = None,
) -> None:
    """Remove a tunnel that was made with `add`.

    Example: palacelog tunnels remove 7c2e9a1f
    """
    open_palace(context, folder).remove_tunnel(id)
    show("Removed the tunnel.")


@tunnels.command()
def stats(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """Count the rooms, and the links between them.

    Example: palacelog tunnels stats
    """
    found = open_palace(context, folder).graph_stats()
    if as_json:
        show_json(found)
        return
    totals = [("Rooms", found.total_rooms), ("With a tunnel", found.tunnel_rooms)]
    by_wing = ((f"Rooms in {wing}", count) for wing, count in found.rooms_per_wing.items())
    show_table([*totals, ("Links", found.total_edges), *by_wing])


def _tunnel_row(tunnel: Tunnel) -> tuple[str, str, str]:
    ends = " <-> ".join(f"{end.wing}/{end.room} ({end.drawers:,})" for end in tunnel.ends)
    return tunnel.id[:8] if tunnel.id else "by name", ends, tunnel.label or ""


def _halls(room: Room) -> str:
    return ", ".join(
        f"{hall.removeprefix('hall_')} {count:,}" for hall, count in room.halls.items()
    )


def _via(ways: list[str]) -> str:
    return f"via {', '.join(ways)}" if ways else ""


def identity(
    context: typer.Context,
    text: Annotated[
        str | None,
        typer.Argument(metavar="[TEXT]", help="The new identity, - for stdin, or '' for none."),
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Show or set who the assistant is. Every wake-up begins with it.

    Example: palacelog identity "I am Atlas, the assistant of the Orchard team."
    """
    palace = open_palace(context, folder)
    if text is not None:
        palace.set_identity(text_or_stdin(text))
    found = palace.identity()
    if as_json:
        show_json({"identity": found})
    elif found:
        show(printable(found))
    else:
        notice("No identity is set.")


def wake_up(
    context: typer.Context,
    wing: InWings = None,
    budget: Budget = 170,
    aaak: Annotated[bool, typer.Option("--aaak", help="Write the facts in shorthand.")] = False,
    everywhere: Annotated[
        bool, typer.Option("--all", help="Every wing, and not the current project's.")
    ] = False,
    known_at: KnownAt = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Print the identity and the key facts, for the start of a conversation.

    In the folder of a known project, they are that project's.

    Example: palacelog wake-up --wing orchard
    """
    found = open_palace(context, folder).wake_up(
        wing, budget, aaak=aaak, known_at=known_at, here=not everywhere
    )
    _show_context(found, as_json=as_json)


def recall(
    context: typer.Context,
    wing: InWings = None,
    room: InRoom = None,
    hall: InHall = None,
    budget: Budget = 500,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Print what matters most in a wing or a room.

    Example: palacelog recall --wing orchard --room auth-migration
    """
    found = open_palace(context, folder).recall(wing, room, budget, hall=hall)
    _show_context(found, as_json=as_json)
    if found.omitted and found.text:
        notice(f"{found.omitted:,} more drawers did not fit; raise --budget, or search.")


def compress(
    context: typer.Context,
    wing: InWings = None,
    room: InRoom = None,
    limit: Annotated[int, typer.Option("--limit", metavar="N", help="The most statements.")] = 50,
    spec: Annotated[bool, typer.Option("--spec", help="Explain the shorthand instead.")] = False,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Print key sentences in AAAK, a lossy shorthand. Nothing stored is changed.

    Example: palacelog compress --wing orchard
    """
    if spec:
        if as_json:
            show_json({"aaak_spec": SPEC})
        else:
            show(SPEC)
        return
    found = open_palace(context, folder).compress(wing, room, limit)
    if as_json:
        show_json(found)
    else:
        show(printable(found.text))
        notice(f"About {found.tokens:,} tokens, against {found.plain_tokens:,} written out.")


def _show_context(found: Context, *, as_json: bool) -> None:
    if as_json:
        show_json(found)
    elif found.text:
        show(printable(found.text))
    else:
        notice("Nothing fits the budget." if found.omitted else "There is nothing to say yet.")


def agents(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """List the specialist agents: those with a file in agents/, and those with a diary.

    Example: palacelog agents
    """
    found = open_palace(context, folder).agents()
    if as_json:
        show_json(found)
    elif found:
        show_table(
            (
                agent.name,
                f"wing {agent.wing}",
                counted(agent.entries, "entry"),
                agent.description or "",
            )
            for agent in found
        )
    else:
        notice("There are no agents; `palacelog diary write` starts one.")


@diary.callback()
def _diary(folder: PalaceFolder = None) -> None:
    """Write and read an agent's diary.

    Example: palacelog diary write reviewer "Found a race in the token refresh" --topic auth
    """


@diary.command()
def write(
    context: typer.Context,
    agent: AgentName,
    entry: Annotated[str, typer.Argument(metavar="ENTRY", help="The text, or - to read stdin.")],
    topic: Annotated[
        str | None, typer.Option("--topic", metavar="ROOM", help="The room to file it in.")
    ] = None,
    wing: Annotated[
        str | None, typer.Option("--wing", metavar="WING", help="A wing other than the agent's.")
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Add an entry.

    Example: palacelog diary write reviewer "Found a race in the token refresh"
    """
    saved = open_palace(context, folder).write_diary(agent, text_or_stdin(entry), topic, wing)
    show_saved(saved, as_json=as_json)


@diary.command()
def read(
    context: typer.Context,
    agent: AgentName,
    last: Annotated[int, typer.Option("--last", metavar="N", help="How many entries.")] = 10,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Print the last entries, the newest first.

    Example: palacelog diary read reviewer --last 5
    """
    entries = open_palace(context, folder).read_diary(agent, last)
    if as_json:
        show_json(entries)
    elif entries:
        show("\n\n".join(f"{heading(entry)}\n{printable(entry.text)}" for entry in entries))
    else:
        notice(f"{agent} has no diary entries.")
