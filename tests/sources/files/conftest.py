import os
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def project(tmp_path):
    folder = tmp_path.resolve() / "orchard"
    folder.mkdir()
    return folder


@pytest.fixture
def write(project):
    """Store text or bytes under paths relative to the project."""

    def write(files):
        for name, content in files.items():
            path = project / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    return write


@pytest.fixture
def git():
    """Run the real git in a folder, without the user's or the system's settings."""
    if shutil.which("git") is None:
        pytest.skip("git is not installed")

    def git(folder, *arguments):
        folder.mkdir(parents=True, exist_ok=True)
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("GIT_", "XDG_"))}
        return subprocess.run(
            ["git", "-c", "user.name=Kai", "-c", "user.email=kai@example.com", *arguments],
            cwd=folder,
            env=environment | {"GIT_CONFIG_NOSYSTEM": "1"},
            capture_output=True,
            encoding="utf-8",
            check=True,
        ).stdout

    return git


@pytest.fixture
def forbid(monkeypatch):
    """Make a path refuse to be opened or listed. Permission bits would not stop root."""
    forbidden = set()

    def guarded(method):
        def call(path, *arguments, **options):
            if path in forbidden:
                raise PermissionError(13, "Permission denied", str(path))
            return method(path, *arguments, **options)

        return call

    for name in ("open", "iterdir"):
        monkeypatch.setattr(Path, name, guarded(getattr(Path, name)))
    return forbidden.add
