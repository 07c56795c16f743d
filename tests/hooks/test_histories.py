"""What Cursor's and OpenCode's hooks heard meets what is mined from their own files."""

import json

from tests.hooks.players import CWD, FIXED, work
from tests.sources.chats.chat_samples import cursor_rows, database, opencode_session
from tests.support import texts, write


def check(palace, folder, files):
    before = palace.drawers()
    palace.mine(write(folder, files), mode="convos")
    assert palace.mine(folder, mode="convos").events == 0
    after = sorted(palace.drawers(), key=lambda drawer: drawer.kind)
    assert {drawer.id for drawer in after} == {drawer.id for drawer in before}
    exchange, observation = after
    assert exchange.text.count(FIXED) == 1 and "Looking." in exchange.text
    assert len(observation.work.commands) == 2


def test_cursors_database_fills_in_a_turn_that_was_heard(palace, play, tmp_path):
    work(play("cursor"), "Fix the login")
    ran = {
        "name": "run_terminal_cmd",
        "toolCallId": "other",
        "params": json.dumps({"command": "pytest -q"}),
    }
    bubbles = [
        {"type": 1, "text": "Fix the login", "workspaceUris": [f"file://{CWD}"]},
        {"type": 2, "text": "Looking.", "toolFormerData": ran},
        {"type": 2, "text": FIXED},
    ]
    check(
        palace, tmp_path / "in", {"state.vscdb": database({"cursorDiskKV": cursor_rows(bubbles)})}
    )


def test_opencodes_database_fills_in_a_turn_that_was_heard(palace, play, tmp_path):
    player = play("opencode")
    player.start()
    player.call_id = iter(f"c{n}" for n in range(9)).__next__
    work(player, "Fix the login")
    state = {"status": "completed", "input": {"command": "pytest -q"}, "output": "3 passed"}
    ran = {"type": "tool", "tool": "bash", "callID": "c2", "state": state}
    entries = [
        ({"role": "user"}, [{"type": "text", "text": "Fix the login"}]),
        ({"role": "assistant"}, [{"type": "text", "text": "Looking."}, ran]),
        ({"role": "assistant"}, [{"type": "text", "text": FIXED}]),
    ]
    check(
        palace, tmp_path / "in", {"opencode.db": database(opencode_session(entries, directory=CWD))}
    )


def test_cursors_transcript_leaves_out_what_was_said_in_a_pause(palace, play):
    player = play("cursor")
    player.turn("One", "First.")
    palace.pause()
    player.turn("Unsaid", "Unheard.")
    palace.resume()
    player.turn("Two", "Second.")
    player.fire("sessionEnd")
    palace.process_queue()
    palace.mine(player.transcript, mode="convos")
    assert sorted(texts(palace.drawers())) == [
        "User: One\n\nAssistant: First.",
        "User: Two\n\nAssistant: Second.",
    ]
