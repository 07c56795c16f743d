import os
import shutil
import sys

import pytest

from palacelog import Palace
from palacelog.layout import Layout
from palacelog.ledger import machine
from palacelog.text.names import make_id

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it renames a POSIX host")


@pytest.fixture
def rename(monkeypatch):
    def to(name):
        monkeypatch.setattr(os, "uname", lambda: os.uname_result(["Linux", name, "", "", ""]))

    to("first")
    return to


@pytest.fixture(params=["by its host name", "by its own id"])
def known(request, palace, home, rename, tmp_path, monkeypatch):
    """A closed palace with a mined folder, a watch and a remote."""
    project = tmp_path / "orchard"
    project.mkdir()
    (project / "a.md").write_text("The press is oiled on Mondays.")
    with monkeypatch.context() as patch:
        if request.param == "by its host name":
            patch.setattr(machine, "_own_ids", lambda: [make_id(sys.platform, "first")] * 2)
        palace.mine(project, wait=False)
        palace.watch(project)
        palace.add_remote("stick", tmp_path / "stick")
        palace.close()
    if request.param == "by its host name":
        for record in (palace.path / "state").glob("machine-*"):
            record.unlink()
    (project / "a.md").write_text("The press is oiled on Fridays.")
    return palace.path


def has_its_folders(path):
    with Palace(path) as palace:
        found = [palace.watches(), palace.remotes(), palace.sync().changes.retired]
    assert all(found) or not any(found)
    return all(found)


@pytest.mark.parametrize("is_opened_first", [True, False])
def test_a_new_host_name_changes_nothing(known, rename, is_opened_first):
    if is_opened_first:
        assert has_its_folders(known)
    rename("second")
    assert has_its_folders(known)
    with Palace(known) as palace:
        palace.save("After")
        assert len({entry.origin for entry in palace.log()}) == 1


def test_a_copy_on_the_same_machine_is_still_its_own(known, rename, tmp_path):
    assert has_its_folders(known)
    rename("second")
    assert has_its_folders(shutil.copytree(known, tmp_path / "moved"))


def test_a_lost_settings_folder_changes_nothing(known, home):
    assert has_its_folders(known)
    machine._own_file().unlink()
    assert has_its_folders(known)


@pytest.mark.parametrize("differs", ["system", "home"])
def test_a_copy_on_another_machine_of_the_same_name_takes_over_nothing(
    known, tmp_path, monkeypatch, differs
):
    assert has_its_folders(known)
    copy = shutil.copytree(known, tmp_path / "copy")
    if differs == "system":
        monkeypatch.setattr(machine, "system_id", lambda: "other")
    else:
        machine._own_file().unlink()
    assert not has_its_folders(copy)
    with Palace(copy) as palace:
        palace.save("Elsewhere")
        assert len({entry.origin for entry in palace.log()}) == 2


def test_a_copy_that_was_never_opened_takes_over_nothing(known, rename, tmp_path, monkeypatch):
    copy = shutil.copytree(known, tmp_path / "copy")
    rename("second")
    monkeypatch.setattr(machine, "system_id", lambda: "other")
    assert not has_its_folders(copy)


def test_asking_creates_no_palace(tmp_path):
    layout = Layout(tmp_path / "absent")
    assert machine.machine_id(layout) == machine.machine_id(None)
    assert not layout.root.exists()
