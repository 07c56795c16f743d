"""Holds a repository to the commit that was first downloaded, so that its vectors never drift."""

from pathlib import Path
from typing import NamedTuple

from msgspec import DecodeError, json

from palacelog._errors import ModelError
from palacelog._layout import write_atomically
from palacelog.models._description import Files, HubRepository, HubRevision, ModelChoice, Recipe
from palacelog.models._files import download, newest_commit, own_folder
from palacelog.models._inspecting import Unusable, inspect_model


class Stored(NamedTuple):
    """A model whose every file is known by its hash."""

    source: Path | HubRevision
    files: Files
    recipe: Recipe


class _Pin(NamedTuple):
    commit: str
    files: Files
    recipe: Recipe


def stored(choice: ModelChoice) -> Stored | None:
    """What is known without the network: nothing, of a repository that was never downloaded."""
    source = choice.source
    if isinstance(source, Path | HubRevision) and choice.files:
        return Stored(source, choice.files, choice.recipe)
    if not isinstance(source, HubRepository):
        return None
    try:
        pin = json.decode(_pin_path(source).read_bytes(), type=_Pin)
    except FileNotFoundError:
        return None
    except (OSError, DecodeError) as error:
        raise ModelError(f"{_pin_path(source)} cannot be read ({error}); delete it") from error
    return _with_pin(choice, source, pin)


def pinned(choice: ModelChoice) -> Stored:
    if found := stored(choice):
        return found
    source = choice.source
    assert isinstance(source, HubRepository)
    revision = HubRevision(source.repository, source.commit or newest_commit(source.repository))
    path = _pin_path(source)
    try:
        pin = _Pin(revision.commit, *inspect_model(lambda name: download(revision, name)))
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, json.encode(pin))
    except Unusable as error:
        raise ModelError(f"the repository {source.repository} {error}") from None
    except OSError as error:
        raise ModelError(f"cannot write {path}: {error.strerror}") from error
    return _with_pin(choice, source, pin)


def _with_pin(choice: ModelChoice, source: HubRepository, pin: _Pin) -> Stored:
    recipe = pin.recipe if choice.recipe == Recipe() else choice.recipe
    return Stored(HubRevision(source.repository, pin.commit), pin.files, recipe)


def _pin_path(source: HubRepository) -> Path:
    return own_folder(source) / f"{source.commit or 'main'}.json"
