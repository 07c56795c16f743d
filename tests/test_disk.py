"""A palace on a full or read-only disk can be read and copied, and writes say why they fail."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from palacelog import Palace
from palacelog.errors import LedgerError
from tests.support import texts

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX mounts or modes")

# Root ignores permissions, so the script drops the capabilities that let it.
_WITHOUT_PRIVILEGE = ("setpriv", "--bounding-set", "-dac_override,-dac_read_search")

_READ_AND_COPY = """
import json, sys
from palacelog import Palace, PalaceError
folder, out = sys.argv[1:]
with Palace(folder) as palace:
    drawers = palace.drawers()
    seen = {
        "drawers": sorted(drawer.text for drawer in drawers),
        "search": palace.search("quince")[0].text,
        "show": palace.drawer(drawers[0].id).id == drawers[0].id,
        "status": palace.status().drawers,
        "told": bool(palace.wake_up("orchard").text and palace.start_up("orchard").text),
        "kg": [fact.object for fact in palace.graph.query_entity("Maya")],
        "log": len(palace.log()) > 2,
    }
    palace.export(out + "/events.jsonl")
    palace.export(out + "/markdown", format="markdown")
    palace.backup(out + "/backup.zip", vectors=True)
    try:
        palace.save("One more")
    except PalaceError as error:
        seen["error"] = str(error)
print(json.dumps(seen))
"""
_LEAVE_IN_THE_LOG = """
import os, sys
from palacelog import Palace
Palace(sys.argv[1]).save("Prune the quince in March", wing="orchard")
os._exit(0)
"""


@contextmanager
def tmpfs(folder):
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a tmpfs is not allowed")
    try:
        yield
    finally:
        subprocess.run(["umount", "-l", folder], check=True)


def fill(folder):
    with suppress(OSError), (folder / "filler").open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


@pytest.fixture(params=["full", "mount", "permissions"])
def disk(request, tmp_path):
    """A folder, and a function that stops writes to it and returns the cause and a launcher."""
    (folder := tmp_path / "disk").mkdir()

    def close():
        if request.param == "full":
            fill(folder)
            return "the disk is full", ()
        if request.param == "mount":
            subprocess.run(["mount", "-o", "remount,ro", folder], check=True)
            return "read-only", ()
        subprocess.run(["chmod", "-R", "a-w", folder], check=True)
        if os.geteuid() == 0 and not shutil.which("setpriv"):
            pytest.skip("root ignores permissions, and setpriv is missing")
        return "read-only", _WITHOUT_PRIVILEGE if os.geteuid() == 0 else ()

    if request.param == "permissions":
        yield folder, close
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)
    else:
        with tmpfs(folder):
            yield folder, close


@pytest.mark.parametrize("state", ["current", "no derived", "in the log", "log without index"])
def test_an_unwritable_palace_is_read_exported_and_backed_up(configure, disk, state, tmp_path):
    folder, close = disk
    path, notes = folder / "palace", ["Prune the quince in March", "The pond is deep"]
    with Palace(path) as palace:
        for note in notes if state in ("current", "no derived") else notes[1:]:
            palace.save(note, wing="orchard")
        palace.graph.add_triple("Maya", "owns", "orchard")
        palace.wait()
    if state == "no derived":
        shutil.rmtree(path / "derived")
    elif state != "current":
        subprocess.run([sys.executable, "-c", _LEAVE_IN_THE_LOG, path], check=True)
        assert (path / "ledger.db-wal").stat().st_size
    if state == "log without index":
        (path / "ledger.db-shm").unlink()
    cause, launcher = close()

    command = [*launcher, sys.executable, "-c", _READ_AND_COPY, path, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert cause in seen.pop("error")
    assert seen == {
        "drawers": notes,
        "search": notes[0],
        "show": True,
        "status": 2,
        "told": True,
        "kg": ["orchard"],
        "log": True,
    }
    assert notes[0] in (tmp_path / "events.jsonl").read_text()
    with Palace(tmp_path / "restored") as restored:
        restored.restore(tmp_path / "backup.zip")
        assert sorted(texts(restored.drawers())) == notes


def test_an_open_palace_writes_again_when_the_disk_has_room(configure, tmp_path):
    (folder := tmp_path / "disk").mkdir()
    with tmpfs(folder):
        with Palace(folder / "palace") as palace:
            palace.save("The pond is deep")
        fill(folder)
        with Palace(folder / "palace") as palace:
            assert texts(palace.drawers()) == ["The pond is deep"]
            with pytest.raises(LedgerError, match="the disk is full"):
                palace.save("Prune the quince")
            (folder / "filler").unlink()
            palace.save("Prune the quince")
            palace.wait()
            assert len(palace.drawers()) == 2
            assert palace.verify().ok
