import shutil
import subprocess
import sys

import pytest

from palacelog.errors import SettingsError
from palacelog.models.choice import choose_model
from palacelog.settings import DEFAULT_MODEL
from tests import tiny_model


def test_the_default_has_a_fixed_identity(tmp_path):
    choice = choose_model(DEFAULT_MODEL, tmp_path)
    # Ledgers record this value: if it changes, every palace embeds everything again.
    assert (choice.name, choice.identity) == ("all-MiniLM-L6-v2", "c13d70df1c10fb10")
    assert choose_model(DEFAULT_MODEL.lower(), tmp_path) == choice


def test_a_folder_is_relative_to_the_base_or_the_home_or_absolute(tmp_path, home):
    folder = tiny_model.build(home.parent / "tiny").resolve()
    choices = {
        choose_model("tiny", home.parent),
        choose_model("~/tiny", tmp_path),
        choose_model(str(folder), tmp_path),
    }
    assert [(choice.name, choice.source) for choice in choices] == [("tiny", folder)]


@pytest.mark.parametrize(
    "name", ["model_quantized.onnx", "onnx/model.onnx", "onnx/model_quantized.onnx"]
)
def test_the_same_files_have_the_same_identity_wherever_they_lie(tmp_path, name):
    moved = shutil.copytree(tiny_model.build(tmp_path / "first"), tmp_path / "moved")
    (moved / "onnx").mkdir()
    (moved / "model.onnx").rename(moved / name)
    assert choose_model("moved", tmp_path).identity == choose_model("first", tmp_path).identity


def test_a_change_to_either_file_changes_the_identity(tmp_path):
    tiny_model.build(tmp_path / "first")
    tiny_model.build(tmp_path / "weights", seed=1)
    with (tiny_model.build(tmp_path / "tokenizer") / "tokenizer.json").open("a") as file:
        file.write("\n")
    assert len({choose_model(path.name, tmp_path).identity for path in tmp_path.iterdir()}) == 3


def test_the_quantized_graph_is_preferred(tmp_path):
    (tiny_model.build(tmp_path) / "onnx").mkdir()
    (tmp_path / "onnx" / "model_quantized.onnx").write_bytes(b"int8")
    assert choose_model(".", tmp_path).files.weights.name == "onnx/model_quantized.onnx"


@pytest.mark.parametrize("name", ["all-MiniLM-L6", "./all-MiniLM-L6-v2"])
def test_a_misspelt_name_gets_a_suggestion(tmp_path, name):
    with pytest.raises(SettingsError, match="Did you mean 'all-MiniLM-L6-v2'"):
        choose_model(name, tmp_path)


@pytest.mark.parametrize("setting", ["", " ", "no/such/folder", "a\0b", "x" * 5000])
def test_nothing_falls_back_to_the_default(tmp_path, setting):
    with pytest.raises(SettingsError, match="embedding_model"):
        choose_model(setting, tmp_path)


@pytest.mark.parametrize("missing", ["tokenizer.json", "model.onnx"])
def test_a_folder_that_lacks_a_file_is_told_which(tmp_path, missing):
    (tiny_model.build(tmp_path) / missing).unlink()
    with pytest.raises(SettingsError, match=f"has no .*{missing}"):
        choose_model(".", tmp_path)


def test_choosing_loads_no_heavy_library():
    script = (
        "import pathlib, sys; from palacelog.models.choice import choose_model;"
        f"choose_model({DEFAULT_MODEL!r}, pathlib.Path()); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "onnxruntime", "tokenizers", "huggingface_hub"} & set(loaded)
