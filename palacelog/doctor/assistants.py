"""Checks of the assistants' files, and of what their hooks have done."""

import os
import shlex
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from palacelog.capture_log import last_captures
from palacelog.doctor.findings import (
    CheckContext,
    Finding,
    local_time,
    note,
    ok,
    problem,
    settings_in,
)
from palacelog.doctor.quick import STUCK_SECONDS, is_capture_paused
from palacelog.errors import SettingsError
from palacelog.hooks.hosts import Host
from palacelog.hooks.install.files import apply, named, read_text
from palacelog.hooks.install.installer import host_named, hosts_present, installation
from palacelog.hooks.install.json_entries import Server
from palacelog.hooks.install.plan import Edit, Launch, Registration
from palacelog.settings import home
from palacelog.sources.chats.reader import histories

_HOW_TO_CAPTURE = "Start a new session in a folder that you have trusted, and send a prompt."


def installed(context: CheckContext) -> Iterator[Finding]:
    if not (hosts := _hosts(context)):
        yield note("No assistant was found", "Run `palacelog install --ide HOST`.")
    for name, host in hosts.items():
        try:
            yield from _installed(context, name, host)
        except SettingsError as error:
            yield problem(str(error), f"Correct that, then run `palacelog install --ide {name}`.")


def overrides(context: CheckContext) -> Iterator[Finding]:
    above = [context.project, *context.project.parents] if context.project else []
    # Home may be a link. Spell it as the plan does, so that the global files are recognised.
    folders = [Path.home() if folder == Path.home().resolve() else folder for folder in above]
    findings: list[Finding] = []
    for host in _hosts(context).values():
        for edit in (edit for folder in folders for edit in host.in_project(folder)):
            try:
                if edit not in host.edits and (found := registrations([edit])):
                    findings += _overriding(context, host, edit.path, found[0])
                if edit not in host.edits and isinstance(edit, Server):
                    findings += _other_palaces(context, edit)
            except SettingsError as error:
                if all(edit.path != own.path for own in host.edits):  # Those have their check.
                    findings.append(note(f"Not checked: {error}", "Correct that file."))
    yield from findings or [ok("None in this project")]


def _launch(context: CheckContext) -> Launch:
    return Launch.current(context.folder)


def _hosts(context: CheckContext) -> dict[str, Host]:
    launch = _launch(context)
    calling = {context.host: host_named(context.host, launch)} if context.host else {}
    return hosts_present(launch) | calling


def registrations(edits: Iterable[Edit]) -> list[Registration]:
    found = []
    for edit in edits:
        with named(edit.path):
            found += edit.registered(read_text(edit.path))
    return found


def _installed(context: CheckContext, name: str, host: Host) -> Iterator[Finding]:
    found = registrations(host.edits)
    if (found or host.has_plugin()) and (switch := host.hooks_switch()):
        yield problem(f"{host.title} runs no hooks, because of {switch}", "Remove that setting.")
    if host.has_plugin():
        yield _plugin(name, host, found)
    elif found:
        findings = [
            *_against_plan(context, name, host, found),
            *_palaces(context, name, host, found),
        ]
        yield from findings or [ok(f"{host.title} has {_parts(host.edits)}")]
    else:
        yield note(f"{host.title} does not use palacelog", f"Run `palacelog install --ide {name}`.")


def _plugin(name: str, host: Host, found: list[Registration]) -> Finding:
    if any(entry.kind == "hook" for entry in found):
        return problem(
            f"{host.title} runs every hook twice: from the plugin, and from its settings",
            f"Run `palacelog uninstall --ide {name}`, or there `/plugin uninstall palacelog`.",
        )
    if not shutil.which("palacelog-hook"):
        return problem(
            f"The plugin of {host.title} cannot find palacelog-hook on the PATH",
            "Add its folder to the PATH, or remove the plugin and run `palacelog install`.",
        )
    return ok(f"{host.title} has the plugin")


def _against_plan(
    context: CheckContext, name: str, host: Host, found: list[Registration]
) -> Iterator[Finding]:
    current = _launch(context)
    launch = _as_installed(current, found)
    meant = host_named(name, launch)
    fix = _install_command(name, launch)

    def repair() -> None:
        apply(installation(meant, protocol=False))

    if lost := next((entry.program[0] for entry in found if not entry.can_start), None):
        yield problem(f"{host.title} starts {lost}, which is missing or cannot run", fix, repair)
    elif len({_choice(entry) for entry in found}) > 1:
        fix = f"Run `palacelog install --ide {name}`, with the --palace or PALACELOG_HOME you want."
        yield problem(f"The entries of {host.title} name different palaces", fix)
    elif stale := installation(meant, protocol=False):
        where = "; ".join(f"{_parts(change.edits)} in {change.path}" for change in stale)
        yield problem(f"Missing, repeated or out of date for {host.title}: {where}", fix, repair)
    elif not current.is_same(launch.hook + launch.cli, current.hook + current.cli):
        other = launch.cli if current.is_same(launch.hook, current.hook) else launch.hook
        yield note(f"{host.title} starts {other[0]}, not this palacelog", f"To change that: {fix}")


def _palaces(
    context: CheckContext, name: str, host: Host, found: list[Registration]
) -> Iterator[Finding]:
    if (palace := _palace_used_by(found[0], Path.home())) != context.layout.root:
        yield note(
            f"{host.title} uses another palace, {palace}",
            f"Check that one with `palacelog doctor --palace {shlex.quote(str(palace))}`.",
        )
    elif _launch(context).home and not any(entry.home for entry in found):
        yield problem(
            f"{host.title} is not told PALACELOG_HOME, and may use ~/.palacelog instead",
            _install_command(name, _launch(context)),
        )


def _as_installed(launch: Launch, found: list[Registration]) -> Launch:
    """What the user chose then: the palace, and programs that can still be started."""
    programs = {entry.kind: entry.program for entry in reversed(found) if entry.can_start}
    first = next((entry for entry in found if entry.kind == "server"), found[0])
    return launch._replace(
        hook=programs.get("hook", launch.hook),
        cli=programs.get("server", launch.cli),
        palace=first.palace,
        home=first.home,
    )


def _overriding(
    context: CheckContext, host: Host, path: Path, entry: Registration
) -> Iterator[Finding]:
    fix, own = f"Remove palacelog's entry for this project from {path}.", registrations(host.edits)
    if entry.kind == "hook":
        # A host runs identical commands once.
        if host.has_plugin() or any(other.kind == "hook" and other != entry for other in own):
            yield problem(f"{host.title} runs hooks twice here: also from {path}", fix)
        return
    subject = f"The MCP entry in {path} overrides the global one"
    used = _palace_used_by(own[0], Path.home()) if own else context.layout.root
    if not entry.can_start:
        yield problem(f"{subject}, and starts {entry.program[0]}, which is missing", fix)
    elif (palace := _palace_used_by(entry, _project_of(path))) != used:
        yield problem(f"{subject}, and reads {palace} while hooks write to {used}", fix)
    else:
        yield note(f"{subject}, with the same palace", f"Unless that is meant: {fix}")


def _other_palaces(context: CheckContext, server: Server) -> Iterator[Finding]:
    with named(server.path):
        entries = server.under_other_names(read_text(server.path))
    for entry in entries:
        if (palace := _palace_used_by(entry, _project_of(server.path))) != context.layout.root:
            yield problem(
                f"An MCP entry in {server.path} reads {palace} while hooks write to "
                f"{context.layout.root}",
                "Remove that entry, or give it the same palace.",
            )


def _project_of(settings: Path) -> Path:
    return settings.parent.parent if settings.parent.name.startswith(".") else settings.parent


def _palace_used_by(entry: Registration, start: Path) -> Path:
    def expanded(text: str) -> str:
        return os.path.expanduser(os.path.expandvars(text))  # noqa: PTH111 - pathlib's may raise.

    if stated := entry.palace or os.environ.get("PALACELOG_PALACE"):
        return (start / expanded(stated)).resolve()
    folder = start / expanded(entry.home) if entry.home else home()
    return (folder / expanded(settings_in(folder / "config.json").palace_path)).resolve()


def _install_command(name: str, launch: Launch) -> str:
    return f"Run `{launch.install_command(name)}`."


def _choice(entry: Registration) -> tuple[Path | None, ...]:
    return tuple(Path(folder) if folder else None for folder in (entry.palace, entry.home))


def _parts(edits: Iterable[Edit]) -> str:
    return " and ".join(dict.fromkeys(edit.part for edit in edits))


def last_capture(context: CheckContext) -> Iterator[Finding]:
    if is_capture_paused(context):
        yield note("Capture is paused", "Run `palacelog resume`.")
        return
    hosts, captures = _hosts(context), last_captures(context.layout)
    for name in dict.fromkeys([*hosts, *captures]):
        host, last = hosts.get(name), captures.get(name)
        title, is_hooked = host.title if host else name, host and _has_hooks(host)
        if last is None:
            if is_hooked:
                yield note(f"{title} has captured nothing yet", _HOW_TO_CAPTURE)
        elif host and is_hooked and (used := _last_used(host)) > last + STUCK_SECONDS:
            yield note(
                f"{title} was used at {local_time(used)}, but last captured at {local_time(last)}",
                "Unless that project is excluded, trust its folder: hooks run in no other. "
                "`palacelog backfill` mines what was missed.",
            )
        else:
            yield ok(f"{title} last captured at {local_time(last)}")


def _has_hooks(host: Host) -> bool:
    try:
        return host.has_plugin() or any(entry.kind == "hook" for entry in registrations(host.edits))
    except SettingsError:  # The check of the assistants reports it.
        return False


def _last_used(host: Host) -> float:
    """A database does not count, since its host writes to it whenever it is open."""
    files = (path for own in histories() if own.host == host.title for path in own.files())
    logs = (path for path in files if path.suffix in (".json", ".jsonl"))
    return max((path.stat().st_mtime for path in logs), default=0)
