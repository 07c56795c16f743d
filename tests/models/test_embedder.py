import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import onnx
import pytest

from palacelog.errors import ModelError
from palacelog.models.catalog import WINDOW_TOKENS
from palacelog.models.choice import choose_model
from palacelog.models.download import locate
from palacelog.models.embedder import Windows, load_embedder
from palacelog.settings import DEFAULT_MODEL
from tests import tiny_model


@pytest.fixture(scope="module", params=["tiny", DEFAULT_MODEL])
def choice(request, tmp_path_factory):
    base = tmp_path_factory.mktemp("models")
    tiny_model.build(base / "tiny")
    return choose_model(request.param, base)


@pytest.fixture(scope="module")
def embedder(choice):
    with closing(load_embedder(choice, threads=2)) as embedder:
        yield embedder


def test_an_embedder_carries_the_name_and_identity_of_its_choice(choice, embedder):
    assert (embedder.name, embedder.identity) == (choice.name, choice.identity)


@pytest.mark.parametrize("text", ["", " \n", "word", "\0\udc80", "記憶の宮殿 🏰", "x" * 5000])
def test_any_text_gives_unit_vectors(embedder, text):
    (matrix,) = embedder.embed([text])
    assert (matrix.dtype, matrix.ndim) == (np.float32, 2)
    assert len(matrix) >= 1
    np.testing.assert_allclose(np.linalg.norm(matrix, axis=1), 1, atol=1e-5)


def test_no_texts_give_no_vectors(embedder):
    assert list(embedder.embed([])) == []


def test_related_texts_are_near_and_others_are_not(embedder):
    query, related, unrelated = np.vstack(
        list(
            embedder.embed(
                [
                    "why did we switch to GraphQL",
                    "We switched to GraphQL because of overfetching.",
                    "The cat sleeps in the garden.",
                ]
            )
        )
    )
    assert query @ related > 0.5
    assert query @ unrelated < 0.2


def test_a_text_gives_the_same_vectors_alone_in_a_batch_and_from_any_thread(embedder):
    texts = [f"note {number} " * (200 if number == 7 else 1 + number % 5) for number in range(50)]
    alone = [next(embedder.embed([text])).tobytes() for text in texts]
    with ThreadPoolExecutor(3) as callers:
        runs = callers.map(lambda _: [each.tobytes() for each in embedder.embed(texts)], range(3))
        assert list(runs) == [alone] * 3


@pytest.mark.parametrize(("tokens", "count"), [(3, 1), (200, 1), (254, 1), (255, 2), (1000, 4)])
def test_windows_are_even_unpadded_and_hold_every_token(choice, tokens, count):
    cutter = Windows(locate(choice.source, choice.files.tokenizer))
    words = [("cat", "dog", "sun")[number % 3] for number in range(tokens)]
    ((opening, _, closing_),) = cutter.of("cat")
    windows = cutter.of(" ".join(words))
    lengths = [len(window) for window in windows]
    assert len(windows) == count
    assert max(lengths) <= min(WINDOW_TOKENS, min(lengths) + 1)
    assert {(window[0], window[-1]) for window in windows} == {(opening, closing_)}
    held = [token for window in windows for token in window[1:-1]]
    assert held == [cutter.of(word)[0][1] for word in words]


def test_the_end_of_a_long_text_can_be_found(embedder):
    text = "The cat sleeps in the garden. " * 120 + "Postgres replication lag alarm. " * 40
    query, matrix = embedder.embed(["postgres replication lag", text])
    cosines = matrix @ query[0]
    assert cosines[0] < 0.3
    assert cosines[-1] > 0.5


def test_results_come_before_the_last_text_is_read(embedder):
    read = []

    class Watched(list):
        def __iter__(self):
            for text in super().__iter__():
                read.append(text)
                yield text

    with closing(embedder.embed(Watched(["word"] * 1000))) as results:
        next(results)
    assert 0 < len(read) < 100


@pytest.mark.parametrize("name", ["tokenizer.json", "model.onnx"])
def test_a_damaged_file_is_named_in_one_line(tmp_path, name, capfd):
    (tiny_model.build(tmp_path) / name).write_text("version 1\nof something else")
    with pytest.raises(ModelError, match=name) as caught:
        load_embedder(choose_model(".", tmp_path))
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("table", "cause"),
    [(np.zeros((50_000, 4), np.int8), "zeros or NaN"), (np.ones((2, 4), np.int8), "failed")],
)
def test_a_graph_that_gives_no_usable_vector_is_refused_on_loading(tmp_path, table, cause):
    path = tiny_model.build(tmp_path) / "model.onnx"
    model = onnx.load(path)
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(table, "table"))
    onnx.save(model, path)
    with pytest.raises(ModelError, match=cause):
        load_embedder(choose_model(".", tmp_path))


def test_files_swapped_after_the_choice_never_embed_under_its_identity(tmp_path):
    choice = choose_model(".", tiny_model.build(tmp_path))
    tiny_model.build(tmp_path, seed=1)
    with pytest.raises(ModelError, match="was changed"):
        load_embedder(choice)


def test_a_cached_model_loads_without_the_hub_client_and_with_telemetry_off(tmp_path, monkeypatch):
    script = f"""
import os, pathlib, sys
seen = set()
sys.addaudithook(lambda event, args: event == "import" and args[0] == "onnxruntime"
    and seen.add(os.environ.get("ORT_DISABLE_TELEMETRY")))
from palacelog.models.choice import choose_model
from palacelog.models.embedder import load_embedder
load_embedder(choose_model({DEFAULT_MODEL!r}, pathlib.Path())).close()
print(seen, "huggingface_hub" in sys.modules)
"""
    load_embedder(choose_model(DEFAULT_MODEL, tmp_path)).close()
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "{'1'} False\n"
