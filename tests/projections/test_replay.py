"""Whatever is done to a palace, its live projections are those of a replay from zero."""

import math
import shutil
import sqlite3
from contextlib import closing

import pytest

from palacelog import Palace
from palacelog.projections import runner
from palacelog.services import runtime
from tests.player import Player
from tests.support import SEEDS, write


@pytest.mark.parametrize("seed", SEEDS)
def test_live_projections_equal_a_replay_wherever_its_batches_end(
    palace, tmp_path, monkeypatch, seed
):
    player = Player(palace, tmp_path, seed)
    is_shaped = seed % 2
    player.moves += [player.shape] * 8 * is_shaped
    player.play(40 if is_shaped else 20)
    palace.wait()
    live, drawers = palace.verify(), palace.drawers()
    then = [palace.drawers(known_at=entry.last_event) for entry in palace.log(None)]

    assert live.problems == []
    words = " ".join(drawer.text for drawer in drawers).split()
    assert is_shaped or sorted(word for word in words if not word.endswith(":")) == player.words()
    monkeypatch.setattr(runtime, "_CATCH_UP_SECONDS", math.inf)  # Or a busy machine runs out.
    for size in (1, 7, 10_000):
        monkeypatch.setattr(runner, "BATCH_EVENTS", size)
        shutil.rmtree(palace.path / "derived")
        assert palace.drawers() == drawers
        assert [palace.drawers(known_at=entry.last_event) for entry in palace.log(None)] == then
        assert palace.verify() == live


@pytest.fixture(scope="module")
def played():
    """The ledger of `filled`, once it has been made."""
    return {}


@pytest.fixture
def filled(palace, tmp_path, played):
    if not played:
        Player(palace, tmp_path, 0).play(12)
        palace.set_identity("I am Atlas.")
        palace.save("A note that is kept.", wing="Spelt So", hall="facts")
        palace.write_diary("Atlas", "We decided to use Postgres for orders.")
        palace.close()
        played["ledger.db"] = (palace.path / "ledger.db").read_bytes()
    write(palace.path, played)
    palace.status()
    return palace


def tamper(palace, statement):
    (views,) = (palace.path / "derived").glob("views-*.db")
    with closing(sqlite3.connect(views)) as connection, connection:
        assert connection.execute(statement).rowcount


@pytest.mark.slow
def test_changing_any_projected_text_changes_the_digest(filled):
    digests = [filled.verify().digest]
    for drawer in {drawer.text: drawer for drawer in filled.drawers()}.values():
        passage = f"SELECT passage FROM drawers WHERE id = '{drawer.id}' AND retired IS NULL"
        tamper(filled, f"UPDATE passages SET text = text || '!' WHERE id = ({passage})")
        digests.append(filled.verify().digest)
    assert len(set(digests)) == len(digests) > 10


@pytest.mark.parametrize(
    ("projection", "statement"),
    [
        *(
            ("drawers", f"UPDATE drawers SET {name} = 'x' WHERE hall IS NOT NULL")
            for name in ("id", "wing", "hall", "kind", "time", "source", "session")
        ),
        ("drawers", "UPDATE passages SET context = 'x'"),
        ("drawers", "DELETE FROM drawers WHERE hall IS NOT NULL"),
        ("drawers", "UPDATE passages SET gist = '[[],[],[]]'"),
        ("rooms", "UPDATE drawers SET room = 'x' WHERE hall IS NOT NULL"),
        ("facts", "UPDATE facts SET text = 'x'"),
        ("declarations", "UPDATE declarations SET body = replace(body, 'Atlas', 'x')"),
        ("spellings", "UPDATE spellings SET name = upper(name)"),
        (
            "keywords",
            "INSERT INTO keywords (keywords, rowid, personal) "
            "SELECT 'delete', passage, 'note' FROM drawers WHERE hall IS NOT NULL",
        ),
    ],
)
@pytest.mark.slow
def test_verify_names_the_projection_that_differs_and_rebuild_cures_it(
    filled, projection, statement
):
    sound = filled.verify()
    tamper(filled, statement)

    found = filled.verify()

    assert not found.ok
    assert found.digest != sound.digest
    assert any(problem.startswith(f"{projection}:") for problem in found.problems)
    filled.rebuild(projection)
    assert filled.verify() == sound


def test_the_ledger_alone_gives_the_same_digest_elsewhere(filled, tmp_path):
    digest = filled.verify().digest
    filled.close()
    write(tmp_path / "copy", {"ledger.db": (filled.path / "ledger.db").read_bytes()})
    with Palace(tmp_path / "copy") as copy:
        assert copy.verify().digest == digest
