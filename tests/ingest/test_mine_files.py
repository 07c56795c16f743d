import os
import shutil
import subprocess
import sys

import pytest

from palacelog import SourceError, UsageError
from tests.support import EXAMPLES, bytes_of, git, prose, repository, texts, write

LONG = "\n\n".join(prose(n) for n in range(30))


def sources(palace):
    return sorted({drawer.source for drawer in palace.drawers()})


def test_text_is_mined_whatever_its_name_and_the_rest_is_counted_with_its_reason(palace, tmp_path):
    text = {name: f"Words in {name}" for name in ("a.rst", "b.org", "c.tex", "d.gd", "NOTES")}
    other = {"logo.txt": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0", ".env": "A=1", "yarn.lock": "x"}

    report = palace.mine(write(tmp_path, text | other))

    assert {drawer.source: drawer.text for drawer in palace.drawers()} == text
    assert report.filed == 5
    assert {skip.path for skip in report.skipped if skip.reason} == set(other)


def test_a_note_of_twenty_characters_is_a_drawer(palace, tmp_path):
    palace.mine(write(tmp_path, {"note.md": "Call Maya on Monday."}))
    assert texts(palace.search("Maya")) == ["Call Maya on Monday."]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8-sig", "Zażółć gęślą jaźń"),
        ("utf-16", "Zażółć gęślą jaźń"),
        ("cp1250", "Wdrożenie się opóźniło, bo zabrakło pamięci na serwerze głównym."),
        ("cp1252", "Le déploiement a échoué à cause d’une clé périmée, déjà signalée."),
    ],
)
def test_a_file_gives_its_text_in_any_encoding_and_with_crlf(palace, tmp_path, encoding, text):
    report = palace.mine(write(tmp_path, {"note.txt": f"{text}\r\nEnd\r\n".encode(encoding)}))
    assert report.encodings == ({} if encoding.startswith("utf") else {"note.txt": encoding})
    assert texts(palace.drawers()) == [f"{text}\nEnd"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs named pipes")
def test_a_loop_a_pipe_and_an_unreadable_file_do_not_stop_the_others(palace, tmp_path, monkeypatch):
    write(tmp_path, {"good.md": "Still here.", "locked.md": "Never read."})
    (tmp_path / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    opened = type(tmp_path).open

    def refusing(path, *arguments, **options):  # File modes do not stop root.
        if path.name == "locked.md":
            raise PermissionError(13, "Permission denied")
        return opened(path, *arguments, **options)

    monkeypatch.setattr(type(tmp_path), "open", refusing)
    report = palace.mine(tmp_path)

    assert texts(palace.drawers()) == ["Still here."]
    failures = {skip.path: skip.failed for skip in report.skipped}
    assert failures == {"locked.md": True, "loop": False, "pipe": False}


def test_an_unchanged_file_costs_no_events_even_when_touched(palace, tmp_path):
    palace.mine(write(tmp_path, {"long.md": LONG}))
    events = palace.status().events
    os.utime(tmp_path / "long.md", (1e9, 1e9))

    report = palace.mine(tmp_path)

    assert (report.filed, report.unchanged, report.operation) == (0, 1, None)
    assert palace.status().events == events


def test_drawers_are_verbatim_and_know_their_lines(palace, tmp_path):
    palace.mine(write(tmp_path, {"long.md": LONG}))
    found = palace.drawers()
    assert len(found) > 5
    assert "\n\n".join(texts(found)) == LONG
    for drawer in found:
        assert "\n".join(LONG.split("\n")[drawer.line - 1 : drawer.end_line]) == drawer.text


def test_editing_one_paragraph_replaces_only_its_drawer_whose_id_still_resolves(palace, tmp_path):
    palace.mine(write(tmp_path, {"long.md": LONG}))
    before = {drawer.id for drawer in palace.drawers()}

    report = palace.mine(write(tmp_path, {"long.md": LONG.replace(prose(7)[-7:], "quince.")}))

    after = {drawer.id for drawer in palace.drawers()}
    (old,), (new,) = before - after, after - before
    assert report.chunks == 1
    assert "quince" in palace.drawer(new).text
    assert prose(7) in palace.drawer(old).text
    assert not palace.drawer(old).live


@pytest.mark.parametrize(("content", "left"), [("One line.", ["One line."]), ("", [])])
def test_a_file_that_shrinks_loses_its_other_drawers(palace, tmp_path, content, left):
    palace.mine(write(tmp_path, {"long.md": LONG}))
    palace.mine(write(tmp_path, {"long.md": content}))
    assert texts(palace.drawers()) == left
    assert prose(3) not in "".join(texts(palace.search(prose(3)[:20])))


def test_a_file_that_returns_to_an_earlier_version_is_filed_again(palace, tmp_path):
    for version in ("apples", "pears", "apples"):
        assert palace.mine(write(tmp_path, {"fruit.md": version})).filed == 1
    assert texts(palace.drawers()) == ["apples"]


@pytest.mark.parametrize("writes", [1, 5, 12])
@pytest.mark.slow
def test_a_mine_that_is_killed_leaves_the_old_version_whole(palace, tmp_path, writes):
    palace.mine(write(tmp_path, {"long.md": LONG}))
    write(tmp_path, {"long.md": LONG.upper()})
    script = (
        "import itertools, os, sys, palacelog, palacelog.ledger.store as append\n"
        "write, calls = append._write, itertools.count()\n"
        f"is_last = lambda: next(calls) == {writes}\n"
        "append._write = lambda *a, **k: os._exit(9) if is_last() else write(*a, **k)\n"
        "palacelog.Palace().mine(sys.argv[1])"
    )

    assert subprocess.run([sys.executable, "-c", script, tmp_path], check=False).returncode == 9

    assert "\n\n".join(texts(palace.drawers())) == LONG
    assert palace.verify().ok


@pytest.mark.parametrize("make", [write, repository])
def test_a_moved_project_is_not_mined_twice(palace, tmp_path, make):
    files = {"a.md": prose(1), "docs/b.md": prose(2), "docs/c.md": prose(3)}
    palace.mine(make(tmp_path / "orchard", files))
    moved = shutil.move(tmp_path / "orchard", tmp_path / "renamed")

    report = palace.mine(write(moved, {"a.md": "Rewritten."}))

    assert (report.filed, report.unchanged) == (1, 2)
    assert palace.wings() == {"orchard": 3}


def test_a_new_folder_in_a_moved_ones_place_is_another_project(palace, tmp_path):
    palace.mine(write(tmp_path / "app", {"README.md": prose(1)}))
    palace.mine(shutil.move(tmp_path / "app", tmp_path / "old-app"))
    palace.mine(write(tmp_path / "app", {"README.md": prose(2)}))
    assert sorted(texts(palace.drawers())) == sorted([prose(1), prose(2)])


def test_a_project_that_shares_only_a_licence_with_a_deleted_one_is_another(palace, tmp_path):
    palace.mine(write(tmp_path / "one", {"LICENSE": prose(0), "README.md": prose(1)}))
    shutil.rmtree(tmp_path / "one")
    palace.mine(write(tmp_path / "two", {"LICENSE": prose(0), "README.md": prose(2)}))
    assert palace.wings() == {"one": 2, "two": 2}


@pytest.mark.parametrize("make", [write, repository])
@pytest.mark.parametrize("order", [("src", "."), (".", "src"), ("src/main.py", ".")])
def test_a_subfolder_and_its_project_give_one_set_of_drawers(palace, tmp_path, make, order):
    project = make(tmp_path / "orchard", {"README.md": "Read me.", "src/main.py": "run()"})
    for part in order:
        palace.mine(project / part)
    assert palace.wings() == {"orchard": 2}
    assert sources(palace) == ["README.md", "src/main.py"]


def test_two_repositories_of_one_name_get_two_wings(palace, tmp_path):
    for owner in ("ada", "bob"):
        remote = f"git@example.com:{owner}/app.git"
        palace.mine(repository(tmp_path / owner / "app", {"README.md": owner}, remote))
    assert palace.wings() == {"app": 1, "bob-app": 1}


@pytest.mark.parametrize("remote", [None, "https://example.com/ada/app.git"])
def test_a_worktree_belongs_to_its_repository(palace, tmp_path, remote):
    main = repository(tmp_path / "app", {"README.md": "Read me."}, remote)
    git(main, "worktree", "add", tmp_path / "feature")
    palace.mine(tmp_path / "feature")
    assert palace.mine(main).unchanged == 1
    assert palace.wings() == {"app": 1}


def test_a_folder_of_projects_gives_each_its_wing(palace, tmp_path):
    repository(tmp_path / "code/one", {"a.md": "One."})
    write(tmp_path / "code", {"two/go.mod": "module two", "todo.md": "Mine."})
    palace.mine(tmp_path / "code")
    assert palace.wings() == {"code": 1, "one": 1, "two": 1}
    assert palace.mine(tmp_path / "code/two").events == 0


@pytest.mark.parametrize("name", ["palacelog.yaml", "mempalace.yaml"])
def test_the_wing_is_the_flag_or_else_the_project_file(palace, tmp_path, name):
    write(tmp_path, {name: "wing: stated", "src/a.py": "run()"})
    palace.mine(tmp_path / "src")
    assert palace.wings() == {"stated": 1}
    palace.mine(tmp_path, wing="flagged", room="code")
    assert (palace.wings(), palace.rooms()) == ({"flagged": 1}, {"code": 1})


def test_a_project_stays_in_the_wing_that_it_was_given(palace, tmp_path):
    palace.mine(write(tmp_path, {"a.md": "One."}), wing="given")
    palace.mine(write(tmp_path, {"b.md": "Two."}))
    assert palace.wings() == {"given": 2}


def test_ids_do_not_depend_on_the_wing(palace, tmp_path):
    palace.mine(write(tmp_path, {"a.md": "One."}), wing="first")
    (before,) = palace.drawers()
    palace.mine(tmp_path, wing="second")
    (after,) = palace.drawers()
    assert (after.id, after.wing) == (before.id, "second")


def test_a_dry_run_reports_what_a_mine_then_does_and_writes_nothing(palace, tmp_path):
    write(tmp_path, {"a.md": "One.", "b.md": "Two."})
    assert palace.mine(tmp_path, dry_run=True).filed == 2
    assert not palace.path.exists()
    palace.mine(tmp_path)
    events = palace.status().events
    write(tmp_path, {"b.md": "Changed."})

    preview = palace.mine(tmp_path, dry_run=True)

    assert palace.status().events == events
    done = palace.mine(tmp_path)
    assert (preview.filed, preview.unchanged, preview.events) == (1, 1, done.events)


def test_private_text_reaches_no_file_even_across_the_edge_of_a_chunk(palace, tmp_path):
    hidden = "\n\n".join(f"plum{n}secret {prose(100 + n)}" for n in range(4))
    text = f"{prose(1)}\n\n<PRIVATE>{hidden}</PRIVATE>\n\nDB_PASSWORD=s3cr3t-Quince-99\n"

    report = palace.mine(write(tmp_path, {"notes.md": text}), wait=True)

    stored = bytes_of(palace.path)
    assert prose(1).encode() in stored
    assert not any(word in stored for word in (b"plum0", b"plum3", b"s3cr3t"))
    assert sum(report.removed.values()) == 2


def test_nothing_is_written_into_the_project(palace, tmp_path):
    palace.mine(write(tmp_path, {"a.md": "One."}), wait=True)
    assert [path.name for path in tmp_path.rglob("*")] == ["a.md"]


def test_a_transcript_is_not_filed_as_raw_json(palace):
    report = palace.mine(EXAMPLES / "chats/conversations.json")
    assert "--mode convos" in report.skipped[0].reason
    assert palace.drawers() == []


def test_wrong_arguments_are_refused_before_a_palace_is_made(palace, tmp_path):
    with pytest.raises(SourceError, match="missing: No such file"):
        palace.mine(tmp_path / "missing")
    with pytest.raises(UsageError, match="Did you mean 'convos'"):
        palace.mine(tmp_path, mode="convo")
    with pytest.raises(UsageError, match="wing's name is empty"):
        palace.mine(tmp_path, wing=" ")
    assert not palace.path.exists()
