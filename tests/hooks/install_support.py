"""What the tests of install, doctor and the plugin share."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from palacelog.hooks.install.json_editor import JsonText

CLAUDE, STATE, GEMINI = ".claude/settings.json", ".claude.json", ".gemini/settings.json"

needs_sh = pytest.mark.skipif(os.name == "nt", reason="it needs a POSIX system")


@pytest.fixture(autouse=True)
def user(home, monkeypatch, tmp_path):
    """The scratch home folder, with no variable that leads a host out of it."""
    for name in ("OPENCLAW_HOME", "OPENCLAW_STATE_DIR", "OPENCLAW_CONFIG_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    return home.parent


def read(path):
    return JsonText(path.read_text("utf-8-sig"), "json5").get([])


def handlers(path):
    return {
        event: [handler for group in groups for handler in group["hooks"]]
        for event, groups in read(path)["hooks"].items()
    }


def files(folder, but=".palacelog"):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and but not in path.parts
    }


def call(command, environment=None, **fields):
    """Run a hook as a host does."""
    payload = json.dumps({"session_id": "s1", "cwd": str(Path.cwd()), **fields}).encode()
    return subprocess.run(
        ["/bin/sh", "-c", command], input=payload, capture_output=True, env=environment, check=False
    )
