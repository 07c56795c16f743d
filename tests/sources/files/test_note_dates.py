from pathlib import PurePath

import pytest

from palacelog.sources.files.note_dates import date_of_note


def front(*lines):
    return "\n".join(["---", *lines, "---", "Text."])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("2024-03-25.md", ""),
        ("2024_03_25.md", ""),
        ("2024-03-25-first-firing.markdown", ""),
        ("Standup 20240325.md", ""),
        ("202403251200 Kiln.md", ""),
        ("25.03.2024.md", ""),
        ("Mar 25th, 2024.md", ""),
        ("a.md", front("created: 2024-03-25")),
        ("a.md", front("title: a: [broken", 'Date: "March 25, 2024" # moved')),
        ("a.md", front("date created: Monday, March 25th 2024, 3:04:05 pm")),
        ("a.md", front("created: '[[2024-03-25]]'")),
        ("a.md", "+++\ndate = 2024-03-25T23:00:00-08:00\n+++\n"),
        ("2020-01-01.md", front("date: 2024-03-25")),
        ("2024-03-25.md", front("date: {{date}}", "published: true")),
        ("2024-03-25.md", front("date: 2999-01-01")),
    ],
)
def test_a_note_is_dated_by_its_front_matter_or_else_its_name(name, text):
    assert f"{date_of_note(PurePath(name), text).time:%F}" == "2024-03-25"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("2024-03-25.py", ""),
        ("v1.2.10.md", ""),
        ("ticket-20241399.md", ""),
        ("a20240325f.md", ""),
        ("a.md", "date: 2024-03-25\n"),
        ("a.md", front("trip:", "  date: 2024-03-25")),
    ],
)
def test_what_only_looks_like_a_date_is_passed_over(name, text):
    assert date_of_note(PurePath(name), text) == (None, None)


@pytest.mark.parametrize(("name", "text"), [("03-04-2024.md", ""), ("a.md", front("date: 3/4/24"))])
def test_an_ambiguous_date_is_named_and_not_taken(name, text):
    time, doubt = date_of_note(PurePath(name), text)
    assert time is None and "is ambiguous" in doubt
