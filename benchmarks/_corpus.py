"""The files that the speed benchmarks mine, copied so that no tool can touch the originals."""

import hashlib
import json
import shutil
import sysconfig
from pathlib import Path

from _failure import BenchmarkError
from _longmemeval_data import sessions

_TOTAL_BYTES = 500_000
_FILE_BYTES = range(2_000, 60_000)


def standard_library(target: Path, total: int = _TOTAL_BYTES) -> Path:
    """Copy modules of ordinary size, in the order of their names' hashes, up to `total` bytes."""
    target.mkdir()
    modules = Path(sysconfig.get_path("stdlib")).glob("[a-z]*.py")
    for module in sorted(modules, key=lambda path: hashlib.sha256(path.name.encode()).digest()):
        size = module.stat().st_size
        if size in _FILE_BYTES and size <= total:
            shutil.copyfile(module, target / module.name)
            total -= size
    return target


def conversations(data: Path, target: Path, total: int) -> Path:
    """LongMemEval's sessions, each once and in a file of its own, up to `total` bytes of text."""
    target.mkdir(parents=True, exist_ok=True)
    for turns in sessions(data):
        lines = [json.dumps({"role": turn["role"], "text": turn["content"]}) for turn in turns]
        content = "\n".join(lines).encode()
        path = target / f"{hashlib.sha256(content).hexdigest()[:16]}.jsonl"
        if lines and not path.exists():
            path.write_bytes(content)
            if (total := total - sum(len(turn["content"].encode()) for turn in turns)) <= 0:
                return target
    raise BenchmarkError(f"{data} is {total:,} bytes short of the size that was asked for")


def copy_of(source: Path, target: Path) -> Path:
    try:
        shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    except OSError as error:
        raise BenchmarkError(f"cannot copy {source}: {error.strerror or error}") from error
    return target


def sizes(corpus: Path) -> dict[str, int]:
    """Each file's size, by its path inside the corpus."""
    files = (path for path in corpus.rglob("*") if path.is_file())
    return {path.relative_to(corpus).as_posix(): path.stat().st_size for path in files}
