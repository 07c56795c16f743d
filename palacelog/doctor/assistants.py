"""Checks of the assistants' files, and of what their hooks have done."""

import os
import shlex
import shutil
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from palacelog.capture_log import Failure, failures, last_captures
from palacelog.doctor.findings import Exam, Finding, moment, note, ok, problem, settings_in
from palacelog.errors import SettingsError
from palacelog.hooks.install.files import apply, named, read_text
from palacelog.hooks.install.installer import host_named, installation
from palacelog.hooks.install.plan import Edit, Host, Launch, Registration
from palacelog.ledger.capture_rules import is_paused, pauses
from palacelog.ledger.spool import checkpoints_asked_for, damaged, spooled
from palacelog.palace.facade import Palace
from palacelog.settings import home
from palacelog.text.labels import counted

# Checks of the assistants' files, against the plan that `install` would apply.


def installed(exam: Exam) -> Iterator[Finding]:
    if not exam.hosts:
        yield note("No assistant was found", "Run `palacelog install --ide HOST`.")
    for name, host in exam.hosts.items():
        try:
            yield from _installed(exam, name, host)
        except SettingsError as error:
            yield problem(str(error), f"Correct that, then run `palacelog install --ide {name}`.")


def overrides(exam: Exam) -> Iterator[Finding]:
    above = [exam.project, *exam.project.parents] if exam.project else []
    # Spelt as in the plan, where home is a link, so that the global files are recognised.
    folders = [Path.home() if one == Path.home().resolve() else one for one in above]
    findings: list[Finding] = []
    for host in exam.hosts.values():
        for edit in (edit for folder in folders for edit in host.in_project(folder)):
            try:
                if edit not in host.edits and (found := registrations([edit])):
                    findings += _overriding(exam, host, edit.path, found[0])
            except SettingsError as error:
                if all(edit.path != own.path for own in host.edits):  # Those have their check.
                    findings.append(note(f"Not checked: {error}", "Correct that file."))
    yield from findings or [ok("None in this project")]


def registrations(edits: Iterable[Edit]) -> list[Registration]:
    found = []
    for edit in edits:
        with named(edit.path):
            found += edit.registered(read_text(edit.path))
    return found


def _installed(exam: Exam, name: str, host: Host) -> Iterator[Finding]:
    found = registrations(host.edits)
    if (found or host.has_plugin()) and (switch := host.hooks_switch()):
        yield problem(f"{host.title} runs no hooks, because of {switch}", "Remove that setting.")
    if host.has_plugin():
        yield _plugin(name, host, found)
    elif found:
        findings = [*_against_plan(exam, name, host, found), *_palaces(exam, name, host, found)]
        yield from findings or [ok(f"{host.title} has {_parts(host.edits)}")]
    else:
        yield note(f"{host.title} does not use palacelog", f"Run `palacelog install --ide {name}`.")


def _plugin(name: str, host: Host, found: list[Registration]) -> Finding:
    if any(one.kind == "hook" for one in found):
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
    exam: Exam, name: str, host: Host, found: list[Registration]
) -> Iterator[Finding]:
    launch = _as_installed(exam.launch, found)
    meant = host_named(name, launch)
    fix = _install_command(name, launch)

    def repair() -> None:
        apply(installation(meant, protocol=False))

    if lost := next((one.program[0] for one in found if not one.can_start), None):
        yield problem(f"{host.title} starts {lost}, which is missing or cannot run", fix, repair)
    elif len({_choice(one) for one in found}) > 1:
        fix = f"Run `palacelog install --ide {name}`, with the --palace or PALACELOG_HOME you want."
        yield problem(f"The entries of {host.title} name different palaces", fix)
    elif stale := installation(meant, protocol=False):
        where = "; ".join(f"{_parts(change.edits)} in {change.path}" for change in stale)
        yield problem(f"Missing, repeated or out of date for {host.title}: {where}", fix, repair)
    elif (launch.hook, launch.cli) != (exam.launch.hook, exam.launch.cli):
        other = launch.cli if launch.hook == exam.launch.hook else launch.hook
        yield note(f"{host.title} starts {other[0]}, not this palacelog", f"To change that: {fix}")


def _palaces(exam: Exam, name: str, host: Host, found: list[Registration]) -> Iterator[Finding]:
    if (palace := _palace_of(found[0], Path.home())) != exam.layout.root:
        yield note(
            f"{host.title} uses another palace, {palace}",
            f"Check that one with `palacelog doctor --palace {shlex.quote(str(palace))}`.",
        )
    elif exam.launch.home and not any(one.home for one in found):
        yield problem(
            f"{host.title} is not told PALACELOG_HOME, and may use ~/.palacelog instead",
            _install_command(name, exam.launch),
        )


def _as_installed(launch: Launch, found: list[Registration]) -> Launch:
    """What the user chose then: the palace, and programs that can still be started."""
    programs = {one.kind: one.program for one in reversed(found) if one.can_start}
    first = next((one for one in found if one.kind == "server"), found[0])
    return launch._replace(
        hook=programs.get("hook", launch.hook),
        cli=programs.get("server", launch.cli),
        palace=first.palace,
        home=first.home,
    )


def _overriding(exam: Exam, host: Host, path: Path, one: Registration) -> Iterator[Finding]:
    fix, own = f"Remove palacelog's entry for this project from {path}.", registrations(host.edits)
    if one.kind == "hook":
        # A host runs identical commands once.
        if host.has_plugin() or any(other.kind == "hook" and other != one for other in own):
            yield problem(f"{host.title} runs hooks twice here: also from {path}", fix)
        return
    entry = f"The MCP entry in {path} overrides the global one"
    project = path.parent.parent if path.parent.name.startswith(".") else path.parent
    used = _palace_of(own[0], Path.home()) if own else exam.layout.root
    if not one.can_start:
        yield problem(f"{entry}, and starts {one.program[0]}, which is missing", fix)
    elif (palace := _palace_of(one, project)) != used:
        yield problem(f"{entry}, and reads {palace} while hooks write to {used}", fix)
    else:
        yield note(f"{entry}, with the same palace", f"Unless that is meant: {fix}")


def _palace_of(one: Registration, start: Path) -> Path:
    def expanded(text: str) -> str:
        return os.path.expanduser(os.path.expandvars(text))  # noqa: PTH111 - pathlib's may raise.

    if stated := one.palace or os.environ.get("PALACELOG_PALACE"):
        return (start / expanded(stated)).resolve()
    folder = start / expanded(one.home) if one.home else home()
    return (folder / expanded(settings_in(folder / "config.json").palace_path)).resolve()


def _install_command(name: str, launch: Launch) -> str:
    variable = f"PALACELOG_HOME={shlex.quote(launch.home)} " if launch.home else ""
    command = shlex.join(["palacelog", "install", "--ide", name, *launch.palace_option()])
    return f"Run `{variable}{command}`."


def _choice(one: Registration) -> tuple[Path | None, ...]:
    return tuple(Path(folder) if folder else None for folder in (one.palace, one.home))


def _parts(edits: Iterable[Edit]) -> str:
    return " and ".join(dict.fromkeys(edit.part for edit in edits))


# Checks of what hooks have done: the spool, their last capture and their failures.

_STUCK_SECONDS = 3600
_RECENT_SECONDS = 7 * 86_400
_TRY_IT = "Start a new session in a folder that you have trusted, and send a prompt."


def spool(exam: Exam) -> Iterator[Finding]:
    layout = exam.layout
    events, due, unreadable = spooled(layout), checkpoints_asked_for(layout), damaged(layout)
    fix, repair = "Run `palacelog queue --process`.", exam.through_palace(Palace.process_queue)
    if events:
        oldest = int(stamp) / 1e9 if (stamp := events[0].name[:20]).isdecimal() else 0
        report = problem if time.time() - oldest > _STUCK_SECONDS else note
        yield report(f"{counted(len(events), 'event')} waiting since {moment(oldest)}", fix, repair)
    elif due and not _is_paused(exam):
        yield note(f"{counted(len(due), 'transcript')} waiting to be mined", fix, repair)
    elif not unreadable:
        yield ok("Empty")
    if unreadable:
        yield problem(
            f"{counted(len(unreadable), 'spooled event')} cannot be read",
            f"Save what you need from the .damaged files in {layout.spool}, and delete them.",
        )


def latest(exam: Exam) -> Iterator[Finding]:
    if _is_paused(exam):
        yield note("Capture is paused", "Run `palacelog resume`.")
        return
    captures = last_captures(exam.layout)
    for name in dict.fromkeys([*exam.hosts, *captures]):
        host, last = exam.hosts.get(name), captures.get(name)
        title, is_hooked = host.title if host else name, host and _has_hooks(host)
        if last is None:
            if is_hooked:
                yield note(f"{title} has captured nothing yet", _TRY_IT)
        elif host and is_hooked and (used := _last_used(host)) > last + _STUCK_SECONDS:
            yield note(
                f"{title} was used at {moment(used)}, but last captured at {moment(last)}",
                "Unless that project is excluded, trust its folder: hooks run in no other. "
                "`palacelog install --backfill` mines what was missed.",
            )
        else:
            yield ok(f"{title} last captured at {moment(last)}")


def failing(exam: Exam) -> Iterator[Finding]:
    by_host: dict[str, list[Failure]] = {}
    for one in failures(exam.layout):
        if one.time > time.time() - _RECENT_SECONDS and one.host != "spool":  # It has its check.
            by_host.setdefault(one.host, []).append(one)
    captures = last_captures(exam.layout)
    for name, found in by_host.items():
        last = found[-1]
        message = (
            f"{name} failed {counted(len(found), 'time')} this week, "
            f"last at {moment(last.time)} in {last.event or 'a hook'}: {last.cause}"
        )
        is_made_good = last.cause.endswith("; spooled") and not spooled(exam.layout)
        if is_made_good or captures.get(name, 0) > last.time:
            yield note(message, "It has recovered. `palacelog queue --process` fills any gap.")
        else:
            yield problem(message, "Remove that cause. The next capture that works clears this.")
    if not by_host:
        yield ok("None this week")


def _is_paused(exam: Exam) -> bool:
    return exam.ledger is not None and is_paused(pauses(exam.ledger), time.time())


def _has_hooks(host: Host) -> bool:
    try:
        return host.has_plugin() or any(one.kind == "hook" for one in registrations(host.edits))
    except SettingsError:  # The check of the assistants reports it.
        return False


def _last_used(host: Host) -> float:
    return max((path.stat().st_mtime for path in host.transcripts()), default=0)
