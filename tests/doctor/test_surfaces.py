# ruff: noqa: F811 - `user` is an imported fixture.
"""`doctor`, `status`, Health and a session's start tell of the same problems."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

import psutil
import pytest
import time_machine

from palacelog.capture_log import record_job
from palacelog.doctor import checks, findings, quick
from palacelog.errors import LedgerError
from palacelog.hooks.install.plan import Launch
from palacelog.layout import Layout
from palacelog.ledger import schema
from palacelog.ledger.verify import COLUMNS
from palacelog.locks import file_lock
from tests.hook_support import HOOK
from tests.hooks.install_support import CLAUDE, STATE, needs_sh, user  # noqa: F401


@pytest.fixture(autouse=True)
def sound(user, palace, monkeypatch):
    monkeypatch.setattr(findings, "_TIMEOUT_SECONDS", 0.4)
    palace.save("Quinces drop early")
    palace.wait()


@pytest.fixture
def told(cli, palace, session):
    """Gives the checks that fail, having asserted that every surface agrees."""

    def told():
        doctor = cli("doctor", "--json")
        found = [one for one in doctor.json["findings"] if one["level"] == "problem"]
        names = {one["check"] for one in found}
        assert doctor.code == bool(found) and all(one["fix"] for one in found)
        assert {one["check"] for one in cli("status", "--json").json["problems"]} == names
        assert {problem.check for problem in palace.health().status.problems} == names
        warning = session.fire("SessionStart").get("systemMessage", "")
        assert bool(warning) == bool(found) and "\n" not in warning
        return names

    return told


def change(palace, *statements):
    with closing(sqlite3.connect(palace.path / "ledger.db")) as connection:
        connection.executescript(";".join(statements))


def test_a_sound_palace_has_no_problem_anywhere(told):
    assert told() == set()


def test_the_columns_that_are_looked_for_are_those_of_the_schema():
    tables = schema.metadata.tables.items()
    assert {name: " ".join(table.columns.keys()) for name, table in tables} == COLUMNS


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("ALTER TABLE heads DROP COLUMN seat", "has no column seat"),
        ("DROP TABLE arrivals", "arrivals is missing"),
        ("DROP TABLE keys", "keys is missing"),
        ("DROP TRIGGER events_never_go", "events_never_go is missing"),
    ],
)
def test_a_changed_schema_is_found_at_once(cli, palace, session, statement, cause):
    change(palace, statement)
    assert "palacelog doctor" in session.fire("SessionStart")["systemMessage"]
    assert cause in palace.problems()[0].message
    doctor = cli("doctor")
    assert doctor.code == 1 and cause in doctor.out and "No problems" not in doctor.out
    assert not palace.verify().ok


def test_a_broken_chain_in_a_large_ledger_shows_everywhere_once_found(palace, told, monkeypatch):
    monkeypatch.setattr(quick, "_SMALL_LEDGER_BYTES", 0)
    change(palace, "UPDATE heads SET sequence = sequence + 1")
    assert told() == {"palace"}
    change(palace, "UPDATE heads SET sequence = sequence - 1")
    assert told() == set()


@contextmanager
def write_lock(palace):
    with closing(sqlite3.connect(palace.path / "ledger.db")) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


@pytest.mark.parametrize(
    ("held", "check"),
    [(write_lock, "writing"), (lambda palace: file_lock(Layout(palace.path), "chroma"), "index")],
)
def test_a_held_lock_is_a_problem_until_it_is_released(palace, session, told, held, check):
    assert told() == set()
    with held(palace):
        assert told() == {check}
    assert "systemMessage" not in session.fire("SessionStart")
    assert told() == set()


@needs_sh
@pytest.mark.parametrize(("file", "program"), [(CLAUDE, "hook"), (STATE, "cli")])
def test_a_program_that_cannot_run_is_a_problem_until_it_can(
    cli, user, tmp_path, session, told, file, program
):
    cli("install", "--ide", "claude-code")
    path, real = user / file, getattr(Launch.current(), program)[0]
    moved = tmp_path / real.rpartition("/")[2]
    path.write_text(path.read_text().replace(real, str(moved)))
    assert told() == {"assistants"}
    moved.touch(0o600)
    assert told() == {"assistants"}
    moved.chmod(0o700)
    assert "systemMessage" not in session.fire("SessionStart")


def test_a_backup_is_overdue_when_the_palace_is_used_without_one(cli, palace, told):
    with time_machine.travel(datetime.now(UTC) + timedelta(days=3)):
        assert told() == set() and "overdue" in cli("doctor").out
        palace.save("Pears keep")
        assert told() == {"backups"}
        cli("doctor", "--fix")
        assert told() == set()
    next((palace.path / "backups").iterdir()).write_bytes(b"cut")
    assert told() == {"backups"}


def test_an_old_sqlite_is_named_and_keywords_still_answer(cli, told, tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/a.md").write_text("Medlars are eaten after the first frost has come.")
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
        mined, found = cli("mine", tmp_path / "project"), cli("search", "medlars")
        assert (mined.code, found.code) == (0, 0) and "Medlars" in found.out
        assert "SQLite 3.31.1" in mined.err and "SQLite 3.31.1" in found.err
        assert told() == {"sqlite"}
    assert cli("wait").code == 0 and told() == set()


def test_a_check_that_crashes_is_a_problem_that_quotes_nothing(cli, told, monkeypatch):
    monkeypatch.setitem(checks.CHECKS, "location", lambda context: {}["a memory"])
    assert told() == {"location"}
    assert "KeyError" in cli("doctor").out and "a memory" not in cli("doctor").out


def test_a_failed_job_is_a_problem_until_it_recovers(palace, monkeypatch):
    monkeypatch.setenv("PALACELOG_WORKER", "on")
    record_job(Layout(palace.path), "back up", LedgerError("no room"))
    (problem,) = palace.problems()
    assert "could not back up" in problem.message and "no room" in problem.message
    record_job(Layout(palace.path), "back up", None)
    assert palace.problems() == [] and palace.health().faults[0].cause == "no room"


@needs_sh
def test_a_worker_that_is_alive_but_does_not_answer_is_a_problem(cli, palace, monkeypatch):
    monkeypatch.setenv("PALACELOG_WORKER", "on")
    cli("worker", "start")
    worker = psutil.Process(cli("worker", "status", "--json").json["pid"])
    try:
        worker.send_signal(signal.SIGSTOP)
        assert "worker" in [problem.check for problem in palace.problems()]
    finally:
        worker.kill()


def test_the_start_of_a_session_in_a_sound_palace_loads_no_slow_check(session):
    session.context()
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *HOOK[1:], "claude-code"],
        input=session.data("SessionStart"),
        capture_output=True,
        check=True,
    )
    assert "systemMessage" not in json.loads(done.stdout)
    assert b"doctor.quick" in done.stderr and b"sqlalchemy" not in done.stderr
