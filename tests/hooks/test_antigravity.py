from datetime import UTC, datetime

from palacelog.text.labels import BEGINS
from tests.hooks.players import work
from tests.support import texts, write


def test_reading_the_transcript_again_adds_nothing(palace, play):
    player = play("antigravity")
    work(player)
    player.turn("yes", "Done.")
    player.turn("yes", "Done.")
    events = palace.status().events
    player.fire("Stop")
    player.fire("PreInvocation", invocationNum=0)
    assert palace.status().events == events
    palace.process_queue()
    assert len(palace.drawers()) == 4


def test_a_turn_that_no_hook_saw_end_is_picked_up_with_its_own_time(palace, play):
    player = play("antigravity")
    player.step("USER_INPUT", "One")
    player.step("PLANNER_RESPONSE", "First.")
    player.turn("Two", "Second.")
    assert sorted(texts(palace.drawers())) == [
        "User: One\n\nAssistant: First.",
        "User: Two\n\nAssistant: Second.",
    ]
    assert {one.time[:10] for one in palace.drawers()} == {"2026-01-05"}


def test_what_was_said_in_a_pause_is_not_picked_up_later(palace, play):
    player = play("antigravity")
    palace.pause()
    player.time = datetime.now(UTC).isoformat()
    player.step("USER_INPUT", "Off the record")
    palace.resume()
    player.fire("Stop")
    assert palace.drawers() == []


def test_the_context_is_given_once_with_or_without_a_start_event(palace, play):
    palace.save("We decided to use Postgres for orders.", wing="orchard")
    newer, older = play("antigravity"), play("antigravity", "s2")
    assert BEGINS in newer.start() and newer.prompt("One") == ""
    assert BEGINS in older.prompt("One") and older.prompt("Two") == ""


def test_the_whole_transcript_is_preferred_and_a_half_written_line_waits(palace, play):
    player = play("antigravity")
    player.step("USER_INPUT", "All <truncated>")
    whole = player.transcript.read_text().replace("<truncated>", "of it") + '{"step_index": 2, "ty'
    write(player.transcript.parent, {"transcript_full.jsonl": whole})
    player.fire("Stop")
    assert texts(palace.drawers()) == ["User: All of it"]
