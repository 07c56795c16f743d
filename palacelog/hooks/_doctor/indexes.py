"""Checks of the model and of how far the projections have come."""

from collections.abc import Iterator
from pathlib import Path

from palacelog._errors import RemoteError, SettingsError, by_keywords
from palacelog._settings import Settings, home
from palacelog._text.counting import counted
from palacelog.hooks._doctor.findings import Exam, Finding, note, ok, problem
from palacelog.ledger._ledger import Ledger
from palacelog.models._choice import ModelChoice, choose_model
from palacelog.models._converted import find_converted
from palacelog.models._description import Endpoint, file_sha256
from palacelog.models._files import repository_folder, snapshot
from palacelog.models._pinning import stored
from palacelog.palace._palace import Palace
from palacelog.projections import _runner
from palacelog.projections._sqlite import Damaged
from palacelog.projections._vectors.index import VectorIndex
from palacelog.projections._vectors.stores import Server
from palacelog.projections._views import Views

_DOWNLOAD = (
    "The next `palacelog mine` or `search` downloads it. With no network, "
    "set embedding_model to a folder that holds it."
)


def model(exam: Exam) -> Iterator[Finding]:
    if choice := chosen_model(exam):
        yield _model_finding(choice)


def lag(exam: Exam) -> Iterator[Finding]:
    """Readers catch up and replace a damaged index by themselves, so neither is a problem."""
    if exam.ledger is None or (choice := chosen_model(exam)) is None:
        return
    head = exam.ledger.head()
    views, vectors = _positions(exam.ledger, choice, exam.settings)
    behind = [
        f"the {name} by {counted(head - position, 'event')}"
        for name, position in (("keyword index", views), ("vector index", vectors))
        if position < head
    ]
    if not behind:
        yield ok("Every index has reached the ledger's head")
        return
    is_here = not isinstance(choice.source, Endpoint) and _model_finding(choice).level == "ok"
    repair = exam.through_palace(Palace.wait) if is_here else None
    yield note(f"Behind the ledger: {', and '.join(behind)}", "Run `palacelog wait`.", repair)


def server(exam: Exam) -> Iterator[Finding]:
    if url := exam.settings.chroma_url:
        try:
            Server(exam.settings.collection_name, url, exam.layout).check()
        except RemoteError as error:
            yield problem(
                by_keywords(error), "Start it, or run `palacelog config unset chroma_url`."
            )
        else:
            yield ok(f"The Chroma server at {url} answers")


def chosen_model(exam: Exam) -> ModelChoice | None:
    try:
        return choose_model(exam.settings.embedding_model, home()) if exam.has_settings else None
    except SettingsError:  # The check of the settings reports it.
        return None


def _model_finding(choice: ModelChoice) -> Finding:
    if isinstance(choice.source, Endpoint):
        return ok(f"{choice.name}, at {choice.source.url}, which is sent every text and query")
    absent = note(f"{choice.name} is not downloaded yet", _DOWNLOAD)
    if (found := stored(choice)) is None:
        return absent
    source, files, _ = found
    if isinstance(source, Path):
        return ok(f"{choice.name}, in {source}")
    is_built = files.config and find_converted(source, files.weights, files.config)
    for file in [files.tokenizer] if is_built else files.present():
        path = snapshot(source) / file.name
        if not path.is_file():
            return absent
        if file_sha256(path) != file.sha256:
            return problem(f"{path} is damaged", _DOWNLOAD)
    return ok(f"{choice.name}, in {repository_folder(source.repository)}")


def _positions(ledger: Ledger, choice: ModelChoice, settings: Settings) -> tuple[int, int]:
    """Read from the files directly, since the usual ways create and repair them."""
    try:
        with Views(ledger, lambda _: None)._current().reading() as connection:
            found = _runner.checkpoint(connection)
        is_usable = found.versions == _runner.versions()
        views = found.number if is_usable and found.hash == ledger.hash_at(found.number) else 0
    except Damaged:
        views = 0
    try:
        state = VectorIndex(ledger, choice.identity, settings).current().state()
        return views, state.number if state.hash == ledger.hash_at(state.number) else 0
    except Damaged:
        return views, 0
