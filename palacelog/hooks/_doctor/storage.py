"""Checks of the settings, the ledger and the folder that holds it."""

import os
import shutil
from collections.abc import Iterator

from palacelog._errors import LedgerError
from palacelog._settings import config_path
from palacelog._text.counting import counted
from palacelog.hooks._doctor.findings import Exam, Finding, note, ok, problem
from palacelog.hooks._install.installing import start_ledger
from palacelog.palace._setting_up.config import all_problems

_FEWEST_FREE_BYTES = 100_000_000
_RESTORE = (
    "Unless that names another remedy: copy the palace's folder aside, then put back ledger.db "
    "and its -wal file from a backup. `palacelog verify` names the first bad event."
)


def settings(exam: Exam) -> Iterator[Finding]:
    causes = all_problems()
    for cause in causes:
        yield problem(cause, "Edit that file, or use `palacelog config set` or `config unset`.")
    if not causes:
        yield ok(str(config_path()) if config_path().exists() else "The defaults")


def palace(exam: Exam) -> Iterator[Finding]:
    layout = exam.layout
    if exam.ledger_error:
        yield problem(str(exam.ledger_error), _RESTORE)
    elif exam.ledger:
        try:
            with exam.ledger.connection() as connection:
                (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise LedgerError(f"{layout.ledger} is damaged ({verdict})")
            yield ok(f"{layout.root} holds {counted(exam.ledger.head(), 'event')}")
        except LedgerError as error:
            yield problem(str(error), _RESTORE)
    elif layout.has_ledger():
        yield problem(
            f"{layout.ledger} is in an older format, so hooks can only spool",
            "Run `palacelog status`, which keeps a copy and migrates it.",
            lambda: start_ledger(layout),
        )
    elif layout.ledger.with_name("ledger.db-wal").exists() or any(layout.derived.glob("views-*")):
        yield problem(
            f"{layout.ledger} is missing, though the folder has held a palace",
            "Put it back from a backup. To start again, move the folder aside.",
        )
    else:
        yield note(
            f"There is no palace in {layout.root} yet",
            "`palacelog install`, `mine` or `save` starts one.",
        )


def access(exam: Exam) -> Iterator[Finding]:
    root, ledger = exam.layout.root, exam.layout.ledger
    nearest = next(folder for folder in (root, *root.parents) if folder.exists())
    free = shutil.disk_usage(nearest).free
    findings = [
        problem(f"{path} cannot be written", "Make yourself its owner, with the right to write.")
        for path in (nearest, ledger)
        if path.exists() and not os.access(path, os.W_OK)
    ]
    if free < _FEWEST_FREE_BYTES:
        fix = "Free some space. The palace's derived/ can be deleted, and comes back."
        findings.append(problem(f"Only {free // 1_000_000} MB are free on its disk", fix))
    is_exposed = ledger.exists() and root.stat().st_mode & 0o011 and ledger.stat().st_mode & 0o066
    if os.name != "nt" and is_exposed:
        fix = f"Give {root} the mode 700."
        findings.append(problem("Other users can read the ledger", fix, lambda: root.chmod(0o700)))
    yield from findings or [ok(f"Writable and private, with {free / 1e9:,.1f} GB free")]
