"""Reads which files a sentence-transformers model has, and how it wants to be used."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from msgspec import DecodeError, Struct, json

from palacelog.models._description import (
    SHORTEST_WINDOW,
    WINDOW_TOKENS,
    Files,
    ModelFile,
    Pooling,
    Recipe,
    file_sha256,
)
from palacelog.models._table import GEMMA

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
