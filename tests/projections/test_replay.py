"""Whatever is done to a palace, its live projections are those of a replay from zero."""

import random
import shutil
import sqlite3
from contextlib import closing, suppress

import pytest

from palacelog import Palace, UsageError
from palacelog.projections import _runner
from tests.support import lines, prose, write


class Player:
    """Does random things to a palace, and keeps its own account of what must be in it."""

    def __init__(self, palace, folder, seed):
        self.palace, self.folder, self.chance = palace, folder, random.Random(seed)
        self.files, self.chats, self.notes = {}, {}, set()
        self.moves = [self.edit, self.edit, self.talk, self.talk, self.save, self.read]

    def play(self, steps):
        for _ in range(steps):
            self.chance.choice(self.moves)()

    def edit(self):
        for name in self.chance.sample(["a.md", "docs/b.md", "docs/c.md"], 2):
            self.files[name] = [prose(self.chance.randrange(6)) for _ in range(self.number(0, 6))]
            write(self.folder / "project", {name: "\n\n".join(self.files[name])})
        self.palace.mine(self.folder / "project", **self.place())

    def talk(self):
        session = self.chance.choice("xyz")
        chat = self.chats.setdefault(session, [])
        for _ in range(self.number(1, 4)):
            role = self.chance.choice(["user", "assistant"])
            chat.append({"session": session, "id": f"m{len(chat)}", "role": role})
        for message in [*(one for one in chat if "text" not in one), self.chance.choice(chat)]:
            message["text"] = prose(self.chance.random(), self.chance.choice([3, 40, 400]))
        write(self.folder / "chats", {f"{session}.jsonl": lines(chat)})
        self.palace.mine(self.folder / "chats", mode="convos", **self.place())

    def save(self):
        text, wing = prose(self.chance.randrange(3), 8), self.chance.choice(["Notes", "notes", "b"])
        self.palace.save(text, wing=wing)
        self.notes.add((text, wing.lower()))

    def read(self):
        self.chance.choice([self.palace.status, self.palace.wait, self.palace.rebuild])()

    def shape(self):
        palace, pick = self.palace, self.chance.choice
        if not (drawers := palace.drawers()):
            return
        one, other = pick(drawers), pick(drawers)
        changes = [
            lambda: palace.rename_wing(one.wing, pick(["other", "My App", "Renamed", "Again"])),
            lambda: palace.merge_wings(one.wing, other.wing),
            lambda: palace.move(one.id, other.wing, pick([None, "Moved"])),
            lambda: palace.pin(one.id),
            lambda: palace.unpin([drawer.id for drawer in drawers]),
            lambda: palace.forget(one.id),
            lambda: palace.add_tunnel(one.wing, one.room, other.wing, other.room),
            lambda: palace.set_identity(pick(["", "I am Atlas."])),
            lambda: palace.write_diary("Reviewer", f"We switched from REST to {pick('AB')}PI."),
            lambda: palace.save(f"We decided to use {pick(['Redis', 'Kafka'])} for the queue."),
            lambda: palace.graph.add_triple("Maya", "works_on", one.wing),
        ]
        with suppress(UsageError):  # Such as a wing merged into itself.
            pick(changes)()

    def place(self):
        return {
            "wing": self.chance.choice([None, None, "My App", "my-app", "other"]),
            "room": self.chance.choice([None, None, "Topic"]),
        }

    def number(self, least, most):
        return self.chance.randint(least, most)

    def words(self):
        said = [message["text"] for chat in self.chats.values() for message in chat]
        written = [paragraph for file in self.files.values() for paragraph in file]
        return sorted(" ".join([*said, *written, *(text for text, _ in self.notes)]).split())


@pytest.mark.parametrize("seed", range(8))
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
    for size in (1, 7, 10_000):
        monkeypatch.setattr(_runner, "BATCH_EVENTS", size)
        shutil.rmtree(palace.path / "derived")
        assert palace.drawers() == drawers
        assert [palace.drawers(known_at=entry.last_event) for entry in palace.log(None)] == then
        assert palace.verify() == live


@pytest.fixture
def filled(palace, tmp_path):
    Player(palace, tmp_path, 0).play(12)
    palace.set_identity("I am Atlas.")
    palace.save("A note that is kept.", wing="Spelt So", hall="facts")
    palace.status()
    return palace


def tamper(palace, statement):
    (views,) = (palace.path / "derived").glob("views-*.db")
    with closing(sqlite3.connect(views)) as connection, connection:
        assert connection.execute(statement).rowcount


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
