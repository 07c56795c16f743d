"""The files that the speed benchmark mines, copied so that no tool can touch the originals."""

import hashlib
import shutil
import sysconfig
from pathlib import Path

from _failure import BenchmarkError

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
