"""Which embedding model a setting means, decided without loading it or using the network."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from palacelog._errors import SettingsError, suggestion
from palacelog._settings import DEFAULT_MODEL

WINDOW_TOKENS = 256

# Part of every identity: change it whenever the same files would give a text other vectors.
_SCHEME = f"even windows of {WINDOW_TOKENS} tokens, mean pooling"
_TOKENIZER_NAME = "tokenizer.json"
_GRAPH_NAMES = (
    "model_quantized.onnx",
    "onnx/model_quantized.onnx",
    "model.onnx",
    "onnx/model.onnx",
)


class ModelFile(NamedTuple):
    name: str
    """Its path inside the folder or the hub repository."""
    sha256: str


class HubRevision(NamedTuple):
    repository: str
    commit: str


class ModelChoice(NamedTuple):
    name: str
    source: Path | HubRevision
    tokenizer: ModelFile
    graph: ModelFile
    unrelated: float = 0.2
    """The cosine that the nearest of about ten unrelated texts reaches."""

    @property
    def identity(self) -> str:
        """Equal for two models exactly when their vectors may be mixed, wherever they are kept."""
        parts = (self.tokenizer.sha256, self.graph.sha256, _SCHEME)
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


_NAMED_MODELS = (
    ModelChoice(
        DEFAULT_MODEL,
        HubRevision("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"),
        ModelFile(
            _TOKENIZER_NAME, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"
        ),
        ModelFile(
            "onnx/model_quantized.onnx",
            "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
        ),
    ),
)


def choose_model(setting: str, base: Path) -> ModelChoice:
    """Resolve `embedding_model`: a model's name, else a folder, relative to `base`."""
    for model in _NAMED_MODELS:
        if setting.casefold() == model.name.casefold():
            return model
    if not setting.strip():
        raise SettingsError(f"embedding_model is empty; remove it to use {DEFAULT_MODEL}")
    try:
        folder = (base / Path(setting).expanduser()).resolve()
        if folder.is_dir():
            return _from_folder(folder)
    except (OSError, RuntimeError, ValueError) as error:
        raise SettingsError(f"embedding_model: cannot read {setting!r}: {error}") from error
    names = [model.name for model in _NAMED_MODELS]
    raise SettingsError(
        f"embedding_model is {setting!r}, which is neither a known model ({', '.join(names)}) "
        f"nor a folder ({folder}).{suggestion(Path(setting).name, names)}"
    )


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _from_folder(folder: Path) -> ModelChoice:
    if not (folder / _TOKENIZER_NAME).is_file():
        raise SettingsError(f"embedding_model: {folder} has no {_TOKENIZER_NAME}")
    graph = next((name for name in _GRAPH_NAMES if (folder / name).is_file()), None)
    if graph is None:
        raise SettingsError(
            f"embedding_model: {folder} has no model_quantized.onnx or model.onnx, "
            "at its top or in onnx/"
        )
    return ModelChoice(
        folder.name,
        folder,
        ModelFile(_TOKENIZER_NAME, file_sha256(folder / _TOKENIZER_NAME)),
        ModelFile(graph, file_sha256(folder / graph)),
    )
