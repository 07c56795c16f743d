import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from palacelog import LedgerError, Palace
from palacelog.backup import create as backups
from palacelog.backup.create import renew_after_purge
from tests.backup.support import alter, digest, members, names, repack, restored_texts
from tests.ledger.samples import sql
from tests.support import eventually, many_messages, write


def renew(palace):
    return renew_after_purge(palace._config, palace._notes.ledger)


def age(backup, created="2020-01-01T00:00:00Z"):
    repack(backup, created=created)
    return backup


def test_a_backup_is_due_when_the_newest_is_old_and_the_ledger_has_changed(palace, tmp_path):
    assert palace.backup_if_due() is None
    assert not palace.path.exists()
    palace.save("apple")
    first = palace.backup_if_due()
    palace.save("pear")
    assert palace.backup_if_due() is None
    age(first)
    second = age(palace.backup_if_due())
    assert palace.backup_if_due() is None
    assert restored_texts(second, tmp_path / "restored") == ["apple", "pear"]


@pytest.mark.parametrize(
    "harm", [lambda path: age(path, "2999-01-01T00:00:00Z"), lambda path: path.write_bytes(b"")]
)
def test_a_backup_from_the_future_or_a_broken_one_holds_up_no_other(palace, harm):
    palace.save("apple")
    harm(palace.backup_if_due())
    palace.save("pear")
    assert palace.backup_if_due()


def test_they_can_be_turned_off(configure):
    configure(backup_hours=0)
    with Palace() as palace:
        palace.save("apple")
        assert palace.backup_if_due() is None


def test_the_newest_are_kept_and_so_are_the_users_own(configure):
    configure(backups_kept=2)
    with Palace() as palace:
        palace.save("apple")
        palace.backup(palace.path / "backups" / "mine.zip")
        taken = []
        for number in range(4):
            palace.save(f"note {number}")
            taken.append(age(palace.backup_if_due()).name)
        assert names(palace.path / "backups") == [*taken[-2:], "mine.zip"]


def test_a_damaged_ledger_never_pushes_out_a_good_backup(configure):
    configure(backups_kept=1)
    with Palace() as palace:
        palace.save("apple")
        good = age(palace.backup_if_due())
        palace.save("pear")
        alter(palace.path / "ledger.db", "UPDATE events SET action = 'other' WHERE number = 1")
        for attempt in (palace.backup_if_due, lambda: renew(palace)):
            with pytest.raises(LedgerError, match="recover"):
                attempt()
        assert list(good.parent.iterdir()) == [good]


def test_renewing_deletes_what_palacelog_made_and_names_the_rest(palace):
    palace.save("apple")
    assert renew(palace) == ([], [])
    old = palace.backup_if_due()
    ours = ["backups/ledger-format-0001-20260302-090000.db", "backups/.palacelog-00.partial"]
    write(palace.path, dict.fromkeys([*ours, ".scratch-00/ledger.db", "backups/mine.zip"], ""))
    deleted, left = renew(palace)
    assert set(deleted) == {old, *(palace.path / name for name in [*ours, ".scratch-00"])}
    assert not any(path.exists() for path in deleted)
    assert [path.name for path in left] == ["mine.zip"]
    assert len(list(old.parent.glob("auto-*"))) == 1


def test_a_backup_that_runs_during_a_purge_does_not_keep_the_text(palace, monkeypatch):
    palace.save("The vault code is xylophone.")
    has_copied, read_back = threading.Event(), backups.read_back
    erased = "SELECT 1 FROM payloads WHERE state = 'purged'"

    def read_back_after_the_erasure(*arguments):
        has_copied.set()
        eventually(lambda: sql(palace.path / "ledger.db", erased))
        return read_back(*arguments)

    monkeypatch.setattr(backups, "read_back", read_back_after_the_erasure)
    with Palace() as worker, ThreadPoolExecutor(1) as pool:
        running = pool.submit(worker.backup_if_due)
        assert has_copied.wait(60)
        palace.purge(match="xylophone")
        assert not running.result().exists()
    (fresh,) = (palace.path / "backups").iterdir()
    assert b"xylophone" not in members(fresh)["ledger.db"]


def test_maintaining_compacts_and_changes_no_memory(palace, tmp_path):
    palace.mine(many_messages(tmp_path / "chats", 100), mode="convos")
    before = digest(palace)
    done = palace.maintain(vacuum=True)
    assert (done.problems, done.checkpointed, done.vacuumed) == ([], True, True)
    assert done.bytes_after < done.bytes_before
    assert (palace.path / "ledger.db-wal").stat().st_size == 0
    assert digest(palace) == before


def test_maintaining_replays_damaged_views(filled):
    before = digest(filled)
    (views,) = filled.path.glob("derived/views-*.db")
    ((page,),) = sql(views, "SELECT rootpage FROM sqlite_master WHERE name = 'keywords_data'")
    with views.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    assert filled.maintain().problems == []
    assert not views.exists()
    assert digest(filled) == before


def test_upkeep_is_due_daily_and_reports_a_damaged_ledger(palace):
    assert palace.maintain_if_due() is None
    palace.save("apple")
    assert palace.maintain_if_due().problems == []
    assert palace.maintain_if_due() is None
    os.utime(palace.path / "state" / "maintained", (0, 0))
    alter(palace.path / "ledger.db", "UPDATE events SET action = 'other' WHERE number = 2")
    with pytest.raises(LedgerError, match=r"event 2.*recover"):
        palace.maintain_if_due()
    assert not palace.maintain(vacuum=True).vacuumed
