import hashlib
import shutil

import pytest

from palacelog import RemoteError, UsageError
from palacelog.ledger import machine
from tests.backup.support import alter
from tests.replication.support import agree, bytes_on, held, meet
from tests.support import eventually, write


@pytest.fixture
def filled(laptop, folder):
    for text in ("Quince", "Medlar"):
        laptop.save(text)
        laptop.replicate(folder, apply=True)
    return folder


def newest(folder, suffix):
    return max(folder.rglob(f"*.{suffix}"))


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.mark.parametrize("suffix", ["headers", "payloads"])
def test_a_half_copied_file_is_waited_for(filled, desktop, suffix):
    path = newest(filled, suffix)
    whole = path.read_bytes()
    for part in (None, b"", whole[:-9], whole[:-20] + bytes(20)):
        path.unlink() if part is None else path.write_bytes(part)
        (notice,) = desktop.replicate(filled, apply=True).notices
        assert notice.startswith("Waiting")
        assert part is None or path.name in notice
        assert held(desktop) == ["Quince"]
    path.write_bytes(whole)
    assert desktop.replicate(filled, apply=True).notices == []
    assert held(desktop) == ["Medlar", "Quince"]


@pytest.mark.parametrize("suffix", ["headers", "payloads"])
def test_a_damaged_file_is_refused_by_name_and_written_again_once_deleted(
    filled, laptop, desktop, suffix
):
    path = newest(filled, suffix)
    path.write_bytes(path.read_bytes().replace(b"e", b"f", 1))
    desktop.save("Sloe")
    with pytest.raises(RemoteError, match=path.name):
        desktop.replicate(filled, apply=True)
    assert "Medlar" not in held(desktop)
    assert b"Sloe" in bytes_on(filled)

    path.unlink()
    meet(filled, laptop, desktop)
    assert held(desktop) == ["Medlar", "Quince", "Sloe"]


def test_altered_text_under_a_new_checksum_is_refused(filled, desktop):
    path = newest(filled, "payloads")
    data = path.read_bytes().replace(b"Medlar", b"Poison")
    path.unlink()
    name = f"{path.name.rpartition('-')[0]}-{hashlib.sha256(data).hexdigest()[:16]}.payloads"
    path.with_name(name).write_bytes(data)
    with pytest.raises(RemoteError, match=f"{name}.*does not match its hash"):
        desktop.replicate(filled, apply=True)
    assert "Poison" not in held(desktop)


def test_two_sides_of_a_synchroniser_never_conflict_and_a_purge_holds(
    filled, laptop, desktop, tmp_path
):
    other = shutil.copytree(filled, tmp_path / "other side")
    desktop.replicate(other, apply=True)
    laptop.purge(match="Quince")
    desktop.purge(match="Medlar")
    before = files_in(filled)
    laptop.replicate(filled, apply=True)
    desktop.replicate(other, apply=True)

    ours, theirs = files_in(filled), files_in(other)
    assert all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())
    assert {name for name in before if name.suffix == ".headers"} <= ours.keys()
    # The worst of synchronisers copies everything, and passes no deletion on.
    shutil.copytree(other, filled, dirs_exist_ok=True)
    write(filled, {"palacelog-1/.DS_Store": "", "notes.txt": "Somebody's own file"})
    meet(filled, laptop, desktop)

    assert held(laptop) == held(desktop) == []
    assert all(word not in bytes_on(filled) for word in (b"Quince", b"Medlar"))


def test_a_teammate_cannot_rename_a_personal_wing_into_the_remote(laptop, desktop, folder):
    laptop.save("Deploys", wing="work")
    laptop.replicate(folder, "work", apply=True)
    desktop.replicate(folder, apply=True)
    desktop.save("Theirs", wing="notes")
    desktop.merge_wings("notes", "work")
    desktop.replicate(folder, apply=True)
    laptop.save("The xylophone is mine", wing="notes")
    meet(folder, laptop, desktop)
    assert b"xylophone" not in bytes_on(folder)


def test_a_shared_wing_is_followed_when_renamed_and_gains_what_is_filed_in_it(
    laptop, desktop, folder, tmp_path
):
    project = write(tmp_path / "app", {"a.md": "The retry policy"})
    laptop.mine(project, wing="home")
    laptop.save("Deploys", wing="work")
    laptop.replicate(folder, "work", apply=True)
    laptop.rename_wing("work", "job")
    laptop.save("Rollbacks", wing="job")
    meet(folder, laptop, desktop)
    assert held(desktop) == ["Deploys", "Rollbacks"]
    laptop.mine(project, wing="job")
    meet(folder, laptop, desktop)
    assert desktop.wings() == {"job": 3}


def test_withheld_payloads_last_through_export_backup_and_recovery(
    laptop, desktop, machine, folder, tmp_path
):
    laptop.save("Mine", wing="home")
    laptop.save("Ours", wing="work")
    laptop.replicate(folder, "work", apply=True)
    desktop.replicate(folder, apply=True)
    desktop.export(tmp_path / "events.jsonl")
    desktop.backup(tmp_path / "backup.zip")
    (imported := machine("imported")).import_events(tmp_path / "events.jsonl")
    (restored := machine("restored")).restore(tmp_path / "backup.zip")

    assert desktop.recover(tmp_path / "recovered").lost == []
    assert agree(desktop, imported, restored, machine("recovered"))
    laptop.export(tmp_path / "whole.jsonl")
    imported.import_events(tmp_path / "whole.jsonl")
    assert held(imported) == ["Mine", "Ours"]


def test_a_purge_cannot_pass_for_withheld(laptop):
    laptop.purge(laptop.save("Quince").id)
    laptop.close()
    of_purge = "WHERE number IN (SELECT number FROM events WHERE type = 'purge.done')"
    hidden = f"UPDATE payloads SET state = 'withheld', salt = NULL, body = NULL {of_purge}"
    alter(laptop.path / "ledger.db", f"{hidden}; DELETE FROM keys {of_purge}")
    assert not laptop.verify().ok


def test_both_systems_of_a_dual_boot_use_one_folder_in_turn(
    laptop, desktop, folder, tmp_path, monkeypatch
):
    def boot(system):
        laptop.close()
        monkeypatch.setattr(machine, "system_id", lambda: system)

    boot("windows")
    laptop.mine(write(tmp_path / "on windows", {"a.md": "Mined on Windows"}))
    laptop.add_remote("stick", folder)
    shutil.rmtree(tmp_path / "on windows")
    for turn, system in enumerate(["linux", "windows", "linux"]):
        boot(system)
        laptop.save(f"Turn {turn}")
        laptop.replicate(folder, apply=True)

    assert laptop.remotes() == []
    assert laptop.sync(apply=True, force=True).changes.retired == []
    desktop.replicate(folder, apply=True)
    assert desktop.sync(apply=True, force=True).changes.retired == []
    assert len(held(desktop)) == 4


def test_what_is_no_remote_is_refused(laptop, desktop, tmp_path):
    laptop.save("Quince")
    desktop.save("Medlar")
    write(tmp_path, {"file": "", "newer/palacelog-2/x": ""})
    for where, cause in {
        tmp_path / "file": "not a folder",
        tmp_path / "unmounted/memory": "mounted",
        tmp_path / "newer": "newer palacelog",
        desktop.path: "is a palace",
    }.items():
        with pytest.raises(RemoteError, match=cause):
            laptop.replicate(where, apply=True)
    for where in ("", "s3://bucket", laptop.path / "backups", "postgresql://a:b@c@host:port/db"):
        with pytest.raises(UsageError):
            laptop.replicate(where, apply=True)


def test_the_commands_preview_save_and_report(cli, desktop, folder):
    cli("save", "Quince", "--wing", "orchard")
    preview = cli("replicate", folder)
    assert "To send: 2 events" in preview.out
    assert "By wing: orchard 1" in preview.out
    assert not folder.exists()
    assert cli("replicate").code == 2

    assert cli("remote", "add", "stick", folder, "--wing", "orchard").code == 0
    assert cli("status", "--json").json["remotes"][0]["to_send"] == 2
    assert [one["sent"] for one in cli("replicate", "--apply", "--json").json] == [2]
    assert "up to date" in cli("status").out
    folder.rename(folder.with_name("away"))
    folder.write_text("")
    assert cli("replicate", "stick", "--apply").code == 1
    assert "not a folder" in cli("doctor").out
    assert "Did you mean 'stick'" in cli("remote", "remove", "stik").err
    cli("remote", "remove", "stick")
    assert cli("remote", "list", "--json").json == []


def test_the_worker_replicates_and_does_not_fill_an_empty_mount_point(filled, machine, monkeypatch):
    monkeypatch.delenv("PALACELOG_WORKER")
    served = machine("served")
    served.save("Sloe")
    served.add_remote("stick", filled, minutes=0.01)
    try:
        served.worker.start()
        eventually(lambda: len(held(served)) == 3 and served.remotes()[0].last_exchange)
        assert b"Sloe" in bytes_on(filled)
        filled.rename(filled.with_name("unmounted"))
        assert "is empty now" in eventually(lambda: served.remotes()[0].error)
        assert not filled.exists()
    finally:
        served.worker.stop()
