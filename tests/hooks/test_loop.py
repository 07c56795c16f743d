"""From `install` to the next conversation."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.hook_support import calls_of
from tests.mcp.clients import ids_in, over_stdio


@pytest.mark.skipif(sys.platform == "win32", reason="runs hooks through sh")
def test_a_replayed_session_is_named_at_the_next_start_and_found_in_three_steps(cli, home, data):
    assert cli("install", "--ide", "claude-code", "--no-backfill").code == 0
    hooks = json.loads((home.parent / ".claude/settings.json").read_text())["hooks"]

    def fire(call):
        command = hooks[call["hook_event_name"]][0]["hooks"][0]["command"]
        stdin = json.dumps(call).encode()
        return json.loads(subprocess.check_output(["sh", "-c", command], input=stdin))

    # Without the transcript's path, all that is known comes from the hooks.
    for call in calls_of(data / "chats/claude-code/gitsync-v2.1.121.jsonl"):
        assert fire(call | {"transcript_path": None}) == {}
    started = fire({"hook_event_name": "SessionStart", "session_id": "next", "cwd": call["cwd"]})

    assert "Q5 now names" in started["hookSpecificOutput"]["additionalContext"]
    with over_stdio(dict(os.environ)) as server:
        found = ids_in(server.text("search", query="homebrew install README", type="feature"))[0]
        around = ids_in(server.text("timeline", anchor=found))
        assert found in around
        assert len(around) > 3
        assert re.search(r"Changed: \S*README.md", server.text("get_observations", ids=around))
