import json
import random
import zipfile
from datetime import UTC, datetime

import pytest

from palacelog import Palace, PalaceError, SourceError
from palacelog.models.embedder import Graph
from tests.backup.support import alter, digest, members, names, repack, restored_texts
from tests.ledger.samples import sql
from tests.support import bytes_of, prose, texts, write


@pytest.fixture
def backup(palace, file):
    palace.save("apple")
    palace.backup(file)
    return file


def test_a_restore_has_the_same_digest_and_takes_a_new_origin(filled, other, file):
    filled.backup(file)
    assert other.restore(file).digest == digest(other) == digest(filled)
    other.save("after the restore")
    assert other.log(1)[0].origin != filled.log(1)[0].origin
    assert other.verify().ok


@pytest.mark.parametrize("seed", range(3))
def test_any_moment_of_any_history_is_restored(palace, file, tmp_path, seed):
    chance, moments = random.Random(seed), []
    for step in range(8):
        id = palace.save(prose(step, 8), wing=chance.choice("ab")).id
        chance.choice(
            [palace.pin, palace.forget, lambda id: palace.move(id, "c"), lambda _: palace.undo()]
        )(id)
        if chance.random() < 0.2 or step == 7:
            moments.append((palace.status().events, digest(palace)))
    palace.backup(file)
    for number, expected in moments:
        with Palace(tmp_path / str(number)) as restored:
            assert restored.restore(file, until=number).digest == expected


def test_with_its_vectors_a_restore_embeds_nothing(filled, other, file, monkeypatch):
    filled.wait()
    assert filled.backup(file, vectors=True).vectors
    other.restore(file)
    monkeypatch.setattr(Graph, "vector", lambda *_: pytest.fail("a text was embedded"))
    other.wait()
    assert set(other.status().lag.values()) == {0}


def test_until_a_time(palace, file, tmp_path):
    palace.save("apple")
    moment = datetime.now(UTC)
    palace.save("pear")
    palace.backup(file)
    assert restored_texts(file, tmp_path / "then", until=moment.isoformat()) == ["apple"]
    with pytest.raises(PalaceError, match="nothing as early as"):
        restored_texts(file, tmp_path / "never", until="2001-01-01")
    assert not (tmp_path / "never").exists()


def test_until_cuts_at_a_whole_unit(filled, other, file):
    filled.backup(file)
    ledger = filled.path / "ledger.db"
    ((inside,),) = sql(ledger, "SELECT max(number) FROM events WHERE NOT closes")
    ((end,),) = sql(ledger, "SELECT max(number) FROM events WHERE closes AND number < ?", inside)
    assert other.restore(file, until=inside).events == end == other.status().events
    assert other.verify().ok


def test_until_obeys_a_later_purge(palace, other, file, tmp_path):
    project = write(
        tmp_path / "project", {"a.md": "The vault code is xylophone.", "b.md": "Pears."}
    )
    palace.mine(project)
    before = palace.status().events
    palace.purge(match="xylophone")
    palace.save("later")
    palace.backup(file)
    other.restore(file, until=before)
    other.mine(project)
    assert texts(other.drawers()) == ["Pears."]
    assert other.verify().ok
    assert b"xylophone" not in bytes_of(other.path)


def test_a_dry_run_says_what_it_holds_and_writes_nothing(backup, palace, other, home):
    (home / "config.json").unlink()
    before = names(home)
    done = other.restore(backup, dry_run=True)
    assert (done.types, done.digest) == ({"embedder.chosen": 1, "note.saved": 1}, None)
    assert not other.path.exists()
    assert names(home) == before
    assert palace.restore(backup, dry_run=True).events == 2


def test_neither_a_palace_nor_other_files_are_overwritten(backup, palace, other):
    with pytest.raises(PalaceError, match="holds a palace already"):
        palace.restore(backup)
    write(other.path, {"thesis.md": "mine"})
    with pytest.raises(PalaceError, match=r"holds thesis\.md"):
        other.restore(backup)
    assert names(other.path) == ["thesis.md"]


def test_what_a_killed_restore_left_is_no_obstacle(backup, other):
    write(other.path, {".scratch-00/ledger.db": "half"})
    assert other.restore(backup).events == 2
    assert not list(other.path.glob(".*"))


def test_only_missing_settings_are_written(configure, home, file, other):
    configure(language="pl", palace_path="elsewhere")
    write(home, {"wing_config.json": "{}", "agents/reviewer.json": '{"name": "reviewer"}'})
    with Palace() as palace:
        palace.save("apple")
        palace.backup(file)
    (home / "config.json").unlink()
    write(home, {"agents/reviewer.json": '{"name": "newer"}'})
    done = other.restore(file)
    assert done.settings_written == ["config.json"]
    assert sorted(done.settings_skipped) == ["agents/reviewer.json", "wing_config.json"]
    assert "newer" in (home / "agents/reviewer.json").read_text()
    assert list(json.loads((home / "config.json").read_text())) == ["embedding_model", "language"]


@pytest.mark.parametrize(
    "config",
    [
        '{"unheard_of": 1}',
        '{"embedding_model": "/no/such"}',
        '{"embedding_model": "http://127.0.0.1:9/v1#m"}',
        "[",
    ],
)
def test_settings_that_are_unusable_or_name_an_endpoint_are_not_written(
    backup, other, home, config
):
    repack(backup, {"settings/config.json": config.encode()})
    (home / "config.json").unlink()
    assert list(other.restore(backup).settings_skipped) == ["config.json"]
    assert not (home / "config.json").exists()


def test_damage_anywhere_in_the_file_is_refused_or_harmless(backup, other):
    sound, refused = backup.read_bytes(), 0
    places = [*range(0, len(sound) - 250, 97), *range(len(sound) - 250, len(sound), 3)]
    for place in places:
        backup.write_bytes(sound[:place] + bytes([sound[place] ^ 0x55]) + sound[place + 1 :])
        try:
            assert other.restore(backup, dry_run=True).events == 2
        except SourceError:
            refused += 1
    assert refused > len(places) / 2


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.write_bytes(b""), "not a palacelog backup"),
        (lambda path: path.write_bytes(path.read_bytes()[:-30]), "damaged"),
        (lambda path: repack(path, version=2), "newer palacelog"),
        (lambda path: repack(path, events=1), "where its manifest says"),
        (lambda path: repack(path, members={}), "not those of its manifest"),
        (lambda path: repack(path, method=zipfile.ZIP_BZIP2), "compressed in a way"),
        (lambda path: repack(path, {"../outside": b""}), "no place in a backup"),
        (lambda path: repack(path, {"settings/agents/../../a.json": b""}), "no place in a backup"),
        (lambda path: repack(path, {"settings/config.json": bytes(2**21)}), "too large"),
        (lambda path: repack(path, {"vectors.db": bytes(2**26 + 1)}), "would expand"),
        (lambda path: repack(path, {"vectors.db": b"text" * 200}), "SQLite cannot read"),
        (lambda path: repack(path, {"ledger.db": b""}), "holds no ledger"),
    ],
)
def test_a_file_that_is_no_sound_backup_writes_nothing(backup, other, harm, message):
    harm(backup)
    with pytest.raises(SourceError, match=message):
        other.restore(backup)
    assert not other.path.exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE payloads SET body = replace(body, 'apple', 'maple')", "event 2"),
        ("CREATE VIEW more AS SELECT 1", "holds a view"),
        ("CREATE TRIGGER more AFTER INSERT ON keys BEGIN SELECT 1; END", "trigger more"),
        ("UPDATE alembic_version SET version_num = '9999'", "newer palacelog"),
    ],
)
def test_a_changed_ledger_under_a_fitting_manifest_is_refused(backup, other, change, message):
    ledger = write(backup.parent, {"changed.db": members(backup)["ledger.db"]}) / "changed.db"
    alter(ledger, change)
    repack(backup, {"ledger.db": ledger.read_bytes()})
    with pytest.raises(SourceError, match=message):
        other.restore(backup)
    assert not other.path.exists()
