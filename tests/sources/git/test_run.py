import subprocess

import pytest

from palacelog.sources.git.run import GitError, ask_git, git_timeout_seconds, run_git
from tests.git_support import Repo
from tests.support import write


@pytest.fixture
def repo(tmp_path):
    repo = Repo(tmp_path / "orchard")
    repo.commit("Plant the pears", "a.txt")
    repo.commit("Prune the pears", "a.txt")
    return repo


@pytest.fixture
def program(tmp_path):
    """A program that leaves the file `ran` beside it."""
    (path := tmp_path / "program").write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\ncat \"$@\"\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("setting", "command"),
    [
        ("filter.own.clean", ["blame", "a.txt"]),
        ("diff.own.textconv", ["blame", "a.txt"]),
        ("diff.own.textconv", ["log", "-p"]),
        ("diff.external", ["diff", "HEAD~"]),
        ("core.fsmonitor", ["status"]),
    ],
)
def test_a_program_that_the_repository_names_is_not_run(repo, program, setting, command):
    write(repo.folder, {".gitattributes": "* filter=own diff=own\n", "a.txt": "Changed\n"})
    repo.git("config", setting, f"'{program}'")
    repo.git("config", "filter.own.required", str("filter" in setting))
    assert run_git(repo.folder, *command)
    assert not program.with_name("ran").exists()
    subprocess.run(["git", *command], cwd=repo.folder, capture_output=True, input=b"", check=False)
    assert program.with_name("ran").exists()


def test_a_partial_clone_fetches_nothing(repo, program, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = Repo(repo.clone(tmp_path / "partial", "--filter=blob:none", "--no-checkout"))
    clone.git("config", "remote.origin.uploadpack", f"'{program}'")
    clone.git("config", "protocol.file.allow", "always")
    with pytest.raises(GitError):
        run_git(clone.folder, "log", "-p")
    assert not program.with_name("ran").exists()


def test_names_are_never_options_or_patterns(repo):
    repo.commit("Odd names", "--all", "*.txt")
    for path in ("--all", "*.txt"):
        assert ask_git(repo.folder, "log", "--format=%s", paths=[path]) == "Odd names\n"
    with pytest.raises(GitError, match="not a revision"):
        run_git(repo.folder, "log", revisions=["--output=written"])


def test_a_missing_or_stuck_git_is_named(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GitError, match="not installed"):
        run_git(repo.folder, "log")
    (tmp_path / "git").write_text("#!/bin/sh\nexec /bin/sleep 15\n")
    (tmp_path / "git").chmod(0o755)
    token = git_timeout_seconds.set(0.1)
    with pytest.raises(GitError, match="did not answer"):
        run_git(repo.folder, "log")
    git_timeout_seconds.reset(token)
