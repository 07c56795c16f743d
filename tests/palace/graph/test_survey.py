import json

import pytest

from palacelog.sources.files.survey import commit_authors, is_manifest, surveys
from tests.support import git, repository, write

PYPROJECT = """
[project]
dependencies = ["httpx[http2]>=0.27", "rich ; os_name == 'nt'", "own @ https://u:p@example.com/x"]
optional-dependencies = {dev = ["pytest"]}
[tool.poetry.dependencies]
python = "^3.11"
attrs = "*"
extra = {version = "1", optional = true}
"""
CARGO = """
[dependencies]
serde = "1"
web = {package = "axum", version = "0.7"}
[dev-dependencies]
insta = "1"
[target.'cfg(unix)'.dependencies]
libc = "0.2"
"""
GO = """module example.com/app
require example.com/one v1.0.0
require (
\texample.com/two/v2 v2.1.0
\texample.com/three v0.1.0 // indirect
)
exclude (
\texample.com/four v1.0.0
)
"""
REQUIREMENTS = "# Pins\n-r base.txt\n-e .\nFlask==3.0  # web\nrequests\ngit+https://example.com/x\n"
COMPILED = (
    "flask==3.0 \\\n    --hash=sha256:0\n    # via -r requirements.in\njinja2==3\n    # via flask\n"
)
PACKAGE = json.dumps({"dependencies": {"react": "1", "@a/b": "1"}, "devDependencies": {"c": "1"}})


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        ("pyproject.toml", PYPROJECT, "attrs httpx own rich"),
        ("pyproject.toml", "[tool.ruff]", ""),
        ("web/package.json", PACKAGE, "@a/b react"),
        ("composer.json", '{"require": {"php": "8", "twig/twig": "3"}}', "twig/twig"),
        ("Cargo.toml", CARGO, "axum libc serde"),
        ("go.mod", GO, "example.com/one example.com/two/v2"),
        ("requirements.txt", REQUIREMENTS, "Flask requests"),
        ("requirements.txt", COMPILED, "flask"),
    ],
)
def test_a_manifest_gives_its_direct_runtime_dependencies(tmp_path, path, text, names):
    (survey,) = surveys(tmp_path, "project", "app", {path: text})
    assert is_manifest(path)
    assert (survey.source, survey.dependencies) == (path, tuple(names.split()))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("pyproject.toml", "[project"),
        ("pyproject.toml", "[project]\ndependencies = 'rich'"),
        ("package.json", "[]"),
        ("package.json", '{"dependencies": ["react"]}'),
        pytest.param("package.json", "[" * 100_000, id="deep"),
        ("Cargo.toml", "target = 3"),
        ("tests/fixtures/package.json", PACKAGE),
    ],
)
def test_a_malformed_or_a_sample_manifest_gives_none(tmp_path, path, text):
    assert list(surveys(tmp_path, "project", "app", {path: text})) == []


def commit(folder, author, files=None):
    git(write(folder, files or {}), "add", ".")
    git(folder, "commit", "--allow-empty", "-m", "Work", f"--author={author}")


def test_authors_follow_the_mailmap_and_leave_out_bots_and_addresses(tmp_path):
    repository(tmp_path, {".mailmap": "Maya Núñez <maya@example.com> <m@example.org>\n"})
    for author in (
        "mn <m@example.org>",
        "Pat Abbot <pat@example.com>",
        "dependabot[bot] <bot@example.com>",
        "Release Bot <release@example.com>",
        "kai@example.com <kai@example.com>",
    ):
        commit(tmp_path, author)
    assert commit_authors(tmp_path) == ["Maya Núñez", "Pat Abbot", "Test"]


def test_a_folder_of_a_repository_has_its_own_authors(tmp_path):
    commit(repository(tmp_path, {"a.md": "a"}), "Kai <kai@example.com>", {"web/b.md": "b"})
    assert commit_authors(tmp_path / "web") == ["Kai"]


def test_a_folder_without_history_has_no_authors(tmp_path):
    assert commit_authors(tmp_path) == []
    git(tmp_path, "init")
    assert commit_authors(tmp_path) == []


def test_another_commit_by_a_known_author_leaves_the_surveys_as_they_were(tmp_path):
    commit(repository(tmp_path, {"a.md": "a"}), "Zoe <zoe@example.com>")
    before = list(surveys(tmp_path, "project", "app", {"go.mod": GO}))
    commit(tmp_path, "Zoe <zoe@example.com>")
    assert list(surveys(tmp_path, "project", "app", {"go.mod": GO})) == before
    assert [survey.source for survey in before] == ["git", "go.mod"]
