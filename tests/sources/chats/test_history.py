import os
import sys

import pytest

from palacelog.sources.chats.history import History
from palacelog.sources.chats.reader import histories

TASK = "api_conversation_history.json"
USUAL = {
    ".claude/projects/p/s.jsonl": "Claude Code",
    ".codex/sessions/2026/03/02/rollout-1.jsonl.zst": "Codex",
    ".gemini/tmp/p/chats/session-1.jsonl": "Gemini CLI",
    ".gemini/antigravity-cli/brain/s/.system_generated/logs/transcript.jsonl": "Antigravity",
    ".config/Cursor/User/globalStorage/state.vscdb": "Cursor",
    ".cursor/projects/p/agent-transcripts/s/s.jsonl": "Cursor",
    ".config/Code/User/workspaceStorage/w/chatSessions/s.jsonl": "Copilot Chat",
    ".copilot/session-state/s/events.jsonl": "Copilot CLI",
    ".local/share/opencode/opencode.db": "OpenCode",
    ".config/Cursor/User/globalStorage/saoudrizwan.claude-dev/tasks/1/" + TASK: "Cline",
    ".config/Code/User/globalStorage/rooveterinaryinc.roo-cline/tasks/1/" + TASK: "Roo Code",
    ".cline/data/sessions/s/s.messages.json": "Cline",
}


@pytest.fixture
def user(tmp_path, monkeypatch):
    moving = [history.moved_by for history in histories() if history.moved_by]
    for name in (*moving, "APPDATA", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("USERPROFILE" if os.name == "nt" else "HOME", str(tmp_path / "user"))
    return tmp_path / "user"


def test_each_usual_file_is_found_once_under_its_host(user, monkeypatch):
    for name in [*USUAL, ".claude/settings.json"]:
        (user / name).parent.mkdir(parents=True, exist_ok=True)
        (user / name).touch()
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "linux")
        found = [(path, history.host) for history in histories() for path in history.files()]
    assert sorted(found) == sorted((user / name, host) for name, host in USUAL.items())


@pytest.mark.parametrize(
    ("platform", "apps"),
    [("linux", ".config"), ("darwin", "Library/Application Support"), ("win32", "AppData/Roaming")],
)
def test_an_app_has_its_folder_where_the_system_wants_it(user, monkeypatch, platform, apps):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        roots = [History("Tool", f"{base}/tool", ()).root() for base in ("{apps}", "{data}")]
    assert roots == [user / apps / "tool", user / ".local/share/tool"]


def test_a_variable_moves_the_folder(user, monkeypatch):
    monkeypatch.setenv("TOOL_HOME", "~/elsewhere")
    assert History("Tool", "~/.tool", (), "TOOL_HOME").root() == user / "elsewhere"
