import pytest

from palacelog.capture_log import last_captures
from palacelog.hooks.hosts import cursor
from palacelog.hooks.slow_path import SlowPath
from palacelog.layout import Layout
from palacelog.text.labels import BEGINS
from tests.hooks.players import FIXED, work
from tests.support import texts


@pytest.mark.parametrize("installed", [["cursor"], ["claude-code"], ["cursor", "claude-code"]])
def test_whichever_hooks_it_runs_a_turn_is_captured_and_a_session_told_once(
    palace, play, installed
):
    work(play("cursor", installed=installed), "Fix the login")
    exchange, observation = palace.drawers()
    assert exchange.text == f"User: Fix the login\n\nAssistant: {FIXED}"
    assert (observation.wing, len(observation.work.commands)) == ("orchard", 2)
    assert list(last_captures(Layout(palace.path))) == ["cursor"]
    assert play("cursor", "s2", installed=installed).start().count(BEGINS) == 1


def test_claude_codes_hooks_keep_no_earlier_reply_for_a_turn_without_one(palace, play):
    player = play("cursor", installed=["claude-code"])
    player.turn("One", "First.")
    player.prompt("Two")
    player.fire("stop", status="aborted")
    assert texts(palace.drawers()) == ["User: One\n\nAssistant: First.", "User: Two"]


def test_one_excluded_folder_excludes_the_workspace(palace, play, configure):
    configure(exclude_projects=["client"])
    player = play("cursor")
    player.roots = ("/gone/orchard", "/gone/client")
    player.turn("Under contract", "Yes.")
    assert palace.drawers() == []


def test_a_warning_reaches_the_user_through_the_context(palace, play):
    palace.pause()
    assert "paused" in play("cursor").start()


@pytest.mark.parametrize("root", ["/c:/my work", "file:///c%3A/my%20work", "c:/my work"])
def test_a_windows_workspace_is_a_windows_path(root):
    (signal,) = cursor.signals("sessionStart", {"workspace_roots": [root]})
    assert signal.cwd == "c:/my work"


@pytest.mark.parametrize("installed", [["cursor"], ["claude-code"], ["cursor", "claude-code"]])
def test_a_chats_first_prompt_brings_the_briefing_and_no_later_one(play, installed):
    work(play("cursor", installed=installed), "Fix the login")
    player = play("cursor", "s2", installed=installed)
    player.start()
    briefing = player.prompt("Now the logout")
    assert briefing.count(BEGINS) == 1
    assert "Fixed the token refresh" in briefing and "logout" not in briefing
    assert player.prompt("And the tests") == ""


def test_a_briefing_that_fails_costs_no_prompt(palace, play, monkeypatch):
    def fail(*_, **__):
        raise OSError("the index is unreadable")

    monkeypatch.setattr(SlowPath, "start", fail)
    player = play("cursor")
    assert "the index is unreadable" in player.prompt("One")
    assert player.prompt("Two") == ""
    assert texts(palace.drawers()) == ["User: One", "User: Two"]
