"""A hook's process ends in time, whatever it waits for, and loses nothing."""

import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from palacelog.capture_log import failures
from palacelog.hooks.deadline import DEADLINE_SECONDS
from palacelog.hooks.hosts import TIMEOUT_SECONDS
from palacelog.layout import Layout
from palacelog.ledger import spool
from tests.hook_support import HOOK, Session
from tests.support import repository, texts


def stuck_in(target, data):
    """Run a hook in which the main thread's call of `target` never returns."""
    module, owner, name = target.rsplit(".", 2)
    script = (
        f"import threading, time; from {module} import {owner} as owner\n"
        "from palacelog.hooks import deadline, __main__\n"
        "deadline.DEADLINE_SECONDS.update(prompt=3, compact=3, start=3)\n"
        f"real = owner.{name}\n"
        "def stuck(*given, **named):\n"
        "    if threading.current_thread() is threading.main_thread(): time.sleep(600)\n"
        "    return real(*given, **named)\n"
        f"owner.{name} = stuck\n"
        "__main__.main()"
    )
    command = [sys.executable, "-c", script, "claude-code"]
    done = subprocess.run(command, input=data, capture_output=True, timeout=120, check=True)
    return json.loads(done.stdout)


def causes(palace):
    return " ".join(failure.cause for failure in failures(Layout(palace.path)))


def test_deadlines_are_far_below_the_hosts_timeouts():
    assert all(DEADLINE_SECONDS[kind] * 3 <= TIMEOUT_SECONDS[kind] for kind in TIMEOUT_SECONDS)


@pytest.mark.parametrize("target", ["Sites.at", "SlowPath.matches"])
def test_a_hook_stuck_before_or_after_its_append_keeps_the_prompt_once(
    palace, configure, tmp_path, target
):
    configure(prompt_matches=2)
    palace.save("The pond is deep")
    data = Session(tmp_path).data("UserPromptSubmit", prompt="Prune the quince in March")
    assert stuck_in(f"palacelog.hooks.slow_path.{target}", data) == {}
    assert "deadline" in causes(palace)
    assert " ".join(texts(palace.drawers())).count("Prune the quince") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for git is a shell script")
def test_a_git_that_hangs_does_not_cost_the_prompt(palace, tmp_path, monkeypatch):
    palace.save("The pond is deep")
    repository(tmp_path / "orchard", {"a.txt": "a"})
    (git := tmp_path / "git").write_text("#!/bin/sh\nexec sleep 15\n")
    git.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    data = Session(tmp_path, cwd=tmp_path / "orchard").data("UserPromptSubmit", prompt="Prune it")
    subprocess.run([*HOOK, "claude-code"], input=data, capture_output=True, check=True)
    assert "deadline" in causes(palace)
    assert "Prune it" in " ".join(texts(palace.drawers(wing="orchard")))


def test_a_checkpoint_that_is_cut_short_stays_asked_for(palace, session):
    session.turn("Prune the quince", "Done")
    stuck_in("palacelog.ingest.transcripts.Sweep._mine_session", session.data("PreCompact"))
    assert spool.checkpoints_asked_for(Layout(palace.path))
    palace.process_queue()
    assert not spool.checkpoints_asked_for(Layout(palace.path))


def test_a_start_that_is_cut_short_says_so(session):
    output = stuck_in("palacelog.hooks.slow_path.SlowPath.start", session.data("SessionStart"))
    assert "deadline" in output["systemMessage"]


@pytest.mark.parametrize("is_whole", [True, False])
def test_stdin_need_not_be_closed(palace, session, is_whole):
    data = session.data("UserPromptSubmit", prompt="Prune the quince")
    pipe = subprocess.PIPE
    with subprocess.Popen([*HOOK, "claude-code"], stdin=pipe, stdout=pipe) as hook:
        hook.stdin.write(data if is_whole else data[:20])
        hook.stdin.flush()
        assert hook.wait(60) == 0
        assert json.loads(hook.stdout.read()) == {}
    assert ("Prune the quince" in " ".join(texts(palace.drawers()))) == is_whole
    assert ("stdin stayed open" in causes(palace)) != is_whole


def test_with_the_write_lock_held_a_start_and_reads_give_what_there_is(palace, session, cli):
    palace.save("We always prune in March", wing="orchard")
    with closing(sqlite3.connect(palace.path / "ledger.db", isolation_level=None)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        session.prompt("This one is spooled")
        output = session.fire("SessionStart")
        assert "prune in March" in output["hookSpecificOutput"]["additionalContext"]
        assert "wait to be stored" in output["systemMessage"]
        found = cli("search", "prune")
        assert "prune in March" in found.out
        assert "1 event waiting in the spool" in found.err
    assert "This one is spooled" in " ".join(texts(palace.drawers()))
