"""A hit says which of its files have changed or gone since."""

import os
import time

import pytest

from tests.hook_support import Session
from tests.support import git, repository, write


@pytest.fixture
def root(tmp_path):
    files = {"flue.py": "def open_damper():\n    return 1\n", "README.md": "A kiln.\n"}
    return repository(tmp_path / "kiln", files)


def states(palace, query, **filters):
    return [(c.path, c.state) for c in palace.search(query, **filters)[0].changed_files]


def commit(root, message, day, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", f"2099-01-{day:02d}T09:00:00Z")
    git(root, "add", "-A")
    git(root, "commit", "-m", message)


def test_a_mined_file_is_compared_with_the_disk(palace, root, cli):
    palace.mine(root)
    later = (time.time() + 60,) * 2
    os.utime(root / "flue.py", later)
    assert states(palace, "open_damper") == []

    write(root, {"flue.py": "def shut():\n    return 2\n"})
    os.utime(root / "flue.py", later)
    assert states(palace, "open_damper") == [("flue.py", "changed")]

    (root / "flue.py").unlink()
    assert "Since then: flue.py gone" in cli("search", "open_damper").out
    assert states(palace, "open_damper", known_at=palace.status().events) == []

    root.rename(root.with_name("unmounted"))
    assert states(palace, "open_damper") == []


def test_a_commit_is_told_of_later_ones_and_of_renames(palace, root, monkeypatch):
    write(root, {"door.py": "hinge = 'brass'\n"})
    commit(root, "Hang the door on brass", 1, monkeypatch)
    write(root, {"door.py": "hinge = 'steel'\n"})
    commit(root, "Use steel", 2, monkeypatch)
    palace.mine(root, mode="git")
    (change,) = palace.search("brass")[0].changed_files
    assert (change.state, palace.drawer(change.by).title) == ("changed", "Use steel")
    assert states(palace, "steel") == []

    git(root, "mv", "door.py", "hatch.py")
    commit(root, "Call it a hatch", 3, monkeypatch)
    palace.mine(root, mode="git")
    assert str(palace.search("brass")[0].changed_files[0]).startswith("door.py renamed to hatch.py")


def test_a_turn_is_told_of_other_sessions_edits_until_they_are_forgotten(palace, root, tmp_path):
    def edit(session, prompt):
        session.prompt(prompt)
        session.tool("Edit", {"file_path": str(root / "flue.py")})
        session.reply("Done.")

    first = Session(tmp_path, cwd=root, id="first")
    edit(first, "Widen the chimney")
    edit(first, "Polish it")
    assert states(palace, "chimney", type="exchange") == []

    edit(Session(tmp_path, cwd=root, id="second"), "Narrow it")
    assert states(palace, "chimney", type="exchange") == [("flue.py", "changed")]

    palace.forget(session="second")
    assert states(palace, "chimney", type="exchange") == []
