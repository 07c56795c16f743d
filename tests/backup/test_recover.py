import random
import shutil
import subprocess
import sys

import pytest

from palacelog import LedgerError, Palace, PalaceError, UsageError
from tests.backup.support import alter, digest, repack, texts_in
from tests.hook_support import Session
from tests.ledger.samples import sql
from tests.support import prose, texts, write

PAGE = 4096
# Some are longer than a page.
NOTES = [prose(number, 1500 if number % 20 == 7 else 40) for number in range(60)]


def number_of(text):
    return NOTES.index(text) + 2


@pytest.fixture
def ledger(palace):
    """A closed ledger of NOTES, with an automatic backup of the first twenty."""
    for position, text in enumerate(NOTES):
        if position == 20:
            palace.backup_if_due()
        palace.save(text)
    palace.drawers()
    palace.close()
    return palace.path / "ledger.db"


@pytest.fixture
def into(tmp_path):
    return tmp_path / "recovered"


def lost_numbers(done):
    return [number for loss in done.lost for number in range(loss.first, loss.last + 1)]


def test_a_sound_ledger_is_recovered_whole(ledger, palace, into):
    done = palace.recover(into)
    assert (done.from_backup, done.from_ledger, done.reappended, done.lost) == (21, 40, 0, [])
    assert done.digest == digest(palace)


@pytest.mark.parametrize(
    "change",
    ["UPDATE payloads SET body = body || ' '", "UPDATE events SET clock = 1", "DELETE FROM events"],
)
def test_events_past_a_changed_one_are_appended_again(ledger, palace, into, change):
    alter(ledger, f"{change} WHERE number IN (5, 40)")
    before = ledger.read_bytes()
    done = palace.recover(into)
    assert (lost_numbers(done), done.reappended, done.end_is_known) == ([40], 21, True)
    assert done.lost[0].after < done.lost[0].before
    assert done.lost[0].types == ({"note.saved": 1} if "payloads" in change else {})
    assert texts_in(into) == sorted(text for text in NOTES if number_of(text) != 40)
    assert ledger.read_bytes() == before


def test_a_cut_tail_is_reported(ledger, palace, into):
    shutil.rmtree(palace.path / "derived")
    alter(ledger, "DELETE FROM events WHERE number > 58; DELETE FROM payloads WHERE number > 58")
    assert lost_numbers(palace.recover(into)) == [59, 60, 61]


def test_the_header_and_every_inner_page_can_go_without_a_loss(ledger, palace, into):
    data = ledger.read_bytes()
    pages = [data[start : start + PAGE] for start in range(PAGE, len(data), PAGE)]
    assert any(page[0] == 5 for page in pages)
    ledger.write_bytes(bytes(PAGE) + b"".join(bytes(PAGE) if p[0] == 5 else p for p in pages))
    shutil.rmtree(palace.path / "backups")
    done = palace.recover(into)
    assert (done.backup, done.lost, done.reappended) == (None, [], 0)
    assert texts_in(into) == sorted(NOTES)


@pytest.mark.parametrize("seed", range(5))
def test_after_any_damage_each_event_is_recovered_or_reported(ledger, palace, into, seed):
    chance, data = random.Random(seed), bytearray(ledger.read_bytes())
    for _ in range(6):
        start, size = chance.randrange(len(data) - PAGE), chance.choice([1, 200, PAGE])
        data[start : start + size] = chance.randbytes(size)
    ledger.write_bytes(data[: len(data) * 7 // 8] if seed % 2 else data)
    lost = lost_numbers(palace.recover(into))
    assert len(lost) < 40
    assert texts_in(into) == sorted(text for text in NOTES if number_of(text) not in lost)


def test_events_that_are_only_in_the_write_ahead_log_are_found(ledger, palace, into):
    script = "import os, palacelog; p = palacelog.Palace(); p.save('last words'); os._exit(0)"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert b"last words" not in ledger.read_bytes()
    assert palace.recover(into).lost == []
    assert "last words" in texts_in(into)


@pytest.mark.parametrize("sign", ["derived", "backups"])
def test_a_missing_ledger_is_not_replaced_by_an_empty_one(ledger, palace, file, sign):
    ledger.unlink()
    shutil.rmtree(palace.path / ({"derived", "backups"} - {sign}).pop())
    for attempt in (lambda: palace.save("apple"), lambda: palace.backup(file), palace.maintain):
        with pytest.raises(LedgerError, match=f"missing but {sign}/.*palacelog recover"):
            attempt()
    assert not ledger.exists()


def test_a_missing_ledger_comes_back_as_far_as_its_backup(ledger, palace, into):
    ledger.unlink()
    done = palace.recover(into)
    assert (lost_numbers(done), done.end_is_known) == (list(range(22, 62)), False)
    assert texts_in(into) == sorted(NOTES[:20])


def test_an_unreadable_ledger_is_never_written_to(ledger, palace):
    ledger.write_bytes(damaged := bytes(100) + ledger.read_bytes()[100:])
    with pytest.raises(LedgerError, match="palacelog recover"):
        palace.save("apple")
    assert ledger.read_bytes() == damaged


def test_what_hooks_hear_meanwhile_reaches_the_new_palace(ledger, palace, into, tmp_path):
    alter(ledger, "UPDATE events SET clock = 1 WHERE number = 3")
    assert not palace.verify().ok
    Session(tmp_path).turn("Why are the quinces late?", "The spring was cold.")
    assert sql(ledger, "SELECT count(*) FROM events") == [(61,)]
    assert palace.recover(into).spooled == 2
    assert "quinces" in "".join(texts_in(into))


def test_a_broken_backup_is_passed_over_for_an_older_one(ledger, palace, into):
    (older,) = (palace.path / "backups").iterdir()
    newer = palace.path / "backups" / "newer.zip"
    palace.backup(newer)
    repack(newer, {"ledger.db": b"text" * 200})
    done = palace.recover(into)
    assert done.backup == str(older)
    assert ["newer.zip" in reason for reason in done.unusable_backups] == [True]


@pytest.mark.parametrize("is_purge_lost", [False, True])
def test_a_purge_beats_an_older_backup(palace, file, into, is_purge_lost):
    palace.save("The vault code is xylophone.")
    palace.backup(file)
    palace.purge(match="xylophone")
    palace.save("pear")
    if is_purge_lost:
        alter(palace.path / "ledger.db", "DELETE FROM events WHERE type = 'purge.done'")
    palace.recover(into, backup=file)
    assert texts_in(into) == ["pear"]
    assert b"xylophone" not in (into / "ledger.db").read_bytes()


@pytest.mark.parametrize(
    "type", ["project.located", "chunk.mined", "file.mined", "conversation.mined", "message.mined"]
)
def test_mining_again_restores_what_a_broken_unit_lost(palace, into, tmp_path, type):
    project = write(tmp_path / "project", {"a.md": "\n\n".join(map(prose, range(6)))})
    chats = write(
        tmp_path / "chats", {"a.md": "> Why?\nBecause.\n\n> When?\nNow.\n\n> Who?\nMe.\n"}
    )

    def mined(palace):
        palace.mine(project)
        palace.mine(chats, mode="convos")
        return sorted(texts(palace.drawers()))

    whole = mined(palace)
    first = f"SELECT min(number) FROM events WHERE type = '{type}'"
    alter(palace.path / "ledger.db", f"DELETE FROM payloads WHERE number = ({first})")
    assert [loss.types for loss in palace.recover(into).lost] == [{type: 1}]
    with Palace(into) as recovered:
        assert recovered.verify().ok
        assert len(recovered.drawers()) >= 3
        assert mined(recovered) == whole
        assert recovered.verify().ok


def test_it_needs_an_empty_folder_elsewhere_and_something_to_recover(ledger, palace, other, into):
    with pytest.raises(UsageError, match="outside"):
        palace.recover(palace.path / "inside")
    other.save("apple")
    with pytest.raises(PalaceError, match="holds a palace already"):
        palace.recover(other.path)
    ledger.write_bytes(b"")
    shutil.rmtree(palace.path / "backups")
    with pytest.raises(PalaceError, match="--backup"):
        palace.recover(into)
    assert not into.exists()
