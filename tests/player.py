"""Random use of a palace."""

import random
from contextlib import suppress

from palacelog import UsageError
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
            lambda: palace.edit(one.id, prose(pick("ab"), 9)),
            lambda: palace.archive(one.wing),
            lambda: palace.undo(pick(palace.log()).operation),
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
