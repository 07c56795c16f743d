"""What holds for every kind of remote."""

import shutil
import time
from datetime import UTC, datetime

import pytest

from palacelog import PalaceError, RemoteError, UsageError
from palacelog.ledger.drafts.base import Statement
from palacelog.ledger.events import TYPES, NoteSaved, Payload
from palacelog.ledger.store import Operation
from tests.replication.support import agree, bytes_on, chat, held, meet
from tests.support import bytes_of, prose, write


def test_a_preview_changes_nothing_and_applying_keeps_to_its_plan(laptop, desktop, remote):
    laptop.save("Quinces ripen in October", wing="orchard")
    leaving = laptop.replicate(remote)
    assert (leaving.sent, leaving.wings_sent, leaving.applied) == (2, {"orchard": 1}, False)
    assert desktop.replicate(remote).received == 0
    laptop.replicate(remote, apply=True, plan=leaving.plan)

    arriving = desktop.replicate(remote)
    assert [one.text for one in arriving.changes.added] == ["Quinces ripen in October"]
    assert not desktop.path.exists()
    laptop.save("Medlars in November")
    laptop.replicate(remote, apply=True)
    with pytest.raises(PalaceError, match="preview it again"):
        desktop.replicate(remote, apply=True, plan=arriving.plan)
    assert desktop.replicate(remote, apply=True).received == 3
    assert desktop.search("medlars")[0].text == "Medlars in November"
    assert {(one.sent, one.received) for one in meet(remote, laptop, desktop)} == {(0, 0)}


def test_one_transcript_is_one_memory_and_both_edits_are_kept(
    laptop, desktop, remote, tmp_path, monkeypatch
):
    for side in (laptop, desktop):
        said = chat(tmp_path / f"{side.path.name}-chats", "s1", "Why GraphQL?", "It saves trips.")
        side.mine(said, mode="convos", wing="orchard")
    (drawer,) = laptop.drawers()
    laptop.edit(drawer.id, "Edited on the laptop")
    laptop.replicate(remote, apply=True)
    desktop.edit(drawer.id, "Edited on the desktop")
    meet(remote, desktop, laptop)

    assert held(laptop) == held(desktop) == ["Edited on the desktop"]
    for side in (laptop, desktop):
        versions = {one.drawer.text for one in side.history(drawer.id)}
        assert {"Edited on the laptop", "Edited on the desktop"} < versions
    monkeypatch.setattr(time, "time_ns", lambda: 10**15)  # In 1970.
    laptop.edit(drawer.id, "Edited last, by a wrong clock")
    meet(remote, laptop, desktop)
    assert held(desktop) == ["Edited last, by a wrong clock"]
    assert agree(laptop, desktop)


def test_forget_undo_and_purge_travel(laptop, desktop, machine, remote):
    secret = laptop.save("The xylophone code is kept here").id
    other = laptop.save("Quince").id
    meet(remote, laptop, desktop)
    desktop.forget(other)
    meet(remote, desktop, laptop)
    assert "Quince" not in held(laptop)
    laptop.undo(laptop.log(1, action="forget")[0].operation)
    assert b"xylophone" in bytes_on(remote)

    desktop.purge(secret)
    exchanges = meet(remote, desktop, laptop, late := machine("late"))

    assert exchanges[1].erased == 1
    assert held(laptop) == held(desktop) == held(late) == ["Quince"]
    for where in (bytes_on(remote), *(bytes_of(one.path) for one in (laptop, desktop, late))):
        assert b"xylophone" not in where
    assert agree(laptop, desktop, late)


def test_a_purge_reaches_a_copy_that_was_mined_before_it_was_heard_of(
    laptop, desktop, remote, tmp_path
):
    said = chat(tmp_path, "s1", "Hello there", "Hi", "The xylophone code?", "It is on the door.")
    for side in (laptop, desktop):
        side.mine(said, mode="convos", wing="orchard")
    laptop.purge(match="xylophone")
    meet(remote, desktop, laptop)

    assert all(b"xylophone" not in one for one in (bytes_on(remote), bytes_of(desktop.path)))
    assert "Hello there" in held(desktop)[0]
    assert agree(laptop, desktop)


def test_a_limited_remote_gets_nothing_of_other_wings_until_the_limit_is_lifted(
    laptop, desktop, machine, remote, tmp_path
):
    shared = laptop.save("Deploys are on Tuesdays", wing="Work").id
    laptop.mine(write(tmp_path / "app", {"a.md": "The retry policy"}), wing="work")
    laptop.mine(chat(tmp_path, "s1", "Why GraphQL?", "Fewer trips."), mode="convos", wing="work")
    laptop.edit(shared, "Deploys are on Thursdays")
    laptop.mine(write(tmp_path / "zzdiary", {"zzfile.md": "zzchunk"}), wing="zzhome")
    laptop.mine(chat(tmp_path, "zzs", "zzquestion", "zzanswer"), mode="convos", wing="zzhome")
    laptop.edit(laptop.save("zznote", wing="zzhome").id, "zzedit")
    laptop.move(laptop.save("zzmoved", wing="work").id, "zzhome")
    laptop.graph.add_triple("zzsubject", "is", "zzobject")
    laptop.set_identity("zzidentity")

    done = laptop.replicate(remote, "work", apply=True)
    laptop.save("zzlater", wing="zzhome")
    meet(remote, laptop, desktop)

    assert 0 < done.withheld < done.sent
    words = "diary file chunk home question answer note edit moved subject identity later".split()
    there = bytes_on(remote)
    assert [word for word in words if f"zz{word}".encode() in there] == []
    assert held(desktop) == sorted(one.text for one in laptop.drawers("work"))
    assert len(held(desktop)) == 3
    assert desktop.verify().ok
    laptop.backup(tmp_path / "laptop.zip")
    (restored := machine("restored")).restore(tmp_path / "laptop.zip")
    with pytest.raises(UsageError, match="only some wings"):
        restored.replicate(remote, apply=True)

    assert laptop.replicate(remote, all_wings=True, apply=True).payloads_sent > 0
    assert desktop.replicate(remote, apply=True).payloads_received > 0
    assert desktop.search("zzchunk")[0].text == "zzchunk"
    meet(remote, desktop, laptop)
    assert agree(laptop, desktop)


def test_a_copy_of_the_palace_or_of_its_ledger_forks_nothing(laptop, machine, remote, tmp_path):
    laptop.save("Before the copy")
    laptop.close()
    shutil.copytree(laptop.path, tmp_path / "copy")
    (copy := machine("copy")).save("In the copy")
    older = (laptop.path / "ledger.db").read_bytes()
    laptop.save("Sent, and then lost here")
    laptop.replicate(remote, apply=True)
    laptop.close()
    (laptop.path / "ledger.db").write_bytes(older)
    laptop.save("After the old ledger was put back")

    meet(remote, laptop, copy)

    assert len(held(copy)) == 4
    assert agree(laptop, copy)


def test_a_forked_chain_is_refused(laptop, machine, remote, tmp_path, monkeypatch):
    for module in ("store", "origin"):  # As in two clones of one virtual machine.
        monkeypatch.setattr(f"palacelog.ledger.{module}.instance_id", lambda layout: "one instance")
    laptop.save("Before the copy")
    laptop.close()
    shutil.copytree(laptop.path, tmp_path / "clone")
    (clone := machine("clone")).save("One way")
    laptop.save("Another way")
    laptop.replicate(remote, apply=True)
    with pytest.raises(RemoteError, match="altered or rolled back"):
        clone.replicate(remote, apply=True)
    assert held(clone) == ["Before the copy", "One way"]


def test_an_event_of_a_newer_version_is_kept_and_passed_on(
    laptop, desktop, machine, remote, tmp_path
):
    class Dreamt(Payload, frozen=True, kw_only=True):
        TYPE = "dream.dreamt"

    try:
        statement = Statement(payload=Dreamt(id="1"))
        laptop._notes.ledger.append(Operation.begin("dream"), [statement])
    finally:
        del TYPES[Dreamt.TYPE]
    laptop.replicate(remote, apply=True)

    assert "dream.dreamt" in desktop.replicate(remote, apply=True).notices[0]
    _, passed_on, _ = meet(tmp_path / "stick", desktop, machine("third"))
    assert passed_on.received == 1
    assert desktop.verify().ok


def test_known_at_and_undo_go_by_what_happened_here(laptop, desktop, remote):
    laptop.save("Said early, and told late")
    laptop.replicate(remote, apply=True)
    desktop.save("Said here")
    before = datetime.now(UTC)
    desktop.replicate(remote, apply=True)

    assert [one.text for one in desktop.drawers(known_at=before)] == ["Said here"]
    assert len(desktop.drawers(known_at=datetime.now(UTC))) == 2
    desktop.undo()
    assert held(desktop) == ["Said early, and told late"]


def test_many_events_travel_in_several_batches(laptop, desktop, remote):
    notes = (NoteSaved(id=f"{n:020x}", text=prose(n, 2), wing="w") for n in range(2100))
    laptop._notes.ledger.append(Operation.begin("save"), [Statement(payload=n) for n in notes])
    meet(remote, laptop, desktop)
    assert desktop.status().drawers == 2100
