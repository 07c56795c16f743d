import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import NullPool, create_engine

from palacelog import RemoteError
from palacelog.replication.postgres import VERSION_TABLE, metadata
from tests.replication.support import agree, held, meet
from tests.servers import PASSWORD
from tests.support import bytes_of, eventually

CLIENT = """
import sys, time, palacelog
folder, hub = sys.argv[1:]
with palacelog.Palace(folder) as palace:
    for number in range(6):
        palace.save(f"{palace.path.name} {number}")
        while True:
            try:
                palace.replicate(hub, apply=True)
                break
            except palacelog.RemoteError:
                time.sleep(0.2)
        if number == 3:
            sys.stdin.readline()
"""


def sql(hub, statement):
    with psycopg.connect(hub, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def test_the_migrations_arrive_at_the_schema_and_headers_never_change(laptop, hub):
    laptop.save("Quince")
    laptop.replicate(hub)
    assert sql(hub, "SELECT to_regclass('palacelog_events')") == [(None,)]
    laptop.replicate(hub, apply=True)

    with create_engine(hub.replace("://", "+psycopg://"), poolclass=NullPool).connect() as opened:
        context = MigrationContext.configure(opened, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []
    with pytest.raises(psycopg.Error, match="append-only"):
        sql(hub, "DELETE FROM palacelog_events")
    sql(hub, f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(RemoteError, match="newer palacelog"):
        laptop.replicate(hub)


def test_altered_text_is_refused(laptop, desktop, hub):
    laptop.save("Quince")
    laptop.replicate(hub, apply=True)
    sql(hub, "UPDATE palacelog_payloads SET body = body || ' ' WHERE sequence = 2")
    with pytest.raises(RemoteError, match="event 2: its payload does not match its hash"):
        desktop.replicate(hub, apply=True)
    assert desktop.status().events == 0


def test_no_event_is_missed_when_commits_come_out_of_order(laptop, desktop, machine, hub):
    reader = machine("reader")
    laptop.save("First")
    meet(hub, laptop, reader)
    laptop.save("Begun early, committed late")
    desktop.save("Begun late, committed early")
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with ThreadPoolExecutor() as pool:
        with psycopg.connect(hub) as blocker:
            blocker.execute("SELECT * FROM palacelog_heads FOR UPDATE")
            slow = pool.submit(laptop.replicate, hub, apply=True)
            eventually(lambda: sql(hub, waiting) != [(0,)])
            meet(hub, desktop, reader)
            assert held(reader) == ["Begun late, committed early", "First"]
        slow.result()
    reader.replicate(hub, apply=True)
    assert len(held(reader)) == 3


def test_a_password_is_neither_kept_nor_shown(cli, palace, hub, tmp_path, monkeypatch):
    cli("save", "Quince")
    wrong = hub.replace("s3cret", "wr0ng-s3cret")
    outcomes = [
        cli("replicate", wrong, "--apply"),
        cli("replicate", hub.replace("postgresql:", "mysql:")),
        cli("replicate", hub, "--apply", "--json"),
        cli("remote", "add", "team", hub),
        cli("replicate", "team", "--apply"),
        cli("status", "--json"),
        cli("backup", tmp_path / "backup.zip"),
    ]
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    outcomes.append(cli("replicate", "team", "--apply"))

    assert [one.code for one in outcomes] == [1, 2, 0, 0, 1, 0, 0, 0]
    assert "password authentication failed" in outcomes[0].err
    assert "not saved" in outcomes[3].err
    assert "s3cret" not in str(outcomes)
    assert b"s3cret" not in bytes_of(palace.path.parent)


def test_eight_clients_converge_while_the_server_crashes_and_restarts(
    machine, postgresql, hub, tmp_path
):
    names = [f"client{number}" for number in range(8)]
    clients = [
        subprocess.Popen(
            [sys.executable, "-c", CLIENT, tmp_path / name, hub], stdin=subprocess.PIPE
        )
        for name in names
    ]

    def has_events():
        is_there = sql(hub, "SELECT to_regclass('palacelog_heads')") != [(None,)]
        return is_there and sql(hub, "SELECT sum(sequence) > 12 FROM palacelog_heads")[0][0]

    try:
        eventually(has_events, 180)
        postgresql.stop("immediate")
        for client in clients:  # None has finished before the crash.
            with closing(client.stdin):
                assert client.poll() is None
        postgresql.start()
        assert [client.wait(180) for client in clients] == [0] * 8
    finally:
        for client in clients:
            client.kill()

    palaces = [machine(name) for name in names]
    for palace in palaces:
        palace.replicate(hub, apply=True)
    assert held(palaces[0]) == [f"{name} {number}" for name in names for number in range(6)]
    assert agree(*palaces)
