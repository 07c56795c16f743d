"""Which embedding model a setting means, decided without loading it or using the network."""

import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from palacelog._errors import SettingsError, suggestion
from palacelog._settings import DEFAULT_MODEL
from palacelog.models._description import (
    Endpoint,
    HubRepository,
    HubRevision,
    ModelChoice,
    Recipe,
)
from palacelog.models._inspecting import Unusable, inspect_model
from palacelog.models._table import GEMMA, GEMMA_DIMENSIONS, NAMED_MODELS

__all__ = ["KEY_VARIABLE", "ModelChoice", "choose_model"]

KEY_VARIABLE = "PALACELOG_EMBEDDING_KEY"

_REPOSITORY = re.compile(r"((\w[\w.-]{0,95})/\w[\w.-]{0,95})(?:@([0-9a-f]{40}))?", re.ASCII)
_SIZED = re.compile(r"(.*?)(?:@([1-9][0-9]{0,4}))?", re.DOTALL)
_EXAMPLE = "http://localhost:11434/v1#nomic-embed-text"


def choose_model(setting: str, base: Path) -> ModelChoice:
    """Resolve `embedding_model`: a name, a URL, a folder relative to `base`, or a repository."""
    if not setting.strip():
        raise SettingsError(f"embedding_model is empty; remove it to use {DEFAULT_MODEL}")
    if "://" in setting:
        return _from_url(setting, base)
    if named := _from_table(setting):
        return named
    try:
        folder = (base / Path(setting).expanduser()).resolve()
        if folder.is_dir():
            return _from_folder(folder)
        # "models/mistyped" is a missing folder where "models" is one, and not a repository.
        if (found := _REPOSITORY.fullmatch(setting)) and not (base / found[2]).is_dir():
            return ModelChoice(found[1], HubRepository(found[1], found[3]))
    except (OSError, RuntimeError, ValueError) as error:
        raise SettingsError(f"embedding_model: cannot read {setting!r}: {error}") from error
    names = [model.name for model in NAMED_MODELS]
    raise SettingsError(
        f"embedding_model is {setting!r}, which is not a known model ({', '.join(names)}), "
        f"a repository (owner/name), a URL or a folder ({folder})."
        f"{suggestion(Path(setting).name, names)}"
    )


def _from_table(setting: str) -> ModelChoice | None:
    name, size = _sized(setting.casefold())
    for model in NAMED_MODELS:
        assert isinstance(model.source, HubRevision | HubRepository)
        if name not in (model.name.casefold(), model.source.repository.casefold()):
            continue
        if size is None:
            return model
        if model is not GEMMA or size not in GEMMA_DIMENSIONS:
            raise SettingsError(
                f"embedding_model is {setting!r}, but only {GEMMA.name} takes a size, "
                f"which is one of {', '.join(map(str, GEMMA_DIMENSIONS))}"
            )
        return model._replace(
            name=f"{model.name}@{size}", recipe=model.recipe._replace(dimensions=size)
        )
    return None


def _from_folder(folder: Path) -> ModelChoice:
    try:
        found = inspect_model(lambda name: folder / name if (folder / name).is_file() else None)
    except Unusable as error:
        raise SettingsError(f"embedding_model: {folder} {error}") from None
    return ModelChoice(folder.name, folder, *found)


def _from_url(setting: str, base: Path) -> ModelChoice:
    """No message repeats the setting, since a key may have been pasted into it."""
    try:
        url = urlsplit(setting)
        is_address = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        is_address = False
    if not is_address or not re.fullmatch(r"[!-~]+", setting):
        raise SettingsError(f"embedding_model is not a usable URL; write it like {_EXAMPLE}")
    if "@" in url.netloc or parse_qs(url.query, keep_blank_values=True).keys() - {"api-version"}:
        raise SettingsError(
            "embedding_model: the URL may hold no user, no password and no parameter but "
            f"api-version; a key belongs in the environment variable {KEY_VARIABLE}"
        )
    model, size = _sized(url.fragment)
    if not model:
        raise SettingsError(f"embedding_model needs the model's name after a #, as in {_EXAMPLE}")
    path = f"{url.path.rstrip('/').removesuffix('/embeddings')}/embeddings"
    endpoint = Endpoint(url._replace(path=path, fragment="").geturl(), model, base / "endpoints")
    return ModelChoice(model, endpoint, recipe=Recipe(dimensions=size))


def _sized(text: str) -> tuple[str, int | None]:
    """Split "name@256"."""
    found = _SIZED.fullmatch(text)
    return (found[1], int(found[2])) if found and found[2] else (text, None)
