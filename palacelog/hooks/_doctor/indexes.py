"""Checks of the model and of how far the projections have come."""

from collections.abc import Iterator
from pathlib import Path

from palacelog._errors import SettingsError
from palacelog._settings import home
from palacelog._text.counting import counted
from palacelog.hooks._doctor.findings import Exam, Finding, note, ok, problem
from palacelog.ledger._ledger import Ledger
from palacelog.models._choice import ModelChoice, choose_model, file_sha256
from palacelog.models._files import hub_cache
from palacelog.palace._palace import Palace
from palacelog.projections import _runner
from palacelog.projections._sqlite import Damaged
from palacelog.projections._vector_index import VectorIndex
from palacelog.projections._views import Views

_DOWNLOAD = (
    "The next `palacelog mine` or `search` downloads it. With no network, "
    "set embedding_model to a folder that holds it."
)


def model(exam: Exam) -> Iterator[Finding]:
    if choice := _choice(exam):
        yield _model_finding(choice)


def lag(exam: Exam) -> Iterator[Finding]:
    """Readers catch up and replace a damaged index by themselves, so neither is a problem."""
    if exam.ledger is None or (choice := _choice(exam)) is None:
        return
    head = exam.ledger.head()
    views, vectors = _positions(exam.ledger, choice, exam.settings.collection_name)
    behind = [
        f"the {name} by {counted(head - position, 'event')}"
        for name, position in (("keyword index", views), ("vector index", vectors))
        if position < head
    ]
    if not behind:
        yield ok("Every index has reached the ledger's head")
        return
    repair = exam.through_palace(Palace.wait) if _model_finding(choice).level == "ok" else None
    yield note(f"Behind the ledger: {', and '.join(behind)}", "Run `palacelog wait`.", repair)


def _choice(exam: Exam) -> ModelChoice | None:
    try:
        return choose_model(exam.settings.embedding_model, home()) if exam.has_settings else None
    except SettingsError:  # The check of the settings reports it.
        return None


def _model_finding(choice: ModelChoice) -> Finding:
    if isinstance(source := choice.source, Path):
        return ok(f"{choice.name}, in {source}")
    repository = hub_cache() / f"models--{source.repository.replace('/', '--')}"
    for file in (choice.tokenizer, choice.graph):
        path = repository / "snapshots" / source.commit / file.name
        if not path.is_file():
            return note(f"{choice.name} is not downloaded yet", _DOWNLOAD)
        if file_sha256(path) != file.sha256:
            return problem(f"{path} is damaged", _DOWNLOAD)
    return ok(f"{choice.name}, in {repository}")


def _positions(ledger: Ledger, choice: ModelChoice, collection: str) -> tuple[int, int]:
    """Read from the files directly, since the usual ways create and repair them."""
    try:
        with Views(ledger, lambda _: None)._current().reading() as connection:
            found = _runner.checkpoint(connection)
        is_usable = found.versions == _runner.versions()
        views = found.number if is_usable and found.hash == ledger.hash_at(found.number) else 0
    except Damaged:
        views = 0
    try:
        state = VectorIndex(ledger, choice.identity, collection).current().state()
        return views, state.number if state.hash == ledger.hash_at(state.number) else 0
    except Damaged:
        return views, 0
