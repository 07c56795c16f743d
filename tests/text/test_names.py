import hashlib

import pytest

from palacelog.errors import UsageError
from palacelog.text.names import (
    HALLS,
    MAX_NAME_LENGTH,
    checked_hall,
    checked_name,
    make_id,
    name_key,
)


@pytest.mark.parametrize("name", ["My-App", "my_app", "My App", " MY -_ APP_", "Ｍｙ　Ａｐｐ"])
def test_spellings_of_one_name_share_a_key(name):
    assert name_key(name) == "my-app"


def test_composed_and_decomposed_accents_are_one_name():
    assert name_key("Caf\u00e9") == name_key("cafe\u0301")


def test_different_names_stay_apart():
    names = ["my-app", "myapp", "my.app", "c", "c++", "c#", "cafe", "café", "身份", "验证"]
    assert len({name_key(name) for name in names}) == len(names)


@pytest.mark.parametrize("name", ["My App", "Đà Nẵng", "a/b", "👩‍💻", "x" * MAX_NAME_LENGTH])
def test_a_name_is_kept_as_spelt_less_the_spaces_around_it(name):
    assert checked_name(f"  {name}\n", "wing") == name


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "is empty"),
        (" -_ ", "is empty"),
        ("x" * (MAX_NAME_LENGTH + 1), f"longer than {MAX_NAME_LENGTH}"),
        ("two\nlines", "control character"),
        ("red\x1b[31m", "control character"),
        ("half\ud800", "control character"),
    ],
    ids=["empty", "separators", "long", "newline", "escape", "surrogate"],
)
def test_a_bad_name_is_refused_in_a_printable_line(name, cause):
    with pytest.raises(UsageError, match=f"the room's name.*{cause}") as refusal:
        checked_name(name, "room")
    assert str(refusal.value).isprintable()


@pytest.mark.parametrize("hall", HALLS)
def test_a_hall_needs_no_prefix(hall):
    short = hall.removeprefix("hall_")
    assert {checked_hall(name) for name in (hall, short, f"Hall {short.upper()}")} == {hall}


def test_a_misspelt_hall_suggests_the_nearest():
    with pytest.raises(UsageError, match="Did you mean 'hall_preferences'"):
        checked_hall("preferances")


def test_an_id_is_the_start_of_the_hash_of_its_parts():
    # Assistants cite ids, so this recipe can never change.
    expected = hashlib.sha256("note\0zażółć\0\x000".encode()).hexdigest()[:20]
    assert make_id("note", "zażółć", None, 0) == expected


def test_an_id_depends_on_where_its_parts_divide():
    assert len({make_id("ab", "c"), make_id("a", "bc"), make_id("abc"), make_id("c", "ab")}) == 4


def test_a_lone_surrogate_still_gives_an_id():
    assert len(make_id("file", "caf\udce9.txt")) == 20
