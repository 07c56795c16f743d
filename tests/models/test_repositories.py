"""Repositories that are pinned on first use, from a stand-in for the hub."""

import hashlib
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from palacelog.errors import ModelError, SettingsError
from palacelog.models.choice import choose_model
from palacelog.models.embedder import load_embedder
from tests import tiny_model

# huggingface_hub reads its variables as it is imported, so a download has its own process.
DOWNLOAD = """
import pathlib, sys
from palacelog.models.choice import choose_model
from palacelog.models.embedder import load_embedder
load_embedder(choose_model(sys.argv[1], pathlib.Path())).close()
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        path = self.server.folder / self.path.split("/", 5)[-1]
        content = path.read_bytes() if path.is_file() else b""
        self.send_response(200 if content else 404)
        self.send_header("X-Repo-Commit", "c" * 40)
        self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


@pytest.fixture
def hub(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.requests = tmp_path / "served", []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def download(setting):
    return subprocess.run([sys.executable, "-c", DOWNLOAD, setting], capture_output=True, text=True)


def gemma_like(folder, width):
    """A graph laid out as EmbeddingGemma's: a second, pooled output, and tensors in a file."""
    model = onnx.load(tiny_model.build(folder) / "model.onnx")
    (folder / "model.onnx").unlink()
    dense = np.random.default_rng(0).normal(size=(tiny_model.DIMENSIONS, width))
    model.graph.initializer.append(onnx.numpy_helper.from_array(dense.astype(np.float32), "dense"))
    model.graph.node.extend(
        [
            helper.make_node("ReduceMean", ["last_hidden_state"], ["mean"], axes=[1], keepdims=0),
            helper.make_node("MatMul", ["mean", "dense"], ["sentence_embedding"]),
        ]
    )
    pooled = helper.make_tensor_value_info("sentence_embedding", TensorProto.FLOAT, None)
    model.graph.output.append(pooled)
    (folder / "config.json").write_text(json.dumps({"model_type": "gemma3_text"}))
    (folder / "onnx").mkdir()
    path = folder / "onnx" / "model_quantized.onnx"
    onnx.save(model, path, save_as_external_data=True, location=f"{path.name}_data")


def test_embeddinggemma_is_downloaded_once_and_truncated_to_any_of_its_sizes(hub, tmp_path):
    gemma_like(hub.folder, 768)
    assert download("embeddinggemma").returncode == 0
    hub.requests.clear()
    choices = [choose_model(f"embeddinggemma{size}", tmp_path) for size in ("", "@128", "@768")]
    usual, short, whole = (load_embedder(choice).embed_query("a cat") for choice in choices)
    assert (len(usual), len(short), len(whole)) == (384, 128, 768)
    np.testing.assert_allclose(short, whole[:128] / np.linalg.norm(whole[:128]), atol=1e-6)
    assert len({choice.identity for choice in choices}) == 3
    assert hub.requests == []


def test_too_few_dimensions_are_an_error(tmp_path):
    gemma_like(tmp_path, 100)
    with pytest.raises(ModelError, match="100 dimensions, not 384"):
        load_embedder(choose_model(".", tmp_path))


def test_a_repository_that_does_not_exist_is_an_error(hub):
    assert "ModelError: cannot download the model maker/absent" in download("maker/absent").stderr


@pytest.mark.parametrize("setting", ["embeddinggemma@100", "all-MiniLM-L6-v2@128", "models/gone"])
def test_a_wrong_size_or_a_missing_folder_is_not_looked_for_on_the_hub(tmp_path, setting):
    (tmp_path / "models").mkdir()
    with pytest.raises(SettingsError, match="embedding_model"):
        choose_model(setting, tmp_path)
