import json
import sqlite3
import time
from contextlib import closing

import pytest

from palacelog.ledger.drafts.chats import heard_id
from tests.hook_support import Session
from tests.support import bytes_of, texts

# A session's transcript gives times in the first minutes after this.
TRANSCRIPT_TIME = 1767607200.0


def said(palace):
    return " ".join(texts(palace.drawers()))


def at(moment, action, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: moment)
        action()


@pytest.mark.parametrize("start", [-9e7, -60, 9e7])
@pytest.mark.parametrize("end", [-9e7, 600, 9e7])
def test_a_pause_keeps_out_its_own_turns_whatever_the_clock_says(
    palace, session, monkeypatch, start, end
):
    session.turn("Before", "One.")
    at(TRANSCRIPT_TIME + start, palace.pause, monkeypatch)
    session.turn("Unheard plum", "Plum too.", "plum.py")
    at(TRANSCRIPT_TIME + end, palace.resume, monkeypatch)
    session.prompt("After")
    session.is_hooked = False
    session.reply("Only in the transcript.")
    session.is_hooked = True
    session.fire("PreCompact")
    palace.backfill([session.transcript])

    assert b"plum" not in bytes_of(palace.path).lower()
    assert "One." in said(palace) and "Only in the transcript." in said(palace)


def test_a_turn_that_no_hook_heard_in_a_pause_stays_out(palace, session):
    session.turn("Before", "One.")
    palace.pause()
    session.is_hooked = False
    session.turn("Plum", "Plum.")
    palace.backfill([session.transcript])
    palace.resume()
    session.turn("After", "Two.")
    palace.process_queue()
    assert "Two." in said(palace) and "Plum" not in said(palace)


def test_a_session_first_seen_in_a_pause_keeps_its_earlier_turns(palace, session):
    session.is_hooked = False
    session.turn("Before", "One.")
    session.is_hooked = True
    palace.pause()
    session.write("user", {"type": "text", "text": "Plum"})
    session.fire("UserPromptSubmit", prompt="Plum")
    session.reply("Plum.")
    palace.resume()
    palace.backfill([session.transcript])
    assert said(palace) == "User: Before\n\nAssistant: One."


def test_a_turn_stays_out_to_its_end_though_its_prompt_is_written_late(palace, session):
    palace.pause()
    session.fire("UserPromptSubmit", prompt="Plum")
    palace.resume()
    session.write("user", {"type": "text", "text": "Plum"})
    session.tool("Bash", {"command": "eat plum"})
    session.reply("Plum.")
    session.turn("After", "Two.")
    session.fire("PreCompact")
    assert said(palace) == "User: After\n\nAssistant: Two."
    assert b"plum" not in bytes_of(palace.path).lower()


def test_the_same_words_outside_a_pause_are_kept(palace, session):
    palace.pause()
    session.turn("Go on", "Plum.")
    palace.resume()
    session.is_hooked = False
    session.turn("Go on", "Two.")
    palace.backfill([session.transcript])
    assert said(palace) == "User: Go on\n\nAssistant: Two."


def test_nothing_that_is_kept_depends_on_a_paused_text(palace, session):
    palace.pause()
    session.prompt("Plum")
    kept = bytes_of(palace.path)
    palace.resume()
    digest = heard_id(session.id, "", "", 0)[:12] + heard_id(session.id, "user", "Plum", 0)[:4]
    for trace in (digest, heard_id(session.id, "user", "Plum", 0), "Plum"):
        assert trace.encode() not in kept + bytes_of(palace.path)


def test_the_digests_of_an_earlier_release_are_obeyed(palace, session):
    session.turn("Before", "One.")
    digest = heard_id(session.id, "", "", 0)[:12] + heard_id(session.id, "user", "Plum", 0)[:4]
    (palace.path / "state" / "passed-over").write_text(f"{digest}\n")
    session.is_hooked = False
    session.turn("Plum", "Plum.")
    session.turn("After", "Two.")
    palace.process_queue()
    assert "Two." in said(palace) and "Plum" not in said(palace)


@pytest.mark.parametrize("is_sent_in_the_pause", [True, False])
def test_a_subagent_and_a_title_follow_a_paused_turn(palace, session, is_sent_in_the_pause):
    def send(name, task):
        session.tool("Task", {"prompt": task})
        folder = session.transcript.with_suffix("") / "subagents"
        folder.mkdir(parents=True, exist_ok=True)
        line = {"sessionId": session.id, "agentId": name, "isSidechain": True, "uuid": name}
        line |= {"type": "user", "message": {"role": "user", "content": task}}
        (folder / f"agent-{name}.jsonl").write_text(json.dumps(line) + "\n")

    palace.pause()
    session.prompt("Plum")
    if not is_sent_in_the_pause:
        palace.resume()
    send("a", "Find the plum")
    palace.resume()
    with session.transcript.open("a") as file:
        title = {"type": "custom-title", "customTitle": "Plums", "sessionId": session.id}
        file.write(json.dumps(title) + "\n")
    session.prompt("After")
    send("b", "Find the pear")
    session.fire("PreCompact")
    assert b"Find the pear" in bytes_of(palace.path)
    assert b"plum" not in bytes_of(palace.path).lower()


def test_a_fork_does_not_bring_back_a_paused_turn(palace, session, tmp_path):
    palace.pause()
    session.turn("Plum", "Plum.")
    palace.resume()
    fork = Session(tmp_path, "s2")
    fork.transcript.write_text(session.transcript.read_text().replace('"s1"', '"s2"'))
    fork.turn("After", "Two.")
    fork.fire("PreCompact")
    assert said(palace) == "User: After\n\nAssistant: Two."


@pytest.mark.parametrize("trouble", ["locked", "missing", "unmigrated"])
def test_nothing_is_spooled_in_a_pause(palace, session, trouble):
    palace.pause()
    palace.close()
    ledger = palace.path / "ledger.db"
    with closing(sqlite3.connect(ledger, isolation_level=None)) as connection:
        if trouble == "locked":
            connection.execute("BEGIN IMMEDIATE")
        elif trouble == "unmigrated":
            connection.execute("UPDATE alembic_version SET version_num = '0001'")
            (palace.path / "state" / "pause.json").unlink()  # As an earlier release left it.
        else:
            connection.close()
            ledger.unlink()
        session.turn("Plum", "Plum.")
    assert b"plum" not in bytes_of(palace.path).lower()
