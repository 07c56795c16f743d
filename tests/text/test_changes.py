"""Which sentences replace which."""

import pytest

from palacelog.text.changes import changes, remarks_of, subjects, targets, withdraws
from tests.text.changed_statements import (
    LOOK_ALIKES,
    LOOSE_LOOK_ALIKES,
    LOOSELY_REPLACING,
    REPLACING,
)


def replaces(earlier, later):
    return any(
        changes(new, old) and subjects(old) & targets(new)
        for old in remarks_of(earlier, personal=True)
        for new in remarks_of(later, personal=True)
    )


@pytest.mark.parametrize(("earlier", "later"), REPLACING)
def test_a_marked_change_of_the_same_subject_replaces(earlier, later):
    assert replaces(earlier, later)
    assert not replaces(later, earlier)
    assert not replaces(later, later)


def test_most_loosely_worded_changes_replace():
    assert sum(replaces(*pair) for pair in LOOSELY_REPLACING) >= 16


@pytest.mark.parametrize(("earlier", "later"), LOOK_ALIKES + LOOSE_LOOK_ALIKES)
def test_a_look_alike_replaces_nothing(earlier, later):
    assert not replaces(earlier, later)


def test_a_bare_retraction_marks_the_next_sentence():
    earlier = "I prefer tea for breakfast."
    assert replaces(earlier, "I changed my mind. I prefer cocoa for breakfast.")
    assert not replaces(earlier, "I prefer cocoa for breakfast.")


@pytest.mark.parametrize(
    ("later", "is_next_turn", "expected"),
    [
        ("I was wrong about the stale lock file.", False, True),
        ("The lock file was a red herring.", False, True),
        ("That was not the cause.", True, True),
        ("I was wrong. The real cause is the clock.", True, True),
        ("That was not the cause.", False, False),
        ("I was wrong, the flag exists.", True, False),
        ("I was wrong about the port number.", True, False),
        ("The proxy was not the cause.", True, False),
        ("If the lock file was a red herring, we will see.", True, False),
    ],
)
def test_a_conclusion_is_withdrawn_by_its_subject_or_in_the_next_turn(
    later, is_next_turn, expected
):
    (conclusion,) = remarks_of("The root cause is a stale lock file.", personal=False)
    said = remarks_of(later, personal=False)
    assert any(withdraws(r, conclusion, is_next_turn=is_next_turn) for r in said) == expected
