import sqlite3
import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import pytest

from palacelog import Palace, PalaceError
from palacelog.ledger import store
from palacelog.ledger.events import Payload
from palacelog.services.requests import Filters
from tests.support import lines, texts

NOW = datetime.now(UTC)
EDGES = (
    *("9999-12-31T23:59:59-12:00", "9999-12-31T23:59:59", "9999-12-31"),
    *("0001-01-01T00:00:00+14:00", "0001-01-01T00:00:00", "0001-01-01"),
)


def save_at(palace, monkeypatch, days, text):
    class Clock(datetime):
        @classmethod
        def now(cls, zone=None):
            return NOW + timedelta(days)

    with monkeypatch.context() as patch:
        patch.setattr(store, "datetime", Clock)
        palace.save(text)


@pytest.mark.parametrize("wrong", [-9000, -25, -5, 9000])
@pytest.mark.parametrize("place", [2, 3])
def test_an_event_from_a_wrong_clock_does_not_move_known_at(palace, monkeypatch, wrong, place):
    days = [-40, -30, -20, -10, -9, -8]
    saves = [(day, f"Day {day}") for day in days]
    saves.insert(place + 1, (wrong, "Misdated"))
    for day, text in saves:
        save_at(palace, monkeypatch, day, text)
    for asked in (-50, -35, -22, -15, -8.5, -1):
        known = set(texts(palace.drawers(known_at=NOW + timedelta(asked))))
        assert known - {"Misdated"} == {f"Day {day}" for day in days if day <= asked}


def test_a_last_event_from_a_clock_that_was_reset_is_not_known_in_the_past(palace, monkeypatch):
    for day, text in ((-30, "First"), (-20, "Second"), (-9000, "Misdated")):
        save_at(palace, monkeypatch, day, text)
    assert texts(palace.drawers(known_at=NOW - timedelta(25))) == ["First"]
    assert len(palace.drawers(known_at=NOW - timedelta(10))) == 2
    assert len(palace.drawers(known_at=NOW + timedelta(1))) == 3


def test_a_statement_from_the_future_does_not_outrank_later_ones(palace, monkeypatch):
    save_at(palace, monkeypatch, 9000, "We decided to use MySQL for orders.")
    palace.save("We decided to use Postgres for billing.")
    text = palace.wake_up().text
    assert text.index("Postgres") < text.index("MySQL")


@pytest.mark.parametrize(
    ("phrase", "day"),
    [
        ("1 month ago", "2024-02-29"),
        ("13 Months ago", "2023-02-28"),
        ("two weeks ago", "2024-03-17"),
        ("a year ago", "2023-03-31"),
        ("3 days ago", "2024-03-28"),
        ("yesterday", "2024-03-30"),
    ],
)
def test_as_a_filter_ago_means_that_day(phrase, day):
    now, start = datetime(2024, 3, 31, 15, tzinfo=UTC), datetime.fromisoformat(f"{day}T00:00Z")
    assert Filters.checked(since=phrase, known_at=phrase, now=now) == Filters(
        since=start, known_at=start
    )


def test_as_of_takes_months_ago(palace):
    palace.graph.add_triple("Kai", "works_on", "orchard", valid_from=NOW - timedelta(40))
    assert palace.graph.query_entity("Kai", as_of="1 month ago")
    assert not palace.graph.query_entity("Kai", as_of="2 months ago")


@pytest.fixture(params=["AAA-14", "BBB+12"])
def far_zone(request, monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("the zone cannot be set")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield
    time.tzset()


@pytest.mark.slow
def test_the_ends_of_the_calendar_give_an_answer_or_a_plain_error(palace, cli, far_zone, tmp_path):
    chat = tmp_path / "far.jsonl"
    said = [{"session": at, "text": f"We decided to use kiln {at}.", "time": at} for at in EDGES]
    chat.write_text(lines(said))
    palace.mine(chat, mode="convos")
    ids = [drawer.id for drawer in palace.drawers()]
    assert len(ids) == len(EDGES)
    palace.backup(tmp_path / "backup.zip")
    for n, at in enumerate(EDGES):
        calls = [
            *(["search", "kiln", flag, at] for flag in ("--since", "--before", "--known-at")),
            *(["log", flag, at] for flag in ("--since", "--before")),
            *(["kg", "query", "Kai", flag, at] for flag in ("--as-of", "--known-at")),
            ["search", f"kiln on {at}"],
            ["diff", at],
            ["kg", "add", "Kai", "has", f"a{n}", "--from", at],
            ["kg", "add", "Kai", "has", f"b{n}"],
            ["kg", "invalidate", "Kai", "has", f"b{n}", "--ended", at],
            ["history", ids[n]],
            ["restore", tmp_path / "backup.zip", "--palace", tmp_path / f"r{n}", "--until", at],
        ]
        if at == EDGES[-1]:
            calls += [[name] for name in ("wake-up", "context", "drawers", "status", "verify")]
            calls += [["kg", "timeline"], ["kg", "query", "Kai"], ["search", "Kai has"]]
        now = datetime.fromisoformat(at)
        assert {cli(*call).code for call in calls} <= {0, 1, 2}  # A traceback would be raised here.
        with suppress(PalaceError):
            palace.search("kiln last week, a year ago, today", now=now)
            palace.search("kiln", since="1 month ago", now=now)


def test_an_int_for_a_float_is_stored_as_a_float(palace, tmp_path):
    palace.watch(tmp_path)
    events = palace.status().events
    palace.watch(tmp_path, minutes=10.0)
    assert palace.status().events == events
    with closing(sqlite3.connect(palace.path / "ledger.db")) as connection:
        assert any(
            '"minutes":10.0' in body for (body,) in connection.execute("SELECT body FROM payloads")
        )


def test_a_ledger_that_holds_an_int_for_a_float_verifies(palace, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Payload, "as_read", lambda payload: payload)
        palace.watch(tmp_path)
    assert palace.verify().ok
    palace.backup(tmp_path / "backup.zip")
    with Palace(tmp_path / "restored") as restored:
        restored.restore(tmp_path / "backup.zip")
        assert restored.verify().ok
