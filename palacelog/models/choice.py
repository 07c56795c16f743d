"""Which embedding model a setting means, and whether an English one suits the texts.

Nothing here loads a model or uses the network.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from palacelog.errors import SettingsError, suggestion
from palacelog.models.catalog import (
    GEMMA,
    GEMMA_DIMENSIONS,
    MULTILINGUAL_MODEL,
    NAMED_MODELS,
    Endpoint,
    HubRepository,
    HubRevision,
    ModelChoice,
    Recipe,
)
from palacelog.models.download import Unusable, inspect_model
from palacelog.settings import DEFAULT_MODEL
from palacelog.text.terms import STOP_WORDS, UNSPACED_RUN, WORD, fold

__all__ = [
    "KEY_VARIABLE",
    "SWITCH_COMMAND",
    "ModelChoice",
    "choose_model",
    "is_english",
    "is_mostly_not_english",
]

KEY_VARIABLE = "PALACELOG_EMBEDDING_KEY"
SWITCH_COMMAND = f"palacelog config set embedding_model {MULTILINGUAL_MODEL}"

_REPOSITORY = re.compile(r"((\w[\w.-]{0,95})/\w[\w.-]{0,95})(?:@([0-9a-f]{40}))?", re.ASCII)
_SIZED = re.compile(r"(.*?)(?:@([1-9][0-9]{0,4}))?", re.DOTALL)
_EXAMPLE = "http://localhost:11434/v1#nomic-embed-text"

# Judgements, which lean towards saying nothing: a wrong notice is worse than a missing one.
_CHARACTERS_READ = 2000  # Of each text. A few paragraphs show a language.
_MIN_TEXTS = 3  # One or two foreign texts are no reason to change the model.
_STOP_WORD_SHARE = 0.08  # Prose has far more stop words than this, and code has fewer.
_ACCENTED_WORD_SHARE = 0.15  # More than the names and loanwords of an English text.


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
    name, size = _name_and_size(setting.casefold())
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
    model, size = _name_and_size(url.fragment)
    if not model:
        raise SettingsError(f"embedding_model needs the model's name after a #, as in {_EXAMPLE}")
    path = f"{url.path.rstrip('/').removesuffix('/embeddings')}/embeddings"
    endpoint = Endpoint(url._replace(path=path, fragment="").geturl(), model, base / "endpoints")
    return ModelChoice(model, endpoint, recipe=Recipe(dimensions=size))


def _name_and_size(text: str) -> tuple[str, int | None]:
    """Split "name@256"."""
    found = _SIZED.fullmatch(text)
    return (found[1], int(found[2])) if found and found[2] else (text, None)


def is_mostly_not_english(texts: Iterable[str]) -> bool:
    """Texts whose language cannot be told, such as lists and numbers, count for little."""
    votes = Counter(is_english(text[:_CHARACTERS_READ]) for text in texts)
    return votes[False] >= max(_MIN_TEXTS, votes[True] + 1, votes[None] / 2)


def is_english(text: str) -> bool | None:
    """None when its language cannot be told."""
    words = [word for word in WORD.findall(text) if word[0].isalpha()]
    # Two characters of a script without spaces make about a word.
    unspaced = sum(map(len, UNSPACED_RUN.findall(text))) / 2
    latin = [word for word in words if unicodedata.name(word[0], "").startswith("LATIN")]
    if max(unspaced, len(words) - len(latin)) > len(latin):
        return False
    # A single letter is as likely a variable as a word.
    folded = [fold(word) for word in latin if len(word) > 1]
    counts = {code: sum(word in stops for word in folded) for code, stops in STOP_WORDS.items()}
    language = max(counts, key=lambda code: (counts[code], code == "en"))
    if counts[language] >= max(2, _STOP_WORD_SHARE * len(folded)):
        return language == "en"
    accented = sum(not word.isascii() for word in latin)
    return False if accented >= max(2, _ACCENTED_WORD_SHARE * len(latin)) else None
