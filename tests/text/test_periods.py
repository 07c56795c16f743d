from datetime import UTC, datetime

import pytest

from palacelog.text.dates import find_period, relative_period

WEDNESDAY = datetime(2026, 3, 11, 15, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("phrase", "start", "days"),
    [
        ("today", "2026-03-11", 1),
        ("yesterday", "2026-03-10", 1),
        ("last Wednesday", "2026-03-04", 1),
        ("last weekend", "2026-03-07", 2),
        ("last week", "2026-03-02", 7),
        ("this month", "2026-03-01", 31),
        ("last month", "2026-02-01", 28),
        ("last year", "2025-01-01", 365),
        ("in the past two weeks", "2026-02-25", 15),
        ("3 days ago", "2026-03-08", 1),
        ("two weeks ago", "2026-02-22", 7),
        ("in January", "2026-01-01", 31),
        ("in October", "2025-10-01", 31),
        ("in 2024", "2024-01-01", 366),
        ("May 2023", "2023-05-01", 31),
        ("on 8 May, 2023", "2023-05-08", 1),
        ("on May 8th, 2023", "2023-05-08", 1),
        ("on 2023-05-08", "2023-05-08", 1),
    ],
)
def test_a_phrase_names_its_period(phrase, start, days):
    period, words = find_period(f"What did we decide {phrase}?", WEDNESDAY)
    assert (period.start.date().isoformat(), (period.end - period.start).days) == (start, days)
    assert words in phrase.lower()


@pytest.mark.parametrize("text", ["we may deploy", "port 2024", "march on", "2023-13-45", ""])
def test_other_text_names_none(text):
    assert find_period(text, WEDNESDAY) is None


def test_a_relative_period_is_all_of_the_text():
    assert relative_period(" Last week ", WEDNESDAY) == find_period("last week", WEDNESDAY)[0]
    assert relative_period("not last week", WEDNESDAY) is None
    assert relative_period("2026-03-01", WEDNESDAY) is None
