"""`init`, which asks for the user's projects, people, identity and language."""

import io
import os
import select
import shlex
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from palacelog import settings_edit as settings
from palacelog.commands.options import Json, PalaceFolder, open_palace
from palacelog.commands.output import notice, one_line, show, show_json
from palacelog.errors import SourceError, UsageError
from palacelog.models.choice import SWITCH_COMMAND, choose_model, is_mostly_not_english
from palacelog.results import Proposal
from palacelog.settings import config_path, home
from palacelog.sources.files.read import read_text
from palacelog.sources.files.walk import Found, walk
from palacelog.text.names import checked_name, name_key
from palacelog.text.topics import is_prose
from palacelog.wing_config import PERSON, PROJECT, wing_config_path

_STDIN_TIMEOUT_SECONDS = 2  # Time for a script to start writing, without seeming to hang.
# The sample that tells a folder's language. The sizes are judgements: they keep `init` quick in a
# large folder, and let no one long document decide.
_MAX_ENTRIES = 5000
_MAX_DOCUMENTS = 100
_PARAGRAPHS_PER_DOCUMENT = 10
_NO_ANSWERS = "there is no terminal to ask in and no answer on stdin; pass --yes to ask nothing"

_T = TypeVar("_T")


def init(
    context: typer.Context,
    directory: Annotated[
        str | None,
        typer.Argument(metavar="[DIR]", help="Where to look for them, instead of this folder."),
    ] = None,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Ask nothing, and accept what is found.")
    ] = False,
    identity: Annotated[
        str | None, typer.Option("--identity", metavar="TEXT", help="The assistant's identity.")
    ] = None,
    language: Annotated[
        str | None,
        typer.Option(
            "--language", "--lang", metavar="CODE", help="The language of your notes, such as en."
        ),
    ] = None,
    as_json: Json = False,
    folder: PalaceFolder = None,
) -> None:
    """Name your projects and people, the assistant's identity and your language.

    Example: palacelog init ~/code/orchard
    """
    palace = open_palace(context, folder)
    language = None if language is None else _language(language)
    # The home folder and those above it are scanned only when they are named.
    if directory is None and not Path.home().resolve().is_relative_to(Path.cwd()):
        directory = "."
    dialogue = None if yes else _Dialogue()
    wings = [] if directory is None else palace.propose_wings(directory)
    known_identity, known_language = palace.identity(), settings.current_setting("language")
    if dialogue:
        wings = [
            *_ask_for_wings(dialogue, wings, PROJECT),
            *_ask_for_wings(dialogue, wings, PERSON),
        ]
        if identity is None:
            notice("The identity opens every session: who the assistant is, and who you are.")
            question = f"Identity [{known_identity or 'none'}]"
            identity = dialogue.ask(
                question, lambda text: None if _is_no(text) else _unless_yes(text)
            )
        if language is None:
            question = f"The language of your notes [{known_language}]"
            language = dialogue.ask(
                question, lambda answer: _unless_yes(answer) and _language(answer)
            )
    if identity and identity != known_identity:
        palace.set_identity(identity)
    added = palace.add_wings(wings)
    if language or not config_path().exists():
        settings.set_setting("language", language or known_language)
    language, identity = language or known_language, palace.identity()
    if as_json:
        show_json({"added": added, "identity": identity, "language": language})
    else:
        _show_outcome(added, identity, language)
        _show_next_steps(directory, added, identity, palace.path if folder else None)
    _recommend_a_model(language, directory)


def _recommend_a_model(language: str, directory: str | None) -> None:
    model = choose_model(settings.current_setting("embedding_model"), home())
    if model.english_only and (
        language != "en" or (directory and is_mostly_not_english(_paragraphs(directory)))
    ):
        notice(f"Your notes are mostly not in English, and {model.name} reads only English.")
        notice(f"Before you mine, choose the multilingual model: {SWITCH_COMMAND}")


def _paragraphs(directory: str) -> Iterator[str]:
    """The first paragraphs of documents from all over a folder."""
    entries = islice(walk(Path(directory).expanduser().resolve()), _MAX_ENTRIES)
    paths = [
        entry.path for entry in entries if isinstance(entry, Found) and is_prose(entry.path.name)
    ]
    for path in paths[:: len(paths) // _MAX_DOCUMENTS + 1]:
        try:
            text = read_text(path)
        except SourceError:  # Empty, generated or binary: it is in no language.
            continue
        yield from text.split("\n\n", _PARAGRAPHS_PER_DOCUMENT)[:_PARAGRAPHS_PER_DOCUMENT]


class _Dialogue:
    """Asks on stderr. Answers come from a terminal, or from stdin, one a line."""

    def __init__(self) -> None:
        if sys.stdin is None or not (sys.stdin.isatty() or _has_input()):
            raise UsageError(_NO_ANSWERS)
        self._has_answered = False

    def ask(self, question: str, parse: Callable[[str], _T]) -> _T:
        while True:
            print(f"{one_line(question)}: ", end="", file=sys.stderr, flush=True)
            try:
                line = sys.stdin.readline()
            except UnicodeDecodeError:
                raise UsageError(f"the answers on stdin are not {sys.stdin.encoding}") from None
            if not sys.stdin.isatty():
                notice("")
                if not (line or self._has_answered):
                    raise UsageError(_NO_ANSWERS)
                self._has_answered = True
                return parse(line.removeprefix("\ufeff").strip())
            if not line:
                raise typer.Abort
            try:
                return parse(line.strip())
            except UsageError as error:
                notice(str(error))


def _has_input() -> bool:
    """Whether stdin can be read. A pipe that nobody writes to would block for ever."""
    try:
        return os.name == "nt" or bool(
            select.select([sys.stdin], [], [], _STDIN_TIMEOUT_SECONDS)[0]
        )
    except io.UnsupportedOperation:  # It is no file, so it cannot block.
        return True


def _ask_for_wings(dialogue: _Dialogue, found: list[Proposal], kind: str) -> list[Proposal]:
    proposed = {name_key(proposal.wing): proposal for proposal in found if proposal.type == kind}
    plural = "people" if kind == PERSON else "projects"

    def parse(answer: str) -> list[Proposal]:
        if _is_no(answer):
            return []
        chosen = dict(proposed)
        for name in filter(None, map(str.strip, (_unless_yes(answer) or "").split(","))):
            if not name.startswith("-"):
                chosen.setdefault(
                    name_key(name), Proposal(wing=checked_name(name, kind), type=kind)
                )
            elif chosen.pop(name_key(name), None) is None:
                raise UsageError(f"{name[1:].strip()!r} is not among the {plural} that were found")
        return list(chosen.values())

    if not proposed:
        return dialogue.ask(f"Your {plural}, with commas between them [none]", parse)
    notice(f"These {plural} were found:")
    for proposal in proposed.values():
        notice(f"  {proposal.wing} ({proposal.evidence})")
    return dialogue.ask("Enter accepts them; NAME adds, -NAME drops, with commas between", parse)


def _unless_yes(answer: str) -> str | None:
    """The answer, or None if it only accepts what was proposed."""
    return None if answer.lower() in ("", "y", "yes") else answer


def _is_no(answer: str) -> bool:
    return answer.lower() in ("-", "n", "no", "none")


def _language(code: str) -> str:
    """MemPalace takes a list such as `en,pt-br`, in which the one beside English tells most."""
    given = (each.replace("_", "-").partition("-")[0] for each in code.split(","))
    codes = [str(settings.checked_setting("language", each)) for each in given]
    return next((each for each in codes if each != "en"), "en")


def _show_outcome(added: list[Proposal], identity: str | None, language: str) -> None:
    for kind, label in ((PROJECT, "Projects"), (PERSON, "People")):
        names = ", ".join(proposal.wing for proposal in added if proposal.type == kind)
        show(one_line(f"{label} added: {names or 'none'}"))
    show(one_line(f"Identity: {identity or 'none'}"))
    show(f"Language: {language}")
    show(one_line(f"Settings: {config_path()} and {wing_config_path().name}"))


def _show_next_steps(
    directory: str | None, added: list[Proposal], identity: str | None, palace: Path | None
) -> None:
    command = f"palacelog --palace {shlex.quote(str(palace))}" if palace else "palacelog"
    place = "DIR" if directory is None else shlex.quote(directory)
    has_chats = any(proposal.evidence in ("speaker", "coding session") for proposal in added)
    steps = [f"mine {place}", f"mine {place if has_chats else 'CHATS'} --mode convos"]
    if not identity:
        steps.append('identity "TEXT"')
    show("\nNothing has been mined. Next:")
    for step in [*steps, "wake-up"]:
        show(one_line(f"  {command} {step}"))
