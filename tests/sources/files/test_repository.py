import pytest

from palacelog.sources.files.repository import (
    Repository,
    find_project_top,
    find_repository,
    normalise_remote,
    project_name,
)


@pytest.fixture
def plant(git):
    """Make a repository with one commit."""

    def plant(folder, **remotes):
        git(folder, "init")
        git(folder, "commit", "--allow-empty", "-m", f"Plant {folder}")
        for name, url in remotes.items():
            git(folder, "remote", "add", name, url)
        return folder

    return plant


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/Kai/Orchard.git",
        "https://kai:hunter2@example.com/kai/orchard/",
        "https://example.com/kai/orchard?access_token=abc",
        "git@example.com:kai/orchard.git",
        "ssh://git@Example.com:2222/kai/orchard.git",
        "example.com:/kai/orchard",
    ],
)
def test_every_spelling_of_a_remote_is_one_and_has_no_credentials(url):
    assert normalise_remote(url) == "example.com/kai/orchard"


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("/srv/Orchard.git", "/srv/Orchard"),
        ("file:///srv/Orchard.git", "/srv/Orchard"),
        ("C:\\repos\\Orchard", "C:/repos/Orchard"),
    ],
)
def test_a_local_remote_keeps_its_path(url, expected):
    assert normalise_remote(url) == expected


def test_a_repository_is_named_by_origin_before_any_other_remote(project, plant):
    plant(project, fork="git@example.com:maya/fork", origin="git@example.com:Kai/fruit.git")
    expected = Repository(project, "fruit", "kai", "example.com/kai/fruit", None)
    assert find_repository(project) == expected


def test_without_origin_the_first_remote_counts(project, plant):
    plant(project, upstream="git@example.com:kai/fruit", fork="git@example.com:maya/fork")
    assert find_repository(project).remote == "example.com/kai/fruit"


@pytest.mark.parametrize("remotes", [{}, {"origin": "git@example.com:kai/app"}, {"origin": "../o"}])
def test_the_root_a_subfolder_and_a_worktree_are_one_repository(
    project, write, git, plant, remotes
):
    plant(project, **remotes)
    write({"docs/a.md": "x"})
    worktree = project.parent / "trees" / "fix"
    git(project, "worktree", "add", str(worktree))
    repository = find_repository(project)
    assert repository.remote or repository.first_commit
    assert find_repository(project / "docs" / "a.md") == repository
    assert find_repository(worktree) == repository._replace(top=worktree)


@pytest.mark.parametrize("url", ["git@example.com:{}/app.git", "../origin"])
def test_folders_of_one_name_with_different_remotes_differ(project, plant, url):
    one, other = (plant(project / owner / "app", origin=url.format(owner)) for owner in "ab")
    assert find_repository(one).remote != find_repository(other).remote


def test_without_a_remote_the_first_commit_survives_work_and_a_move(project, git, plant):
    first = git(plant(project), "rev-parse", "HEAD").strip()
    git(project, "commit", "--allow-empty", "-m", "Water")
    assert find_repository(project.rename(project.with_name("moved"))).first_commit == first


def test_a_repository_without_commits_has_only_a_name(project, git):
    git(project, "init")
    assert find_repository(project) == Repository(project, "orchard", None, None, None)


def test_a_remote_is_found_without_the_git_program(project, plant, monkeypatch):
    plant(project, origin="git@example.com:kai/app")
    monkeypatch.setenv("PATH", "")
    assert find_repository(project).name == "app"


@pytest.mark.parametrize("pointer", ["gitdir: ../gone", bytes(9), ""])
def test_a_worktree_that_lost_its_repository_is_a_plain_folder(project, write, pointer):
    write({".git": pointer})
    assert find_repository(project) is None


def test_dotfiles_kept_in_git_do_not_make_home_one_project(home, plant):
    plant(home.parent)
    (home.parent / "notes").mkdir()
    assert find_repository(home.parent / "notes") is None


def test_the_nearest_manifest_marks_a_projects_top(project, write):
    write({"pyproject.toml": "", "web/package.json": "{}", "web/src/a.js": "", "docs/a.md": ""})
    assert find_project_top(project / "docs") == project
    assert find_project_top(project / "web" / "src") == project / "web"


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/home/kai/orchard/", "orchard"),
        ("/home/kai/orchard/src/tests", "orchard"),
        ("/home/kai/orchard/.claude/worktrees/fix-ci", "orchard"),
        ("C:\\Users\\Kai\\orchard\\docs", "orchard"),
        ("/src", "src"),
        ("/", ""),
    ],
)
def test_a_folder_on_another_machine_names_its_project(path, name):
    assert project_name(path) == name
