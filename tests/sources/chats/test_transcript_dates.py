import pytest

SPELLINGS = [
    *("2026-03-25", "2026/03/25", "25.03.2026", "25. 3. 2026", "3/25/2026", "25-Mar-2026"),
    *("25 March 2026", "March 25th, 2026", "MAR 25 2026", "Wednesday, March 25, 2026"),
]
TURNS = "\n\nUser: Why?\nAssistant: Because.\n"


def first_time(chat):
    return f"{chat.messages[0].time:%Y-%m-%d %H:%M}"


@pytest.mark.parametrize("day", SPELLINGS)
def test_a_date_above_the_turns_dates_the_chat(read, day):
    [chat] = read(f"# Session 12 {day}{TURNS}")
    assert first_time(chat) == "2026-03-25 00:00"


@pytest.mark.parametrize("day", SPELLINGS)
def test_a_date_beside_a_speaker_dates_the_message(read, day):
    [chat] = read(f"\u200e[{day}, 9:00 p.m.] Kai: Why is it so?\n[{day}, 9:01 PM] Mo: It is.\n")
    assert first_time(chat) == "2026-03-25 21:00"


def test_an_ambiguous_date_above_the_turns_is_named(read):
    [skipped] = read(f"# Plan\nDate: 03/04/2026{TURNS}")
    assert skipped.reason.startswith("line 2: the date '03/04/2026' is ambiguous")


@pytest.mark.parametrize("heading", ["Release 1.2.10", "Host 10.1.2.2026", "Build 2026-13-45"])
def test_what_only_looks_like_a_date_is_passed_over(read, heading):
    [chat] = read(f"# {heading}{TURNS}")
    assert chat.messages[0].time is None


def test_a_month_in_another_language_is_named(read):
    [skipped] = read("[25. März 2026, 09:00] Kai: Why is it so?\n[09:01] Mo: It is.\n")
    assert "'25. März 2026, 09:00' is not a date" in skipped.reason
