import os
import tempfile
from pathlib import Path

import pytest

from palacelog import PalaceError
from palacelog.sources import database as copying
from tests.sources.stores.store_samples import chroma, claude_mem, database, drawer, observation
from tests.support import write


@pytest.fixture
def store(tmp_path):
    rows = [observation(1, "Oak <private>elm-77</private>"), observation(2, "Ash")]
    return claude_mem(tmp_path / "store", rows)


@pytest.fixture
def copies(monkeypatch):
    """The path of each temporary copy, with its own mode and its folder's."""
    made, copy_at_rest = [], copying._copy_at_rest

    def watched(path, copy):
        copy_at_rest(path, copy)
        made.append((copy, copy.stat().st_mode & 0o777, copy.parent.stat().st_mode & 0o777))

    monkeypatch.setattr(copying, "_copy_at_rest", watched)
    return made


def test_the_command_says_what_it_did(cli, store):
    done = cli("import", "claude-mem", store)
    assert (done.code, done.out.splitlines()) == (
        0,
        [
            "Imported 2 observations; 0 unchanged, 0 skipped.",
            f"Read {store}",
            "Wing: mill",
            "Removed for privacy: private (2)",
        ],
    )
    assert cli("import", "claude-mem", store).out.startswith("Imported nothing new; 2 unchanged")


def test_a_dry_run_reports_the_same_and_makes_no_palace(cli, store, tmp_path):
    command = ("import", "claude-mem", store, "--json", "--no-wait", "--palace", tmp_path / "new")
    preview = cli(*command, "--dry-run").json
    assert not (tmp_path / "new").exists()
    assert preview == {**cli(*command).json, "dry_run": True, "operation": None}
    assert cli(*command, "--dry-run").json["unchanged"] == 2


@pytest.mark.parametrize("tool", ["mempalace", "claude-mem"])
@pytest.mark.parametrize("name", ["missing", "folder", "text", "empty", "other", "cut", "rival"])
def test_what_is_no_such_store_gets_one_line_and_makes_no_palace(cli, palace, tmp_path, tool, name):
    whole = database(tmp_path / "other", observations="id", collections="id").read_bytes()
    write(tmp_path, {"folder/a": "", "text": "Oak", "empty": "", "cut": whole[:200]})
    is_mempalace = tool == "mempalace"
    rival = claude_mem(tmp_path, [observation(1, "Oak")]) if is_mempalace else chroma(tmp_path)
    rival.rename(tmp_path / "rival")
    done = cli("import", tool, tmp_path / name)
    assert (done.code, done.out, done.err.count("\n")) == (1, "", 1)
    assert done.err.startswith(f"palacelog: {tmp_path / name}: ")
    assert not palace.path.exists()


def test_the_palaces_own_ledger_is_refused(palace):
    palace.save("Oak")
    with pytest.raises(PalaceError, match="a part of this palace"):
        palace.import_claude_mem(palace.path / "ledger.db")


def test_the_copy_is_private_outside_the_palace_and_deleted(palace, store, copies, monkeypatch):
    palace.save("Oak")
    monkeypatch.setattr(tempfile, "tempdir", str(palace.path))
    palace.import_claude_mem(store)
    ((copy, *modes),) = copies
    assert not copy.is_relative_to(palace.path) and not copy.parent.exists()
    assert modes == [0o600, 0o700] or os.name != "posix"


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot delete an open file")
def test_a_killed_import_would_leave_no_copy(palace, store, copies):
    left = []
    palace.import_claude_mem(store, progress=lambda *_: left.extend(copies[0][0].parent.glob("*")))
    assert copies and left == []


def test_a_store_that_never_holds_still_is_refused(palace, store, monkeypatch):
    copyfile, times = copying.shutil.copyfile, iter(range(100))

    def while_written(source, target):
        os.utime(store, (0, next(times)))
        copyfile(Path(source), target)

    monkeypatch.setattr(copying, "_ATTEMPTS", 2)
    monkeypatch.setattr(copying.shutil, "copyfile", while_written)
    with pytest.raises(PalaceError, match="keeps changing"):
        palace.import_claude_mem(store)


def test_an_interrupted_import_keeps_what_it_has_and_the_next_finishes(palace, tmp_path):
    file = chroma(tmp_path, [drawer(f"id-{n}", f"Oak {n}") for n in range(300)])

    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        palace.import_mempalace(file, progress=interrupt)
    report = palace.import_mempalace(file)
    assert 0 < report.unchanged < 300 == report.unchanged + report.imported["note"]
    (last,) = palace.log(1)
    assert (last.action, last.operation, last.events) == ("import", report.operation, report.events)
