import pytest

from palacelog.text.differences import difference


def test_only_the_words_that_differ_are_marked():
    assert difference("Pick pears\nin August.\n", "Pick pears\nin late October.\n") == [
        ("kept", "Pick pears\nin "),
        ("removed", "August"),
        ("added", "late October"),
        ("kept", ".\n"),
    ]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "new"),
        ("a a a", "a a"),
        ("one\r\ntwo", "two\none\n"),
        ("梨を摘む 🍐", "桃を摘む"),
        ("x y " * 20_000, "y z " * 20_000),
    ],
    ids=range(5),
)
def test_the_pieces_spell_both_texts(before, after):
    pieces = difference(before, after)
    assert "".join(text for kind, text in pieces if kind != "added") == before
    assert "".join(text for kind, text in pieces if kind != "removed") == after
