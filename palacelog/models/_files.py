"""Finds a model's files on disk, downloading them on first use, and checks their hashes."""

import os
from pathlib import Path

from palacelog._errors import ModelError
from palacelog.models._choice import HubRevision, ModelFile, file_sha256

_PROBE_SECONDS = 5


def locate(source: Path | HubRevision, file: ModelFile) -> Path:
    """Return a path that holds exactly the bytes that the model's identity was made from."""
    if isinstance(source, Path):
        path = source / file.name
        if not _holds(path, file):
            raise ModelError(f"{path} was changed or removed while in use; run the command again")
        return path
    cache = hub_cache()
    path = snapshot(source) / file.name
    if _holds(path, file):
        return path
    path = _download(source, file, cache, replace=path.exists())
    if not _holds(path, file):
        raise ModelError(
            f"{file.name} of {source.repository} arrived with the wrong sha256; "
            "check your proxy and HF_ENDPOINT, and try again"
        )
    return path


def repository_folder(repository: str) -> Path:
    return hub_cache() / f"models--{repository.replace('/', '--')}"


def snapshot(source: HubRevision) -> Path:
    return repository_folder(source.repository) / "snapshots" / source.commit


def own_folder(source: Path | HubRevision) -> Path:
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


def one_line(error: BaseException) -> str:
    """What a library said, cut to fit inside one of our messages."""
    lines = str(error).strip().splitlines()
    return lines[0][:300].rstrip(".") if lines else type(error).__name__


def _holds(path: Path, file: ModelFile) -> bool:
    try:
        return file_sha256(path) == file.sha256
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}; make the model's file readable") from error


def _download(source: HubRevision, file: ModelFile, cache: Path, *, replace: bool) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # A download retries for half a minute when offline; this request fails at once.
        url = hf_hub_url(source.repository, file.name, revision=source.commit)
        get_hf_file_metadata(url, token=False, timeout=_PROBE_SECONDS)
        return Path(
            hf_hub_download(
                source.repository,
                file.name,
                revision=source.commit,
                cache_dir=cache,
                force_download=replace,
                token=False,
            )
        )
    # The hub's errors share no base: they are its HTTP library's, which differs by version.
    except Exception as error:
        raise ModelError(
            f"cannot download the embedding model {source.repository} ({one_line(error)}); "
            "try again online, or set embedding_model to a folder that holds the model"
        ) from error
