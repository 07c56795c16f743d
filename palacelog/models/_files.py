"""Finds a model's files on disk, downloading them on first use, and checks their hashes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from palacelog._errors import ModelError
from palacelog.models._description import HubRepository, HubRevision, ModelFile, file_sha256

_PROBE_SECONDS = 5


def locate(source: Path | HubRevision, file: ModelFile) -> Path:
    """Return a path that holds exactly the bytes that the model's identity was made from."""
    if isinstance(source, Path):
        path = source / file.name
        if not _holds(path, file):
            raise ModelError(f"{path} was changed or removed while in use; run the command again")
        return path
    path = snapshot(source) / file.name
    if _holds(path, file):
        return path
    if download(source, file.name, replace=path.exists()) is None:
        raise ModelError(
            f"cannot download the model {source.repository} (it has no {file.name} at "
            f"{source.commit}); check HF_ENDPOINT, or set embedding_model to a folder"
        )
    if not _holds(path, file):
        raise ModelError(
            f"{file.name} of {source.repository} arrived with the wrong sha256; "
            "check your proxy and HF_ENDPOINT, and try again"
        )
    return path


def download(source: HubRevision, name: str, *, replace: bool = False) -> Path | None:
    """None when the repository has no such file."""
    with _asking(source.repository):
        from huggingface_hub import hf_hub_download

        if _commit_holding(source.repository, name, source.commit) is None:
            return None
        return Path(
            hf_hub_download(
                source.repository,
                name,
                revision=source.commit,
                cache_dir=hub_cache(),
                force_download=replace,
                token=False,
            )
        )


def newest_commit(repository: str) -> str:
    with _asking(repository):
        if commit := _commit_holding(repository, "tokenizer.json", "main"):
            return commit
        raise LookupError("there is no such repository, or it has no tokenizer.json")


def repository_folder(repository: str) -> Path:
    return hub_cache() / f"models--{repository.replace('/', '--')}"


def snapshot(source: HubRevision) -> Path:
    return repository_folder(source.repository) / "snapshots" / source.commit


def own_folder(source: Path | HubRevision | HubRepository) -> Path:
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


def one_line(error: BaseException | str) -> str:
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


@contextmanager
def _asking(repository: str) -> Iterator[None]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        yield
    # The hub's errors share no base: they are its HTTP library's, which differs by version.
    except Exception as error:
        raise ModelError(
            f"cannot download the model {repository} ({one_line(error)}); check its name and "
            "try again online, or set embedding_model to a folder that holds the model"
        ) from error


def _commit_holding(repository: str, name: str, revision: str) -> str | None:
    """A download retries for half a minute when offline; this request fails at once."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    url = hf_hub_url(repository, name, revision=revision)
    try:
        return get_hf_file_metadata(url, token=False, timeout=_PROBE_SECONDS).commit_hash
    except HfHubHTTPError as error:
        if error.response.status_code != 404:
            raise
        return None
