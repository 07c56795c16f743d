"""Graphs built from weights: a small generated BERT, and the real models."""

import json
import os
from contextlib import closing

import numpy as np
import pytest
from safetensors.numpy import save_file

from palacelog.errors import ModelError, SettingsError
from palacelog.models.catalog import MULTILINGUAL_MODEL
from palacelog.models.choice import choose_model
from palacelog.models.embedder import Windows, load_embedder
from palacelog.settings import DEFAULT_MODEL
from tests import tiny_model
from tests.support import write

WIDTH = 16
TEXT = "the cat sleeps"
large = pytest.mark.skipif(
    not os.environ.get("PALACELOG_TEST_MODELS"), reason="PALACELOG_TEST_MODELS is not set"
)


def vectors(setting, base, *texts):
    with closing(load_embedder(choose_model(setting, base))) as embedder:
        return np.vstack(list(embedder.embed(texts)))


@pytest.fixture
def bert(tmp_path, monkeypatch):
    """Writes a BERT without layers, and gives the states that it has for TEXT's tokens."""
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "cache"))

    def bert(files=None, scale=1.0, **config):
        folder = tiny_model.build(tmp_path / "bert")
        (folder / "model.onnx").unlink()
        random = np.random.default_rng(0)
        words, places, kinds = (random.normal(size=(n, WIDTH)) for n in (40_000, 300, 2))
        tensors = {
            "word_embeddings.weight": words * scale,
            "position_embeddings.weight": places,
            "token_type_embeddings.weight": kinds,
            "LayerNorm.weight": np.ones(WIDTH),
            "LayerNorm.bias": np.zeros(WIDTH),
        }
        named = {f"embeddings.{key}": one.astype(np.float16) for key, one in tensors.items()}
        save_file(named, folder / "model.safetensors")
        files = {"config.json": {"num_hidden_layers": 0, **config}, **(files or {})}
        write(folder, {name: json.dumps(content) for name, content in files.items()})
        (ids,) = Windows(folder / "tokenizer.json").of(TEXT)
        first = config.get("pad_token_id", -1) + 1
        states = words[ids] + places[first : first + len(ids)] + kinds[0]
        return (states - states.mean(1, keepdims=True)) / states.std(1, keepdims=True)

    return bert


@pytest.mark.parametrize("config", [{}, {"model_type": "xlm-roberta", "pad_token_id": 1}])
@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_mean_tokens": True}, lambda states: states.mean(0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_max_tokens": False}, lambda all: all[0]),
        ({"pooling_mode": "max"}, lambda states: states.max(0)),
    ],
)
def test_the_pooling_and_the_positions_follow_the_config(bert, tmp_path, config, pooling, pool):
    expected = pool(bert({"1_Pooling/config.json": pooling}, **config))
    assert vectors("bert", tmp_path, TEXT)[0] @ expected / np.linalg.norm(expected) > 0.999


def test_a_graph_is_built_once_outside_the_folder_and_again_when_damaged(bert, tmp_path):
    bert()
    first = vectors("bert", tmp_path, TEXT)
    (graph,) = tmp_path.rglob("*.onnx")
    built = graph.stat().st_ino
    vectors("bert", tmp_path, TEXT)
    assert graph.is_relative_to(tmp_path / "cache") and graph.stat().st_ino == built
    graph.write_bytes(b"rot")
    assert (vectors("bert", tmp_path, TEXT) == first).all()


def test_queries_and_texts_get_their_own_prefixes(bert, tmp_path):
    bert()
    plain = vectors("bert", tmp_path, f"ask: {TEXT}", f"doc: {TEXT}")
    bert({"config_sentence_transformers.json": {"prompts": {"query": "ask: ", "passage": "doc: "}}})
    with closing(load_embedder(choose_model("bert", tmp_path))) as embedder:
        prefixed = [embedder.embed_query(TEXT), next(embedder.embed([TEXT]))[0]]
    np.testing.assert_allclose(prefixed, plain, atol=1e-6)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_type": "t5"}, "model_type is 't5'"),
        ({"num_hidden_layers": 1}, "encoder.layer.0"),
        ({"scale": np.nan}, "NaN"),
        ({"files": {"modules.json": [{"type": "models.Dense"}]}}, "layers after its pooling"),
        ({"files": {"1_Pooling/config.json": {"pooling_mode": "weightedmean"}}}, "pools by"),
        ({"files": {"modules.json": 7}}, "modules.json that cannot be read"),
    ],
)
def test_a_model_that_would_be_run_wrongly_is_refused(bert, tmp_path, change, cause):
    bert(**change)
    with pytest.raises((ModelError, SettingsError), match=cause):
        vectors("bert", tmp_path, TEXT)


@large
def test_a_repository_gives_the_vectors_of_its_published_graph(tmp_path):
    texts = (TEXT, "We switched to GraphQL because of overfetching. " * 20)
    built = vectors(f"sentence-transformers/{DEFAULT_MODEL}", tmp_path, *texts)
    assert (built * vectors(DEFAULT_MODEL, tmp_path, *texts)).sum(1).min() > 0.98


@large
def test_the_multilingual_model_puts_translations_together(tmp_path):
    texts = ("The dog fears storms", "Pies boi się burzy", "狗害怕暴风雨", "Podatek płacę w maju")
    english, polish, chinese, other = vectors(MULTILINGUAL_MODEL, tmp_path, *texts)
    assert min(english @ polish, english @ chinese) > 0.8 > 0.3 > polish @ other
