import os
from datetime import UTC, datetime
from pathlib import Path

import pytest

from palacelog.sources.files.read import read_text
from palacelog.sources.files.walk import Found, Passed, walk, walk_all

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and named pipes")


def found(root, walker=walk, **options):
    entries = walker(root, **options)
    return [e.path.relative_to(root).as_posix() for e in entries if isinstance(e, Found)]


def passed(root, **options):
    entries = walk(root, **options)
    return {e.path.relative_to(root).as_posix(): e.reason for e in entries if isinstance(e, Passed)}


def test_files_of_any_extension_come_by_name_and_depth_first(project, write):
    names = ["NOTES", "a/b/c.gd", "a/d.org", "b.rst", "z.tex"]
    write(dict.fromkeys(reversed(names), "pears"))
    assert found(project) == names


def test_a_file_comes_with_its_size_and_time(project, write):
    write({"a.md": "pears"})
    os.utime(project / "a.md", (0, 86400))
    expected = [Found(project / "a.md", 5, datetime(1970, 1, 2, tzinfo=UTC))]
    assert list(walk(project)) == list(walk(project / "a.md")) == expected


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ("*.log", "!keep.log"),
        ("*.log\n!docs", ""),
        ("/a.log\nout/", "/a.md"),
        ("docs/\n!docs/a.md", "!a.md"),
        ("docs/*\n!docs/a.md", ""),
        ("docs/**\n!docs/deep/", ""),
        ("*\n!*/\n!*.md", ""),
        ("**/deep/*.md", "deep/a.log"),
        ("docs/**/a.*", "out"),
        ("# a.md\n\\#x\n\\!y\na.log  ", ""),
        ("[a-k]*.l?g\n[\n!\n/", ""),
        ("\ufeff*.log\r\nout/\r\n", "zażółć.md"),
    ],
)
def test_nested_gitignore_files_leave_out_what_git_does(project, write, git, outer, inner):
    names = "a.md a.log #x !y out/a.md docs/a.md docs/a.log docs/keep.log docs/out docs/zażółć.md"
    write(dict.fromkeys([*names.split(), "docs/deep/a.md", "docs/deep/a.log"], "pears"))
    write({".gitignore": outer, "docs/.gitignore": inner})
    git(project, "init")
    listed = git(project, "ls-files", "--others", "--exclude-standard", "-z").split("\0")[:-1]
    assert sorted(found(project)) == sorted(listed)


def test_an_ignored_folder_is_reported_once_even_without_git(project, write):
    write({".gitignore": "out/", "out/a": "x", "out/b": "x"})
    assert passed(project) == {"out": "ignored by .gitignore"}


def test_a_subfolder_obeys_the_rules_above_it(project, write, git):
    git(project, "init")
    write({".gitignore": "*.log", ".git/info/exclude": "*.tmp"})
    write({"palacelog.yaml": "exclude_patterns: [docs/draft.md]"})
    write({f"docs/{name}": "x" for name in ("a.md", "a.log", "a.tmp", "draft.md")})
    assert found(project / "docs") == ["a.md"]


def test_a_worktree_obeys_its_repositorys_exclude_file(project, write, git):
    git(project, "init")
    git(project, "commit", "--allow-empty", "-m", "Plant")
    git(project, "worktree", "add", "../fix")
    write({".git/info/exclude": "*.tmp", "../fix/a.tmp": "x", "../fix/a.md": "x"})
    assert found(project.parent / "fix") == ["a.md"]


def test_an_outer_repository_has_no_say_in_an_inner_one(project, write, git):
    git(project, "init")
    git(project / "inner", "init")
    write({".gitignore": "*.log", "a.log": "x", "inner/a.log": "x"})
    assert found(project) == [".gitignore", "inner/a.log"]


@pytest.mark.parametrize("pattern", ["out/", "/out", "*"])
def test_an_ignored_folder_is_mined_when_it_is_named(project, write, git, pattern):
    git(project, "init")
    write({".gitignore": f"{pattern}\n*.log", "out/a.md": "x", "out/a.log": "x"})
    assert found(project / "out") == ["a.md"]


def test_naming_a_folder_does_not_lift_the_rules_for_its_files(project, write, git):
    git(project, "init")
    write({".gitignore": "out/*\n!out/a.md", "out/a.md": "x", "out/b.md": "x"})
    assert passed(project / "out") == {"b.md": "ignored by .gitignore"}


def test_a_gitignore_cannot_bring_back_what_is_excluded(project, write):
    write({".gitignore": "!*.md", "palacelog.yaml": "exclude_patterns: [a.md]"})
    write({"a.md": "x", "b.md": "x", "c.md": "x"})
    assert passed(project, exclude=["b.md"]) == {
        "a.md": "excluded",
        "b.md": "excluded",
        "palacelog.yaml": "project settings",
    }


@pytest.mark.parametrize(
    ("reason", "names"),
    [
        ("lock file", "uv.lock Cargo.lock package-lock.json pnpm-lock.yaml go.sum"),
        ("generated", "app.min.js app.bundle.js app.js.map orders_pb2.py"),
        ("may hold secrets", ".env .ENV .env.local prod.env .envrc id_rsa tls.key .npmrc"),
    ],
)
def test_files_are_passed_by_name(project, write, reason, names):
    for name in names.split():
        write({name: "x"})
    assert not found(project)
    assert set(passed(project).values()) == {reason}


@pytest.mark.parametrize("name", [".env.example", "sample.env", "env.py", "lock.py", "secrets.md"])
def test_a_template_or_a_similar_name_is_mined(project, write, name):
    write({name: "x"})
    assert found(project) == [name]


@pytest.mark.parametrize(
    ("inside", "reason"),
    [
        ("node_modules/a.js", "dependencies"),
        ("__pycache__/a.pyc", "cache"),
        ("target/CACHEDIR.TAG", "cache"),
        ("py311/pyvenv.cfg", "virtual environment"),
        (".ssh/config", "may hold secrets"),
        (".git/config", "version control"),
        ("memory/ledger.db", "a palace"),
    ],
)
def test_a_folder_is_passed_whole(project, write, inside, reason):
    write({inside: "x"})
    assert list(walk(project)) == [Passed(project / inside.split("/")[0], reason)]


def test_naming_a_file_overrules_all_but_the_risk_of_secrets(project, write):
    write({"uv.lock": "x", ".env": "x"})
    assert found(project / "uv.lock") == ["."]
    assert passed(project / ".env") == {".": "may hold secrets"}


def test_a_walk_for_chats_passes_only_version_control_and_palaces(project, write):
    write({".gitignore": "*", ".cache/a.jsonl": "x", ".git/config": "x", "p/ledger.db": "x"})
    assert found(project, walk_all) == [".cache/a.jsonl", ".gitignore"]


@posix
def test_links_and_pipes_are_passed_and_the_rest_is_found(project, write):
    write({"z.md": "x"})
    links = {"up": ".", "self": "self", "gone": "nowhere", "twin.md": "z.md"}
    for name, target in links.items():
        (project / name).symlink_to(target)
    os.mkfifo(project / ".gitignore")
    assert found(project) == ["z.md"]
    expected = dict.fromkeys(links, "symbolic link") | {".gitignore": "not a regular file"}
    assert passed(project) == expected


@posix
def test_a_link_that_is_named_is_followed_unless_it_loops(project, write):
    write({"docs/a.md": "x"})
    (project / "link").symlink_to("docs")
    (project / "loop").symlink_to("loop")
    assert [entry.path for entry in walk(project / "link")] == [project / "docs/a.md"]
    assert list(walk(project / "loop")) == [Passed(project / "loop", "symbolic link")]


@pytest.mark.parametrize("name", ["a", "a/.gitignore", "a/palacelog.yaml"])
def test_a_folder_fails_alone_when_it_or_its_rules_are_unreadable(project, write, forbid, name):
    write({"a/.gitignore": "", "a/palacelog.yaml": "", "a/x.md": "x", "b.md": "x"})
    forbid(project / name)
    failure, other = walk(project)
    assert (failure.path, failure.failed, other.path) == (project / "a", True, project / "b.md")
    assert failure.reason.endswith("unreadable: Permission denied")


def test_broken_settings_above_a_folder_fail_it(project, write):
    write({"palacelog.yaml": "exclude: [docs/a.md]", "docs/a.md": "x"})
    [failure] = walk(project / "docs")
    assert failure.failed
    assert "palacelog.yaml, line 1" in failure.reason


def test_a_missing_path_fails(project):
    [failure] = walk(project / "quince")
    assert failure.failed


def test_every_file_of_the_example_project_is_text():
    orchard = Path(__file__).resolve().parents[3] / "examples" / "orchard"
    texts = {name: read_text(orchard / name) for name in found(orchard)}
    assert len(texts) == 7
    assert "class RetryPolicy" in texts["orchard/retry.py"]
