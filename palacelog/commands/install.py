"""`install` and `uninstall`, which add palacelog to assistants' settings and take it out."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated

import typer

from palacelog.commands import backfill as past
from palacelog.commands.options import PalaceFolder, open_palace, palace_folder
from palacelog.commands.output import confirms, is_terminal, notice, one_line, show
from palacelog.errors import SettingsError, UsageError
from palacelog.hooks.hosts import NAMES, Host
from palacelog.hooks.install import installer
from palacelog.hooks.install.files import Change, apply
from palacelog.hooks.install.plan import Edit, Launch
from palacelog.layout import Layout
from palacelog.mcp.toolset import read_only_names
from palacelog.text.labels import counted

Hosts = Annotated[
    list[str] | None,
    typer.Option(
        "--ide",
        metavar="HOST",
        help=f"Only this one, not all that are found: {', '.join(NAMES)}. Repeatable.",
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would change, and stop there.")]


def install(
    context: typer.Context,
    names: Hosts = None,
    backfill: Annotated[
        bool | None, typer.Option("--backfill/--no-backfill", help="Mine past transcripts.")
    ] = None,
    protocol: Annotated[
        bool | None,
        typer.Option(
            "--protocol/--no-protocol",
            help="Add the memory protocol to the global CLAUDE.md, GEMINI.md or AGENTS.md.",
        ),
    ] = None,
    allow_tools: Annotated[
        bool | None,
        typer.Option(
            "--allow-tools/--no-allow-tools",
            help="Let the assistant call the read-only tools without asking. --yes does not.",
        ),
    ] = None,
    yes: Annotated[
        bool,
        typer.Option("--yes", "-y", help="Ask nothing, and accept the backfill and the protocol."),
    ] = False,
    dry_run: DryRun = False,
    folder: PalaceFolder = None,
) -> None:
    """Register the hooks and the MCP server with your assistants.

    Example: palacelog install --ide claude-code --backfill
    """
    palace, launch = open_palace(context, folder), Launch.current(palace_folder(context, folder))
    hosts = installer.hosts_to_install(names or [], launch)

    def agrees(flag: bool | None, question: str) -> bool:
        if flag is not None:
            return flag
        return yes or (not dry_run and confirms(question))

    def allowed(host: Host) -> list[Edit]:
        if allow_tools is False:
            return []
        if not host.permissions():
            if allow_tools:
                notice(
                    f"No tools can be allowed for {host.title} from here: {host.permission_note}."
                )
            return []
        is_refresh = not allow_tools and installer.has_grant(host)
        question = f"Let {host.title} search and read your memories without asking each time?"
        if allow_tools or is_refresh or (not yes and not dry_run and confirms(question)):
            return installer.grant(host, _read_only_tools(host), is_refresh=is_refresh)
        return []

    def plan(host: Host) -> list[Change]:
        installer.installation(host, protocol=False)  # A refusal comes before any question.
        if host.has_plugin():
            notice(f"{host.title} gets the hooks and the server from the palacelog plugin.")
        with_protocol = host.instructions is not None and (
            (protocol is None and installer.has_protocol(host))
            or agrees(protocol, f"Add a short memory protocol to {host.instructions}?")
        )
        return installer.installation(host, protocol=with_protocol, allowed=allowed(host))

    if not dry_run:
        installer.start_ledger(Layout(palace.path))
    done = _change_each(hosts, plan, is_install=True, dry_run=dry_run)
    if done:
        _warn_if_temporary(launch)
    # Without --ide, the hosts that palacelog cannot be installed in have their history filed too.
    readers = None if not names else past.with_history(hosts)
    found = past.look_for_histories(palace, readers) if done and backfill is not False else []
    if found:
        past.show_histories(found)
        count = sum(history.sessions + history.expired for history in found)
        transcripts = counted(count, "past transcript")
        if not agrees(backfill, f"Assistants may delete old transcripts. Mine {transcripts} now?"):
            notice(f"{transcripts} can be mined with `palacelog backfill`.")
        elif dry_run:
            show(f"Would mine {transcripts}.")
        else:
            past.show_outcome(palace, past.file_histories(palace, readers))
            past.offer_to_follow(found, asks=is_terminal() and not yes)
    elif backfill:
        show("There are no past transcripts to mine.")
    if len(done) < len(hosts):
        raise typer.Exit(1)


def uninstall(
    names: Hosts = None,
    dry_run: DryRun = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Accepted; it never asks.")] = False,
    folder: PalaceFolder = None,
) -> None:
    """Take out of your assistants' settings what `install` put there. Memories stay.

    Example: palacelog uninstall --ide claude-code
    """
    launch = Launch.current()
    hosts = installer.hosts_named(names or [], launch) or installer.hosts_present(launch)
    done = _change_each(hosts, installer.removal, is_install=False, dry_run=dry_run)
    for host in done:
        if host.has_plugin():
            notice(f"The plugin is still on; in {host.title}, run `/plugin uninstall palacelog`.")
    show("Your memories stay where they are." if hosts else "No assistant was found.")
    if len(done) < len(hosts):
        raise typer.Exit(1)


def _read_only_tools(host: Host) -> list[str]:
    try:
        return read_only_names(installer.tool_set(host))
    except UsageError as error:
        raise SettingsError(f"its server's arguments are wrong: {error}") from None


def _change_each(
    hosts: Mapping[str, Host],
    plan: Callable[[Host], list[Change]],
    *,
    is_install: bool,
    dry_run: bool,
) -> list[Host]:
    """Change each host's files, and return the hosts that succeeded. A failure stops no other."""
    done = []
    for host in hosts.values():
        try:
            changes = plan(host)
            copies = {} if dry_run else apply(changes)
        except SettingsError as error:
            notice(f"palacelog: {error}. Nothing was changed for {host.title}.")
            continue
        done.append(host)
        unchanged = "up to date" if is_install else "nothing to remove"
        show(f"{host.title}:" if changes else f"{host.title}: {unchanged}")
        for change in changes:
            _show_change(change, copies.get(change.path), is_install=is_install, dry_run=dry_run)
        if changes and is_install and not dry_run:
            show(f"  {host.afterwards}")
    return done


def _show_change(change: Change, copy: Path | None, *, is_install: bool, dry_run: bool) -> None:
    if is_install:
        verb = "Would write" if dry_run else "Wrote"
    else:
        verb = "Would remove" if dry_run else "Removed"
    parts = " and ".join(edit.part for edit in change.edits)
    place = f"{'to' if is_install else 'from'} {change.path}"
    kept = f" (the earlier version is {copy.name})" if copy else ""
    show(one_line(f"  {verb} {parts} {place}{kept}"))
    if is_install and dry_run:
        for edit in change.edits:
            for line in edit.described():
                show(one_line(f"    {line}".rstrip()))


def _warn_if_temporary(launch: Launch) -> None:
    if launch.is_throwaway:
        notice(
            f"{launch.cli[0]} lies in a cache that may be emptied. "
            "Install palacelog with `pipx install` or `uv tool install`, and run this again."
        )
