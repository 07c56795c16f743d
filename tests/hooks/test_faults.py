import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from palacelog import Palace
from palacelog.capture_log import failures
from palacelog.layout import Layout
from tests.hook_support import HOOK, Session
from tests.support import eventually, texts, write


def hook(stdin, *arguments, command=HOOK, **options):
    """Whatever happens, a hook exits 0 and prints a JSON object."""
    arguments = arguments or ("claude-code",)
    done = subprocess.run([*command, *arguments], input=stdin, capture_output=True, **options)
    assert done.returncode == 0
    assert b"Traceback" not in done.stderr
    return json.loads(done.stdout)


def causes(palace):
    return [failure.cause for failure in failures(Layout(palace.path))]


def test_a_capture_hook_loads_no_heavy_library(session):
    session.prompt("Hello")
    command = [sys.executable, "-X", "importtime", *HOOK[1:], "claude-code"]
    stdin = session.data("PostToolUse", tool_name="Bash", tool_input={"command": "make"})
    done = subprocess.run(command, input=stdin, capture_output=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "palacelog.ledger.store" in loaded
    assert loaded.isdisjoint({"typer", "sqlalchemy", "alembic", "numpy", "filelock", "yaml"})


def test_with_the_ledger_locked_events_are_spooled_and_later_appended_in_order(palace, session):
    with closing(sqlite3.connect(palace.path / "ledger.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert hook(session.data("UserPromptSubmit", prompt="Why?")) == {}
        assert hook(session.data("Stop", last_assistant_message="Because.")) == {}
        assert palace.queue().spooled == 2
    assert "locked" in causes(palace)[0]
    assert texts(palace.drawers()) == ["User: Why?\n\nAssistant: Because."]
    assert palace.queue().spooled == 0


def test_before_there_is_a_ledger_events_are_spooled(palace, tmp_path):
    Session(tmp_path).turn("Why does the kiln timer stop at midnight?", "Because.")
    assert not (palace.path / "ledger.db").exists()
    assert "kiln timer" in Session(tmp_path, "next").context()
    assert len(palace.drawers()) == 1


def test_a_damaged_ledger_is_left_alone_and_the_next_session_is_warned(palace, tmp_path):
    write(palace.path, {"ledger.db": b"garbage" * 1000})
    session = Session(tmp_path)
    assert hook(session.data("UserPromptSubmit", prompt="Kept")) == {}
    assert "palacelog doctor" in hook(session.data("SessionStart"))["systemMessage"]
    assert len(list(palace.path.glob("spool/*.json"))) == 1
    assert (palace.path / "ledger.db").read_bytes() == b"garbage" * 1000


def test_a_damaged_spool_file_is_set_aside_and_the_others_are_appended(palace, tmp_path):
    Session(tmp_path).prompt("Kept")
    write(palace.path, {"spool/0.json": "{cut"})
    assert texts(palace.drawers()) == ["User: Kept"]
    assert palace.queue().damaged == 1


@pytest.mark.parametrize(
    "stdin", [b"", b"plum is not JSON", b"[1]", b"\xff\xfe\x00", b"[" * 99_999]
)
def test_input_that_is_no_json_object_is_recorded_and_warned_of(palace, session, stdin):
    assert hook(stdin) == {}
    assert causes(palace) == [f"stdin is not a JSON object ({len(stdin):,} bytes)"]
    assert "failing" in session.fire("SessionStart")["systemMessage"]
    session.prompt("It works again")
    assert "systemMessage" not in session.fire("SessionStart")


def test_a_wrong_host_wrong_fields_and_broken_settings_never_block(palace, session, home):
    assert hook(b"{}", "claude") == {}
    assert "Did you mean 'claude-code'" in causes(palace)[0]
    assert hook(session.data("PostToolUse", tool_name=[], tool_input=3, cwd=None)) == {}
    assert len(causes(palace)) == 1
    write(home, {"config.json": "{,}"})
    assert "config.json" in hook(session.data("SessionStart"))["systemMessage"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_never_blocks(palace, session):
    script = (
        "import resource, signal; from palacelog.hooks.__main__ import main\n"
        "signal.signal(signal.SIGXFSZ, signal.SIG_IGN)\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)); main()"
    )
    stdin = session.data("UserPromptSubmit", prompt="long " * 1000)
    assert hook(stdin, command=(sys.executable, "-B", "-c", script)) == {}
    assert causes(palace)
    assert palace.verify().problems == []


def test_text_survives_streams_in_cp1252(palace, session):
    legacy = {"env": {**os.environ, "PYTHONIOENCODING": "cp1252"}}
    data = json.loads(session.data("UserPromptSubmit", prompt="Plan a trip to Đà Nẵng 你好"))
    hook(json.dumps(data, ensure_ascii=False).encode(), **legacy)
    output = hook(session.data("SessionStart"), **legacy)
    assert "Đà Nẵng 你好" in output["hookSpecificOutput"]["additionalContext"]


def test_eight_processes_appending_500_events_each_lose_none(palace, session):
    script = (
        "import json, sys; from palacelog.hooks.run import run\n"
        "for n in range(500):\n"
        "    call = {'session_id': sys.argv[1], 'tool_name': 'Bash', 'tool_use_id': str(n)}\n"
        "    run(['claude-code', 'PostToolUse'], json.dumps(call).encode())"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, f"s{n}"]) for n in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    palace.process_queue()
    assert [entry.summary for entry in palace.log()] == ["1 conversation, 500 tool calls"] * 8


def test_the_end_of_a_session_starts_the_worker_which_mines_it(palace, session, monkeypatch):
    session.is_hooked = False
    session.turn("Only in the transcript", "Found.")
    monkeypatch.delenv("PALACELOG_WORKER")
    with Palace() as served:
        try:
            assert hook(session.data("SessionEnd")) == {}
            assert eventually(palace.drawers)[0].text.endswith("Found.")
        finally:
            served.worker.stop()
