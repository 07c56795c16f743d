"""Submodules, the home folder, and projects that are split over wings."""

import shlex
import shutil
import subprocess

import pytest

from palacelog import Palace
from tests.support import lines, write


def git(folder, *arguments):
    options = ("user.name=Kai", "user.email=k@example.com", "protocol.file.allow=always")
    command = ["git", *(word for option in options for word in ("-c", option)), *arguments]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def repository(folder, remote=None):
    manifest = f'[project]\nname = "x"\ndependencies = ["httpx"]\n# {folder.name}\n'
    write(folder, {"pyproject.toml": manifest, "README.md": f"All about {folder.name}."})
    git(folder, "init", "-q")
    git(folder, "add", "pyproject.toml")
    git(folder, "commit", "-qm", f"Begin {folder.name}")
    if remote:
        git(folder, "remote", "add", "origin", f"git@example.com:us/{remote}.git")
    return folder


@pytest.fixture
def chat(palace, tmp_path):
    """Mines a session that ran in a folder, and returns the report."""

    def mine(cwd, branch="main", wing=None):
        session = f"s{len(list(tmp_path.glob('*.jsonl')))}"
        records = (
            {
                "type": role,
                "uuid": f"{session}-{role}",
                "sessionId": session,
                "cwd": str(cwd),
                "gitBranch": branch,
                "timestamp": "2026-03-02T09:00:00Z",
                "message": {"role": role, "content": f"The {role} speaks in {session}."},
            }
            for role in ("user", "assistant")
        )
        write(tmp_path, {f"{session}.jsonl": lines(records)})
        return palace.mine(tmp_path / f"{session}.jsonl", mode="convos", wing=wing)

    return mine


def merges(texts):
    return [shlex.split(text.split("`")[1])[2:] for text in texts if "merge-wings" in text]


def advised(cli):
    return merges(finding["fix"] or "" for finding in cli("doctor", "--json").json["findings"])


def told(palace, folder):
    with Palace(palace.path, inside=folder) as inside:
        return inside.start_up().text


@pytest.fixture
def nested(palace, tmp_path):
    studio, glaze, kiln = (repository(tmp_path / name) for name in ("studio", "glaze", "kiln"))
    git(glaze, "submodule", "add", str(kiln), "kiln")
    git(glaze, "commit", "-qm", "Add the kiln")
    git(studio, "submodule", "add", str(glaze), "libs/glaze")
    git(studio, "submodule", "update", "--init", "--recursive")
    palace.save("We decided to ship on Thursdays only.", wing="studio")
    return studio / "libs/glaze/kiln"


def test_a_submodule_is_told_the_nearest_history(palace, nested):
    assert "Thursdays" in told(palace, nested)
    assert "Thursdays" not in told(palace, repository(nested.parents[1] / "stranger"))
    palace.save("We decided to fire at cone six.", wing="glaze")
    assert "cone six" in told(palace, nested)
    assert "Thursdays" not in told(palace, nested)


@pytest.mark.parametrize("setting", ["confidential_wings", "exclude_projects"])
def test_a_submodule_is_not_told_of_a_restricted_parent(palace, configure, nested, setting):
    configure(**{setting: ["studio"]})
    assert "Thursdays" not in told(palace, nested)


def test_home_is_no_project_and_swallows_none(palace, home, chat):
    user = repository(home.parent, remote="dotfiles")
    write(user, {"notes/a.md": "Quince.", "scripts/b.md": "Medlar."})
    assert palace.mine(user / "README.md").wings.keys() == {"general"}
    for folder in (user, user.parent, "/Users/kai", "C:\\Users\\kai"):
        assert chat(folder).wings.keys() == {"general"}
    for name in ("notes", "scripts", "gone"):
        assert chat(user / name).wings.keys() == {name}
    assert palace.mine(user / "notes").wings.keys() == {"notes"}


def test_a_renamed_repository_is_reported_until_it_is_merged(palace, cli, tmp_path):
    old, new = repository(tmp_path / "orchard", remote="orchard"), tmp_path / "grove"
    palace.mine(old)
    assert not merges(palace.mine(repository(tmp_path / "orchard-web", "orchard-web")).notices)
    old.rename(new)
    git(new, "remote", "set-url", "origin", "git@example.com:us/grove.git")
    notices = palace.mine(new).notices
    assert "begin with the commit" in notices[-1]
    assert merges(notices) == advised(cli) == [["orchard", "grove"]]
    palace.merge_wings("orchard", "grove")
    assert merges(palace.mine(new).notices) == advised(cli) == []


def test_a_confidential_wing_is_never_named(palace, configure, cli, chat):
    chat("/work/gitsync")
    assert merges(chat("/work/git-sync").notices) == advised(cli) != []
    configure(confidential_wings=["gitsync"])
    assert advised(cli) == []


def test_a_removed_worktree_is_reported(chat, tmp_path):
    main = repository(tmp_path / "orchard")
    git(main, "worktree", "add", "-q", str(tmp_path / "spike"))
    shutil.rmtree(tmp_path / "spike")
    chat(main)
    chat(main)
    assert merges(chat(tmp_path / "spike", "spike").notices) == [["spike", "orchard"]]
    assert ["orchard-login", "orchard"] in merges(chat(f"{main}-login", "fix/login").notices)
    assert not merges(chat(f"{main}-web", "fix/login").notices)


def test_unrelated_projects_are_not_reported(cli, chat):
    for folder in ("/work/api", "/work/api-docs", "/work/web"):
        chat(folder)
        chat(folder, wing="archive")
    assert advised(cli) == []


def test_the_graph_and_the_own_wing_follow_a_renaming_and_its_undoing(palace, tmp_path):
    def facts(entity):
        found = palace.graph.query_entity(entity, direction="both")
        return {(fact.subject, fact.predicate, fact.object, fact.wing) for fact in found}

    folder = repository(tmp_path / "orchard")
    palace.mine(folder)
    palace.graph.add_triple("Maya", "leads", "orchard")
    palace.graph.add_triple("Maya", "likes", "pears", wing="orchard")
    palace.graph.add_triple("Ola", "visits", "orchard", wing="trips")
    before = facts("orchard") | facts("Maya")
    with Palace(palace.path, inside=folder) as inside:
        assert inside.own_wing() == "orchard"
        palace.rename_wing("orchard", "Grove")
        assert inside.own_wing() == "Grove"
        assert facts("orchard") == {("Ola", "visits", "orchard", "trips")}
        assert facts("Grove") | facts("Maya") == {
            ("Grove", "depends_on", "httpx", "Grove"),
            ("Kai", "contributes_to", "Grove", "Grove"),
            ("Maya", "leads", "Grove", None),
            ("Maya", "likes", "pears", "Grove"),
        }
        digest = palace.verify().digest
        palace.rebuild()
        assert palace.verify().digest == digest
        palace.undo()
        assert inside.own_wing() == "orchard"
    assert facts("orchard") | facts("Maya") == before
