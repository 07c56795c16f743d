"""A hook's fault costs the host nothing, and `doctor` tells of it."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing

from palacelog.hooks.run import run
from palacelog.layout import Layout
from palacelog.services.worker_client import Address
from palacelog.services.worker_process import WorkerProcess
from tests.support import texts


def test_doctor_shows_a_locked_ledger(cli, palace, session):
    with closing(sqlite3.connect(palace.path / "ledger.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert session.fire("UserPromptSubmit", prompt="Why?") == {}
    assert "locked" in cli("doctor").out


def test_doctor_shows_input_that_was_not_json(cli, session):
    assert json.loads(run(["claude-code"], b"plum")) == {}
    assert "stdin is not a JSON object" in cli("doctor").out


def test_a_dead_worker_costs_no_event_and_is_started_again(palace, session, monkeypatch):
    with subprocess.Popen([sys.executable, "-S", "-c", ""]) as dead:
        Address(pid=dead.pid, port=0, token="", version="", settings="").write(Layout(palace.path))
    started = []
    monkeypatch.setattr(WorkerProcess, "launch", lambda *_: started.append(True))
    monkeypatch.delenv("PALACELOG_WORKER")

    session.turn("Why?", "Because.")
    assert session.fire("SessionEnd") == {}

    assert started
    assert texts(palace.drawers()) == ["User: Why?\n\nAssistant: Because."]
