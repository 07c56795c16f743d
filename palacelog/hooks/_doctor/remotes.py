"""The check of the saved remotes. It reads how their last exchanges went, and contacts none."""

from collections.abc import Iterator

from palacelog.hooks._doctor.findings import Exam, Finding, moment, note, ok, problem
from palacelog.palace._replication.known_remotes import saved_remotes


def remotes(exam: Exam) -> Iterator[Finding]:
    for name, known in saved_remotes(exam.layout).items():
        again = f"`palacelog replicate {name} --apply`"
        if known.error:
            yield problem(f"{name}: {known.error}", f"Remove that cause, and run {again}.")
        elif known.exchanged:
            yield ok(f"{name} was last replicated with at {moment(known.exchanged)}")
        else:
            yield note(f"{name} has not been replicated with yet", f"Run {again}.")
