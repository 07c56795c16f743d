"""Finding a model's files: downloading, inspecting, pinning and converting them once."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

from msgspec import DecodeError, Struct, json

from palacelog.errors import ModelError, one_line
from palacelog.http_client import is_local, proxy_note
from palacelog.layout import write_atomically
from palacelog.models.catalog import (
    GEMMA,
    SHORTEST_WINDOW,
    WINDOW_TOKENS,
    Files,
    HubRepository,
    HubRevision,
    ModelChoice,
    ModelFile,
    Pooling,
    Recipe,
    file_sha256,
)

_PROBE_SECONDS = 5  # A judgement: enough for a slow link, and an offline search soon goes on.

# Change it whenever bert.py would build another graph from the same weights.
_GRAPH_VERSION = "1"

Fetch = Callable[[str], Path | None]
"""Gives the file of that name in a folder or a repository, if there is one."""

_T = TypeVar("_T")
_SAFETENSORS = "model.safetensors"
_WEIGHTS = (
    "model_quantized.onnx",
    "onnx/model_quantized.onnx",
    "model.onnx",
    "onnx/model.onnx",
    _SAFETENSORS,
)
_POOLINGS: dict[str, Pooling] = {
    "cls": "cls",
    "cls_token": "cls",
    "lasttoken": "last",
    "max": "max",
    "max_tokens": "max",
    "mean": "mean",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean",  # The same direction.
}


def locate(source: Path | HubRevision, file: ModelFile) -> Path:
    """Return a path that holds exactly the bytes that the model's identity was made from."""
    if isinstance(source, Path):
        path = source / file.name
        if not _has_hash(path, file):
            raise ModelError(f"{path} was changed or removed while in use; run the command again")
        return path
    path = snapshot(source) / file.name
    if _has_hash(path, file):
        return path
    if download(source, file.name, replace=path.exists()) is None:
        raise ModelError(
            f"cannot download the model {source.repository} (it has no {file.name} at "
            f"{source.commit}); check HF_ENDPOINT, or set embedding_model to a folder"
        )
    if not _has_hash(path, file):
        raise ModelError(
            f"{file.name} of {source.repository} arrived with the wrong sha256; "
            "check your proxy and HF_ENDPOINT, and try again"
        )
    return path


def download(source: HubRevision, name: str, *, replace: bool = False) -> Path | None:
    """None when the repository has no such file."""
    with _hub_errors(source.repository):
        from huggingface_hub import hf_hub_download

        if _commit_holding(source.repository, name, source.commit) is None:
            return None
        return Path(
            hf_hub_download(
                source.repository,
                name,
                revision=source.commit,
                cache_dir=hub_cache(),
                force_download=replace,
                token=False,
            )
        )


def newest_commit(repository: str) -> str:
    with _hub_errors(repository):
        if commit := _commit_holding(repository, "tokenizer.json", "main"):
            return commit
        raise LookupError("there is no such repository, or it has no tokenizer.json")


def repository_folder(repository: str) -> Path:
    return hub_cache() / f"models--{repository.replace('/', '--')}"


def snapshot(source: HubRevision) -> Path:
    return repository_folder(source.repository) / "snapshots" / source.commit


def own_folder(source: Path | HubRevision | HubRepository) -> Path:
    """For what is made from a model: beside its download, and never in a user's own folder."""
    if isinstance(source, Path):
        return hub_cache() / ".palacelog"
    return repository_folder(source.repository) / "palacelog"


def hub_cache() -> Path:
    """The folder that huggingface_hub would use, found without the second its import takes."""
    for variable, below in (
        ("HF_HUB_CACHE", ""),
        ("HUGGINGFACE_HUB_CACHE", ""),
        ("HF_HOME", "hub"),
        ("XDG_CACHE_HOME", "huggingface/hub"),
    ):
        if value := os.environ.get(variable):
            return Path(os.path.expandvars(value)).expanduser() / below
    return Path.home() / ".cache" / "huggingface" / "hub"


def _has_hash(path: Path, file: ModelFile) -> bool:
    try:
        return file_sha256(path) == file.sha256
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}; make the model's file readable") from error


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub.constants import ENDPOINT

    try:
        if is_local(ENDPOINT):
            _bypass_proxy(ENDPOINT)
        yield
    except Exception as error:  # The errors of the hub, httpx2 and Xet share no base.
        cause = one_line(error) + proxy_note(ENDPOINT)
        raise ModelError(
            f"cannot download the model {repository} ({cause}); check its name and "
            "try again online, or set embedding_model to a folder that holds the model"
        ) from error


@cache
def _bypass_proxy(endpoint: str) -> None:
    """Reach a mirror on loopback directly. Where it redirects to still goes through the proxy."""
    import httpx2
    from huggingface_hub import get_session, set_client_factory

    hooks, direct = get_session().event_hooks, {f"all://{urlsplit(endpoint).netloc}": None}
    set_client_factory(
        lambda: httpx2.Client(event_hooks=hooks, follow_redirects=True, timeout=None, mounts=direct)
    )


def _commit_holding(repository: str, name: str, revision: str) -> str | None:
    """A download retries for half a minute when offline; this request fails at once."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    url = hf_hub_url(repository, name, revision=revision)
    try:
        return get_hf_file_metadata(url, token=False, timeout=_PROBE_SECONDS).commit_hash
    except HfHubHTTPError as error:
        if error.response.status_code != 404:
            raise
        return None


def converted(
    source: Path | HubRevision, weights: ModelFile, config: ModelFile, *, classifier: bool = False
) -> Path:
    """The graph of these weights. Once it is built, the weights are not read again."""
    if graph := find_converted(source, weights, config):
        return graph
    from palacelog.models.bert import build_graph  # Loads onnx.

    content = build_graph(locate(source, weights), locate(source, config), classifier=classifier)
    folder = _graph_folder(source, weights, config)
    graph = folder / f"{hashlib.sha256(content).hexdigest()}.onnx"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            (Path(scratch) / graph.name).write_bytes(content)
            (Path(scratch) / graph.name).replace(graph)
    except OSError as error:
        raise ModelError(
            f"cannot write the converted model to {folder} ({error.strerror}); "
            "make room there, or set HF_HOME to another folder"
        ) from error
    return graph


def find_converted(
    source: Path | HubRevision, weights: ModelFile, config: ModelFile
) -> Path | None:
    """A graph is named by its own hash, so a damaged one is passed over."""
    graphs = sorted(_graph_folder(source, weights, config).glob("*.onnx"))
    try:
        return next((graph for graph in graphs if file_sha256(graph) == graph.stem), None)
    except OSError as error:
        raise ModelError(f"{error.filename}: {error.strerror}; make it readable") from error


def _graph_folder(source: Path | HubRevision, weights: ModelFile, config: ModelFile) -> Path:
    key = hashlib.sha256(f"{weights.sha256} {config.sha256} {_GRAPH_VERSION}".encode()).hexdigest()
    return own_folder(source) / key[:16]


class Unusable(ValueError):
    """The message continues a sentence that begins with the model's place."""


class _Module(Struct):
    type: str
    path: str = ""


class _Limits(Struct):
    max_seq_length: int | None = None
    do_lower_case: bool = False


class _Prompts(Struct):
    prompts: dict[str, str] = {}


def inspect_model(fetch: Fetch) -> tuple[Files, Recipe]:
    """Read which files a sentence-transformers model has, and how it is to be used."""
    recipe = _recipe(fetch)

    def file(name: str) -> ModelFile | None:
        path = fetch(name)
        return ModelFile(name, file_sha256(path)) if path else None

    if (tokenizer := file("tokenizer.json")) is None:
        raise Unusable("has no tokenizer.json")
    if (weights := next(filter(None, map(file, _WEIGHTS)), None)) is None:
        raise Unusable(
            f"has no {_SAFETENSORS}, and no model_quantized.onnx or model.onnx, "
            "at its top or in onnx/"
        )
    if weights.name != _SAFETENSORS:
        return Files(tokenizer, weights, data=file(f"{weights.name}_data")), recipe
    if recipe.pooling == "graph":
        raise Unusable("has layers after its pooling, so it can be used only as an ONNX export")
    if (config := file("config.json")) is None:
        raise Unusable(f"has no config.json beside its {_SAFETENSORS}")
    return Files(tokenizer, weights, config), recipe


def _recipe(fetch: Fetch) -> Recipe:
    config = _read(fetch, "config.json", dict[str, Any]) or {}
    if config.get("model_type") == "gemma3_text":
        return GEMMA.recipe
    limits = _read(fetch, "sentence_bert_config.json", _Limits) or _Limits()
    window = min(WINDOW_TOKENS, limits.max_seq_length or WINDOW_TOKENS)
    if window < SHORTEST_WINDOW:
        raise Unusable(f"reads only {window} tokens at a time, and {SHORTEST_WINDOW} are needed")
    prompts = (_read(fetch, "config_sentence_transformers.json", _Prompts) or _Prompts()).prompts
    text_prefix = prompts.get("document") or prompts.get("passage", "")
    query_prefix = prompts.get("query", "")
    return Recipe(_pooling(fetch), window, query_prefix, text_prefix, limits.do_lower_case)


def _pooling(fetch: Fetch) -> Pooling:
    modules = _read(fetch, "modules.json", list[_Module]) or []
    paths = {module.type.rpartition(".")[2]: module.path for module in modules}
    if paths.keys() - {"Transformer", "Pooling", "Normalize"}:
        return "graph"
    folder = paths.get("Pooling", "1_Pooling")
    if not folder.replace("_", "").isalnum():
        raise Unusable(f"names {folder!r} in modules.json, which is not one of its folders")
    if (config := _read(fetch, f"{folder}/config.json", dict[str, Any])) is None:
        return "mean"
    modes = [
        str(value) if key == "pooling_mode" else key.removeprefix("pooling_mode_")
        for key, value in config.items()
        if key.startswith("pooling_mode") and value
    ]
    if len(modes) != 1 or modes[0] not in _POOLINGS:
        raise Unusable(
            f"pools by {modes}, and only one of mean, cls, max and lasttoken can be used"
        )
    return _POOLINGS[modes[0]]


def _read(fetch: Fetch, name: str, kind: type[_T]) -> _T | None:
    path = fetch(name)
    try:
        return json.decode(path.read_bytes(), type=kind) if path else None
    except DecodeError as error:
        raise Unusable(f"has a {name} that cannot be read: {error}") from None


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
    """What is known without the network. None for a repository that was never downloaded."""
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
    """Hold a repository to the commit that was first downloaded, so its vectors never change."""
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
