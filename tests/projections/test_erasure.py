"""A purge that spares the views a replay leaves exactly what a replay would give."""

import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from sqlalchemy import Column, Table, Text

from palacelog.ledger import marks
from palacelog.projections import keywords, runner
from palacelog.projections.database import DerivedFile
from palacelog.projections.erasure import Erasing
from palacelog.projections.tables import Projector, metadata
from palacelog.projections.views import Views
from tests.git_support import Repo
from tests.hook_support import Session
from tests.player import Player
from tests.support import SEEDS, bytes_of, many_messages, prose

NOTE = "We switched from Qzmarimba to Qzoboe. Always use Qzoboe for the queue."
_ROW_NUMBERS = {"row", "old_row", "new_row", "passage"}


@pytest.fixture(autouse=True)
def cheap_marks(monkeypatch):
    monkeypatch.setattr(marks, "_FULL_COST", 2**6)


@pytest.fixture
def replays(monkeypatch):
    """Grows with each replay from the start."""
    begun, create = [], runner.create
    monkeypatch.setattr(runner, "create", lambda *given: begun.append(create(*given)))
    return begun


def contents(palace):
    """All rows of all tables, retired ones too, less the numbers that only link them."""
    (path,) = (palace.path / "derived").glob("views-*.db")
    with closing(sqlite3.connect(path)) as views:
        used = "id IN (SELECT passage FROM drawers)"
        terms = "SELECT term, hash, col, offset FROM keyword_instances JOIN passages ON id = doc"
        terms += f" WHERE {used}"
        strays = "SELECT * FROM keyword_instances WHERE doc NOT IN (SELECT id FROM passages)"
        found = {"keywords": Counter(views.execute(terms)) + Counter(views.execute(strays))}
        for name, table in metadata.tables.items():
            local = {"id"} if name == "passages" else _ROW_NUMBERS
            columns = ", ".join(f'"{c.name}"' for c in table.c if c.name not in local)
            where = used if name == "passages" else "1"
            found[name] = Counter(views.execute(f"SELECT {columns} FROM {name} WHERE {where}"))
    del found["checkpoints"]
    return found


def assert_equal_to_a_replay(palace):
    erased = contents(palace)
    palace.rebuild("drawers")
    for name, rows in contents(palace).items():
        assert (name, erased[name] - rows, rows - erased[name]) == (name, {}, {})


def purged_in_place(palace, replays, *ids, **selection):
    palace.status()
    before = len(replays)
    palace.purge(ids, **selection)
    if in_place := len(replays) == before:
        assert_equal_to_a_replay(palace)
    return in_place


@pytest.fixture
def note(palace):
    for number in range(6):
        palace.save(prose(number, 30), wing="orchard")
    id = palace.save(NOTE, wing="Qzwing", room="Qzroom").id
    palace.wait()
    return id


def traces(palace):
    palace.close()
    stored = bytes_of(palace.path).lower()
    return [word for word in (b"marimba", b"zobo", b"zwing", b"zroom") if word in stored]


def test_a_note_goes_without_a_replay_with_all_that_was_said_of_it(palace, note, replays):
    palace.pin(note)
    palace.edit(note, f"{NOTE} Never use Qzmarimba.")
    palace.supersede(note, palace.save("Queues are gone.", wing="Qzwing").id)
    assert purged_in_place(palace, replays, wing="Qzwing")
    assert not traces(palace)


def test_a_name_goes_to_its_next_spelling(palace, replays):
    first = palace.save("One note.", wing="AppTM", room="My Room").id
    palace.save("Another note.", wing="App™", room="my_room")
    assert purged_in_place(palace, replays, first)
    assert [(drawer.wing, drawer.room) for drawer in palace.drawers()] == [("App™", "my_room")]


@pytest.mark.parametrize("other", ["live", "forgotten", "stated"])
def test_a_fact_that_has_had_another_witness_is_replayed(palace, note, replays, other):
    if other == "stated":
        palace.graph.add_triple("Qzwing", "uses", "Qzoboe")
        palace.undo()
    else:
        id = palace.save("We switched from Kafka to Qzoboe.", wing="Qzwing").id
        if other == "forgotten":
            palace.forget(id)
    assert not purged_in_place(palace, replays, note)


def test_a_commit_goes_without_a_replay(palace, tmp_path, replays):
    repo = Repo(tmp_path / "orchard")
    repo.commit("Plant the pears", "pears.txt")
    hash = repo.commit("Tune the qzmarimba", "pears.txt")
    repo.commit(f'Revert "Tune it"\n\nThis reverts commit {hash}.', "pears.txt")
    palace.mine(repo.folder, "git")
    (id,) = (drawer.id for drawer in palace.drawers() if drawer.commit == hash)
    assert purged_in_place(palace, replays, id)
    assert not traces(palace)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_random_purges_leave_what_a_replay_gives(palace, tmp_path, replays, seed):
    player = Player(palace, tmp_path, seed)
    player.moves = [player.edit, player.talk, player.save, player.shape, player.shape]
    player.play(30)
    assert purge_some(palace, player.chance, replays)


def test_a_turn_and_a_session_go_without_a_replay(palace, session, tmp_path, replays):
    other = Session(tmp_path, "s2")
    for each in (session, other):
        each.turn("Always graft the plums in March", "Grafted them.", "trees/plums.py")
    session.turn("Tune the qzmarimba", "We switched from Qzviola to Qzoboe.", "trees/qzroom.py")
    other.turn("Water the pears", "Watered them.", "trees/pears.py")
    for each in (session, other):
        each.fire("SessionEnd", reason="other")
    palace.process_queue()
    (id,) = (d.id for d in palace.drawers() if d.kind == "exchange" and "qzmarimba" in d.text)
    assert purged_in_place(palace, replays, id)
    assert purged_in_place(palace, replays, session="s2")
    assert not traces(palace)


def purge_some(palace, chance, replays):
    """Return how many of the purges needed no replay."""
    in_place = 0
    for _ in range(6):
        if drawers := palace.drawers():
            one = chance.choice(drawers)
            if one.session and chance.random() < 0.4:
                in_place += purged_in_place(palace, replays, session=one.session)
            elif one.kind == "file":
                in_place += purged_in_place(palace, replays, source=one.source)
            else:
                in_place += purged_in_place(palace, replays, one.id)
    return in_place


_ECHOES = "echoes"


class Echoes(Projector):
    """Somebody's later projector, which copies text and knows nothing of purges."""

    NAME, VERSION = _ECHOES, 1

    def apply(self, batch):
        for _, _, payload in batch.events():
            batch.connection.execute(metadata.tables[_ECHOES].insert(), {"text": repr(payload)})

    def content(self, connection):
        return ()


class CarelessEchoes(Echoes):
    def erase(self, erasure):
        """It overlooks its table."""


@pytest.mark.parametrize("projector", [Echoes(), CarelessEchoes()], ids=["no method", "no table"])
def test_a_later_projector_is_safe_by_default(palace, note, replays, monkeypatch, projector):
    table = Table(_ECHOES, metadata, Column("text", Text))
    monkeypatch.setattr(runner, "PROJECTORS", (*runner.PROJECTORS, projector))
    try:
        palace.rebuild("drawers")
        assert not purged_in_place(palace, replays, note)
    finally:
        metadata.remove(table)
    assert not traces(palace)


@pytest.mark.parametrize("projector", runner.PROJECTORS, ids=lambda projector: projector.NAME)
def test_every_projector_erases(projector):
    """Without the method it is still safe, but makes every purge a replay."""
    assert isinstance(projector, Erasing)


def test_a_purge_of_much_of_the_palace_is_replayed(palace, tmp_path, replays):
    palace.mine(many_messages(tmp_path, 30), mode="convos")
    assert not purged_in_place(palace, replays, session="s0")


def test_terms_that_were_indexed_otherwise_do_not_stay(palace, note, replays, monkeypatch):
    monkeypatch.setattr(keywords, "indexed", lambda text: text.replace("Qzmarimba", "Qzviola"))
    assert not purged_in_place(palace, replays, note)
    assert not traces(palace)


@pytest.mark.parametrize(
    ("owner", "step"),
    [(runner, "erase"), (DerivedFile, "fill_from"), (runner, "record_purge"), (Views, "_point_at")],
)
@pytest.mark.slow
def test_an_erasure_that_was_killed_is_finished(palace, note, monkeypatch, owner, step):
    work = getattr(owner, step)

    def killed_after(*given):
        work(*given)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(owner, step, killed_after)
        patched.setattr(Views, "_delete_others", lambda _: None)
        palace.purge(note)
    palace.maintain()
    assert palace.verify().ok
    assert not traces(palace)
