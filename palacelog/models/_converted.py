"""Keeps the graphs that are built from safetensors, so that each is built once."""

import hashlib
import tempfile
from pathlib import Path

from palacelog._errors import ModelError
from palacelog.models._description import HubRevision, ModelFile, file_sha256
from palacelog.models._files import locate, own_folder

# Change it whenever `_bert` would build another graph from the same weights.
_VERSION = "1"


def converted(
    source: Path | HubRevision, weights: ModelFile, config: ModelFile, *, classifier: bool = False
) -> Path:
    """The graph of these weights. Once it is built, the weights are not read again."""
    if graph := find_converted(source, weights, config):
        return graph
    from palacelog.models._bert import build_graph  # Loads onnx.

    content = build_graph(locate(source, weights), locate(source, config), classifier=classifier)
    folder = _folder(source, weights, config)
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
    graphs = sorted(_folder(source, weights, config).glob("*.onnx"))
    try:
        return next((graph for graph in graphs if file_sha256(graph) == graph.stem), None)
    except OSError as error:
        raise ModelError(f"{error.filename}: {error.strerror}; make it readable") from error


def _folder(source: Path | HubRevision, weights: ModelFile, config: ModelFile) -> Path:
    key = hashlib.sha256(f"{weights.sha256} {config.sha256} {_VERSION}".encode()).hexdigest()
    return own_folder(source) / key[:16]
