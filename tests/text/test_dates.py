import time
from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from palacelog.errors import UsageError
from palacelog.text.dates import find_period, parse_instant, parse_when, relative_period

WEDNESDAY = datetime(2026, 3, 11, 15, 30, tzinfo=UTC)


@pytest.fixture
def new_york():
    if not hasattr(time, "tzset"):
        pytest.skip("the local zone cannot be changed on this system")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01",
        "2026/03/01",
        "2026.03.01",
        "2026 03 01",
        "2026/3/1",
        "20260301",
        "1 March 2026",
        "2026年3月1日",
        "2026년 3월 1일",
        "March 1st, 2026",
        "Sun, 1 Mar 2026",
        "  2026-03-01\n",
    ],
)
def test_a_day_is_understood_however_it_is_written(text):
    assert parse_when(text).isoformat() == "2026-03-01"


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-01T10:00+02:00",
        "2026/03/01 10:00 +0200",
        "Sun, 01 Mar 2026 10:00:00 +0200",
        "2026-03-01 10:00 UTC+2",
        "Sun Mar 01 2026 10:00:00 GMT+0200",
    ],
)
def test_a_time_keeps_its_zone(text):
    assert parse_when(text).isoformat() == "2026-03-01T10:00:00+02:00"


@pytest.mark.parametrize(
    "text",
    [
        "03/04/2026",
        "3.4.2026",
        "03-04-2026",
        "3. 4. 2026",
        "03 04 2026",
        "Tue 03/04/2026",
        "10:00 03/04/2026",
        "03/04/2026T10:00",
        "26/03/01",
        "030426",
    ],
)
def test_a_date_that_could_mean_two_days_is_refused(text):
    with pytest.raises(UsageError, match="ambiguous; write it as YYYY-MM-DD"):
        parse_when(text)


@pytest.mark.parametrize(
    ("text", "day"),
    [("13/04/2026", "2026-04-13"), ("04/13/2026", "2026-04-13"), ("04/04/2026", "2026-04-04")],
)
def test_numbers_that_can_mean_only_one_day_are_accepted(text, day):
    assert parse_when(text).isoformat() == day


@pytest.mark.parametrize(
    ("text", "day"),
    [("March 2026", "2026-03-01"), ("2026-03", "2026-03-01"), ("2026", "2026-01-01")],
)
def test_a_month_or_a_year_means_its_first_day(text, day):
    assert parse_when(text).isoformat() == day


@pytest.mark.parametrize("text", ["1 March", "March 26", "10:00", "Monday"])
def test_a_missing_year_is_not_guessed(text):
    with pytest.raises(UsageError, match="has no year"):
        parse_when(text)


@pytest.mark.parametrize(
    "text",
    ["", "soon", "2026-02-30", "2026-13-01", "2026-03-01 10:00 XYZ", "2026-03-01 10:00 +9900"],
)
def test_what_is_no_date_is_refused(text):
    with pytest.raises(UsageError, match="is not a date"):
        parse_when(text)


def test_a_huge_text_is_refused_in_a_short_message():
    with pytest.raises(UsageError) as refusal:
        parse_when("1 " * 100_000)
    assert len(str(refusal.value)) < 200


def test_a_time_without_a_zone_is_local_on_its_own_day(new_york):
    assert parse_when("2026-01-15 10:00").isoformat() == "2026-01-15T10:00:00-05:00"
    assert parse_when("15 July 2026, 1:56 pm").isoformat() == "2026-07-15T13:56:00-04:00"


def test_midnight_when_stated_is_a_time_and_not_a_day(new_york):
    assert parse_when("1 March 2026 00:00").isoformat() == "2026-03-01T00:00:00-05:00"


def test_a_day_as_an_instant_is_its_local_midnight(new_york):
    assert parse_instant("2026-03-01") == datetime(2026, 3, 1, 5, tzinfo=UTC)
    assert parse_instant(date(2026, 3, 1)) == datetime(2026, 3, 1, 5, tzinfo=UTC)


def test_dates_and_zoned_times_pass_through():
    moment = datetime(2026, 3, 1, 10, tzinfo=timezone(timedelta(hours=9)))
    assert parse_when(moment) is moment
    assert parse_when(moment.date()) == moment.date()


_PARTS = [*"0123456789/-.:+, TZ", "2026", "03", "31", "March", "Mon", "pm", "GMT", "٣", "²", "\0"]


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from(_PARTS), max_size=12).map("".join))
@example("0001-01-01")
@example("9999-12-31T23:59")
def test_any_text_gives_a_zoned_instant_or_a_usage_error(text):
    try:
        instant = parse_instant(text)
    except UsageError as error:
        assert "YYYY-MM-DD" in str(error)
    else:
        assert instant.utcoffset() is not None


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
        ("around 24 Feb", "2026-02-24", 1),
        ("on Friday the 8th of May", "2025-05-08", 1),
        ("on 2/24", "2026-02-24", 1),
        ("on 24/2/2025", "2025-02-24", 1),
        ("on 3/3", "2026-03-03", 1),
        ("on 24.02.2025", "2025-02-24", 1),
    ],
)
def test_a_phrase_names_its_period(phrase, start, days):
    period, words = find_period(f"What did we decide {phrase}?", WEDNESDAY)
    assert (period.start.date().isoformat(), (period.end - period.start).days) == (start, days)
    assert words in phrase.lower()


@pytest.mark.parametrize(
    "text",
    [
        *("we may deploy", "port 2024", "march on", "2023-13-45", ""),
        *(
            "step 2 may fail",
            "on 2/12",
            "on 03.04.2026",
            "1/24 of the rows",
            "on 2/24/25",
            "on 0/20",
            "fails on 3/20 runs",
            "top 10 june bugs",
            "in 3.12 dec",
        ),
    ],
)
def test_other_text_names_no_period(text):
    assert find_period(text, WEDNESDAY) is None


def test_a_relative_period_is_all_of_the_text():
    assert relative_period(" Last week ", WEDNESDAY) == find_period("last week", WEDNESDAY)[0]
    assert relative_period("not last week", WEDNESDAY) is None
    assert relative_period("2026-03-01", WEDNESDAY) is None
