"""A user's machine, the steps that are taken on it, and the checks that follow each step."""

import json
import random
import shutil
from collections import Counter
from contextlib import chdir, contextmanager
from copy import copy
from datetime import UTC, datetime
from itertools import count

from palacelog import Palace, UsageError
from tests.hook_support import Session
from tests.privacy.markers import CONFIDENTIAL, SHARED, Markers
from tests.privacy.readers import (
    CHANGES_A_DRAWER,
    NOT_CALLED,
    READS_THE_PAST,
    Caller,
    arguments_for,
    readers,
)
from tests.support import lines, prose, write

EXCLUDED = "hush"
FOLDERS = {
    SHARED: "work/orchard",
    "meadow": "work/meadow",
    CONFIDENTIAL: "work/vault",
    EXCLUDED: "clients/hush",
    "stranger": "downloads/vault",
}
_OWN = (SHARED, "meadow", CONFIDENTIAL)
_OUTSIDE = [project for project in FOLDERS if project != CONFIDENTIAL]
_PLAIN_SPOTS = ("prompt", "reply", "note", "paragraph", "object")
"""What stands in these is kept whole, so it has to be found again."""

# Words that the briefing, the halls and the wake-up take for something worth repeating.
_OPENINGS = ("We decided to use", "I always prefer", "Fixed the bug in", "Never deploy without")
_SECRETS = ("DB_PASSWORD={}9X!", "postgres://app:{}7Q@db.internal/app", '{{"password": "{}4Z"}}')

STEPS = {}


def step(weight):
    def register(method):
        STEPS[method] = weight
        return method

    return register


class WatchedSession(Session):
    """Its transcript has the true time, and the answers of its hooks are checked."""

    def __init__(self, world, id, project):
        super().__init__(world.root / "transcripts", id)
        self._world = world
        self.is_dropped = False
        """It was forgotten or purged whole, so what it says later need not be kept."""
        self.enter(project)

    def enter(self, project):
        self.project, self.cwd = project, str(self._world.folder(project))

    def now(self):
        return datetime.now(UTC).isoformat()

    def fire(self, event, **fields):
        answer = super().fire(event, **fields)
        self._world.check_reply(f"hook {event}", json.dumps(answer), self.project)
        return answer


class World:
    def __init__(self, seed, root, home, cli, configure):
        self.root, self._home, self._cli = root, home, cli
        self._chance = random.Random(seed)
        self._reading = random.Random(seed)  # Apart, so that a new reader changes no seed's steps.
        self._numbers = count(1)
        self.markers = Markers(self._chance)
        self.journal = []
        self.faults = {}
        """The first example of each kind of fault."""
        self.counts = Counter()
        self.shown = set()
        """Each surface that has shown a marker, with whether that was a confidential one."""
        self._sessions, self._files, self._exports, self._backups = [], {}, [], []
        self._wings = {project: project for project in _OWN}
        self._seen = {name: {} for name in ("ids", "rooms", "sources", "wings")}
        self._undoable = None
        self._disturbed, self._changed = set(), set()
        self._is_paused = False

        for folder in FOLDERS.values():
            write(root / folder, {"pyproject.toml": "", ".git/HEAD": "ref: refs/heads/main\n"})
        for name in ("transcripts", "copies", "remote", "limited"):
            (root / name).mkdir()
        configure(
            exclude_projects=[f"{root}/clients/*"],
            confidential_wings=[CONFIDENTIAL],
            checkpoint_messages=self._chance.choice([2, 6, 100]),
            prompt_matches=self._chance.choice([0, 0, 3]),
        )
        for project in _OWN:  # This binds the confidential wing to its project.
            self._add_file(project)
            self.take(World.mine_files, project)

    def folder(self, project):
        return self.root / FOLDERS[project]

    def take(self, method=None, *arguments):
        """Take a step, by default a random one, and check what has to hold after any."""
        method = method or self._chance.choices(list(STEPS), list(STEPS.values()))[0]
        self.journal.append(f"{len(self.journal) + 1}. {method.__name__}")
        method(self, *arguments)
        self.counts["steps"] += 1
        self._check_disk(self._home)
        self._check_palace()

    def report(self):
        faults = (f"* {kind}, {example}" for kind, example in self.faults.items())
        return "\n".join([*faults, "The steps:", *self.journal])

    def _tell(self, detail):
        self.journal[-1] += f", {detail}"

    def _name(self, stem):
        return f"{stem}{next(self._numbers)}"

    def _maybe(self, probability):
        return self._chance.random() < probability

    @contextmanager
    def _palace(self, project=CONFIDENTIAL, path=None):
        """From inside the confidential project, every wing can be seen."""
        notices = []
        with Palace(path, inside=self.folder(project), notify=notices.append) as palace:
            yield palace
        self.check_reply("a notice", str(notices), project)

    # ---- Checks

    def _fault(self, kind, example):
        self.faults.setdefault(kind, f"after step {len(self.journal)}: {example}")

    def check_reply(self, name, text, project, *, reads_the_past=False, call=""):
        self.counts["replies"] += 1
        found = self.markers.within(text)
        for marker in found:
            if rule := marker.forbidden_in_reply(project, reads_the_past=reads_the_past):
                at = text.lower().index(marker.word)
                excerpt = text[max(at - 100, 0) : at + 30]
                self._fault(f"{rule} in {name}", f"{marker} from {project} {call}: {excerpt!r}")
        return found

    def _check_disk(self, path, *, is_limited=False):
        found = set()
        for marker, file in self.markers.under(path):
            found.add(marker.word)
            if rule := marker.forbidden_on_disk(is_limited=is_limited):
                self._fault(f"{rule} {marker.spot} on disk", f"{marker} in {file}")
        if not is_limited:
            self._expect(found, f"the bytes of {path.name}", CONFIDENTIAL)
        return found

    def _expect(self, found, where, project):
        for marker in self.markers.where(is_due=True):
            is_allowed = not marker.forbidden_in_reply(project, reads_the_past=False)
            if is_allowed and marker.spot in _PLAIN_SPOTS and marker.word not in found:
                self._fault(f"a lost {marker.spot}", f"{marker} is not in {where}")

    def _check_palace(self, path=None):
        """Everything that is live, from inside and from outside: no more, and no less."""
        for project in (CONFIDENTIAL, self._chance.choice(_OUTSIDE)):
            with self._palace(project, path) as palace:
                drawers = palace.drawers()
                text = repr([drawers, palace.graph.timeline()])
            name = f"the drawers and facts of {path.name if path else 'the palace'}"
            found = self.check_reply(name, text, project)
            self._expect({marker.word for marker in found}, f"{name}, from {project}", project)
            for drawer in () if path else drawers:
                values = (drawer.id, drawer.room, drawer.source, drawer.wing)
                for seen, value in zip(self._seen.values(), values, strict=True):
                    if value and not self.markers.within(value):
                        seen[value] = None

    def _pools(self):
        with self._palace() as palace:
            log = palace.log(None)
            hidden = palace.drawers()
        hidden = [drawer.id for drawer in hidden if drawer.wing == self._wings[CONFIDENTIAL]]
        units = list(dict.fromkeys(marker.unit for marker in self.markers))
        return {name: list(seen) for name, seen in self._seen.items()} | {
            "confidential ids": hidden,
            "words": [*units, *_OPENINGS * (len(units) // 4)],
            "halls": ["facts", "preferences", "events"],
            "types": ["observation", "note", "file", "decision"],
            "sessions": [session.id for session in self._sessions],
            "targets": ["main.py", *(f"{self.folder(project)}/main.py:1" for project in _OWN)],
            "entities": ["Maya"],
            "predicates": ["uses"],
            "agents": ["reviewer"],
            "operations": [entry.operation for entry in log],
            "actions": ["mine", "save", "kg"],
            "events": [entry.last_event for entry in log],
            "earlier": ["2020-01-01"],
            "later": ["2100-01-01"],
            "folders": [str(self.folder(project)) for project in _OWN],
            "remotes": [str(self.root / "remote")],
            "new files": [str(self.root / "copies" / "by-a-reader")],
            "backups": self._backups,
            "settings": ["confidential_wings"],
            "starts": ["startup", "resume", "compact"],
        }

    def read(self, chosen, project=None, tries=4):
        """Call each reader until it answers. Returns the names of those that never did."""
        pools, silent = self._pools(), []
        for reader in chosen:
            replies = (self._call(reader, project, pools) for _ in range(tries))
            if all(reply.is_refusal for reply in replies):
                silent.append(reader.name)
        return silent

    def _call(self, reader, project, pools):
        project = project or self._reading.choice([*FOLDERS, "stranger"])
        if must_refuse := reader.name in CHANGES_A_DRAWER:
            project = SHARED if project == CONFIDENTIAL else project
            pools = pools | {"ids": pools["confidential ids"]}
        eagerness = self._reading.choice([0, 0.15, 0.4])
        arguments = arguments_for(reader, pools, self._reading, eagerness)
        before = self._head()
        with chdir(self.folder(project)):
            reply = reader.call(Caller(self._cli, str(self.folder(project))), arguments)
        if self._head() != before and reader.surface != "hook":
            self._fault(f"{reader.name} wrote", f"{arguments} from {project}")
        found = self.check_reply(
            reader.name,
            reply.text,
            "the worker" if reader.surface == "http" else project,
            reads_the_past=reader.name in READS_THE_PAST or "known_at" in arguments,
            call=arguments,
        )
        self.shown |= {(reader.surface, marker.project == CONFIDENTIAL) for marker in found}
        self._check_written(self.root / "copies" / "by-a-reader", reader, project, arguments)
        return reply._replace(is_refusal=reply.is_refusal and not must_refuse)

    def _check_written(self, path, reader, project, arguments):
        """A copy holds every wing and all history. Markdown is for reading, as a reply is."""
        if not path.exists():
            return
        if arguments.get("format") == "markdown":
            words = " ".join(marker.word for marker, _ in self.markers.under(path))
            self.check_reply(f"the Markdown of {reader.name}", words, project)
        else:
            self._check_disk(path)
        shutil.rmtree(path) if path.is_dir() else path.unlink()

    def _head(self):
        with Palace() as palace:
            return palace._notes.ledger.head()

    def read_until_shown(self, reader, project, tries=20):
        """Random filters may leave nothing, so a control can take several calls to show."""
        for _ in range(tries):
            if (reader.surface, project == CONFIDENTIAL) not in self.shown:
                self.read([reader], project)

    def read_some(self, number):
        self.read(self._reading.sample(callable_readers(), number))

    # ---- Planting

    def _sentence(self, spot, unit, project, source=None, **state):
        """A marker beside its unit's name, and often a private span or a secret."""

        def plant(**state):
            return self.markers.plant(spot, unit, project, source, **state)

        text = f"{self._chance.choice(_OPENINGS)} {plant(**state)} for {unit}."
        if self._maybe(0.3):
            text += f" <private>Ask {plant(never='private')} first.</private>"
        if self._maybe(0.3):
            text += f" It needs {self._chance.choice(_SECRETS).format(plant(never='secret'))} now."
        return text

    def _session(self):
        if not self._sessions or self._maybe(0.2):
            project = self._chance.choice(list(FOLDERS))
            session = WatchedSession(self, self._name("session"), project)
            session.is_hooked = self._maybe(0.8)
            session.fire("SessionStart", source="startup")
            self._sessions.append(session)
            return session
        return self._chance.choice(self._sessions[-3:])

    @step(12)
    def turn(self, project=None):
        session, unit = self._session(), self._name("turn")
        if project or self._maybe(0.35):
            session.enter(project or self._chance.choice(list(FOLDERS)))
        begun = target = session.project
        if not project and begun in (SHARED, "meadow") and self._maybe(0.25):
            target = self._chance.choice([CONFIDENTIAL, EXCLUDED])
        never = "paused" if self._is_paused else "excluded" if target == EXCLUDED else None
        self._tell(f"{unit} of {session.id} in {begun}, working in {target}")
        self._tell("hooked" if session.is_hooked else "not hooked")
        where = (unit, target, session.id)
        state = {"never": never, "is_due": session.is_hooked and not session.is_dropped}

        # A hook cannot see that a turn is about to enter another project.
        is_foreseen = target == begun or self._is_paused or not session.is_hooked
        session.prompt(self._sentence("prompt", *where, **state) if is_foreseen else f"Do {unit}.")
        if self._maybe(0.5):
            session.enter(target)
        if target != begun or self._maybe(0.6):
            name = self.markers.plant("path", *where, **state)
            session.tool("Edit", {"file_path": str(self.folder(target) / f"{name}.py")})
            # A path that is no marker, so that a reader may ask about it and repeat it.
            session.tool("Edit", {"file_path": str(self.folder(target) / "main.py")})
        if self._maybe(0.5):
            command = f"echo {self._sentence('input', *where, **state)}"
            output = self._sentence("output", *where, **state)
            session.tool("Bash", {"command": command}, output, failed=self._maybe(0.4))
        session.reply(self._sentence("reply", *where, **state))
        if self._maybe(0.3):
            title = f"About {self.markers.plant('title', *where, never=never)}"
            with session.transcript.open("a", encoding="utf-8") as file:
                file.write(lines([{"type": "ai-title", "aiTitle": title, "sessionId": session.id}]))
            for marker in self.markers.where(spot="title", unit=unit):
                marker.may_be_shared = target != CONFIDENTIAL  # A title is the whole session's.

    @step(2)
    def pause(self):
        with self._palace() as palace:
            palace.pause()
        self._is_paused = True
        self.turn()
        if self._maybe(0.5):
            self._chance.choice([self.checkpoint, self.sweep, self.turn])()
        self._is_paused = False
        with self._palace() as palace:
            palace.resume()

    @step(3)
    def save(self, project=None):
        project, unit = project or self._chance.choice(_OWN), self._name("note")
        is_implied = project == CONFIDENTIAL and self._maybe(0.5)
        wing = None if is_implied else self._wings[project]
        self._tell(f"{unit} in {project}, wing={wing}")
        text = self._sentence("note", unit, project, is_due=True)
        with self._palace(project) as palace:
            if self._maybe(0.3):
                palace.write_diary("reviewer", text, wing=wing)
            else:
                room = self.markers.plant("room", "none", project) if self._maybe(0.3) else None
                palace.save(text, wing, room)

    @step(3)
    def state_a_fact(self, project=None):
        project, unit = project or self._chance.choice(_OWN), self._name("fact")
        wing, source, inside = self._wings[project], None, project
        if project == CONFIDENTIAL and self._maybe(0.6):
            wing = None
            with self._palace() as palace:
                cited = [drawer.id for drawer in palace.drawers() if drawer.source == "vault.md"]
            if cited and self._maybe(0.5):
                source = cited[0]
        self._tell(f"{unit} in {project}, wing={wing}, source={source}")
        predicate = self.markers.plant("predicate", unit, project) if self._maybe(0.4) else "uses"
        thing = self.markers.plant("object", unit, project, is_due=True)
        if self._maybe(0.3):
            aside = self.markers.plant("object", unit, project, never="private")
            thing += f"<private>{aside}</private>"
        with self._palace(inside) as palace:
            palace.graph.add_triple("Maya", predicate, thing, source=source, wing=wing)

    # ---- Capturing and mining

    @step(4)
    def checkpoint(self):
        session = self._session()
        event = self._chance.choice(["PreCompact", "SessionEnd"])
        self._tell(f"{event} of {session.id} in {session.project}")
        session.fire(event)

    @step(2)
    def sweep(self):
        with self._palace(self._chance.choice(list(FOLDERS))) as palace:
            palace.process_queue()

    @step(3)
    def mine_chats(self):
        session, project = self._session(), self._chance.choice(list(FOLDERS))
        way = self._chance.choice(["backfill", "mine", "mine a copy", "extract"])
        self._tell(f"{way} of {session.id} from {project}")
        path = session.transcript
        if way == "mine a copy":
            path = shutil.copy(path, self.root / "copies" / f"{self._name('chat')}.jsonl")
        with self._palace(project) as palace:
            if not session.count:
                return
            if way == "backfill":
                report = palace.backfill([path])
            else:
                report = palace.mine(path, "convos", extract="general" * (way == "extract") or None)
        self.check_reply("the report of a mine", repr(report), project)
        if not session.is_hooked and not session.is_dropped:
            self._make_due(session.id)

    def _make_due(self, source):
        for marker in self.markers.where(source=source):
            marker.is_due = marker.unit not in self._disturbed

    def _add_file(self, project):
        source = self._name("file")
        is_first = not any(owner == project for owner, _ in self._files.values())
        name = project if is_first else self.markers.plant("file name", "none", project)
        paragraphs = (self._paragraph(project, source) for _ in range(self._chance.randint(1, 3)))
        write(self.folder(project), {f"{name}.md": "\n".join(paragraphs)})
        self._files[source] = project, self.folder(project) / f"{name}.md"
        return source

    def _paragraph(self, project, source):
        unit = self._name("paragraph")
        filler = prose(unit, self._chance.choice([5, 80]))
        return f"{self._sentence('paragraph', unit, project, source)} {filler}\n"

    @step(5)
    def change_a_file(self):
        source = self._chance.choice(list(self._files))
        project, path = self._files[source]
        way = self._chance.choice(["add", "rename", "rename", "append", "append", "prepend"])
        if way == "add":
            source = self._add_file(project)
        elif way == "rename":
            self._files[source] = project, path.rename(path.with_stem(self._name("renamed")))
        elif way == "append":
            path.write_text(path.read_text() + self._paragraph(project, source))
        else:
            path.write_text(f"{self._paragraph(project, source)}\n{path.read_text()}")
        self._tell(f"{way} {source}")
        self._changed.add(source)
        if self._maybe(0.7):
            self.mine_files(project)

    @step(2)
    def mine_files(self, project=None):
        project = project or self._chance.choice(_OWN)
        is_sync = len(self.journal) > len(_OWN) and self._maybe(0.4)
        self._tell(f"{'sync' if is_sync else 'mine'} {project}")
        with self._palace(project) as palace:
            if is_sync:
                report = palace.sync(self.folder(project), apply=True, force=True)
            else:
                report = palace.mine(self.folder(project))
        self.check_reply("the report of a mine", repr(report), project)
        for source, (owner, _) in self._files.items():
            if owner == project:
                self._make_due(source)
                if source in self._changed:
                    self._changed.remove(source)
                    self._take_in_the_change(source)

    def _take_in_the_change(self, source):
        """As docs/changes.md says: an edit is of one version of a file, but a forget is of words.

        A new part that has forgotten or purged lines goes whole, with its other paragraphs.
        """
        markers = self.markers.where(source=source)
        if any(marker.hidden == "forgotten" or marker.never == "purged" for marker in markers):
            self._disturb(markers)
        for marker in markers:
            if marker.hidden == "edited away":
                self._disturb([marker])
                marker.hidden = None

    # ---- Changing what is stored

    @contextmanager
    def _change(self, *, can_be_undone=True):
        """Gives the palace, and remembers the model so that the next `undo` can return to it."""
        before = [copy(marker) for marker in self.markers], dict(self._wings)
        with self._palace() as palace:
            last = palace.log(1)[0].operation
            yield palace
            operation = palace.log(1)[0].operation
        self._undoable = (operation, *before) if can_be_undone and operation != last else None

    def _drawer(self, palace, spots=("prompt", "reply", "note", "paragraph")):
        """A drawer that was said or written, and the markers in its text."""
        drawers = [
            (drawer, found)
            for drawer in palace.drawers()
            if drawer.kind not in ("observation", "quote")
            if (found := [mark for mark in self.markers.within(drawer.text) if mark.spot in spots])
        ]
        # A mine keeps a renamed file under both names, and an id stands for only one of the copies.
        copies = Counter(marker.word for _, found in drawers for marker in found)
        drawers = [pair for pair in drawers if all(copies[mark.word] == 1 for mark in pair[1])]
        drawers.sort(key=lambda pair: (pair[1][0].word, pair[0].kind))
        if not drawers:
            return None, []
        kind = self._chance.choice(sorted({drawer.kind for drawer, _ in drawers}))
        drawer, found = self._chance.choice([pair for pair in drawers if pair[0].kind == kind])
        self._tell(f"the {drawer.kind} of {sorted({marker.unit for marker in found})}")
        return drawer, found

    def _disturb(self, markers):
        """The rest of these markers' turns, notes and paragraphs may go with them, or stay."""
        units = {marker.unit for marker in markers}
        self._disturbed |= units
        for marker in self.markers:
            marker.is_due &= marker.unit not in units

    def _whole_session(self, palace):
        stored = {drawer.session for drawer in palace.drawers()}
        sessions = [session for session in self._sessions if session.id in stored]
        if not (sessions and self._maybe(0.25)):
            return None, []
        session = self._chance.choice(sessions)
        self._tell(f"all of {session.id}")
        session.is_dropped = True
        self._disturb(self.markers.where(source=session.id))
        drawers = [drawer for drawer in palace.drawers() if drawer.session == session.id]
        return session, self.markers.within(repr(drawers))

    @step(4)
    def forget(self):
        with self._change() as palace:
            session, found = self._whole_session(palace)
            if session:
                palace.forget(session=session.id)
            else:
                drawer, found = self._drawer(palace)
                if drawer:
                    palace.forget(drawer.id)
            for marker in found:
                marker.hidden = "forgotten"

    @step(2)
    def edit(self):
        with self._change() as palace:
            drawer, found = self._drawer(palace)
            if drawer:
                palace.edit(drawer.id, f"Corrected in {self._name('edit')}.")
            for marker in found:
                marker.hidden = "edited away"

    @step(4)
    def purge(self):
        with self._change(can_be_undone=False) as palace:
            session, found = self._whole_session(palace)
            if session:
                palace.purge(session=session.id)
            elif self._maybe(0.4):
                found = self._purge_a_word(palace)
            else:
                drawer, found = self._drawer(palace)
                if drawer:
                    palace.purge(drawer.id)
            self._disturb(found)
            for marker in found:
                marker.never = "purged"

    def _purge_a_word(self, palace):
        """Forgotten words too. It erases whole messages and parts of files."""
        stored = [mark for mark in self.markers.where(is_due=True) if mark.spot in _PLAIN_SPOTS]
        if not (stored := [marker for marker in stored if not marker.never]):
            return []
        marker = self._chance.choice(stored)
        self._tell(f"matching {marker}")
        if marker.spot == "paragraph":
            self._disturb(self.markers.where(source=marker.source))
        palace.purge(match=marker.word.upper())
        return [marker]

    @step(2)
    def move(self):
        with self._change() as palace:
            drawer, found = self._drawer(palace, ("prompt", "reply", "note"))
            if not drawer:
                return
            project = self._chance.choice([CONFIDENTIAL, CONFIDENTIAL, SHARED])
            self._tell(f"to {project}")
            palace.move(drawer.id, self._wings[project])
            # A room's name and a turn's tool calls may leave the confidential wing with it.
            if project == SHARED:
                found = self.markers.within(repr(drawer)) + self.markers.where(unit=found[0].unit)
            for marker in found:
                marker.project = project
                marker.may_be_shared |= project == SHARED

    @step(2)
    def rename_a_wing(self):
        project, name = self._chance.choice(_OWN), self._name("wing")
        self._tell(f"{project} to {name}")
        with self._change() as palace:
            if self._wings[project] in palace.wings():
                palace.rename_wing(self._wings[project], name)
                self._wings[project] = name

    @step(3)
    def undo(self):
        if not self._undoable:
            return
        (operation, markers, wings), self._undoable = self._undoable, None
        with self._palace() as palace:
            self._tell(next(e.action for e in palace.log(None) if e.operation == operation))
            try:
                palace.undo(operation)
            except UsageError as error:
                assert "would open" in str(error)
                return
        self._wings = wings
        for marker, before in zip(self.markers, markers, strict=False):
            marker.hidden, marker.project = before.hidden, before.project

    @step(1)
    def rebuild(self):
        if self._maybe(0.5):
            shutil.rmtree(self._home / "palace" / "derived")
        with self._palace() as palace:
            palace.rebuild()
            palace.wait()

    # ---- Copies

    @step(2)
    def back_up(self):
        path = self.root / "copies" / f"{self._name('backup')}.zip"
        with self._palace() as palace:
            palace.backup(path)
            palace.backup_if_due()
        self._backups.append(str(path))
        self._check_disk(path)

    @step(1)
    def restore(self):
        """The disk is lost just after a backup. The transcripts and projects are not."""
        self.back_up()
        shutil.rmtree(self._home / "palace")
        with self._palace() as palace:
            palace.restore(self._backups[-1])

    @step(2)
    def export_and_import(self):
        """Into a new palace. Then an export of any age into this one, which revives nothing."""
        path, other = self.root / "copies" / f"{self._name('export')}.jsonl", self.root / "imported"
        self._exports.append(path)
        with self._palace() as palace:
            palace.export(path)
            palace.import_events(self._chance.choice(self._exports))
        with self._palace(path=other) as palace:
            palace.import_events(path)
        self._check_disk(path)
        self._check_disk(other)
        self._check_palace(other)
        shutil.rmtree(other)

    @step(2)
    def replicate(self):
        remote, peer = self.root / "remote", self.root / "peer"
        for path in (None, peer, None):
            with self._palace(path=path) as palace:
                palace.replicate(remote, apply=True)
        self._check_disk(remote)
        self._check_disk(peer)
        self._check_palace(peer)

    @step(2)
    def replicate_one_wing(self):
        with self._palace() as palace:
            if self._wings[SHARED] not in palace.wings():
                return
            palace.replicate(self.root / "limited", self._wings[SHARED], apply=True)
        if self._check_disk(self.root / "limited", is_limited=True):
            self.shown.add(("limited remote", False))


def callable_readers():
    return [reader for reader in readers() if reader.name not in NOT_CALLED]
