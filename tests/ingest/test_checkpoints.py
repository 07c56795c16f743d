"""Checkpoints that read only what is new give the events of checkpoints that read everything."""

import json
import random
import shutil
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta

import pytest

from palacelog.ingest import transcripts
from palacelog.ingest.transcripts import Sweep
from palacelog.layout import Layout
from palacelog.ledger import spool
from palacelog.ledger.drafts.chats import HookDraft, ToolDraft, conversation_id, heard_id
from palacelog.ledger.events import ConversationMined, HookHeard, MessageMined, ToolUsed
from palacelog.ledger.machine import machine_id
from palacelog.ledger.store import Ledger
from palacelog.services import paused_turns
from palacelog.services.gate_in import GateIn
from palacelog.services.sites import Sites
from palacelog.settings import Settings
from palacelog.sources.chats.document import Spans
from tests.support import SEEDS, bytes_of, lines

HOME, OTHER, EXCLUDED, CONFIDENTIAL = (
    f"/gone/{name}" for name in ("orchard", "mill", "no", "vault")
)
SETTINGS = Settings(exclude_projects=(EXCLUDED,), confidential_wings=("vault",))


class Writer:
    """Gives the lines of a host's log."""

    def __init__(self):
        self.count, self.cwd, self.written = 0, HOME, []

    def now(self):
        return datetime(2026, 1, 5, tzinfo=UTC) + timedelta(minutes=self.count)

    def stamp(self):
        self.count += 1
        return self.now().isoformat()

    def header(self):
        return []

    def title(self, text):
        return []


class ClaudeCode(Writer):
    host = "claude-code"

    def line(self, role, block, **more):
        where = {"timestamp": self.stamp(), "sessionId": "s", "cwd": self.cwd, "gitBranch": "main"}
        message = {"role": role, "content": [block]}
        return [{"type": role, "uuid": f"u{self.count}", **where, "message": message, **more}]

    def say(self, role, text, **more):
        return self.line(role, {"type": "text", "text": text}, **more)

    def call(self, id, command):
        block = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
        return self.line("assistant", block)

    def result(self, id):
        return self.line("user", {"type": "tool_result", "tool_use_id": id, "content": f"{id} ran"})

    def recap(self, text):
        (line,) = self.say("system", "", subtype="away_summary", content=text)
        return [line]

    def title(self, text):
        kind = "custom" if len(text) % 3 == 0 else "ai"
        return [{"type": f"{kind}-title", f"{kind}Title": text, "sessionId": "s"}]

    def go_back(self, chance):
        summary = self.say("user", "This session is being continued.", isCompactSummary=True)
        return summary + self.written[chance.randrange(len(self.written)) :][:4]


class Codex(Writer):
    host = "codex"

    def line(self, kind, **payload):
        return [{"timestamp": self.stamp(), "type": kind, "payload": payload}]

    def header(self):
        return self.line("session_meta", id="s", cwd=HOME, git={"branch": "main"})

    def say(self, role, text):
        is_user = role == "user"
        block = {"type": "input_text" if is_user else "output_text", "text": text}
        return [
            *(self.line("turn_context", cwd=self.cwd) if is_user else []),
            *self.line("response_item", type="message", role=role, content=[block]),
            *self.line(
                "event_msg", type="user_message" if is_user else "agent_message", message=text
            ),
        ]

    def call(self, id, command):
        given = {"name": "exec_command", "arguments": json.dumps({"cmd": command})}
        return self.line("response_item", type="function_call", call_id=id, **given)

    def result(self, id):
        return self.line("response_item", type="function_call_output", call_id=id, output="ran")

    def go_back(self, chance):
        return self.line("event_msg", type="thread_rolled_back", num_turns=chance.randint(1, 4))


class GeminiCli(Writer):
    host = "gemini-cli"

    def __init__(self):
        super().__init__()
        self.calls = {}

    def header(self):
        return [{"sessionId": "s", "projectHash": "p", "startTime": self.stamp()}]

    def say(self, role, text):
        kind, time = "user" if role == "user" else "gemini", self.stamp()
        entry = {"id": f"m{self.count}", "timestamp": time, "type": kind, "content": text}
        return [entry, {"$set": {"lastUpdated": time}}]

    def call(self, id, command):
        given = {"command": command, "dir_path": self.cwd}
        call = {"id": id, "name": "run_shell_command", "args": given}
        self.calls[id] = self.say("assistant", "")[0] | {"toolCalls": [call]}
        return [self.calls[id]]

    def result(self, id):
        (call,) = self.calls[id]["toolCalls"]
        return [self.calls[id] | {"toolCalls": [call | {"result": "ran", "status": "success"}]}]

    def title(self, text):
        return [{"$set": {"summary": text}}]

    def go_back(self, chance):
        entries = [record for record in self.written if "id" in record]
        return [{"$rewindTo": chance.choice(entries)["id"]}, {"$set": {"messages": entries[-6:]}}]


WRITERS = [ClaudeCode, Codex, GeminiCli]


class Capture:
    """A palace's ledger, whose hooks have seen the session."""

    def __init__(self, folder, host, transcript, settings=SETTINGS, session="s", cwd=HOME):
        self.ledger, self.settings = Ledger(Layout(folder)), settings
        self.id = conversation_id(host, session)
        self.where = {"host": host, "session": session, "transcript": str(transcript)}
        self.hear("seen", datetime(2026, 1, 5, tzinfo=UTC), cwd)

    def close(self):
        self.ledger.close()

    def hear(self, kind, time, cwd, **fields):
        ledger, layout = self.ledger, self.ledger.layout
        machine = machine_id(layout)
        draft = HookDraft(kind=kind, machine=machine, time=time, cwd=cwd, **self.where, **fields)
        gate = GateIn(layout, ledger, self.settings, Sites(ledger, self.settings).at)
        if admitted := gate.admit_signal(draft, [], is_paused=False):
            ledger.append(spool.capture_operation(admitted), [admitted])

    def checkpoint(self, *, whole=False):
        if whole:
            shutil.rmtree(self.ledger.layout.cursors, ignore_errors=True)
        Sweep(self.ledger, self.settings).checkpoint(self.id)

    def live(self):
        kinds = (ConversationMined, MessageMined, ToolUsed, HookHeard)
        return {payload.key: payload for kind in kinds for payload in self.ledger.all_live(kind)}


@pytest.fixture
def capture(tmp_path):
    with ExitStack() as opened:
        yield lambda name, *rest, **more: opened.enter_context(
            closing(Capture(tmp_path / name, *rest, **more))
        )


@pytest.fixture
def bytes_read(monkeypatch):
    """The sizes of the excerpts that the readers were given."""
    sizes, begin = [], Spans.__init__

    def noting(self, below, name, path, spans):
        sizes.append(sum(end - start for start, end in spans))
        begin(self, below, name, path, spans)

    monkeypatch.setattr(Spans, "__init__", noting)
    return sizes


def append(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(content if isinstance(content, bytes) else lines(content).encode())


def plain_turns(writer, count):
    for _ in range(count):
        id = f"call{writer.count}"
        yield from writer.say("user", "yes" if writer.count % 3 else f"Now do {writer.count:06}")
        yield from writer.call(id, "make")
        yield from writer.result(id)
        yield from writer.say("assistant", "Done.")


def random_steps(writer, chance, turns, *, is_eventful):
    """Lists of lines for the log, or tuples for what happens beside it.

    What is eventful takes back turns that a checkpoint may have stored by then.
    """

    def rarely(odds=0.06):
        return chance.random() < odds

    yield writer.header()
    waiting, folders = [], [OTHER, *([EXCLUDED, CONFIDENTIAL] * is_eventful)]
    for turn in range(turns):
        writer.cwd = chance.choice(folders) if rarely(0.15) else HOME
        prompt = chance.choice(["yes", "go on", f"Please do task {turn}"])
        if is_eventful and rarely():
            prompt += chance.choice([" <private>hidden", " hidden</private> shown"])
        if is_eventful and rarely(0.2):
            yield ("hear", "prompt", writer.now(), writer.cwd, {"text": prompt})
        yield writer.say("user", prompt)
        began = writer.now()
        for _ in range(chance.randrange(3)):
            id = f"call{writer.count}"
            if is_eventful and rarely():
                writer.cwd = chance.choice(folders)
            yield writer.call(id, chance.choice(["make", "make test"]))
            waiting.append(id)
            if not rarely(0.1):
                yield writer.result(waiting.pop())
        if waiting and rarely(0.15):
            yield writer.result(waiting.pop(0))
        if is_eventful and rarely():
            tool = ToolDraft(name="Bash", action="command", command="ls", id=f"heard{turn}")
            time = began - timedelta(minutes=chance.choice([0, 30]))
            yield ("hear", "tool", time, chance.choice(folders), {"tool": tool})
        if isinstance(writer, ClaudeCode) and rarely(0.4):
            agent = f"a{chance.randrange(turn // 8 + 1)}"
            for role in ("user", "assistant"):
                said = writer.say(role, f"Subtask {turn}", isSidechain=True, agentId=agent)
                yield ("subagent", agent, said)
        yield writer.say("assistant", reply := chance.choice(["Done.", f"Task {turn} is done."]))
        if is_eventful and rarely():
            yield ("hear", "reply", writer.now(), writer.cwd, {"text": reply})
        if isinstance(writer, ClaudeCode) and rarely(0.3):
            yield writer.recap(f"We are at task {turn}.")
        if rarely(0.15):
            yield writer.title(f"Title {'x' * chance.randrange(6)}")
        if is_eventful and rarely():
            yield writer.go_back(chance)
        if is_eventful and rarely():
            yield ("pause",)


def play(writer, chance, path, captures, checkpoint, *, is_eventful):
    paused_for = 0
    for step in random_steps(writer, chance, 24, is_eventful=is_eventful):
        match step:
            case list():
                writer.written += step
                content = lines(step).encode() if step else b""
                cut = chance.randint(0, len(content))
                append(path, content[:cut])
                if chance.random() < 0.1:
                    checkpoint()
                append(path, content[cut:])
            case ("subagent", agent, said):
                append(path.with_suffix("") / "subagents" / f"agent-{agent}.jsonl", said)
            case ("hear", kind, time, cwd, fields) if not paused_for:
                for capture in captures:
                    capture.hear(kind, time, cwd, **fields)
            case ("pause",) if not paused_for:
                paused_for = chance.randint(2, 8)
                for capture in captures:
                    paused_turns.pause(capture.ledger.layout, lambda c=capture: c.ledger)
        for capture in captures if paused_for == 1 else ():
            paused_turns.resume(capture.ledger)
        paused_for = max(paused_for - 1, 0)
        if chance.random() < 0.15:
            checkpoint()
    for capture in captures:
        paused_turns.resume(capture.ledger)
    checkpoint()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.slow
def test_every_checkpoint_gives_the_events_of_a_whole_read(capture, tmp_path, kind, seed):
    path = tmp_path / "s.jsonl"
    resuming, rereading = (capture(name, kind.host, path) for name in "ab")

    def checkpoint():
        resuming.checkpoint()
        rereading.checkpoint(whole=True)
        assert resuming.ledger.head() == rereading.ledger.head()

    play(kind(), random.Random(seed), path, [resuming, rereading], checkpoint, is_eventful=True)

    assert len(resuming.live()) > 12
    assert resuming.live() == rereading.live()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", WRITERS)
def test_checkpoints_along_the_way_end_with_the_events_of_one_mine(capture, tmp_path, kind, seed):
    path = tmp_path / "s.jsonl"
    resuming, once = (capture(name, kind.host, path) for name in "ab")

    play(kind(), random.Random(seed), path, [resuming], resuming.checkpoint, is_eventful=False)
    once.checkpoint()

    assert len(once.live()) > 48
    assert resuming.live() == once.live()


@pytest.fixture(params=WRITERS)
def long(request, capture, tmp_path):
    """A long session after a checkpoint: its writer, its log and its capture."""
    writer, path = request.param(), tmp_path / "s.jsonl"
    append(path, [*writer.header(), *plain_turns(writer, 30), *writer.title("Pruning")])
    append(path, list(plain_turns(writer, 30)))
    session = capture("a", writer.host, path)
    session.checkpoint()
    return writer, path, session


def test_a_checkpoint_reads_only_the_last_turns(long, bytes_read):
    writer, path, session = long
    before = len(session.live())

    session.checkpoint()
    assert bytes_read == []
    for _ in range(3):
        append(path, list(plain_turns(writer, 1)))
        session.checkpoint()

    assert len(session.live()) == before + 9
    assert 0 < max(bytes_read) < path.stat().st_size / 10


@pytest.mark.parametrize("change", ["replaced", "cut", "edited", "shifted", "damaged cursor"])
def test_a_log_that_was_not_just_appended_to_is_read_whole(long, change):
    writer, path, session = long
    content = path.read_bytes().replace(b"Done.", b"Dune!" if change != "shifted" else b"Dune!!", 9)
    if change == "replaced":
        path.with_name("new").write_bytes(content)
        path.with_name("new").replace(path)
    else:
        path.write_bytes(content[: len(content) // 2] if change == "cut" else content)
    if change == "damaged cursor":
        (cursor,) = session.ledger.layout.cursors.iterdir()
        cursor.write_bytes(b"not a database" * 100)
    if change not in ("cut", "edited"):
        append(path, list(plain_turns(writer, 1)))

    session.checkpoint()

    assert any("Dune!" in message.text for message in session.ledger.all_live(MessageMined))


def test_turns_are_judged_again_when_an_exclusion_is_lifted(capture, tmp_path):
    writer, path = ClaudeCode(), tmp_path / "s.jsonl"
    append(path, list(plain_turns(writer, 3)))
    writer.cwd = EXCLUDED
    append(path, writer.say("user", "The merger is on Friday"))
    writer.cwd = HOME
    append(path, list(plain_turns(writer, 5)))
    session = capture("a", writer.host, path)
    session.checkpoint()
    kept = bytes_of(session.ledger.layout.cursors)
    assert b"merger" not in kept
    assert heard_id("s", "user", "The merger is on Friday", 0).encode() not in kept
    assert heard_id("s", "assistant", "Done.", 0).encode() in kept

    session.settings = Settings()
    session.checkpoint()

    assert "The merger is on Friday" in [m.text for m in session.ledger.all_live(MessageMined)]


def test_a_sweep_passes_over_a_dormant_session_until_a_hook_hears_it(
    capture, tmp_path, monkeypatch
):
    writer, path = ClaudeCode(), tmp_path / "s.jsonl"
    append(path, list(plain_turns(writer, 1)))
    session = capture("a", writer.host, path)
    sweep = Sweep(session.ledger, session.settings)
    monkeypatch.setattr(transcripts, "_DORMANT_SECONDS", -1)
    assert [sweep.process(), sweep.process()] == [1, 0]

    append(path, writer.say("user", "Where were we?"))
    assert sweep.process() == 0
    session.hear("prompt", writer.now(), HOME, text="Where were we?")

    assert sweep.process() == 1
    assert "Where were we?" in [message.text for message in session.ledger.all_live(MessageMined)]


def test_a_purge_leaves_no_hash_of_its_text_in_a_cursor(palace, session):
    for number in range(6):
        session.turn(f"The code of door {number} is secret", f"Noted {number}.")
    session.fire("PreCompact")
    cursors = palace.path / "state" / "cursors"
    hashed = heard_id("s1", "user", "The code of door 1 is secret", 0).encode()
    assert hashed in bytes_of(cursors)

    palace.purge([next(d.id for d in palace.drawers() if "door 1" in d.text)])
    assert hashed not in bytes_of(cursors)
    session.turn("One more", "Yes.")
    session.fire("PreCompact")

    assert hashed not in bytes_of(cursors)
    assert not [drawer for drawer in palace.drawers() if "door 1" in drawer.text]
