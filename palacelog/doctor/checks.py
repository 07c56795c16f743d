"""The table of checks, and running them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from palacelog.doctor import assistants, background, storage
from palacelog.doctor.findings import CheckContext, Finding, Level, problem
from palacelog.errors import PalaceError

CHECKS: dict[str, Callable[[CheckContext], Iterable[Finding]]] = {
    "settings": storage.settings,
    "palace": storage.palace,
    "access": storage.access,
    "location": storage.location,
    "model": storage.model,
    "language": storage.language,
    "worker": background.worker,
    "port": background.port,
    "spool": assistants.spool,
    "chroma": storage.chroma_server,
    "lag": storage.lag,
    "assistants": assistants.installed,
    "overrides": assistants.overrides,
    "capture": assistants.last_capture,
    "failures": assistants.recent_failures,
    "summaries": background.summaries,
    "feeds": background.feeds,
    "remotes": background.remotes,
}
"""In the order in which they are shown and repaired."""


class Result(Struct, frozen=True):
    check: str
    level: Level
    message: str
    fix: str | None
    fixable: bool


class Report(Struct, frozen=True):
    ok: bool
    palace: str
    findings: list[Result]
    fixed: list[str]


def examine(folder: str | None, *, fix: bool = False) -> Report:
    """With `fix`, each check is repaired first, and the report tells what is left."""
    fixed: list[str] = []
    failed: list[tuple[str, Finding]] = []
    for name in CHECKS if fix else ():
        with closing(
            CheckContext(folder, _project())
        ) as context:  # It sees what earlier repairs did.
            findings = list(_run(name, context))
        for finding in findings:
            try:
                if finding.repair:
                    finding.repair()
                    fixed.append(finding.message)
            except (PalaceError, OSError) as error:
                failed.append((name, problem(f"A repair failed: {error}", finding.fix or "")))
    with closing(CheckContext(folder, _project())) as context:
        found = [(name, finding) for name in CHECKS for finding in _run(name, context)]
    results = [
        Result(name, finding.level, finding.message, finding.fix, finding.repair is not None)
        for name, finding in [*found, *failed]
    ]
    is_ok = all(result.level != "problem" for result in results)
    return Report(is_ok, str(context.layout.root), results, fixed)


def _run(name: str, context: CheckContext) -> Iterator[Finding]:
    try:
        yield from CHECKS[name](context)
    except (PalaceError, OSError) as error:
        yield problem(f"It could not be checked: {error}", "Remove that cause, and check again.")


def _project() -> Path | None:
    try:
        return Path.cwd()
    except FileNotFoundError:  # The current folder has been deleted.
        return None
