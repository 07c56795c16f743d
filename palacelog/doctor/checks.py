"""The table of checks, and running them."""

from collections.abc import Collection
from contextlib import closing
from functools import partial
from pathlib import Path

from msgspec import Struct

from palacelog.doctor import assistants, background, quick, storage
from palacelog.doctor.findings import (
    Check,
    CheckContext,
    Finding,
    Level,
    OpenPalace,
    problem,
    record_checks,
    recorded_checks,
    run,
)
from palacelog.errors import PalaceError
from palacelog.results import Problem

CHECKS: dict[str, Check] = {
    "settings": storage.settings,
    **quick.CHECKS,
    "writing": storage.writing,
    "backups": storage.backups,
    "purge": storage.purge,
    "location": storage.location,
    "model": storage.model,
    "language": storage.language,
    "worker": background.worker,
    "port": background.port,
    "chroma": storage.chroma_server,
    "index": storage.index_lock,
    "lag": storage.lag,
    "refused": storage.refused_texts,
    "projects": storage.split_projects,
    "assistants": assistants.installed,
    "overrides": assistants.overrides,
    "capture": assistants.last_capture,
    "summaries": background.summaries,
    "feeds": background.feeds,
    "remotes": background.remotes,
}
"""In the order in which they are shown and repaired."""

# These hash the model, take Chroma from the worker, read all drawers, list all transcripts, or ask
# git about every project.
_COSTLY = {"model", "index", "language", "capture", "projects"}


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


def examine(folder: str | None, open_palace: OpenPalace, *, fix: bool = False) -> Report:
    """Run every check. With `fix`, each is repaired first, and the report tells what is left."""
    new_context = partial(CheckContext, folder, _project(), "doctor", open_palace=open_palace)
    fixed: list[str] = []
    failed: list[tuple[str, Finding]] = []
    for name in CHECKS if fix else ():
        with closing(new_context()) as context:  # It sees what earlier repairs did.
            findings = list(run(CHECKS[name], context))
        for finding in findings:
            try:
                if finding.repair:
                    finding.repair()
                    fixed.append(finding.message)
            except (PalaceError, OSError) as error:
                failed.append((name, problem(f"A repair failed: {error}", finding.fix or "")))
    with closing(new_context()) as context:
        found = run_checks(context, CHECKS)
    results = [
        Result(name, finding.level, finding.message, finding.fix, finding.repair is not None)
        for name, finding in [*found, *failed]
    ]
    is_ok = all(result.level != "problem" for result in results)
    return Report(is_ok, str(context.layout.root), results, fixed)


def problems(root: Path, project: Path | None) -> list[Problem]:
    """What `doctor` would call a problem. A costly check runs only if it failed last time."""
    with closing(CheckContext(str(root), project, "status")) as context:
        names = (CHECKS.keys() - _COSTLY) | recorded_checks(context.layout)
        return [
            Problem(check=name, message=finding.message, fix=finding.fix or "")
            for name, finding in run_checks(context, names)
            if finding.level == "problem"
        ]


def run_checks(context: CheckContext, names: Collection[str]) -> list[tuple[str, Finding]]:
    """Run some checks, and record which slow ones fail, for those who cannot run them all."""
    chosen = [name for name in CHECKS if name in names]
    found = [(name, finding) for name in chosen for finding in run(CHECKS[name], context)]
    failing = {name for name, finding in found if finding.level == "problem"}
    outcomes = {name: name in failing for name in chosen if name not in quick.CHECKS}
    record_checks(context.layout, outcomes)
    return found


def _project() -> Path | None:
    try:
        return Path.cwd()
    except FileNotFoundError:  # The current folder has been deleted.
        return None
