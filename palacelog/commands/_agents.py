"""`agents`, and `diary write` and `read`."""

from typing import Annotated

import typer

from palacelog.commands._filing import given, show_saved
from palacelog.commands._options import Json, PalaceFolder, opened
from palacelog.commands._output import counted, inert, notice, show, show_json, show_table
from palacelog.commands._rendering import heading

AgentName = Annotated[str, typer.Argument(metavar="AGENT", help="The agent's name.")]

diary = typer.Typer(no_args_is_help=True)


def agents(context: typer.Context, as_json: Json = False, folder: PalaceFolder = None) -> None:
    """List the specialist agents: those with a file in agents/, and those with a diary.

    Example: palacelog agents
    """
    found = opened(context, folder).agents()
    if as_json:
        show_json(found)
    elif found:
        show_table(
            (one.name, f"wing {one.wing}", counted(one.entries, "entry"), one.description or "")
            for one in found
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
    saved = opened(context, folder).write_diary(agent, given(entry), topic, wing)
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
    entries = opened(context, folder).read_diary(agent, last)
    if as_json:
        show_json(entries)
    elif entries:
        show("\n\n".join(f"{heading(entry)}\n{inert(entry.text)}" for entry in entries))
    else:
        notice(f"{agent} has no diary entries.")
