import errno
import json
import stat
import subprocess
import sys
import threading

import pytest

from palacelog import LedgerError, NotFoundError, Palace, PalaceError, SourceError, UsageError
from palacelog.backup import archive as backup_archive
from palacelog.backup.archive import settings_files
from tests.backup.support import alter, members, names, restored_texts
from tests.hook_support import Session
from tests.support import eventually, write

KILLED = """
import os, sys
from palacelog import Palace
from palacelog.backup import create as backups
setattr(backups, sys.argv[2], lambda *_: os._exit(9))
Palace().backup(sys.argv[1])
"""


def test_a_backup_is_one_private_file_and_leaves_nothing_else(palace, file):
    palace.save("apple")
    done = palace.backup(file)
    assert (done.path, done.events, done.size) == (str(file), 2, file.stat().st_size)
    assert sorted(members(file)) == ["ledger.db", "manifest.json", "settings/config.json"]
    assert names(file.parent) == [file.name]
    assert not list(palace.path.glob(".*"))
    assert sys.platform == "win32" or stat.S_IMODE(file.stat().st_mode) == 0o600


def test_a_file_is_replaced_only_with_force(palace, file):
    palace.save("apple")
    file.write_text("precious")
    with pytest.raises(PalaceError, match="--force"):
        palace.backup(file)
    assert file.read_text() == "precious"
    palace.backup(file, force=True)
    assert "ledger.db" in members(file)


def test_neither_the_ledger_nor_a_folder_is_replaced_even_with_force(palace, file):
    palace.save("apple")
    for target in (palace.path / "ledger.db", file.parent):
        with pytest.raises(UsageError):
            palace.backup(target, force=True)
    assert palace.verify().ok


def test_there_is_no_backup_of_no_palace(palace, file):
    with pytest.raises(NotFoundError):
        palace.backup(file)
    assert not palace.path.exists()


def test_a_backup_during_writes_holds_all_that_was_acknowledged(palace, file, tmp_path):
    saved, done = [], threading.Event()

    def keep_saving():
        with Palace() as writer:
            while not done.wait(0.002):
                writer.save(f"note {len(saved):05}")
                saved.append(f"note {len(saved):05}")

    thread = threading.Thread(target=keep_saving)
    thread.start()
    try:
        eventually(lambda: len(saved) > 5)
        before = len(saved)
        palace.backup(file)
    finally:
        done.set()
        thread.join()
    held = restored_texts(file, tmp_path / "restored")
    assert len(held) >= before
    assert held == saved[: len(held)]


def test_what_is_still_spooled_is_in_it(palace, file, tmp_path):
    Session(tmp_path).turn("Why are the quinces late?", "The spring was cold.")
    assert list(palace.path.glob("spool/*.json"))
    palace.backup(file)
    assert "quinces" in "".join(restored_texts(file, tmp_path / "restored"))


def test_it_holds_the_settings_without_secrets(configure, home, file):
    configure(privacy_allowlist=["hunter2-hunter2"], context_tokens=500)
    agent = '{"name": "reviewer"}'
    write(home, {"wing_config.json": "{}", "agents/reviewer.json": agent, "agents/notes.txt": ""})
    with Palace() as palace:
        palace.save("apple")
        done = palace.backup(file)
    assert done.settings == ["config.json", "wing_config.json", "agents/reviewer.json"]
    held = members(file)
    assert held["settings/agents/reviewer.json"] == agent.encode()
    assert list(json.loads(held["settings/config.json"])) == ["embedding_model", "context_tokens"]


def test_secrets_of_later_settings_are_left_out_too(home):
    secrets = dict.fromkeys(["llm_api_key", "hub_token", "Password", "alert_webhook"], "secret")
    remotes = [{"name": "hub", "url": "postgresql://kai:secret@hub/db", "apiKey": "secret"}]
    write(home, {"config.json": json.dumps({**secrets, "remotes": remotes, "language": "pl"})})
    ((_, data),) = settings_files(pytest.fail)
    assert json.loads(data) == {"remotes": [{"name": "hub"}], "language": "pl"}


def test_a_damaged_ledger_gives_no_backup(palace, file):
    palace.save("apple")
    alter(palace.path / "ledger.db", "UPDATE payloads SET body = body || ' ' WHERE number = 2")
    with pytest.raises(LedgerError, match=r"event 2.*palacelog recover"):
        palace.backup(file)
    assert names(file.parent) == []


@pytest.mark.parametrize("is_full", [False, True], ids=["written wrongly", "disk full"])
def test_a_failed_backup_leaves_the_earlier_one(palace, file, monkeypatch, is_full):
    palace.save("apple")
    palace.backup(file)
    earlier, pack = file.read_bytes(), backup_archive.pack

    def pack_badly(path, *arguments):
        pack(path, *arguments)
        if is_full:
            raise OSError(errno.ENOSPC, "No space left on device")
        data = path.read_bytes()
        path.write_bytes(data[:900] + bytes(50) + data[950:])

    monkeypatch.setattr(backup_archive, "pack", pack_badly)
    with pytest.raises(PalaceError if is_full else SourceError):
        palace.backup(file, force=True)
    assert (names(file.parent), file.read_bytes()) == ([file.name], earlier)


@pytest.mark.parametrize("step", ["settings_files", "read_back"])
def test_a_killed_backup_leaves_no_file_of_its_name_and_the_next_tidies(palace, file, step):
    palace.save("apple")
    assert subprocess.run([sys.executable, "-c", KILLED, file, step], check=False).returncode == 9
    (left,) = file.parent.iterdir()
    assert left.name.startswith(".") and left.suffix == ".partial"
    palace.backup(file)
    assert names(file.parent) == [file.name]
    assert not list(palace.path.glob(".*"))
