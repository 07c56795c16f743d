"""The table of checks, and running them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from palacelog.doctor import assistants, background, storage
from palacelog.doctor import assistants as capture
from palacelog.doctor import storage as indexes
from palacelog.doctor import storage as language
from palacelog.doctor import storage as location
from palacelog.doctor.findings import Exam, Finding, Level, problem
from palacelog.errors import PalaceError

CHECKS: dict[str, Callable[[Exam], Iterable[Finding]]] = {
    "settings": storage.settings,
    "palace": storage.palace,
    "access": storage.access,
    "location": location.location,
    "model": indexes.model,
    "language": language.language,
    "worker": background.worker,
    "port": background.port,
    "spool": capture.spool,
    "chroma": indexes.server,
    "lag": indexes.lag,
    "assistants": assistants.installed,
    "overrides": assistants.overrides,
    "capture": capture.latest,
    "failures": capture.failing,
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
        with closing(Exam(folder, _project())) as exam:  # It sees what earlier repairs did.
            findings = list(_run(name, exam))
        for finding in findings:
            try:
                if finding.repair:
                    finding.repair()
                    fixed.append(finding.message)
            except (PalaceError, OSError) as error:
                failed.append((name, problem(f"A repair failed: {error}", finding.fix or "")))
    with closing(Exam(folder, _project())) as exam:
        found = [(name, finding) for name in CHECKS for finding in _run(name, exam)]
    results = [
        Result(name, one.level, one.message, one.fix, one.repair is not None)
        for name, one in [*found, *failed]
    ]
    is_sound = all(one.level != "problem" for one in results)
    return Report(is_sound, str(exam.layout.root), results, fixed)


def _run(name: str, exam: Exam) -> Iterator[Finding]:
    try:
        yield from CHECKS[name](exam)
    except (PalaceError, OSError) as error:
        yield problem(f"It could not be checked: {error}", "Remove that cause, and check again.")


def _project() -> Path | None:
    try:
        return Path.cwd()
    except FileNotFoundError:  # The current folder has been deleted.
        return None
