"""MemPalace, the baseline: installed apart, and driven through its command line."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

from _failure import BenchmarkError
from _processes import Family
from _scratch import scratch_environment
from _trial import QUERY, RESULTS, SEARCHES, WING, Trial

# With tokenizers 1.0 it cannot embed.
_REQUIREMENTS = ("mempalace==3.11.0", "tokenizers<1")
_MODEL = "Xenova/all-MiniLM-L6-v2"
_MODEL_FILES = (
    "onnx/model.onnx",
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "vocab.txt",
)
_MODEL_IN_HOME = ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
_SOURCES = """
    SELECT string_value FROM collections
    JOIN segments ON segments.collection = collections.id
    JOIN embeddings ON embeddings.segment_id = segments.id
    JOIN embedding_metadata ON embedding_metadata.id = embeddings.id
    WHERE collections.name = 'mempalace_drawers' AND key = 'source_file'
        AND embedding_id NOT GLOB '_reg_*'
"""


def install(venv: Path) -> None:
    if program(venv, "mempalace"):
        return
    try:
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        pip = [program(venv, "python"), "-m", "pip", "install", "--quiet", *_REQUIREMENTS]
        subprocess.run(pip, check=True, stdout=sys.stderr)
    except subprocess.CalledProcessError as error:
        raise BenchmarkError(f"cannot install MemPalace in {venv}") from error


def version(venv: Path) -> str:
    if not program(venv, "mempalace"):
        raise BenchmarkError(f"MemPalace is not installed in {venv}; add --install-mempalace")
    code = "from importlib.metadata import version; print(version('mempalace'))"
    return subprocess.check_output([program(venv, "python"), "-c", code], text=True).strip()


def trial(corpus: Path, folder: Path, *, venv: Path, threads: int | None = None) -> Trial:
    """Mine into a new palace, search it, and rebuild its index."""
    home, palace = folder / "home", folder / "palace"
    prepare(home, threads)
    with closing(Family(scratch_environment(home), folder)) as family:
        mempalace = partial(family.run, program(venv, "mempalace"), "--palace", palace)
        mine = mempalace("mine", corpus, "--wing", WING)
        search = ("search", QUERY, "--wing", WING, "--results", RESULTS)
        searches = [mempalace(*search) for _ in range(1 + SEARCHES)][1:]
        rebuild = None if threads else mempalace("repair", "rebuild-index", "--yes")
    with closing(sqlite3.connect(palace / "chroma.sqlite3")) as connection:
        sources = [Path(source) for (source,) in connection.execute(_SOURCES)]
    if not any(source.name in searches[0].output for source in sources):
        raise BenchmarkError(f"MemPalace does not find what it mined:\n{searches[0].output}")
    files = {source.relative_to(corpus).as_posix() for source in sources}
    return Trial(mine, searches, len(sources), files, rebuild)


def prepare(home: Path, threads: int | None) -> None:
    """Put its default model where it looks, so that no download is timed."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    folder = home / _MODEL_IN_HOME
    folder.mkdir(parents=True)
    if threads:
        (home / ".mempalace").mkdir()
        (home / ".mempalace" / "config.json").write_text(json.dumps({"embedding_threads": threads}))
    for name in _MODEL_FILES:
        cached = try_to_load_from_cache(_MODEL, name)
        source = cached if isinstance(cached, str) else hf_hub_download(_MODEL, name, token=False)
        shutil.copyfile(source, folder / Path(name).name)


def program(venv: Path, name: str) -> str | None:
    return shutil.which(name, path=venv.absolute() / ("Scripts" if os.name == "nt" else "bin"))
